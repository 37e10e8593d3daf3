package specs

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withTarget(target string) string {
	return `
- name: s
  rotation: {target: {` + target + `}}
  data:
    - {key: p}
    - {key: q}
    - {key: hash, type: hash, from: q}
    - {key: old, type: previous, from: p}
    - {key: raw, type: bytes, encoding: raw}
    - {key: user, value: app}
- {name: admin, data: [{key: p}]}`
}

func withPostgres(fields string) string {
	return withTarget("postgres: {" + fields + ", <<: {host: db, database: app, user: app, passwordKey: p}}")
}

func withHTTP(set, verify string) string {
	return withTarget(`http: {set: {<<: {url: "https://h/set", body: "{{ .p }}"}, ` + set +
		`}, verify: {<<: {url: "https://h/me", basicAuth: {password: "{{ .p }}"}}, ` + verify + "}}")
}

func TestAPostgresTargetGetsItsDefaultsAndItsSources(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	spec := mustLoad(t, withPostgres(fmt.Sprintf(`host: "::1", user: 'a"b', ca: %q, admin: {user: root, passwordFrom: admin/p}`, ca)))
	want := &Target{Kind: KindPostgres, HasAdmin: true, Keys: []string{"p"}, Verified: []string{"p"}, Login: &Login{
		Hosts: []HostPort{{"::1", 5432}}, Database: "app", User: `a"b`, Password: Ref{"s", "p"}, SSLMode: "verify-full",
		CA: ca, AdminUser: "root", AdminPassword: Ref{"admin", "p"},
	}}
	if diff := cmp.Diff(want, spec.Secret("s").Rotation.Target); diff != "" {
		t.Error(diff)
	}
	if spec.Secrets[0].Name != "admin" || !slices.Equal(spec.Secret("s").Sources, []string{"admin"}) {
		t.Errorf("s does not follow admin: %v", spec.Secret("s").Sources)
	}
}

func TestAnHTTPTargetLearnsTheRandomKeysThatSetSends(t *testing.T) {
	spec := mustLoad(t, withHTTP(
		`url: "https://h:8080/{{ .user }}?h={{ .hash | urlescape }}", headers: {X-Token: '{{ key "admin/p" }}{{ current "p" }}'}`,
		"expectStatus: [200, '302']"))
	target := spec.Secret("s").Rotation.Target
	set, verify := target.HTTP.Set, target.HTTP.Verify
	got := fmt.Sprintln(target.Keys, target.Verified, spec.Secret("s").Sources, set.Method, set.Origin, set.ExpectStatus, verify.Method, verify.Origin, verify.ExpectStatus)
	if want := "[p q] [p] [admin] POST https://h:8080 [] GET https://h [200 302]\n"; got != want || len(spec.Warnings) > 0 {
		t.Errorf("got %s%v", got, spec.Warnings)
	}
	if set.Username != nil || set.Password != nil || verify.Body != nil || verify.Password == nil {
		t.Errorf("got %+v and %+v", set, verify)
	}
}

func TestNoValueCanChooseWhereARequestGoes(t *testing.T) {
	var mistakes []mistake
	for _, url := range []string{
		"{{ .user }}", "{{ .user }}://h/", "https://{{ .user }}/", "https://h{{ .user }}/", "https://h:{{ .user }}/",
		"https://h.{{ .user }}", "https://h {{- .user }}", "https://{{ .user }}:{{ .p }}@h/", "https:/{{ .user }}", "https:///{{ .user }}",
		"//h/", "h/set", "ftp://h/", "",
	} {
		mistakes = append(mistakes, mistake{withHTTP("url: '"+url+"'", ""), "must start with a literal http:// or https:// and host"})
	}
	checkMistakes(t, append(mistakes, mistake{withHTTP("headers: {host: '{{ .user }}'}", ""), "the Host header must be literal"}), false)
}

func TestAMistakeInATargetGivesOneError(t *testing.T) {
	checkMistakes(t, []mistake{
		{withTarget("postgres: {host: db, user: app, passwordKey: p}"), `"database" is missing`},
		{withPostgres("password: hunter2"), `unknown field "password"`},
		{withPostgres("host: 'db:5432'"), "no scheme, port or path"},
		{withPostgres("host: 'postgres://app:hunter2@db'"), "no scheme, port or path"},
		{withPostgres("host: 'a,b'"), "one host name"},
		{withPostgres("port: 65536"), "from 1 to 65535"},
		{withPostgres(fmt.Sprintf("user: %064d", 0)), "at most 63 bytes"},
		{withPostgres("user: '{{ .user }}'"), "not a template"},
		{withPostgres("sslmode: verify_full"), `(did you mean "verify-full"?)`},
		{withPostgres("ca: /etc/ca.pem"), "PEM text of a certificate"},
		{withPostgres("ca: -----BEGIN EC PRIVATE KEY----- hunter2"), "holds a private key"},
		{withPostgres("passwordKey: user"), "must name a random key"},
		{withPostgres("passwordKey: raw"), "raw bytes"},
		{withPostgres("passwordKey: admin/p"), "a key of this Secret"},
		{withPostgres("passwordKey: nope"), `s declares no key "nope"`},
		{withPostgres("admin: {user: root}"), `"passwordFrom" is missing`},
		{withPostgres("admin: {user: root, passwordFrom: p}"), "the password that is being changed"},
		{withTarget("http: {set: {url: 'https://h/{{ .p }}'}}"), `"verify" is missing`},
		{withHTTP("url: 'https://u:hunter2@h/'", ""), `use "basicAuth"`},
		{withHTTP("url: 'https://h:99999/?hunter2'", ""), "valid host and port"},
		{withHTTP(`url: 'https://h\{{ "/" }}'`, ""), "must start with a literal"},
		{withHTTP("url: 'https://h/#{{ .p }}'", ""), `cannot hold "#"`},
		{withHTTP("method: put", ""), `(did you mean "PUT"?)`},
		{withHTTP("headers: {Authorization:Bearer hunter2}", ""), "a header is a name"},
		{withHTTP("headers: {accept: a, Accept: b}", ""), "given twice"},
		{withHTTP("", "headers: {authorization: hunter2}"), "not both"},
		{withHTTP("body: {password: hunter2}", ""), "must be a single value"},
		{withHTTP("body: '{{ .nope }}'", ""), `s declares no key "nope"`},
		{withHTTP("expectStatus: 200", ""), "must be a list"},
		{withHTTP("", "expectStatus: [401]"), "means that the value was refused"},
		{withHTTP(`body: '{{ current "p" }}{{ .old }}{{ .user }}{{ key "admin/p" }}'`, ""), `"set" sends no new value`},
		{withHTTP("", `basicAuth: {password: '{{ current "p" }}'}`), "proves nothing"},
	}, false)
}

func TestARoleHasOneSecret(t *testing.T) {
	second := func(fields string) string {
		return withPostgres("port: 5432") + "\n- {name: t, data: [{key: p}], rotation: {target: {postgres: {database: other, passwordKey: p, " + fields + "}}}}"
	}
	checkMistakes(t, []mistake{{second("host: DB, user: app"), "s already sets the password of this role"}}, false)
	for _, fields := range []string{"host: db2, user: app", "host: db, user: App", "host: db, user: app, port: 5433"} {
		mustLoad(t, second(fields))
	}
}

func TestACredentialThatRotatesBehindTheServicesBackIsAWarning(t *testing.T) {
	rotating := func(text string) string { return strings.Replace(text, "{key: q}", "{key: q, rotate: true}", 1) }
	checkMistakes(t, []mistake{
		{rotating(withPostgres("admin: {user: root, passwordFrom: q}")), `uses "q", which rotates with this Secret though the service never learns it`},
		{rotating(withHTTP(`headers: {X-Token: '{{ current "q" }}'}`, "")), `uses "q", which rotates`},
	}, true)
}
