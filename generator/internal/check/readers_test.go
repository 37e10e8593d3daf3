package check

import (
	"strings"
	"testing"
)

func TestASecretWithReadersIsReadOnlyThroughTheirStores(t *testing.T) {
	spec := loadSpec(t, `
- {name: ours, readers: [web], data: [{key: password}]}
- {name: theirs, readers: [shop], data: [{key: password}]}
- {name: shared, data: [{key: password}]}`)
	for _, c := range []struct{ store, secret, says string }{
		{"global-secrets-web", "ours", ""},
		{"global-secrets", "ours", "set secretStoreRef.name to global-secrets-web"},
		{"global-secrets", "theirs", `only for its "readers"`},
		{"global-secrets-web", "theirs", `web is not among the "readers"`},
		{"global-secrets-web", "shared", `web is not among the "readers"`},
		{"global-secrets-shop", "theirs", "serves only the namespace shop"},
	} {
		fields := data("key: "+c.secret+", property: password") + ", secretStoreRef: {kind: ClusterSecretStore, name: " + c.store + "}"
		result := Manifests(spec, readManifests(t, externalSecret(fields)), nil)
		if found := result.Findings; c.says == "" && reasons(result) != "" || c.says != "" && (len(found) != 1 || !strings.Contains(found[0].Message, c.says)) {
			t.Errorf("%s through %s: got %v and %v, want %q", c.secret, c.store, found, result.Warnings, c.says)
		}
	}
}
