package core_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func matches(t *testing.T, pattern, value string) {
	t.Helper()
	if !regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(value) {
		t.Errorf("%q does not match %s", value, pattern)
	}
}

func TestAHomelabConfigMakesItsSixSecretsInTheDefaultNamespace(t *testing.T) {
	t.Parallel()
	f := harness.Shared(t).FixtureIn(t, "global-secrets").Site()
	t.Cleanup(func() { removeNamespace(t, f) })
	command := f.Command("apply", "-f", testdata(t, "homelab.yaml"))
	command.Namespace = ""
	command.Run().Expect(0).Says("6 created")

	const plain, special = `[A-Za-z][A-Za-z0-9]{31}`, `[A-Za-z][-_.A-Za-z0-9]{30}[A-Za-z0-9]`
	want := map[string]string{
		"gitea.admin/password": special, "registry.admin/password": special, "paperless.admin/PAPERLESS_ADMIN_PASSWORD": special,
		"dex.gitea/client_secret": plain, "dex.grafana/client_secret": plain, "woodpecker.agent/secret": plain,
	}
	got := published(f)
	distinct := map[string]bool{}
	for ref, pattern := range want {
		matches(t, pattern, got[ref])
		harness.Equal(t, ref+" has a symbol", strings.ContainsAny(got[ref], "-_."), pattern == special)
		distinct[got[ref]] = true
	}
	harness.Equal(t, "distinct values", len(distinct), 6)
	harness.Equal(t, "Secrets, with their companions and the roster", len(f.List()), 2*6+1)
	for _, s := range publicSecrets(f) {
		harness.Equal(t, "labels", s.Labels, map[string]string{harness.OwnerLabel: "default"})
		harness.Equal(t, "annotations", len(s.Annotations), 1)
		harness.Equal(t, "ownerReferences", len(s.OwnerReferences), 0)
	}
}

func TestLooselyWrittenYAMLIsStoredAsTyped(t *testing.T) {
	f := setUp(t)
	f.SpecFile = testdata(t, "loose.yaml")
	f.Do("validate").Says("warning", "pin")
	f.Do("apply")

	got := f.Values("wiki.admin")
	harness.Equal(t, "literals", []string{got["agent"], got["schema"], got["country"]}, []string{"007", "1.10", "no"})
	matches(t, `[-_.A-Za-z0-9]{48}`, got["password"])
	matches(t, `[-_.A-Za-z0-9]{48}`, got["recovery-password"])
	matches(t, `[A-Za-z0-9]{10}`, got["pin"])
	differs(t, "the key that shares an anchor", got["recovery-password"], got["password"])
}

func TestAnInvalidSpecExits2AndMakesNoRequest(t *testing.T) {
	for file, problems := range map[string][]string{
		"mistakes.yaml":  {":1:", ":4:", ":8:", ":9:", ":13:", ":15:", ":17:", ":18:", `"special"`, `"bytes"`},
		"schedules.yaml": {"never", "prefix-only", "meant-every-90-days", "no-such-zone"},
	} {
		t.Run(file, func(t *testing.T) {
			f := setUp(t)
			requests := f.Audit(func() {
				r := f.Run("apply", "-f", f.Spec(plainApp), "-f", testdata(t, file)).Expect(2).Says(problems...)
				harness.Equal(t, "weekday 7 is refused", strings.Contains(r.Output(), "sunday"), false)
			})
			harness.Equal(t, "requests", len(requests), 0)
		})
	}
}

func TestASpecComesFromFilesFoldersAndStandardInput(t *testing.T) {
	f := setUp(t)
	// The layout of a mounted ConfigMap.
	f.WriteFile("mount/..2026/a.yaml", `[{name: a, data: [{key: id, type: uuid}]}]`)
	harness.Must(t, os.Symlink("..2026", f.Dir+"/mount/..data"))
	harness.Must(t, os.Symlink("..data/a.yaml", f.Dir+"/mount/a.yaml"))
	f.WriteFile("b.json", `{"secrets": [{"name": "b", "data": [{"key": "key", "type": "bytes", "encoding": "hex"}]}]}`)

	f.Command("apply", "-f", "mount", "-f", "b.json", "-f", "-").Input(plainApp).Run().Expect(0)

	matches(t, `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, f.Value("a", "id"))
	matches(t, `[0-9a-f]{64}`, f.Value("b", "key"))
	harness.Equal(t, "get", f.OK("get", "app", "password").Stdout, f.Value("app", "password"))
}

func TestGetPrintsExactBytesWhenPiped(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, data: [{key: raw, type: bytes, encoding: raw, length: 4096}]}]`)
	harness.Equal(t, "get", f.OK("get", "app", "raw").Stdout, f.Value("app", "raw"))
}

func TestTypeAndMetadataFollowTheSpec(t *testing.T) {
	f := setUp(t)
	const spec = `{owner: team, secrets: [{name: app, type: kubernetes.io/basic-auth, %s, data: [{key: password}]}]}`
	f.Apply(fmt.Sprintf(spec, `labels: {tier: web, old: x}, annotations: {note: first}`))
	f.Edit("app", func(s *corev1.Secret) { s.Labels["theirs"] = "kept" })

	f.Apply(fmt.Sprintf(spec, `labels: {tier: db}, annotations: {note: second}`))

	s := f.Secret("app")
	harness.Equal(t, "type", s.Type, corev1.SecretTypeBasicAuth)
	harness.Equal(t, "labels", s.Labels, map[string]string{"tier": "db", "theirs": "kept", harness.OwnerLabel: "team"})
	harness.Equal(t, "annotation", s.Annotations["note"], "second")
}

func TestASecondRunWritesNothingAndReadsOnlyByLists(t *testing.T) {
	f := setUp(t)
	var text strings.Builder
	for i := range 15 {
		fmt.Fprintf(&text, `
- {name: plain-%[1]d, labels: {a: b}, data: [{key: password}, {key: user, value: u}, {key: token, type: external}]}
- {name: rotating-%[1]d, rotation: {every: 90d, generation: 2}, data: [{key: password}, {key: old, type: previous, from: password}]}
- {name: kept-%[1]d, data: [{key: key, irreplaceable: true}, {key: url, template: '{{ key "plain-%[1]d/password" }}@db'}]}
- {name: issued-%[1]d, data: [{key: token, type: external}]}`, i)
	}
	text.WriteString("\n- {name: hashed, data: [{key: hash, type: hash, from: plain-0/password}]}")
	f.Create(harness.NewSecret("issued-0", map[string]string{"token": "from-the-issuer"}))
	f.Create(harness.NewSecret("plain-1", map[string]string{"password": "adopted"}))
	f.Apply(text.String())

	requests := f.Audit(func() { f.Do("apply") })

	harness.Equal(t, "writes", requests.Writes(), harness.Requests{})
	// A Secret that is not ours is listed without its values.
	single := requests.On("secrets").Where(func(r harness.Request) bool { return r.Verb != "list" && r.Name != "issued-0" })
	harness.Equal(t, "reads of one Secret", single, harness.Requests{})
	if n := len(requests.On("secrets")); n == 0 || n > 8 {
		t.Errorf("%d requests: %v", n, requests)
	}
}

func TestASpecEditChangesNoValue(t *testing.T) {
	f := setUp(t)
	f.Apply(`
- {name: app, data: [{key: password, length: 16}, {key: token}, {key: user, value: old}]}
- {name: db, rotation: {every: 90d}, data: [{key: password}, {key: key, type: bytes}]}`)
	want := published(f)

	f.Declare(`
- {name: db, rotation: {schedule: "@yearly", keep: 1}, data: [{key: key, type: bytes, encoding: hex}, {key: password, special: true}]}
- name: app
  description: edited
  rotation: {every: 30d}
  data: [{key: password, length: 64}, {key: token, type: uuid}, {key: user, value: new}, {key: added}]`)
	pass := apply(f)

	reports(t, pass, "app", "kept")
	want["app/user"], want["app/added"] = "new", f.Value("app", "added")
	harness.Equal(t, "values", published(f), want)
	f.ExpectSettled()
	f.Do("apply").Says("secretseed rotate")
}

func TestAnExternalKeyIsAwaitedAndNeverInvented(t *testing.T) {
	f := setUp(t)
	f.Declare(`
- {name: issuer, data: [{key: token, type: external, hint: ask the issuer}]}
- name: app
  data:
    - {key: password}
    - {key: client_secret, type: external}
    - {key: header, template: 'Bearer {{ key "issuer/token" }}'}`)

	f.Do("apply").Says("waiting", "ask the issuer")

	harness.Equal(t, "values", published(f), map[string]string{"app/password": f.Value("app", "password")})
	harness.Equal(t, "the issuer's Secret exists", f.Exists("issuer"), false)
	harness.Equal(t, "state", apply(f).Secret("app").State, "waiting")
	f.Do("plan", "--exit-code")

	issued := f.Create(harness.NewSecret("issuer", map[string]string{"token": "issued"}))
	f.Do("apply")
	harness.Equal(t, "the derived key", f.Value("app", "header"), "Bearer issued")
	harness.Equal(t, "the issuer's values", f.Secret("issuer").Data, issued.Data)
	harness.Equal(t, "the token is saved", saved(f, "issuer", "issued"), true)
}

func TestSecretsBeyondTheFirstPageAreFound(t *testing.T) {
	f := setUp(t)
	f.Apply(contested("rotation: {every: 90d},"))
	var continued atomic.Bool
	proxy := f.Proxy(func(x *harness.Exchange) {
		if query := x.HTTP.URL.Query(); x.Verb == "list" && x.Resource == "secrets" {
			if !query.Has("limit") {
				t.Errorf("a list is not paged: %s", x.URI)
			}
			if query.Has("continue") {
				continued.Store(true)
			}
			query.Set("limit", "2")
			x.HTTP.URL.RawQuery = query.Encode()
		}
	})

	f.ExpectNoWrites(func() { f.WithSpec("apply").Via(proxy).Run().Expect(0) })

	harness.Equal(t, "a list was continued", continued.Load(), true)
}
