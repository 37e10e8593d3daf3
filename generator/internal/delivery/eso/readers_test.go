package eso

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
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
		e := new(api.ExternalSecret)
		manifest := esotest.Consumer("app", c.fields+", target: {deletionPolicy: "+c.policy+"}", esotest.Now)
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "\t", " ")), e); err != nil {
			t.Fatal(err)
		}
		of := NewStores("global-secrets", nil).ExternalSecret(e)
		got := losses(of, NewCatalog(nil, []Source{c.source}).Readings(of))["app"]
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s under %s: got %q, want %q", c.fields, c.policy, got, c.want)
		}
	}
}
