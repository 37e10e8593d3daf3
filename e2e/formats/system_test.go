//go:build system

// These tests need htpasswd, argon2, keytool and wg, which the harness cannot install.

package formats_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestHtpasswdAcceptsTheRegistrysFile(t *testing.T) {
	t.Parallel()
	f := recipe(t, "registry.yaml")
	accepts := func(password string) bool {
		_, err := try(t, password, "htpasswd", "-vi", file(t, f.Value("registry.htpasswd", "htpasswd")), "ci")
		return err == nil
	}
	old := f.Value("registry.login", "password")
	if !accepts(old) {
		t.Error("the generated password is refused")
	}
	f.Set("registry.login", "password", awkward).Expect(0)
	if !accepts(awkward) || accepts(old) {
		t.Error("the file did not follow the password")
	}
}

const hashes = `
- name: app
  data:
    - {key: password}
    - {key: bcrypt, type: hash, from: password}
    - {key: argon2, type: hash, from: password, algorithm: argon2id}
`

func TestTheReferenceArgon2ComputesTheSameHash(t *testing.T) {
	t.Parallel()
	f := applied(t, hashes)
	// The program takes the salt as an argument, which cannot hold a zero byte.
	for range 20 {
		hash := f.Value("app", "argon2")
		salt, err := base64.RawStdEncoding.DecodeString(strings.Split(hash, "$")[4])
		harness.Must(t, err)
		if !strings.Contains(string(salt), "\x00") {
			want := run(t, f.Value("app", "password"), "argon2", string(salt), "-id", "-k", "65536", "-t", "3", "-p", "4", "-e")
			harness.Equal(t, "hash", hash+"\n", want)
			return
		}
		f.Do("rotate", "app")
	}
	t.Fatal("every salt had a zero byte")
}

func TestHashesThatOtherProgramsWroteAreAdopted(t *testing.T) {
	t.Parallel()
	values := map[string]string{
		"password": awkward,
		"bcrypt":   strings.TrimSpace(strings.TrimPrefix(run(t, awkward, "htpasswd", "-niB", "user"), "user:")),
		"argon2":   run(t, awkward, "argon2", "some salt", "-id", "-e"),
	}
	f := harness.NewSite(t)
	f.Create(harness.NewSecret("app", values))
	f.Apply(hashes)
	for key, want := range values {
		harness.Equal(t, key, f.Value("app", key), want)
	}
	f.ExpectSettled()
}

func TestWgAcceptsTheWireGuardPair(t *testing.T) {
	t.Parallel()
	f := recipe(t, "wireguard.yaml")
	const name = "wireguard.gateway"
	harness.Equal(t, "public key", f.Value(name, "public-key")+"\n", run(t, f.Value(name, "private-key"), "wg", "pubkey"))

	private := run(t, "", "wg", "genkey")
	peer := run(t, run(t, "", "wg", "genkey"), "wg", "pubkey")
	f.Set(name, "private-key", private).Expect(0)
	f.Set(name, "peer-public-key", peer).Expect(0)
	harness.Equal(t, "public key of wg's own", f.Value(name, "public-key")+"\n", run(t, private, "wg", "pubkey"))
	for _, line := range []string{"PrivateKey = " + private, "PublicKey = " + peer, "PresharedKey = " + f.Value(name, "preshared-key")} {
		if config := f.Value(name, "wg0.conf"); !strings.Contains(config, "\n"+line) {
			t.Errorf("no %q in:\n%s", line, config)
		}
	}
}

func TestKeytoolOpensTheKeystoreAndATrustStoreWithTwoRootsOfOneSubject(t *testing.T) {
	t.Parallel()
	f := recipe(t, "java.yaml")
	f.GrantEverywhere(harness.Rule("", "pods", "list"))
	f.Do("rotate", "java.ca")
	values := f.Values("java.broker")
	keys, password := file(t, values["keystore.p12"]), values["password"]
	// Signing a request takes the private key, which a listing does not decrypt.
	if request := run(t, "", "keytool", "-certreq", "-alias", "1", "-keystore", keys, "-storepass", password); !strings.Contains(request, "CERTIFICATE REQUEST") {
		t.Errorf("got %s", request)
	}
	listing := run(t, "", "keytool", "-list", "-keystore", file(t, values["truststore.p12"]), "-storepass", password)
	if strings.Count(listing, "trustedCertEntry") != 2 {
		t.Errorf("want both roots in:\n%s", listing)
	}
}
