package core_test

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// traces returns the beginnings of a value and of its hashes, in the usual encodings.
func traces(value []byte) []string {
	md5Sum, sha1Sum, sha256Sum := md5.Sum(value), sha1.Sum(value), sha256.Sum256(value)
	found := []string{string(value[:12])}
	for _, data := range [][]byte{value, md5Sum[:], sha1Sum[:], sha256Sum[:]} {
		found = append(found, hex.EncodeToString(data[:6]), base64.StdEncoding.EncodeToString(data[:9]), base64.URLEncoding.EncodeToString(data[:9]))
	}
	return found
}

func TestNoValueAppearsInAnyOutputOrMetadata(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	const app = `
- name: app
  rotation: {every: 90d}
  data:
    - {key: password}
    - {key: key, type: bytes, irreplaceable: true}
    - {key: issued, type: external}
    - {key: url, template: "{{ .password }}@db"}
    - {key: hash, type: hash, from: password}`
	spec, smaller := f.Spec(app+"\n- {name: adopted, data: [{key: password, length: 64}]}"), f.Spec(app)

	var public strings.Builder
	run := func(code int, stdin string, args ...string) {
		t.Helper()
		for _, format := range []string{"text", "json"} {
			fmt.Fprintln(&public, f.Command(append(args, "-v", "-o", format)...).Input(stdin).Run().Expect(code).Output())
		}
	}
	var states history
	requests := f.Audit(func() {
		states = watch(t, f, func() {
			f.Create(harness.NewSecret("adopted", map[string]string{"password": "Zq7-too-short-Xw9"}))
			run(0, "", "plan", "-f", spec)
			run(0, "", "apply", "-f", spec)
			run(0, "Kv3-supplied-Jm5\n", "set", "-f", spec, "app", "issued")
			run(2, "Kv3-supplied-Jm5", "set", "-f", spec, "app", "url")
			run(0, "", "rotate", "-f", spec, "--all", "--dry-run")
			run(0, "", "rotate", "-f", spec, "--all")
			f.EditValue("app", "password", "Bh8-hand-edit-Tr2")
			run(0, "", "status", "-f", spec)
			run(0, "", "apply", "-f", spec)
			run(0, "", "rollback", "-f", spec, "app", "--to", "3")
			run(0, "", "history", "app")
			run(2, "", "get", "app", "pasword")
		})
		run(0, "", "prune", "--yes", "-f", smaller)
	})

	encoder := json.NewEncoder(&public)
	harness.Must(t, encoder.Encode(requests))
	harness.Must(t, encoder.Encode(events(t, f)))
	values := map[string]string{}
	for _, s := range states {
		harness.Must(t, encoder.Encode(s.ObjectMeta))
		for key, value := range s.Data {
			if s.Name == "app" || s.Name == "adopted" {
				values[string(value)] = s.Name + "/" + key
			}
		}
	}
	if len(values) < 15 {
		t.Fatalf("only %d values to look for", len(values))
	}
	for value, ref := range values {
		for _, trace := range traces([]byte(value)) {
			if strings.Contains(public.String(), trace) {
				t.Errorf("%q, from %s, is in:\n%s", trace, ref, &public)
			}
		}
	}
}
