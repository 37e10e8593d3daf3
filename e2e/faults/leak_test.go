package faults_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// everyKind has each type, algorithm and format of key but `account`, which needs a target.
// Even what is public, such as a certificate, must not be shown.
const everyKind = `
- name: app
  rotation: {every: 90d, generation: 0}
  data:
    - {key: password, type: password, special: true, maxAge: 1s}
    - {key: raw, type: bytes, encoding: raw}
    - {key: id, type: uuid}
    - {key: identity, type: privateKey, format: openssh}
    - {key: vault, irreplaceable: true}
    - {key: url, type: template, template: "postgres://app:{{ .password | urlescape }}@db/app"}
    - {key: bcrypt, type: hash, from: password, algorithm: bcrypt, cost: 4}
    - {key: former, type: previous, from: password}
- name: adopted
  data: [{key: password, length: 64}, {key: added}]
- name: issued
  data:
    - {key: token, type: external, hint: from the issuer}
    - {key: header, template: 'Basic {{ .token | printf "me:%s" | b64enc }}'}
- name: renamed
  data: [{key: password, movedFrom: legacy/password}]
- name: hashed
  labels: {changes: seldom}
  data:
    - {key: user, type: literal, value: a-name-that-is-in-the-spec}
    - {key: password}
    - {key: argon, type: hash, from: password, algorithm: argon2id}
    - {key: pbkdf2, type: hash, from: password, algorithm: pbkdf2-sha512}
    - {key: mosquitto, type: hash, from: password, algorithm: mosquitto}
    - {key: rabbitmq, type: hash, from: password, algorithm: rabbitmq}
    - {key: scram, type: hash, from: password, algorithm: scram-sha-256}
    - {key: token, type: jwt, from: password, claims: {role: reader}, duration: 1d}
- name: pairs
  labels: {changes: seldom}
  data:
    - {key: rsa, type: privateKey, algorithm: rsa, size: 2048, format: pkcs1}
    - {key: converted, type: privateKey, from: rsa, format: pkcs8}
    - {key: sec1, type: privateKey, algorithm: ecdsa, format: sec1}
    - {key: vapid, type: privateKey, format: vapid}
    - {key: age, type: privateKey, algorithm: x25519, format: age}
    - {key: wireguard, type: privateKey, format: wireguard}
    - {key: jwk, type: privateKey, algorithm: ed25519, format: jwk}
    - {key: jwks, type: publicKey, from: jwk, format: jwks}
    - {key: token, type: jwt, from: jwk}
- name: root
  rotation: {overlap: 1h, maxOverlap: 2h}
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true}
- name: leaf
  type: kubernetes.io/tls
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: root/tls.crt, dnsNames: [leaf]}
    - {key: ca.crt, type: trustBundle, from: root/tls.crt}
    - {key: password}
    - {key: keys.p12, type: keystore, from: tls.crt, passwordFrom: password}
`

const consumerManifest = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: reader, namespace: apps}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}
  data: [{secretKey: password, remoteRef: {key: app, property: missing}}]
`

func (q *inquiry) seedEveryKind() {
	q.t.Helper()
	q.Create(harness.NewSecret("adopted", map[string]string{"password": q.plant("an adopted value"), "theirs": q.plant("an undeclared value")}))
	q.Create(harness.NewSecret("legacy", map[string]string{"password": q.plant("a moved value")}))
	q.Declare(everyKind)
	q.both(3, q.WithSpec("plan", "--exit-code"))
	q.both(1, q.WithSpec("apply", "--no-create"))
	q.both(0, q.WithSpec("apply"))
}

func (q *inquiry) editByHand(name, key string) {
	q.t.Helper()
	value := q.plant("a hand edit of " + name + "/" + key)
	q.Edit(name, func(s *corev1.Secret) { s.Data[key] = []byte(value) })
}

func TestNoValueLeaksFromAnyCommand(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Grant(harness.Rule("", "secrets", "delete"), harness.Rule("", "pods", "list"))
	q.seedEveryKind()
	for _, format := range []string{"text", "json"} {
		do := func(input string, args ...string) {
			t.Helper()
			q.record(0, q.verbose(q.WithSpec(args[0], args[1:]...), "-o", format).Input(input))
		}
		do(q.plant("an external value")+"\n", "set", "issued", "token")
		do(q.plant("a password that was set"), "set", "app", "password")
		source := q.Create(harness.NewSecret("source-"+format, map[string]string{"token": q.plant("a value taken from a Secret"), "stray": q.plant("a value beside it")}))
		do("", "set", "issued", "--from-secret", q.Namespace+"/"+source.Name)
		q.record(2, q.verbose(q.WithSpec("set", "app", "--from-secret", q.Namespace+"/"+source.Name, "-o", format)))
		do("", "apply", "--allow-new", "app")
		do("", "rotate", "--all", "--dry-run")
		do("", "rotate", "app")
		q.editByHand("app", "password")
		q.editByHand("app", "url")
		q.editByHand("app", "bcrypt")
		do("", "plan")
		do("", "status", "--tree")
		do("", "status", "--keys")
		do("", "apply")
		q.Delete("app")
		do("", "apply")
		do("", "rotate", "root")
		do("", "revoke", "root")
		do("", "revoke", "root", "--force")
	}
	q.record(0, q.verbose(q.WithSpec("rotate", "--all", "-l", "changes=seldom")))
	q.awaitMaxAge()
	q.both(3, q.WithSpec("status", "--keys", "--exit-code"))
	q.both(0, q.Command("history", "app"))
	q.both(0, q.Command("history", "root"))
	q.both(0, q.WithSpec("verify"))
	q.both(0, q.Command("import", "--generated", "*/*")).Says("privateKey")
	q.both(2, q.WithSpec("rollback", "app"))
	q.both(0, q.WithSpec("rollback", "app", "--to", fmt.Sprint(q.earlierVersion("app"))))
	q.both(2, q.Command("get", "app"))
	q.record(1, q.verbose(q.Command("get", "leaf", "-o", "env"))).Says("cannot have this name")
	q.both(1, q.WithSpec("rotate", "app", "vault"))
	q.backUpAndRestore()
	q.watchTheLoop()
	for _, args := range [][]string{{"validate", "-f", q.SpecFile}, {"schema"}, {"version"}, {"completion", "bash"}, {"help"}} {
		q.record(0, q.verbose(q.Command(args...)))
	}

	secret := fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: '%s'}\n", q.plant("a value in a manifest"))
	q.both(3, q.WithSpec("check", q.WriteFile("good.yaml", consumerManifest+secret)))
	q.Declare(`[{name: app, data: [{key: password}]}]`)
	q.both(1, q.WithSpec("prune"))
	q.both(0, q.WithSpec("prune", "--yes", "--force"))
	q.conclude(append(outputOfEachCommand(t), "a request", "an Event", "the metadata of secretseed-", "the index of", "a backup", "/metrics")...)
}

func (q *inquiry) awaitMaxAge() {
	q.t.Helper()
	harness.Eventually(q.t, func() error {
		if result := q.Try("status", "--keys"); !strings.Contains(result.Stdout, "too old") {
			return fmt.Errorf("no value is past its maxAge: %s", result)
		}
		return nil
	})
}

func (q *inquiry) earlierVersion(name string) int {
	q.t.Helper()
	type history struct{ Versions []struct{ Number int } }
	return harness.JSON[history](q.OK("history", name, "-o", "json")).Versions[1].Number
}

func (q *inquiry) backUpAndRestore() {
	q.t.Helper()
	key, backup := q.NewBackupKey(), q.Dir+"/backup.age"
	identity := harness.ReadFile(q.t, key.Identity)
	q.planted[strings.TrimPrefix(identity, "AGE-SECRET-KEY-1")] = "the backup's identity"
	q.record(2, q.verbose(q.WithSpec("backup", "--recipient", identity, backup)))
	q.record(0, q.verbose(q.WithSpec("backup", "--recipient", key.Recipient, backup)))
	q.keep("a backup", harness.ReadFile(q.t, backup))
	streamed := q.record(0, q.verbose(q.WithSpec("backup", "--recipient", key.Recipient, "-"))).Stdout
	q.record(0, q.verbose(q.Command("restore", "--identity", key.Identity, "-")).Input(streamed))
	q.record(2, q.verbose(q.Command("restore", "--identity", key.Identity, "-")).Input(streamed[:len(streamed)-1]))

	q.editByHand("adopted", "password")
	q.Delete("issued")
	q.both(1, q.Command("restore", "--identity", key.Identity, backup, "--dry-run"))
	q.both(1, q.Command("restore", "--identity", key.Identity, backup))
	q.both(0, q.Command("restore", "--identity", key.Identity, backup, "--overwrite"))
}

func (q *inquiry) watchTheLoop() {
	q.t.Helper()
	loop := q.verbose(q.WithSpec("run", "--listen", "127.0.0.1:0")).Start()
	q.editByHand("app", "password")
	q.Edit("adopted", func(s *corev1.Secret) { s.Annotations[harness.RotateAnnotation] = "now" })
	q.Edit("renamed", func(s *corev1.Secret) { s.Annotations[harness.StateAnnotation] = "damaged" })
	harness.Eventually(q.t, func() error {
		address := regexp.MustCompile(`address=(127\.0\.0\.1:\d+)`).FindStringSubmatch(loop.Stderr())
		if address == nil || !strings.Contains(loop.Stdout(), "rotated") || !strings.Contains(loop.Stdout(), "damaged") {
			return errors.New("the loop has not reported both: " + loop.Stdout() + loop.Stderr())
		}
		return errors.Join(q.scrape(address[1], "metrics"), q.scrape(address[1], "readyz"), q.scrape(address[1], "healthz"))
	})
	loop.Signal(syscall.SIGTERM)
	q.keep("the output of run", loop.Wait().Expect(0).Output())
	q.Edit("renamed", func(s *corev1.Secret) { delete(s.Annotations, harness.StateAnnotation) })
}

func (q *inquiry) scrape(address, page string) error {
	response, err := http.Get("http://" + address + "/" + page)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/%s: %s", page, response.Status)
	}
	q.keep("/"+page, string(body))
	return err
}

// The control: the same gathering and search find a value that is shown on purpose.
func TestTheInquiryFindsPlantedLeaks(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Apply(`[{name: app, data: [{key: password}, {key: key, type: privateKey}]}]`)
	q.keep("a log", strings.Split(q.Value("app", "key"), "\n")[1])
	encoded := base64.StdEncoding.EncodeToString([]byte("admin:" + q.Value("app", "password")))
	q.Edit("app", func(s *corev1.Secret) { s.Annotations["careless"] = encoded })
	q.Edit("app", func(s *corev1.Secret) { delete(s.Annotations, "careless") })
	q.record(0, q.verbose(q.Command("get", "app", "password")))
	leaks := q.leaks()
	for _, want := range []string{"app/password is in the output of get (raw)", "app/password is in the metadata of app (base64)", "a part of app/key is in a log"} {
		if !slices.ContainsFunc(leaks, func(leak string) bool { return strings.HasPrefix(leak, want) }) {
			t.Errorf("want %q among %q", want, leaks)
		}
	}
}
