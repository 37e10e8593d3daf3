package harness

import (
	"crypto/sha256"
	"encoding/hex"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// The marks on a managed Secret.
const (
	OwnerLabel       = "secretseed.dev/owner"
	StateAnnotation  = "secretseed.dev/state"
	RotateAnnotation = "secretseed.dev/rotate"
)

// The types of the Secrets that secretseed keeps for itself.
const (
	CompanionType = "secretseed.dev/companion"
	RosterType    = "secretseed.dev/roster"
)

// IsInternal reports whether a Secret is a companion or a roster, which no consumer reads.
func IsInternal(s *corev1.Secret) bool { return s.Type == CompanionType || s.Type == RosterType }

// CompanionName returns the name of the Secret that keeps another's history.
func CompanionName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "secretseed-" + hex.EncodeToString(sum[:8])
}

// NewSecret returns a Secret to pass to [Fixture.Create].
func NewSecret(name string, values map[string]string) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{}}
	for key, value := range values {
		s.Data[key] = []byte(value)
	}
	return s
}

// Secrets returns the admin's client for the namespace. It returns errors, so
// it also serves in a proxy's hook and on other goroutines.
func (f *Fixture) Secrets() typedcorev1.SecretInterface { return f.Admin.CoreV1().Secrets(f.Namespace) }

// Secret reads a Secret that must exist.
func (f *Fixture) Secret(name string) *corev1.Secret {
	f.t.Helper()
	s, err := f.Secrets().Get(f.t.Context(), name, metav1.GetOptions{})
	Must(f.t, err)
	return s
}

// Exists reports whether a Secret exists.
func (f *Fixture) Exists(name string) bool {
	f.t.Helper()
	_, err := f.Secrets().Get(f.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}
	Must(f.t, err)
	return true
}

// List returns every Secret in the namespace by name, companions included.
func (f *Fixture) List() []corev1.Secret {
	f.t.Helper()
	list, err := f.Secrets().List(f.t.Context(), metav1.ListOptions{})
	Must(f.t, err)
	return list.Items
}

// Values returns all the keys and values of a Secret that must exist.
func (f *Fixture) Values(name string) map[string]string {
	f.t.Helper()
	values := map[string]string{}
	for key, value := range f.Secret(name).Data {
		values[key] = string(value)
	}
	return values
}

// Value returns a value that must exist and not be empty.
func (f *Fixture) Value(name, key string) string {
	f.t.Helper()
	value := f.Values(name)[key]
	if value == "" {
		f.t.Fatalf("%s/%s is absent or empty", name, key)
	}
	return value
}

// Create stores a Secret as the admin.
func (f *Fixture) Create(s *corev1.Secret) *corev1.Secret {
	f.t.Helper()
	created, err := f.Secrets().Create(f.t.Context(), s, metav1.CreateOptions{})
	Must(f.t, err)
	return created
}

// Edit changes a Secret as the admin, starting again after a conflict.
func (f *Fixture) Edit(name string, change func(*corev1.Secret)) {
	f.t.Helper()
	Must(f.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		s := f.Secret(name)
		change(s)
		_, err := f.Secrets().Update(f.t.Context(), s, metav1.UpdateOptions{})
		return err
	}))
}

// EditValue gives a key another value, as a person with kubectl would.
func (f *Fixture) EditValue(name, key, value string) {
	f.t.Helper()
	f.Edit(name, func(s *corev1.Secret) { s.Data[key] = []byte(value) })
}

// Delete deletes a Secret as the admin.
func (f *Fixture) Delete(name string) {
	f.t.Helper()
	Must(f.t, f.Secrets().Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}
