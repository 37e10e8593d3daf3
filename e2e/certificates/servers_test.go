package certificates_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const databaseCertificates = `
- name: db.ca
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true}
- name: db.tls
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: db.ca/tls.crt, ipAddresses: [127.0.0.1]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
`

func TestPostgreSQLIsVerifiedInFullThroughCAFrom(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), harness.NewSite(t)
	server, err := postgres.Start(ctx)
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	harness.Must(t, server.Exec(ctx, "CREATE ROLE shop LOGIN PASSWORD 'first'; CREATE ROLE owner LOGIN SUPERUSER PASSWORD 'owner'"))
	f.Create(harness.NewSecret("shop", map[string]string{"password": "first"}))
	f.Declare(databaseCertificates + fmt.Sprintf(`
- name: shop
  data: [{key: password}]
  rotation:
    target:
      postgres: {host: 127.0.0.1, port: %d, database: postgres, user: shop, passwordKey: password, sslmode: verify-full, caFrom: db.tls/ca.crt}`, server.Port))
	f.OK("apply", "-f", f.Spec(databaseCertificates))
	f.Try("verify").Expect(1).Says("certificate")

	owner, err := server.Connect(ctx, "owner", "owner")
	harness.Must(t, err)
	defer owner.Close(ctx)
	for setting, key := range map[string]string{"ssl_cert_file": "tls.crt", "ssl_key_file": "tls.key"} {
		shown, err := owner.Exec(ctx, "SHOW "+setting).ReadAll()
		harness.Must(t, err)
		harness.Must(t, os.WriteFile(string(shown[0].Rows[0][0]), []byte(f.Value("db.tls", key)), 0o600))
	}
	harness.Must(t, server.Exec(ctx, "SELECT pg_reload_conf()"))
	harness.Eventually(t, func() error {
		if result := f.Try("verify"); result.Code != 0 {
			return fmt.Errorf("%s", result)
		}
		return nil
	})
	f.Do("rotate", "shop")
	if password := f.Value("shop", "password"); password == "first" || server.Psql(ctx, "shop", password) != nil {
		t.Error("the server did not learn a new password")
	}
}

const refusal = "the webhook was reached"

// startWebhook returns the port of a webhook that refuses everything.
func startWebhook(t *testing.T, certificate, key string) int32 {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	harness.Must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: refusal}}
			err = json.NewEncoder(w).Encode(review)
		}
		if err != nil {
			t.Error(err)
		}
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return int32(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
}

func TestTheAPIServerCallsAWebhookWithTheRecipesCertificate(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), harness.NewSite(t)
	f.OK("apply", "-f", f.Spec(strings.ReplaceAll(recipe(t, "webhook.yaml"), "policy.policy.svc", "policy."+f.Namespace+".svc")))
	port := startWebhook(t, f.Value("policy.webhook", "tls.crt"), f.Value("policy.webhook", "tls.key"))
	_, err := f.Admin.CoreV1().Services(f.Namespace).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "policy"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	_, err = f.Admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.Namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "policy.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Namespace}},
			ClientConfig: registrationv1.WebhookClientConfig{
				Service:  &registrationv1.ServiceReference{Namespace: f.Namespace, Name: "policy", Port: &port},
				CABundle: []byte(f.Value("policy.webhook", "ca.crt")),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		_, err := f.Admin.CoreV1().ConfigMaps(f.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "try-"}}, metav1.CreateOptions{})
		if !strings.Contains(fmt.Sprint(err), refusal) {
			return fmt.Errorf("the webhook did not answer: %w", err)
		}
		return nil
	})
}
