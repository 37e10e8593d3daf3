package backupfile

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

func secret(name string, data map[string][]byte) corev1.Secret {
	return corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "global-secrets"},
		Type:       corev1.SecretTypeOpaque,
		Data:       data,
	}
}

func encoded(t rapid.TB, secrets ...corev1.Secret) string {
	var text bytes.Buffer
	if err := encode(&text, secrets); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestAnySecretsSurviveTheFormat(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`[-._a-zA-Z0-9]{1,20}`), rapid.SampledFrom([]string{"no", "y", "007", "1e3", "null", "---"}))
	text := rapid.OneOf(rapid.String(), name, rapid.SampledFrom([]string{"a\n---\nb", "\n" + trailer, " \u0085\x7f\u2028\n", `"\`}))
	rapid.Check(t, func(t *rapid.T) {
		var want []corev1.Secret
		for _, n := range rapid.SliceOfNDistinct(name, 0, 4, rapid.ID).Draw(t, "names") {
			s := secret(n, rapid.MapOf(name, rapid.SliceOf(rapid.Byte())).Draw(t, "data"))
			s.Labels = rapid.MapOf(name, name).Draw(t, "labels")
			s.Annotations = rapid.MapOf(name, text).Draw(t, "annotations")
			s.Immutable = rapid.Ptr(rapid.Bool(), true).Draw(t, "immutable")
			want = append(want, s)
		}
		got, err := decode([]byte(encoded(t, want...)))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestWhatTiesASecretToOneClusterIsLeftOut(t *testing.T) {
	s := secret("app", nil)
	want := encoded(t, s)
	s.UID, s.ResourceVersion, s.CreationTimestamp = "1234", "56", metav1.Now()
	s.OwnerReferences = []metav1.OwnerReference{{Name: "owner"}}
	s.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl"}}
	if got := encoded(t, s); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTextThatIsNoBackupIsRefusedWithoutBeingQuoted(t *testing.T) {
	const value = "aHVudGVyMmh1bnRlcjI="
	good := encoded(t, secret("first", map[string][]byte{"password": []byte("hunter2hunter2")}), secret("second", nil))
	for name, c := range map[string]struct{ old, replacement, want string }{
		"no header":          {"# secretseed backup, format 1\n", "", "not a secretseed backup"},
		"newer format":       {"format 1", "format 2", "format 2, and this secretseed reads up to format 1"},
		"no end":             {trailer, "", "cut short"},
		"another kind":       {"kind: Secret", "kind: ConfigMap", "document 1 is not a Secret"},
		"no name":            {`name: "second"`, `name: ""`, "document 2 is not a Secret"},
		"unknown field":      {"data:", "stringData:", "document 1 is not a Secret"},
		"bad base64":         {value, value + "!", "document 1 is not a Secret"},
		"bad YAML":           {`"password": "`, `"password": *`, "document 1 is not a Secret"},
		"a name twice":       {`"second"`, `"first"`, "document 2 repeats"},
		"two namespaces":     {`"global-secrets"`, `"kube-system"`, "document 2 is of another namespace"},
		"no such namespace":  {`"global-secrets"`, `"../x"`, "document 1 is not a Secret"},
		"a hidden separator": {separator, "--- # next\n", "document 1 is not a Secret"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := decode([]byte(strings.Replace(good, c.old, c.replacement, 1)))
			if got != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), value[:8]) {
				t.Errorf("got %d Secrets and error %v, want none and %q", len(got), err, c.want)
			}
		})
	}
}
