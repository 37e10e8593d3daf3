package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const marker = "S3CR3T"

func unquoted(t *testing.T, r harness.Result) harness.Result {
	t.Helper()
	if strings.Contains(r.Output(), marker) {
		t.Errorf("the value is quoted: %s", r)
	}
	return r
}

func TestAnUnusableValueBlocksOnlyItsSecretAndIsNotQuoted(t *testing.T) {
	for name, c := range map[string]struct{ value, derived, why string }{
		"not a key":           {"-----BEGIN " + marker + " PRIVATE KEY-----\nAAAA\n-----END " + marker + " PRIVATE KEY-----\n", "type: publicKey, from: supplied", "not a private key"},
		"not an age key":      {"AGE-SECRET-KEY-1" + marker, "type: publicKey, from: supplied", "not a private key"},
		"too long for bcrypt": {strings.Repeat(marker, 13), "type: hash, from: supplied", "72 bytes"},
		"not text":            {marker + "\xff", `template: "{{ .supplied | json }}"`, "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			before := f.Create(harness.NewSecret("bad", map[string]string{"supplied": c.value}))
			f.Declare(fmt.Sprintf(`
- {name: bad, data: [{key: supplied, type: external}, {key: derived, %s}]}
- {name: dependent, data: [{key: copy, template: '{{ key "bad/derived" }}'}]}
- {name: good, data: [{key: password}]}
`, c.derived))
			for _, command := range []string{"plan", "apply"} {
				unquoted(t, f.Try(command).Expect(1).Says(c.why))
			}
			unquoted(t, f.Try("status").Says("blocked"))
			pass := unquoted(t, f.Try("apply", "-o", "json").Expect(1)).Pass()
			harness.Equal(t, "states", pass.Secret("bad").State+" "+pass.Secret("good").State, "blocked ready")
			harness.Equal(t, "the blocked Secret's version", f.Secret("bad").ResourceVersion, before.ResourceVersion)
			if f.Exists("dependent") || !f.Exists("good") {
				t.Error("want the good Secret and not the dependent one")
			}
		})
	}
}

func TestSetRefusesAnUnusableValueAndChangesNothing(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	for key, value := range map[string]string{"private": marker, "password": strings.Repeat(marker, 13)} {
		writes := f.Audit(func() {
			if r := unquoted(t, f.Set("own", key, value)); r.Code == 0 {
				t.Errorf("accepted: %s", r)
			}
		}).Writes()
		if len(writes) > 0 {
			t.Errorf("%s: wrote %v", key, writes)
		}
	}
	f.ExpectSettled()
}

func TestASecretIsUnblockedBySettingAUsableValue(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	public := f.Value("own", "public")
	f.EditValue("own", "private", marker)
	unquoted(t, f.Try("apply").Expect(1))
	harness.Equal(t, "public keys while blocked", f.Value("own", "public")+f.Value("other", "public"), public+public)

	private, public := foreignPair(t, "openssl", "genpkey", "-algorithm", "ed25519")
	f.Set("own", "private", private).Expect(0)
	harness.Equal(t, "public keys", f.Value("own", "public")+f.Value("other", "public"), public+public)
	f.ExpectSettled()
}
