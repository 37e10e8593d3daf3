package specs

import (
	"slices"
	"strings"
	"testing"
)

func TestWhoTakesAValueFromASecret(t *testing.T) {
	spec, err := Load(LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(`
- {name: a, data: [{key: new, movedFrom: old}]}
- {name: b, data: [{key: k, movedFrom: a/k}, {key: l, movedFrom: a/l}, {key: m, movedFrom: gone/m}]}`)})
	if err != nil {
		t.Fatal(err)
	}
	a, b := spec.Secret("a"), spec.Secret("b")
	for i, c := range [][2][]*Secret{
		{spec.Heirs("a"), {b}}, {spec.Heirs("gone"), {b}}, {spec.Heirs("b"), nil},
		{spec.HeirsOfKey(Ref{"a", "old"}), {a}}, {spec.HeirsOfKey(Ref{"a", "l"}), {b}}, {spec.HeirsOfKey(Ref{"gone", "k"}), nil},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
	if got := slices.Concat(a.MovedFromSecrets(), b.MovedFromSecrets()); !slices.Equal(got, []string{"a", "gone"}) {
		t.Errorf("they take values from %q", got)
	}
}
