package faults_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestNoValueLeaksWhenItIsUnusable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ secret, suffix string }{
		"too long for bcrypt":  {`data: [{key: in, type: external}, {key: out, type: hash, from: in}]`, strings.Repeat("x", 72)},
		"no private key":       {`data: [{key: in, type: external}, {key: out, type: publicKey, from: in}]`, ""},
		"no signing key":       {`data: [{key: in, type: external}, {key: out, type: jwt, from: in}]`, "-----BEGIN"},
		"no key to convert":    {`data: [{key: in, type: external}, {key: out, type: privateKey, from: in, format: jwk}]`, ""},
		"not for SCRAM":        {`data: [{key: in, type: external}, {key: out, type: hash, from: in, algorithm: scram-sha-256}]`, "\u00a0"},
		"not UTF-8":            {`data: [{key: in, type: external}, {key: out, template: "{{ .in | json }}"}]`, "\xff"},
		"no Docker config":     {`type: kubernetes.io/dockerconfigjson, data: [{key: in, type: external}, {key: .dockerconfigjson, template: "{{ .in }}"}]`, ""},
		"too large when twice": {`data: [{key: in, type: external}, {key: out, template: "{{ .in }}"}]`, strings.Repeat("x", 600<<10)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newInquiry(t)
			q.Declare(`[{name: app, ` + c.secret + `}]`)
			for _, format := range []string{"text", "json"} {
				q.record(1, q.verbose(q.WithSpec("set", "app", "in", "-o", format)).Input(q.plant("a value that was set")+c.suffix))
			}
			q.conclude("the output of set")
		})
	}
}

func TestNoPrivateKeyLeaksWhenACertificateIsRefused(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Declare(`
- name: made
  data:
    - {key: a.key, type: privateKey, algorithm: ecdsa}
    - {key: a.crt, type: certificate, from: a.key, dnsNames: [a]}
    - {key: b.key, type: privateKey, algorithm: ecdsa}
- {name: ca, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}]}
- name: leaf
  data: [{key: tls.key, type: privateKey}, {key: tls.crt, type: certificate, from: tls.key, issuer: ca/tls.crt, dnsNames: [leaf]}]
`)
	q.record(0, q.verbose(q.WithSpec("apply")))
	made := q.Values("made")
	for _, text := range []string{
		made["b.key"], made["a.crt"] + made["b.key"], made["a.crt"][:200] + made["a.key"], made["a.crt"] + made["a.key"][:150],
		strings.ReplaceAll(made["a.key"], "PRIVATE KEY", "CERTIFICATE"), made["a.crt"] + strings.ReplaceAll(made["a.key"], "PRIVATE KEY", "ENCRYPTED PRIVATE KEY"),
		made["a.crt"] + made["a.key"], // They belong together, but are no CA.
	} {
		result := q.verbose(q.WithSpec("set", "ca", "tls.crt")).Input(text).Run()
		if q.keep("the output of set", result.Output()); result.Code == 0 {
			t.Errorf("want a refusal from: %s", result)
		}
	}
	q.both(1, q.WithSpec("status", "--keys"))
	q.conclude("the output of set")
}

func TestNoValueLeaksFromABlockedSecret(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	damage := map[string]func(*corev1.Secret){
		"immutable":  func(s *corev1.Secret) { s.Immutable = new(true) },
		"foreign":    func(s *corev1.Secret) { s.Labels = map[string]string{harness.OwnerLabel: "other"} },
		"typed":      func(s *corev1.Secret) { s.Type = "example.com/other" },
		"stateless":  func(s *corev1.Secret) { s.Annotations = map[string]string{harness.StateAnnotation: "{"} },
		"unhashable": func(s *corev1.Secret) { s.Data["password"] = []byte(strings.Repeat(q.plant("a long value"), 3)) },
		"unindexed": func(*corev1.Secret) {
			q.Create(harness.NewSecret(harness.CompanionName("unindexed"), map[string]string{"index.json": q.plant("a value in place of an index")}))
		},
	}
	var text strings.Builder
	for name, change := range damage {
		secret := harness.NewSecret(name, map[string]string{"password": q.plant(name + "/password")})
		change(secret)
		q.Create(secret)
		fmt.Fprintf(&text, "- {name: %s, type: Opaque, data: [{key: password}, {key: hash, type: hash, from: password, cost: 4}]}\n", name)
	}
	q.Declare(text.String())
	pass := q.record(1, q.verbose(q.WithSpec("apply", "-o", "json"))).Pass()
	for name := range damage {
		if !pass.Secret(name).Has("blocked") {
			t.Errorf("%s is not blocked: %+v", name, pass.Secret(name))
		}
	}
	q.both(1, q.WithSpec("plan"))
	q.both(1, q.WithSpec("status"))
	q.both(1, q.Command("history", "unindexed"))
	q.conclude("the output of apply")
}

func TestNoValueLeaksFromAMistake(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Declare(`[{name: app, data: [{key: password}]}]`)
	q.both(2, q.WithSpec("set", "app", "password", q.plant("a value given as an argument")))
	for i, broken := range []string{"stringData: {k: '%s}", "stringData: {k: !!int '%s'}", "stringData:\n  k: 'x' %s\n", "data: '%s'\ndata: {}"} {
		manifest := "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + fmt.Sprintf(broken, q.plant("a value in a broken manifest"))
		file := q.WriteFile(fmt.Sprint(i, ".yaml"), manifest)
		q.keep("the output of check", q.verbose(q.WithSpec("check", file)).Run().Output())
		q.both(2, q.Command("validate", "-f", file))
	}
	q.conclude("the output of check")
}

func TestNoValueLeaksWhenTheServerRefusesAWrite(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Declare(`[{name: app, rotation: {every: 90d}, data: [{key: password}]}, {name: plain, data: [{key: password}]}]`)
	q.both(0, q.WithSpec("apply"))
	set := func() *harness.Command {
		return q.verbose(q.WithSpec("set", "app", "password")).Input(q.plant("a refused value"))
	}
	q.record(1, set().As(q.NewUser(harness.Rule("", "secrets", "get", "list")))).Says("RBAC")
	for _, code := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusUnprocessableEntity} {
		q.record(1, set().Via(q.Proxy(func(x *harness.Exchange) {
			if x.IsWrite() {
				x.Respond(code)
			}
		})))
	}
	q.refuseAndQuote()
	q.record(1, set()).Says("will not store")
	q.conclude("the output of set")
}

// refuseAndQuote adds a careless admission policy, which quotes the password that it refuses.
func (q *inquiry) refuseAndQuote() {
	q.t.Helper()
	admission, meta := q.Admin.AdmissionregistrationV1(), metav1.ObjectMeta{Name: q.Namespace}
	_, err := admission.ValidatingAdmissionPolicies().Create(q.t.Context(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: q.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: `!("password" in object.data)`, MessageExpression: `"will not store " + string(object.data.password)`}},
	}}, metav1.CreateOptions{})
	harness.Must(q.t, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(q.t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}, metav1.CreateOptions{})
	harness.Must(q.t, err)
	secret := q.Secret("plain")
	harness.Eventually(q.t, func() error {
		_, err := q.Secrets().Update(context.Background(), secret, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || len(search(map[string]string{string(secret.Data["password"]): ""}, []exhibit{{text: err.Error()}})) == 0 {
			return fmt.Errorf("the policy does not quote the password yet (%w)", err)
		}
		return nil
	})
}

const targetSpec = `
- name: app
  rotation:
    target:
      http:
        set:
          url: "%[1]s/set?new={{ .password | urlescape }}"
          basicAuth: {username: admin, password: '{{ current "password" }}'}
          body: "{{ .password }}"
        verify:
          url: "%[1]s/verify?try={{ .password | urlescape }}"
  data: [{key: password}]
`

// Each service knows the current password, and fails in its own way to take a new one.
func TestNoValueLeaksWhenATargetEchoesIt(t *testing.T) {
	t.Parallel()
	raw := func(format string) func(http.ResponseWriter, string) {
		return func(w http.ResponseWriter, echo string) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, strings.ReplaceAll(format, "ECHO", echo))
				_ = conn.Close()
			}
		}
	}
	for name, answer := range map[string]func(http.ResponseWriter, string){
		"in the body":          func(w http.ResponseWriter, echo string) { http.Error(w, echo, http.StatusBadRequest) },
		"in the status line":   raw("HTTP/1.1 400 ECHO\r\nContent-Length: 0\r\n\r\n"),
		"in a redirect":        raw("HTTP/1.1 302 Found\r\nLocation: /ECHO\r\nContent-Length: 0\r\n\r\n"),
		"in a broken header":   raw("HTTP/1.1 200 OK\r\nECHO\r\n\r\n"),
		"in place of a status": raw("ECHO\r\n\r\n"),
		"or hangs up":          raw(""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newInquiry(t)
			current := q.plant("the current password")
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if next := r.URL.Query().Get("new"); next != "" {
					q.keep("a call to the service", "set")
					answer(w, url.QueryEscape(next))
				} else if r.URL.Query().Get("try") != current {
					http.Error(w, r.URL.String(), http.StatusUnauthorized)
				}
			}))
			t.Cleanup(service.Close)
			q.Create(harness.NewSecret("app", map[string]string{"password": current}))
			q.Declare(fmt.Sprintf(targetSpec, service.URL))
			q.both(0, q.WithSpec("apply"))
			q.record(1, q.verbose(q.WithSpec("rotate", "app")))
			q.keep("the status", q.verbose(q.WithSpec("status", "-o", "json")).Run().Output())
			q.both(0, q.Command("history", "app"))
			q.conclude("a call to the service", "the status")
		})
	}
}
