package audit_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// exposed returns, as SECRET/KEY, what a rotation with -o json lists as still exposed.
func exposed(result harness.Result) []string {
	type pass struct {
		Exposed []struct {
			Secret string `json:"secret"`
			Key    string `json:"key"`
		} `json:"exposed"`
	}
	var refs []string
	for _, e := range harness.JSON[pass](result).Exposed {
		refs = append(refs, e.Secret+"/"+e.Key)
	}
	slices.Sort(refs)
	return refs
}

func TestRotatingBySelectorListsWhatIsStillExposed(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("shop", values{"token": "issued-elsewhere"}))
	f.Apply(`
- name: shop
  labels: {team: shop}
  data:
    - {key: password}
    - {key: before, type: previous, from: password}
    - {key: pinned, rotate: false}
    - {key: master, irreplaceable: true}
    - {key: token, type: external}
    - {key: user, value: shop}
- name: dsn
  data: [{key: url, template: 'db://{{ key "shop/password" }}'}, {key: own}]
- name: wiki
  labels: {team: wiki}
  data: [{key: password}, {key: master, irreplaceable: true}]
`)
	password, own, wiki := f.Value("shop", "password"), f.Value("dsn", "own"), f.Values("wiki")
	for _, mistake := range [][]string{{"--all", "-l", ""}, {"--all", "-l", "team=shpo"}, {"--all", "-l", "a=b=c"}, {"shop", "-l", "team=shop"}} {
		f.Try("rotate", mistake...).Expect(2)
	}
	f.Do("rotate", "--all", "-l", "team=shop", "--dry-run").Says("STILL EXPOSED")
	harness.Equal(t, "the password so far", f.Value("shop", "password"), password)

	result := f.Do("rotate", "--all", "-l", "team=shop", "-o", "json")
	harness.Equal(t, "exposed", exposed(result), []string{"shop/before", "shop/master", "shop/pinned", "shop/token"})
	harness.Equal(t, "the password is the same", f.Value("shop", "password") == password, false)
	harness.Equal(t, "what derives from it", f.Values("dsn"), values{"url": "db://" + f.Value("shop", "password"), "own": own})
	harness.Equal(t, "the other team's", f.Values("wiki"), wiki)
}

func TestASelectorFindsAnImportedSecretByItsOwnLabels(t *testing.T) {
	f := setUp(t)
	for _, name := range []string{"db", "stripe"} {
		secret := harness.NewSecret(name, values{"key": "Xk3mPq9Z" + name + "rT2vLw8Y"})
		secret.Labels = values{"team": "shop"}
		f.Create(secret)
	}
	f.Apply(f.OK("import", "--generated", "db/*").Stdout)
	harness.Equal(t, "exposed", exposed(f.Do("rotate", "--all", "-l", "team=shop", "-o", "json")), []string{"stripe/key"})
}

func TestABlockedSecretIsStillExposed(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, data: [{key: password}]}]`)
	f.Edit("app", func(s *corev1.Secret) { s.Immutable = new(true) })
	harness.Equal(t, "exposed", exposed(f.Try("rotate", "--all", "-o", "json").Expect(1)), []string{"app/password"})
}

func TestAKeyThatLeftTheSpecIsStillExposed(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, data: [{key: password}, {key: old}]}]`)
	f.Declare(`[{name: app, data: [{key: password}]}]`)
	harness.Equal(t, "exposed", exposed(f.Do("rotate", "--all", "-o", "json")), []string{"app/old"})
}
