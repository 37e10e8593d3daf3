package mishaps

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const denial = "Opaque Secrets need a team label"

// admit has a webhook answer for each update of the Secret of that name, and returns once it is in force.
func (s *site) admit(name string, answer admissionv1.AdmissionResponse) {
	s.t.Helper()
	asked := make(chan struct{}, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		response := admissionv1.AdmissionResponse{Allowed: true}
		if review.Request.Name == name {
			response = answer
		}
		response.UID, review.Response, review.Request = review.Request.UID, &response, nil
		select {
		case asked <- struct{}{}:
		default:
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The API server reports what it does not get.
	}))
	s.t.Cleanup(server.Close)
	webhook := registrationv1.MutatingWebhook{
		Name: "policy.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
		ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.Namespace}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
		}},
	}
	configuration := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Webhooks: []registrationv1.MutatingWebhook{webhook}}
	_, err := s.Admin.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(s.t.Context(), configuration, metav1.CreateOptions{})
	harness.Must(s.t, err)
	harness.Eventually(s.t, func() error {
		_, err := s.Secrets().Update(s.t.Context(), s.Secret(name), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if len(asked) == 0 {
			return errors.Join(errors.New("the webhook has not been asked yet"), err)
		}
		return nil
	})
}

func (s *site) denyUpdates(name string) {
	s.t.Helper()
	s.admit(name, admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusForbidden, Message: denial}})
}

func TestAPolicyThatUndoesOurMetadataGetsOneRow(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"a label of the spec":  `[{"op": "add", "path": "/metadata/labels/team", "value": "theirs"}]`,
		"the owner label":      `[{"op": "add", "path": "/metadata/labels", "value": {"team": "ours"}}]`,
		"the state annotation": `[{"op": "add", "path": "/metadata/annotations", "value": {}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.run("[{name: app, data: [{key: password}]}]", "apply").Expect(0)
			original := s.password("app")
			s.admit("app", admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)})
			for range 2 {
				var pass harness.Pass
				requests := s.Audit(func() { pass = s.report(1, "[{name: app, labels: {team: ours}, data: [{key: password}]}]", "apply") })
				if app := pass.Secret("app"); len(app.With("failed")) != 1 || len(app.Entries) > 2 {
					t.Errorf("want the failure once, and at most what was tried beside it: %+v", app)
				}
				harness.Equal(t, "writes of the Secret", len(requests.On("secrets").Writes()), 1)
			}
			harness.Equal(t, "the password", s.password("app"), original)
		})
	}
}

func TestArgoCDsInstallationIDGoesWithTheTrackingID(t *testing.T) {
	t.Parallel()
	const spec, annotation = "[{name: app, rotation: {every: 30d}, data: [{key: password}]}]", "argocd.argoproj.io/installation-id"
	s := newSite(t)
	s.run(spec, "apply", "--argocd-installation-id", "east").Expect(2).Says("--argocd-tracking-id")
	tracked := []string{"apply", "--argocd-tracking-id", "secrets:/ConfigMap:" + s.Namespace + "/spec", "--argocd-installation-id", "east"}
	s.run(spec, tracked...).Expect(0)
	harness.Equal(t, "the id", s.Secret("app").Annotations[annotation], "east")
	s.ExpectNoWrites(func() { s.run(spec, tracked...).Expect(0) })

	s.run(spec, "rotate", "app").Expect(0)
	harness.Equal(t, "the id after a command without the flag", s.Secret("app").Annotations[annotation], "east")
}
