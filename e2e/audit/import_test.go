package audit_test

import (
	"encoding/base64"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// expectNoValue looks for each line of each value, and for its base64.
func expectNoValue(t *testing.T, output string, secrets []*corev1.Secret) {
	t.Helper()
	for _, secret := range secrets {
		for key, value := range secret.Data {
			for _, piece := range append(strings.Split(string(value), "\n"), base64.StdEncoding.EncodeToString(value)) {
				if len(piece) >= 8 && strings.Contains(output, piece) {
					t.Errorf("the output has some of %s/%s", secret.Name, key)
				}
			}
		}
	}
}

func expectUnchanged(t *testing.T, f *harness.Fixture, secrets []*corev1.Secret) {
	t.Helper()
	for _, secret := range secrets {
		want := values{}
		for key, value := range secret.Data {
			want[key] = string(value)
		}
		harness.Equal(t, secret.Name, f.Values(secret.Name), want)
		harness.Equal(t, secret.Name+"'s type", f.Secret(secret.Name).Type, secret.Type)
	}
}

func TestThirtyHandMadeSecretsAreImportedAppliedAndBackedUpUnchanged(t *testing.T) {
	for name, flags := range map[string][]string{"external": nil, "generated": {"--generated", "*/*"}} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			var secrets []*corev1.Secret
			for _, secret := range handMade(t) {
				secrets = append(secrets, f.Create(secret))
			}
			harness.Equal(t, "Secrets made", len(secrets), 30)

			imported := f.OK(append([]string{"import"}, flags...)...)
			expectNoValue(t, imported.Output(), secrets)
			f.Declare(imported.Stdout)
			pass := f.Do("apply", "--adopt-only", "-o", "json").Pass()
			harness.Equal(t, "Secrets applied", len(pass.Secrets), 30)
			harness.Equal(t, "a key is adopted", pass.Secret("hex").Has("adopted"), true)
			expectUnchanged(t, f.Fixture, secrets)
			f.Do("plan", "--exit-code")

			elsewhere := harness.New(t)
			elsewhere.OK(f.BackUp()...)
			expectUnchanged(t, f.Fixture, secrets)
			expectUnchanged(t, elsewhere, secrets)
		})
	}
}

func TestOnlyAGeneratedKeyIsEverMadeUp(t *testing.T) {
	f := setUp(t)
	before := values{"password": "Xk3mPq9ZrT2vLw8YbN5c", "token": "Hq7RtY2mXv9LpK4wZs6D"}
	f.Create(harness.NewSecret("app", before))
	f.Declare(f.OK("import", "--generated", "a*/pass*").Says(
		"- {key: password, length: 20}\n", "- {key: token, type: external}  # or {key: token, length: 20}\n").Stdout)
	f.Do("apply")
	f.Do("rotate", "--all")
	harness.Equal(t, "the token", f.Value("app", "token"), before["token"])
	if got := f.Value("app", "password"); got == before["password"] || len(got) != 20 {
		t.Errorf("the password became %q", got)
	}
	f.Run("import", "--generated", "app/pasword").Expect(2).Says("matches no key")
	f.Run("import", "ap").Expect(2).Says(`has no Secret "ap"`)
}

func TestImportSkipsWhatOthersLookAfterAndSaysSo(t *testing.T) {
	f := setUp(t)
	f.Run("import").Expect(1).Says("no Secret to import")
	f.OK("apply", "--owner", "them", "-f", f.Spec(`[{name: theirs, rotation: {every: 90d}, data: [{key: password}]}]`))
	data := values{"key": "Xk3mPq9ZrT2vLw8Y"}
	account, sealed, issued := typed("account", corev1.SecretTypeServiceAccountToken, data), harness.NewSecret("sealed", data), harness.NewSecret("issued", data)
	account.Annotations = values{corev1.ServiceAccountNameKey: "default"}
	sealed.OwnerReferences = []metav1.OwnerReference{{APIVersion: "bitnami.com/v1alpha1", Kind: "SealedSecret", Name: "sealed", UID: "1", Controller: new(true)}}
	issued.Annotations = values{"cert-manager.io/certificate-name": "web"}
	for _, secret := range []*corev1.Secret{
		account, sealed, issued, typed("sh.helm.release.v1.shop.v1", "helm.sh/release.v1", data), harness.NewSecret("bare", nil), harness.NewSecret("ours", data),
	} {
		f.Create(secret)
	}
	f.OK("import").Says(
		"skipped account: a service account's token", "skipped bare: it has no keys", "skipped issued: written by cert-manager",
		"skipped sealed: written by SealedSecret sealed", "skipped "+harness.CompanionName("theirs")+": a companion",
		"skipped sh.helm.release.v1.shop.v1: Helm's", `skipped theirs: managed by secretseed for the owner "them"`)
	type imported struct {
		Secrets []string `json:"secrets"`
	}
	harness.Equal(t, "imported", harness.JSON[imported](f.OK("import", "-o", "json")).Secrets, []string{"ours"})
	f.OK("status", "-f", f.Spec(`[{name: new, data: [{key: password}]}]`)).Says("no spec covers 1 other Secret in")

	f.Run("import", "account").Expect(2).Says("cannot be imported")
	named := f.OK("import", "sealed", "--generated", "*/*").Says("sealed/key stays external")
	sealed = f.Secret("sealed")
	f.Command("apply", "-f", "-", "--adopt-only").Input(named.Stdout).Run().Expect(0)
	harness.Equal(t, "the controller's Secret", f.Secret("sealed").ResourceVersion, sealed.ResourceVersion)
	f.OK("import", "theirs", "--owner", "them").Says("owner: them\n", "already managed")
}
