package eso

import (
	"strings"
	"testing"
)

func TestAReaderIsToldWhatARemovalWouldDoToIt(t *testing.T) {
	const extract, find = "dataFrom: [{extract: {key: app}}]", "dataFrom: [{find: {name: {regexp: app}}}]"
	key := Source{Name: "app", Exists: true, Changed: []string{"password"}}
	whole := Source{Name: "app", Changed: []string{"password"}}
	for _, c := range []struct {
		fields, policy string
		source         Source
		want           string
	}{
		{data("key: app, property: password"), "Delete", key, "would fail to sync, leaving old values in Secret app (deletionPolicy: Delete)"},
		{data("key: app, property: password.path"), "Retain", key, "reads app/password and would fail"},
		{data("key: app, property: username"), "Retain", key, ""},
		{data("key: app, property: username"), "Merge", whole, "would fail"},
		{data("key: app"), "Retain", key, "would drop those keys"},
		{data("key: other"), "Retain", whole, ""},
		{extract, "Retain", whole, "would fail"},
		{extract, "Delete", whole, "would delete Secret app"},
		{extract, "Merge", whole, "would drop those keys"},
		{extract, "Delete", key, "would drop those keys from Secret app (deletionPolicy"},
		{extract + ", " + data("key: other"), "Delete", whole, "would drop those keys from Secret app (deletionPolicy"},
		{find, "Delete", whole, "or delete it if nothing else matches"},
		{find, "Retain", whole, "or leave old values in it if nothing else matches"},
	} {
		e := readManifests(t, externalSecret(c.fields+", target: {deletionPolicy: "+c.policy+"}")).ExternalSecrets[0]
		of := newStores("global-secrets", nil).externalSecret(e)
		got := losses(of, newCatalog(nil, []Source{c.source}).readings(of))["app"]
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s under %s: got %q, want %q", c.fields, c.policy, got, c.want)
		}
	}
}
