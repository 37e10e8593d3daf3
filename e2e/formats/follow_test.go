package formats_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// chain derives the same three keys beside their sources and in another Secret,
// and one more from those. Readers come first: the order of a spec must not matter.
const chain = `
- name: far
  data:
    - {key: url, template: '{{ key "other/url" }}'}
- name: other
  data:
    - {key: url, template: 'db://{{ key "own/password" }}'}
    - {key: hash, type: hash, from: own/password, cost: 4}
    - {key: public, type: publicKey, from: own/private}
- name: own
  rotation: {generation: 1}
  data:
    - {key: url, template: 'db://{{ .password }}'}
    - {key: hash, type: hash, from: password, cost: 4}
    - {key: public, type: publicKey, from: private}
    - {key: password}
    - {key: private, type: privateKey}
`

func follows(t *testing.T, derived, sources map[string]string) {
	t.Helper()
	equal(t, "url", derived["url"], "db://"+sources["password"])
	harness.Must(t, bcrypt.CompareHashAndPassword([]byte(derived["hash"]), []byte(sources["password"])))
	acceptedByOpenSSL(t, sources["private"], derived["public"])
}

// versions returns every version of a Secret's values that work stores.
func versions(t *testing.T, f *harness.Fixture, name string, work func()) []map[string]string {
	t.Helper()
	only := metav1.ListOptions{FieldSelector: "metadata.name=" + name}
	list, err := f.Secrets().List(t.Context(), only)
	harness.Must(t, err)
	only.ResourceVersion = list.ResourceVersion
	watch, err := f.Secrets().Watch(t.Context(), only)
	harness.Must(t, err)
	defer watch.Stop()
	work()
	last := f.Secret(name).ResourceVersion
	if len(list.Items) > 0 && list.Items[0].ResourceVersion == last {
		return nil
	}
	var all []map[string]string
	for event := range watch.ResultChan() {
		secret, ok := event.Object.(*corev1.Secret)
		if !ok {
			break
		}
		values := map[string]string{}
		for key, value := range secret.Data {
			values[key] = string(value)
		}
		if all = append(all, values); secret.ResourceVersion == last {
			return all
		}
	}
	t.Fatal("the watch ended early")
	return nil
}

// followed runs one command. Every version of "own" that it stores must agree
// with itself, and the other Secrets must have caught up when it ends.
func followed(t *testing.T, f *harness.Fixture, spec string, command func()) map[string]string {
	t.Helper()
	stored := versions(t, f, "own", command)
	if len(stored) == 0 {
		t.Fatal("the command did not write the Secret")
	}
	for _, version := range stored {
		follows(t, version, version)
	}
	own := f.Values("own")
	follows(t, f.Values("other"), own)
	equal(t, "two Secrets away", f.Value("far", "url"), own["url"])
	settled(t, f, spec)
	return own
}

func edit(f *harness.Fixture, name, key, value string) {
	f.Edit(name, func(s *corev1.Secret) { s.Data[key] = []byte(value) })
}

func TestDerivedKeysAreCreatedWithTheirSources(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	spec := f.Spec(chain)
	followed(t, f, spec, func() { f.OK("apply", "-f", spec) })
}

func TestDerivedKeysFollowARotationAndARollback(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, chain)
	first := f.Values("own")
	second := followed(t, f, spec, func() { f.OK("rotate", "-f", spec, "own") })
	spec = f.Spec(strings.Replace(chain, "generation: 1", "generation: 2", 1))
	third := followed(t, f, spec, func() { f.OK("apply", "-f", spec) })
	back := followed(t, f, spec, func() { f.OK("rollback", "-f", spec, "own", "--to", "1") })
	for _, key := range []string{"password", "private"} {
		if first[key] == second[key] || second[key] == third[key] {
			t.Errorf("%s did not rotate", key)
		}
		equal(t, key+" after the rollback", back[key], first[key])
	}
}

func TestDerivedKeysFollowASuppliedValueAndOnlyTheirOwnSource(t *testing.T) {
	for name, supply := range map[string]func(t *testing.T, f *harness.Fixture, spec, key, value string) map[string]string{
		"set": func(t *testing.T, f *harness.Fixture, spec, key, value string) map[string]string {
			return followed(t, f, spec, func() { set(f, spec, "own", key, value) })
		},
		"hand edit": func(t *testing.T, f *harness.Fixture, spec, key, value string) map[string]string {
			edit(f, "own", key, value)
			return followed(t, f, spec, func() { f.OK("apply", "-f", spec) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, spec := applied(t, chain)
			before := f.Values("own")
			after := supply(t, f, spec, "password", awkward)
			equal(t, "password", after["password"], awkward)
			equal(t, "public key after a new password", after["public"], before["public"])

			private, public := foreignPair(t, "openssl", "genrsa", "2048")
			otherHash := f.Value("other", "hash")
			last := supply(t, f, spec, "private", private)
			equal(t, "public key", last["public"], public)
			equal(t, "hash after a new private key", last["hash"], after["hash"])
			equal(t, "the other Secret's hash", f.Value("other", "hash"), otherHash)
		})
	}
}

var externalChain = strings.NewReplacer(
	"  rotation: {generation: 1}\n", "",
	"{key: password}", "{key: password, type: external}",
).Replace(chain)

func TestDerivedKeysWaitForAnExternalKeyAndFollowItsArrival(t *testing.T) {
	for name, arrive := range map[string]func(f *harness.Fixture, spec string) (command func()){
		"by set": func(f *harness.Fixture, spec string) func() {
			return func() { set(f, spec, "own", "password", awkward) }
		},
		"written by its issuer": func(f *harness.Fixture, spec string) func() {
			edit(f, "own", "password", awkward)
			return func() { f.OK("apply", "-f", spec) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, spec := applied(t, externalChain)
			keys := func(name string) string { return fmt.Sprint(slices.Sorted(maps.Keys(f.Values(name)))) }
			equal(t, "keys while waiting", keys("own")+keys("other"), "[private public][public]")
			for _, secret := range f.OK("apply", "-f", spec, "-o", "json").Pass().Secrets {
				equal(t, secret.Name, secret.State, "waiting")
			}
			settled(t, f, spec)
			equal(t, "password", followed(t, f, spec, arrive(f, spec))["password"], awkward)
		})
	}
}

func TestAnEditedDerivedKeyIsPutRight(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, chain)
	password := f.Value("own", "password")
	for _, name := range []string{"own", "other"} {
		edit(f, name, "url", "edited")
		edit(f, name, "public", "edited")
		// Checking this one would take days.
		edit(f, name, "hash", strings.Replace(f.Value(name, "hash"), "$04$", "$31$", 1))
	}
	f.Run("plan", "--exit-code", "-f", spec).Expect(3)
	equal(t, "password", followed(t, f, spec, func() { f.OK("apply", "-f", spec) })["password"], password)
}

func TestOtherwiseADerivedKeyNeverChanges(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, chain)
	everything := func() string { return fmt.Sprint(f.Values("own"), f.Values("other"), f.Values("far")) }
	want := everything()

	for _, name := range []string{"own", "other", "far"} {
		f.Edit(name, func(s *corev1.Secret) { s.Annotations = nil })
	}
	f.OK("apply", "-f", spec)
	equal(t, "after the state was lost", everything(), want)

	spec = f.Spec(strings.NewReplacer(
		"cost: 4", "cost: 5",
		"{key: password}", "{key: password, length: 40}",
		"type: privateKey", "type: privateKey, algorithm: ecdsa, format: openssh",
		"  data:", "  labels: {team: a}\n  data:",
	).Replace(chain))
	f.OK("apply", "-f", spec)
	equal(t, "after the spec was edited", everything(), want)
	settled(t, f, spec)
}

func TestAPlanNamesTheKeysThatApplyThenChanges(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	for _, text := range []string{chain, strings.Replace(chain, "generation: 1", "generation: 2", 1)} {
		spec := f.Spec(text)
		steps := func(command string) string {
			var steps []string
			for _, secret := range f.OK(command, "-f", spec, "-o", "json").Pass().Secrets {
				for _, entry := range secret.Entries {
					steps = append(steps, secret.Name+"/"+entry.Key+" "+entry.Action)
				}
			}
			return strings.Join(steps, "\n")
		}
		planned := steps("plan")
		equal(t, "steps", steps("apply"), planned)
		if !strings.Contains(planned, "far/url") {
			t.Errorf("the plan stops short of far/url:\n%s", planned)
		}
	}
}
