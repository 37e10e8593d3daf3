package eso

import (
	"slices"
	"testing"
)

func TestAKeyWaitsOnlyIfAnExternalKeyHoldsItUp(t *testing.T) {
	spec := loadSpec(t, testSpec+`- {name: far, data: [{key: url, template: '{{ key "issued/wrapped" }}'}]}`)
	c := NewCatalog(spec, []Source{
		{Name: "app", Waiting: []string{"config"}},
		{Name: "issued", Waiting: []string{"token", "wrapped"}},
		{Name: "far", Waiting: []string{"url"}},
	})
	for name, want := range map[string][]string{"app": nil, "issued": {"token", "wrapped"}, "far": {"url"}, "private": nil} {
		if got := c.Secrets[name].Waiting; !slices.Equal(got, want) {
			t.Errorf("%s waits for %v, want %v", name, got, want)
		}
	}
}
