//go:build node

package chart_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
)

// wantSafeFromArgoCD asks for the marks under which Argo CD stays Synced, and
// keeps the Secret when it prunes or when the Application is deleted.
func wantSafeFromArgoCD(t *testing.T, s *corev1.Secret) {
	t.Helper()
	options := strings.Split(s.Annotations[argo+"sync-options"], ",")
	if !slices.Contains(options, "Prune=false") || !slices.Contains(options, "Delete=false") ||
		!strings.Contains(s.Annotations[argo+"compare-options"], "IgnoreExtraneous") || len(s.OwnerReferences) > 0 {
		t.Errorf("Argo CD may delete %s or call it OutOfSync: %v", s.Name, s.Annotations)
	}
}

func TestSecretsShowInTheApplicationAndAreSafeFromIt(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.upgrade(oneSecret).Expect(0)
	for name := range d.Secret("app").Annotations {
		if strings.HasPrefix(name, argo) {
			t.Errorf("%s was set though nobody asked", name)
		}
	}
	before := d.Value("app", "password")

	d.upgrade(oneSecret+"- {name: later, rotation: {every: 90d}, data: [{key: password}]}", "--set=argocd.application=platform").Expect(0)
	d.runCronJob().Expect(0)
	for _, name := range []string{"app", "later"} {
		s := d.Secret(name)
		if got, want := s.Annotations[argo+"tracking-id"], "platform:/ConfigMap:"+d.home+"/secretseed"; got != want {
			t.Errorf("%s is tracked as %q, want %q", name, got, want)
		}
		if _, marked := s.Labels["app.kubernetes.io/instance"]; marked {
			t.Errorf("%s has the label that makes it prunable before Argo CD 3.0", name)
		}
		wantSafeFromArgoCD(t, s)
		if companion := d.Secret(harness.CompanionName(name)); companion.Annotations[argo+"tracking-id"] != "" {
			wantSafeFromArgoCD(t, companion)
		}
	}
	if d.Value("app", "password") != before {
		t.Error("tracking changed a value")
	}
}

func TestATrackingIDThatNamesOneOfTheSecretsIsRefused(t *testing.T) {
	t.Parallel()
	f := node.Shared(t).Fixture(t)
	f.Run("apply", "-f", f.Spec(oneSecret), "--argocd-tracking-id=platform:/Secret:"+f.Namespace+"/app").Expect(2).Says("tracking")
	if f.Exists("app") {
		t.Error("the Secret was made all the same")
	}
}

func TestASecretAdoptedFromAnApplicationIsSafeFromIt(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	const value = "committed-to-git-a-long-time-ago"
	annotated, labelled := harness.NewSecret("annotated", map[string]string{"k": value}), harness.NewSecret("labelled", map[string]string{"k": value})
	annotated.Annotations = map[string]string{argo + "tracking-id": "old:/Secret:" + d.Namespace + "/annotated", argo + "sync-options": "Replace=true"}
	labelled.Labels = map[string]string{"app.kubernetes.io/instance": "old"}
	d.Create(annotated)
	d.Create(labelled)

	d.upgrade(withData("- {name: annotated, DATA}\n- {name: labelled, DATA}")).Expect(0)
	for _, name := range []string{"annotated", "labelled"} {
		wantSafeFromArgoCD(t, d.Secret(name))
		if d.Value(name, "k") != value {
			t.Errorf("adoption changed %s", name)
		}
		if !d.Exists(harness.CompanionName(name)) {
			t.Errorf("nothing would bring %s back", name)
		}
	}
	if options := d.Secret("annotated").Annotations[argo+"sync-options"]; !strings.Contains(options, "Replace=true") {
		t.Errorf("the Secret's own option is gone from %q", options)
	}
}
