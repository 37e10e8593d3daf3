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
	harness.Equal(t, "url", derived["url"], "db://"+sources["password"])
	harness.Must(t, bcrypt.CompareHashAndPassword([]byte(derived["hash"]), []byte(sources["password"])))
	acceptedByOpenSSL(t, sources["private"], derived["public"])
}

// versions returns every version of a Secret's values that work stores.
func versions(t *testing.T, f *harness.Site, name string, work func()) []map[string]string {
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
func followed(t *testing.T, f *harness.Site, command func()) map[string]string {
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
	harness.Equal(t, "two Secrets away", f.Value("far", "url"), own["url"])
	f.ExpectSettled()
	return own
}

func TestDerivedKeysAreCreatedWithTheirSources(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Declare(chain)
	followed(t, f, func() { f.Do("apply") })
}

func TestDerivedKeysFollowARotationAndARollback(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	first := f.Values("own")
	second := followed(t, f, func() { f.Do("rotate", "own") })
	f.Declare(strings.Replace(chain, "generation: 1", "generation: 2", 1))
	third := followed(t, f, func() { f.Do("apply") })
	back := followed(t, f, func() { f.Do("rollback", "own", "--to", "1") })
	for _, key := range []string{"password", "private"} {
		if first[key] == second[key] || second[key] == third[key] {
			t.Errorf("%s did not rotate", key)
		}
		harness.Equal(t, key+" after the rollback", back[key], first[key])
	}
}

func TestDerivedKeysFollowASuppliedValueAndOnlyTheirOwnSource(t *testing.T) {
	for name, supply := range map[string]func(t *testing.T, f *harness.Site, key, value string) map[string]string{
		"set": func(t *testing.T, f *harness.Site, key, value string) map[string]string {
			return followed(t, f, func() { f.Set("own", key, value).Expect(0) })
		},
		"hand edit": func(t *testing.T, f *harness.Site, key, value string) map[string]string {
			f.EditValue("own", key, value)
			return followed(t, f, func() { f.Do("apply") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := applied(t, chain)
			before := f.Values("own")
			after := supply(t, f, "password", awkward)
			harness.Equal(t, "password", after["password"], awkward)
			harness.Equal(t, "public key after a new password", after["public"], before["public"])

			private, public := foreignPair(t, "openssl", "genrsa", "2048")
			otherHash := f.Value("other", "hash")
			last := supply(t, f, "private", private)
			harness.Equal(t, "public key", last["public"], public)
			harness.Equal(t, "hash after a new private key", last["hash"], after["hash"])
			harness.Equal(t, "the other Secret's hash", f.Value("other", "hash"), otherHash)
		})
	}
}

var externalChain = strings.NewReplacer(
	"  rotation: {generation: 1}\n", "",
	"{key: password}", "{key: password, type: external}",
).Replace(chain)

func TestDerivedKeysWaitForAnExternalKeyAndFollowItsArrival(t *testing.T) {
	for name, arrive := range map[string]func(f *harness.Site) (command func()){
		"by set": func(f *harness.Site) func() {
			return func() { f.Set("own", "password", awkward).Expect(0) }
		},
		"written by its issuer": func(f *harness.Site) func() {
			f.EditValue("own", "password", awkward)
			return func() { f.Do("apply") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := applied(t, externalChain)
			keys := func(name string) string { return fmt.Sprint(slices.Sorted(maps.Keys(f.Values(name)))) }
			harness.Equal(t, "keys while waiting", keys("own")+keys("other"), "[private public][public]")
			for _, secret := range f.Do("apply", "-o", "json").Pass().Secrets {
				harness.Equal(t, secret.Name, secret.State, "waiting")
			}
			f.ExpectSettled()
			harness.Equal(t, "password", followed(t, f, arrive(f))["password"], awkward)
		})
	}
}

func TestAnEditedDerivedKeyIsPutRight(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	password := f.Value("own", "password")
	for _, name := range []string{"own", "other"} {
		f.EditValue(name, "url", "edited")
		f.EditValue(name, "public", "edited")
		// Checking this one would take days.
		f.EditValue(name, "hash", strings.Replace(f.Value(name, "hash"), "$04$", "$31$", 1))
	}
	f.Try("plan", "--exit-code").Expect(3)
	harness.Equal(t, "password", followed(t, f, func() { f.Do("apply") })["password"], password)
}

func TestOtherwiseADerivedKeyNeverChanges(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	everything := func() string { return fmt.Sprint(f.Values("own"), f.Values("other"), f.Values("far")) }
	want := everything()

	for _, name := range []string{"own", "other", "far"} {
		f.Edit(name, func(s *corev1.Secret) { s.Annotations = nil })
	}
	f.Do("apply")
	harness.Equal(t, "after the state was lost", everything(), want)

	f.Declare(strings.NewReplacer(
		"cost: 4", "cost: 5",
		"{key: password}", "{key: password, length: 40}",
		"type: privateKey", "type: privateKey, algorithm: ecdsa, format: openssh",
		"  data:", "  labels: {team: a}\n  data:",
	).Replace(chain))
	f.Do("apply")
	harness.Equal(t, "after the spec was edited", everything(), want)
	f.ExpectSettled()
}

func TestAPlanNamesTheKeysThatApplyThenChanges(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	for _, text := range []string{chain, strings.Replace(chain, "generation: 1", "generation: 2", 1)} {
		f.Declare(text)
		steps := func(command string) string {
			var steps []string
			for _, secret := range f.Do(command, "-o", "json").Pass().Secrets {
				for _, entry := range secret.Entries {
					steps = append(steps, secret.Name+"/"+entry.Key+" "+entry.Action)
				}
			}
			return strings.Join(steps, "\n")
		}
		planned := steps("plan")
		harness.Equal(t, "steps", steps("apply"), planned)
		if !strings.Contains(planned, "far/url") {
			t.Errorf("the plan stops short of far/url:\n%s", planned)
		}
	}
}
