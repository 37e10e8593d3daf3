package specs

import (
	"strings"
	"testing"
)

func TestACAsKeyAndAnAdminsPasswordAreExportedOnlyOnRequest(t *testing.T) {
	spec, err := loadText(readFile(t, "testdata/exports.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	reasons := map[string]string{"served": "", "ca": withheldCAKey, "admin": withheldAdmin}
	for _, secret := range spec.Secrets {
		kind, _, _ := strings.Cut(secret.Name, ".")
		if want := reasons[kind]; secret.Withheld != want || secret.Export != (want == "") {
			t.Errorf("%s: exported is %t because it %q, want the reason %q", secret.Name, secret.Export, secret.Withheld, want)
		}
	}
}
