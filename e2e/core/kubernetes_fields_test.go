package core_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// This runs no secretseed. It pins the answer by which a copy is judged to be out of date.
func TestKubernetesKeepsTheTimeOfDataWhenAnotherManagerWritesMetadata(t *testing.T) {
	f := setUp(t)
	dataWritten := func(s *corev1.Secret) (last time.Time) {
		for _, entry := range s.ManagedFields {
			if strings.Contains(string(entry.FieldsV1.GetRawBytes()), `"f:data"`) && entry.Time.After(last) {
				last = entry.Time.Time
			}
		}
		return last
	}
	annotate := func(s *corev1.Secret, manager string) *corev1.Secret {
		s.Annotations, s.ManagedFields = map[string]string{"by": manager}, nil
		s, err := f.Secrets().Update(t.Context(), s, metav1.UpdateOptions{FieldManager: manager})
		harness.Must(t, err)
		return s
	}
	s := harness.NewSecret("app", map[string]string{"k": "1"})
	s.Annotations = map[string]string{"by": "nobody"}
	s, err := f.Secrets().Create(t.Context(), s, metav1.CreateOptions{FieldManager: "secretseed"})
	harness.Must(t, err)
	created := dataWritten(s)
	time.Sleep(time.Second) // Kubernetes records whole seconds.
	if s = annotate(s, "secretseed-metadata"); created.IsZero() || !dataWritten(s).Equal(created) {
		t.Errorf("the time moved from %v to %v", created, dataWritten(s))
	}
	if s = annotate(s, "secretseed"); !dataWritten(s).After(created) {
		t.Error("the time stayed under the data's own manager")
	}
}
