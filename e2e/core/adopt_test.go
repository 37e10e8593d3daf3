package core_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// withAndWithoutRotation runs a test with the shortest spec, and with one that has a schedule.
func withAndWithoutRotation(t *testing.T, test func(t *testing.T, f *harness.Site)) {
	t.Helper()
	t.Parallel()
	for name, rotation := range map[string]string{"plain": "", "with a rotation": "rotation: {every: 90d}, "} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Declare(`[{name: app, ` + rotation + `data: [{key: password}, {key: token}, {key: url, template: "u:{{ .password }}"}]}]`)
			test(t, f)
		})
	}
}

func TestAdoptionKeepsValuesOtherKeysAndOtherMetadata(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		theirs := harness.NewSecret("app", map[string]string{"password": "short \xff\n", "other": "not in the spec", "blank": ""})
		theirs.Type = "example.com/custom"
		theirs.Labels = map[string]string{"team": "web"}
		theirs.Annotations = map[string]string{"note": "by hand"}
		theirs.Finalizers = []string{"example.com/hold"}
		theirs.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "not-a-controller", UID: "1"}}
		before := f.Create(theirs)

		reports(t, apply(f), "app", "adopted")

		want := before.DeepCopy()
		after := f.Secret("app")
		want.ResourceVersion, want.ManagedFields = after.ResourceVersion, after.ManagedFields
		want.Labels[harness.OwnerLabel] = "default"
		want.Annotations[harness.StateAnnotation] = after.Annotations[harness.StateAnnotation]
		want.Data["token"], want.Data["url"] = []byte(f.Value("app", "token")), []byte("u:short \xff\n")
		harness.Equal(t, "the adopted Secret", after, want)
		f.ExpectSettled()
	})
}

func TestASecretWithNoKeysIsFilled(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		uid := f.Create(harness.NewSecret("app", nil)).UID
		f.Do("apply")
		harness.Equal(t, "url", f.Value("app", "url"), "u:"+f.Value("app", "password"))
		harness.Equal(t, "uid", f.Secret("app").UID, uid)
	})
}

func TestAHandEditIsKeptAndDerivedKeysFollowIt(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Do("apply")
		token := f.Value("app", "token")
		f.EditValue("app", "password", "typed-by-hand")

		f.Do("apply")

		harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "typed-by-hand", "token": token, "url": "u:typed-by-hand"})
		f.ExpectSettled()
	})
}

func TestLosingItsMarksCostsASecretNoValue(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Do("apply")
		want := f.Values("app")
		f.Edit("app", func(s *corev1.Secret) { s.Labels, s.Annotations = nil, nil })
		f.Do("apply")
		harness.Equal(t, "values", f.Values("app"), want)
		f.ExpectSettled()
	})
}

func TestWhatIsDeletedComesBackAsItWas(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Do("apply")
		before := f.Values("app")
		f.Edit("app", func(s *corev1.Secret) { delete(s.Data, "token") })
		reports(t, apply(f), "app", "restored")
		harness.Equal(t, "after the deletion of a key", f.Values("app"), before)

		f.Delete("app")
		f.Do("apply").Says("restored", "`rotate` is the way to a new one")
		harness.Equal(t, "after the deletion of the Secret", f.Values("app"), before)
	})
}

func TestADeletedCompanionIsMadeAgainFromTheSecret(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	f.Do("rotate", "app")
	want := f.Value("app", "password")
	f.Delete(harness.CompanionName("app"))

	f.Do("apply")

	harness.Equal(t, "password", f.Value("app", "password"), want)
	harness.Equal(t, "saved again", saved(f, "app", want), true)
	f.ExpectSettled()
}

func TestAValueThatTheSpecDisplacesIsSavedFirst(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("theirs", map[string]string{"user": "adopted"}))
	f.Apply(plainApp)
	generated := f.Value("app", "password")

	f.Apply(`
- {name: app, data: [{key: password, value: literal}]}
- {name: theirs, data: [{key: user, template: '{{ key "app/password" }}'}]}`)

	harness.Equal(t, "values", published(f), map[string]string{"app/password": "literal", "theirs/user": "literal"})
	harness.Equal(t, "the generated value is saved", saved(f, "app", generated), true)
	harness.Equal(t, "the adopted value is saved", saved(f, "theirs", "adopted"), true)
	f.ExpectSettled()
}
