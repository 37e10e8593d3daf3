package formats_test

import (
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestAllRecipesApplyTogetherWithoutAWarningAndThenRest(t *testing.T) {
	t.Parallel()
	folder, err := filepath.Abs(recipes)
	harness.Must(t, err)
	f := harness.NewSite(t)
	f.SpecFile = folder
	if out := f.Do("validate").Output(); strings.Contains(out, "warning") {
		t.Error(out)
	}
	f.Do("apply")
	f.ExpectSettled()
	for _, secret := range f.Do("plan", "-o", "json").Pass().Secrets {
		if secret.Has("kept") {
			t.Errorf("a new value does not fit its own spec: %+v", secret)
		}
	}
}

func TestEveryRecipeIsInTheManual(t *testing.T) {
	paths, err := filepath.Glob(recipes + "/*.yaml")
	if len(paths) == 0 {
		t.Fatalf("no recipes: %v", err)
	}
	page := harness.ReadFile(t, "../../docs/reference/spec.md")
	for _, path := range paths {
		if link := "(../../specs/examples/recipes/" + filepath.Base(path) + ")"; !strings.Contains(page, link) {
			t.Errorf("docs/reference/spec.md has no link %s", link)
		}
	}
}

// awkward needs escaping in a URL, in JSON and in a shell.
const awkward = `p@ss:w/rd ?#%+&"\é$`

func TestThePostgreSQLURLCarriesAnyPassword(t *testing.T) {
	t.Parallel()
	f := recipe(t, "postgres-url.yaml")
	password := f.Value("shop.database", "password")
	harness.Equal(t, "url", f.Value("shop.database", "url"), "postgresql://shop:"+password+"@db.shop.svc:5432/shop")
	f.Set("shop.database", "password", awkward).Expect(0)
	harness.Equal(t, "password in the URL", passwordIn(t, f.Value("shop.database", "url")), awkward)
}

func TestTheRegistryAndItsClientsShareOneLogin(t *testing.T) {
	t.Parallel()
	f := recipe(t, "registry.yaml")
	agree := func(password string) {
		t.Helper()
		var config struct {
			Auths map[string]struct {
				Username, Password string
				Auth               []byte
			}
		}
		harness.Must(t, json.Unmarshal([]byte(f.Value("registry.pull", ".dockerconfigjson")), &config))
		login := config.Auths["registry.example.com"]
		harness.Equal(t, "login", login.Username+":"+login.Password, "ci:"+password)
		harness.Equal(t, "auth", string(login.Auth), "ci:"+password)
		hash := f.Value("registry.htpasswd", "hash")
		harness.Equal(t, "htpasswd", f.Value("registry.htpasswd", "htpasswd"), "ci:"+hash+"\n")
		harness.Must(t, bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)))
	}
	agree(f.Value("registry.login", "password"))
	f.Set("registry.login", "password", awkward).Expect(0)
	agree(awkward)
}

func TestEncodedKeysHaveTheShapeThatTheirApplicationsDemand(t *testing.T) {
	for _, c := range []struct {
		file, secret, key, prefix string
		encoding                  *base64.Encoding
	}{
		{"oauth2-proxy.yaml", "oauth2-proxy", "cookie-secret", "", base64.URLEncoding},
		{"fernet.yaml", "airflow.fernet", "fernet-key", "", base64.URLEncoding},
		{"laravel.yaml", "laravel.app", "APP_KEY", "base64:", base64.StdEncoding},
		{"wireguard.yaml", "wireguard.gateway", "preshared-key", "", base64.StdEncoding},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			f := recipe(t, c.file)
			// The two alphabets agree on one value in four, so one value proves little.
			for range 8 {
				text, prefixed := strings.CutPrefix(f.Value(c.secret, c.key), c.prefix)
				if key, err := c.encoding.Strict().DecodeString(text); !prefixed || err != nil || len(key) != 32 {
					t.Fatalf("%q gives %d bytes, %v", text, len(key), err)
				}
				f.Do("rotate", "--force", c.secret, c.key)
			}
		})
	}
}

func TestLaravelsKeyIsReplacedOnlyByForceAndThenStillListed(t *testing.T) {
	t.Parallel()
	f := recipe(t, "laravel.yaml")
	old := f.Value("laravel.app", "APP_KEY")
	f.Try("rotate", "laravel.app", "APP_KEY")
	harness.Equal(t, "without --force", f.Value("laravel.app", "APP_KEY"), old)
	f.Do("rotate", "--force", "laravel.app", "APP_KEY")
	if v := f.Values("laravel.app"); v["APP_KEY"] == old || v["APP_PREVIOUS_KEYS"] != old {
		t.Errorf("had %s, got %v", old, v)
	}
}

func TestTheS3PairKeepsItsIDThroughARotation(t *testing.T) {
	t.Parallel()
	f := recipe(t, "s3.yaml")
	before := f.Values("s3.backups")
	f.Do("rotate", "s3.backups")
	id, secret := before["AWS_ACCESS_KEY_ID"], f.Value("s3.backups", "AWS_SECRET_ACCESS_KEY")
	if !regexp.MustCompile(`^[A-Z0-9]{20} \w{40}$`).MatchString(id+" "+secret) || secret == before["AWS_SECRET_ACCESS_KEY"] {
		t.Errorf("had %v, got the secret %s", before, secret)
	}
	harness.Equal(t, "credentials", f.Value("s3.backups", "credentials"),
		"[default]\naws_access_key_id = "+id+"\naws_secret_access_key = "+secret+"\n")
}

func TestTheFluxDeployKeySigns(t *testing.T) {
	t.Parallel()
	f := recipe(t, "flux-deploy-key.yaml")
	acceptedBySSH(t, f.OK("get", "flux.deploy-key", "identity").Stdout, f.OK("get", "flux.deploy-key", "identity.pub").Stdout)
}

func TestTheSOPSKeyDecryptsWhatItsRecipientIsSent(t *testing.T) {
	t.Parallel()
	f := recipe(t, "sops-age.yaml")
	identity, recipient := f.Value("sops.age", "age.agekey"), f.Value("sops.age", "recipient")
	acceptedByAge(t, identity, recipient)
	harness.Equal(t, "recipient", recipient+"\n", run(t, identity, "age-keygen", "-y"))
}

func TestTheRSAKeySignsWhatItsPublicHalfVerifies(t *testing.T) {
	t.Parallel()
	f := recipe(t, "rsa-signing-key.yaml")
	signature := run(t, "token", "openssl", "dgst", "-sha256", "-sign", file(t, f.Value("jwt.signer", "private.pem")))
	run(t, "token", "openssl", "dgst", "-sha256", "-verify", file(t, f.Value("jwt.verifier", "public.pem")), "-signature", file(t, signature))
}

func TestTheSessionSecretListsTheNewValueThenTheOld(t *testing.T) {
	t.Parallel()
	f := recipe(t, "session.yaml")
	old := f.Value("web.session", "secret")
	harness.Equal(t, "at first", f.Value("web.session", "secrets"), old+","+old)
	f.Do("rotate", "web.session")
	current := f.Value("web.session", "secret")
	harness.Equal(t, "after a rotation", f.Value("web.session", "secrets"), current+","+old)
	if current == old {
		t.Error("the secret did not rotate")
	}
}
