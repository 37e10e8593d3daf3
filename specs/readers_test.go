package specs

import (
	"slices"
	"testing"
)

func TestReadersAreNamespacesWithOrWithoutACopy(t *testing.T) {
	spec, err := loadText(withSecretFields("readers: [007, {namespace: shop, as: db, keys: [p], labels: {a: b}}]") + "\n- {name: closed, data: [{key: p}], readers: []}")
	if err != nil {
		t.Fatal(err)
	}
	s := spec.Secret("s")
	if !s.ReadBy("007") || !s.ReadBy("shop") || s.ReadBy("wiki") || s.Export || spec.Secret("closed").Export {
		t.Errorf("the readers are %v, and exported is %t", s.Readers, s.Export)
	}
	if r := s.Readers[1]; r.As != "db" || !slices.Equal(r.Keys, []string{"p"}) || r.Labels["a"] != "b" {
		t.Errorf("the copy is %v", r)
	}
}

func TestMistakesInReaders(t *testing.T) {
	checkMistakes(t, []mistake{
		{withSecretFields("readers: shop"), "must be a list of namespaces"},
		{withSecretFields("readers: [Shop]"), "namespace"},
		{withSecretFields("readers: [{as: db}]"), `"namespace" is missing`},
		{withSecretFields("readers: [{namespace: shop, as: D_B}]"), "D_B"},
		{withSecretFields("readers: [{namespace: shop, keys: [p]}]"), "does not limit access"},
		{withSecretFields("readers: [{namespace: shop, as: db, keys: []}]"), `"keys" is empty`},
		{withSecretFields("readers: [{namespace: shop, as: db, keys: [q]}]"), "a key of this Secret"},
		{withSecretFields("readers: [{namespace: shop, as: db}, {namespace: shop, as: db}]"), "two copies named db"},
		{withSecretFields("readers: [{namespace: global-secrets, as: s}]"), "would replace the declared Secret"},
		{withSecretFields("readers: [shop], export: true"), "remove one of the two"},
	}, false)
}
