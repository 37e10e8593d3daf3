package formats_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// pair is a spec of a private key with those fields, and its public key in the default format.
func pair(fields string) string {
	return fmt.Sprintf(`
- name: pair
  data:
    - {key: private, type: privateKey, %s}
    - {key: public, type: publicKey, from: private}
`, fields)
}

// acceptedByOpenSSL checks a private key, then that public is its public half.
func acceptedByOpenSSL(t *testing.T, private, public string) {
	t.Helper()
	run(t, private, "openssl", "pkey", "-check", "-noout")
	harness.Equal(t, "public key", public, run(t, private, "openssl", "pkey", "-pubout"))
}

// acceptedBySSH signs with the private key and verifies with the public one.
func acceptedBySSH(t *testing.T, private, public string) {
	t.Helper()
	signature := run(t, "message", "ssh-keygen", "-Y", "sign", "-n", "test", "-f", file(t, private))
	signers := file(t, "signer "+public+"\n")
	run(t, "message", "ssh-keygen", "-Y", "verify", "-n", "test", "-I", "signer", "-f", signers, "-s", file(t, signature))
}

// acceptedByAge encrypts to the public key and decrypts with the private one.
func acceptedByAge(t *testing.T, private, public string) {
	t.Helper()
	sealed := run(t, "message", "age", "--recipients-file", file(t, public))
	harness.Equal(t, "decrypted", run(t, sealed, "age", "--decrypt", "--identity", file(t, private)), "message")
}

func TestOpenSSLAcceptsEveryPEMKey(t *testing.T) {
	for fields, want := range map[string]struct{ block, text string }{
		"format: pkcs8":     {"PRIVATE KEY", "ED25519 Private-Key"},
		"algorithm: x25519": {"PRIVATE KEY", "X25519 Private-Key"},
		"algorithm: rsa":    {"PRIVATE KEY", "(3072 bit"},
		"algorithm: rsa, size: 2048, format: pkcs1": {"RSA PRIVATE KEY", "(2048 bit"},
		"algorithm: ecdsa":                          {"PRIVATE KEY", "P-256"},
		"algorithm: ecdsa, size: 384":               {"PRIVATE KEY", "P-384"},
		"algorithm: ecdsa, size: 521":               {"PRIVATE KEY", "P-521"},
	} {
		t.Run(fields, func(t *testing.T) {
			t.Parallel()
			f := applied(t, pair(fields))
			private := f.Value("pair", "private")
			acceptedByOpenSSL(t, private, f.Value("pair", "public"))
			text := run(t, private, "openssl", "pkey", "-text", "-noout")
			if !strings.HasPrefix(private, "-----BEGIN "+want.block+"-----\n") || !strings.Contains(text, want.text) {
				t.Errorf("want %v, got:\n%s%s", want, private, text)
			}
			f.ExpectSettled()
		})
	}
}

func TestSSHKeygenAcceptsEveryOpenSSHKey(t *testing.T) {
	for fields, want := range map[string]string{
		"algorithm: ed25519":          "ssh-ed25519 ",
		"algorithm: rsa, size: 2048":  "ssh-rsa ",
		"algorithm: ecdsa":            "ecdsa-sha2-nistp256 ",
		"algorithm: ecdsa, size: 384": "ecdsa-sha2-nistp384 ",
		"algorithm: ecdsa, size: 521": "ecdsa-sha2-nistp521 ",
	} {
		t.Run(fields, func(t *testing.T) {
			t.Parallel()
			f := applied(t, pair("format: openssh, "+fields))
			private, public := f.Value("pair", "private"), f.Value("pair", "public")
			acceptedBySSH(t, private, public)
			if !strings.HasPrefix(private, "-----BEGIN OPENSSH PRIVATE KEY-----\n") || !strings.HasPrefix(public, want) {
				t.Errorf("want %s, got:\n%s%s", want, private, public)
			}
			f.ExpectSettled()
		})
	}
}

func TestAPublicKeyCanTakeAnotherFormatThanItsPrivateKey(t *testing.T) {
	t.Parallel()
	f := applied(t, `
- name: rsa
  data:
    - {key: private, type: privateKey, algorithm: rsa, size: 2048}
    - {key: pkcs1, type: publicKey, from: private, format: pkcs1}
    - {key: openssh, type: publicKey, from: private, format: openssh}
- name: x25519
  data:
    - {key: private, type: privateKey, algorithm: x25519}
    - {key: wireguard, type: publicKey, from: private, format: wireguard}
`)
	rsa, x25519 := f.Values("rsa"), f.Values("x25519")
	harness.Equal(t, "pkcs1", rsa["pkcs1"], run(t, rsa["private"], "openssl", "rsa", "-RSAPublicKey_out"))
	harness.Equal(t, "openssh", rsa["openssh"]+"\n", run(t, "", "ssh-keygen", "-y", "-f", file(t, rsa["private"])))
	der := run(t, x25519["private"], "openssl", "pkey", "-pubout", "-outform", "DER")
	harness.Equal(t, "wireguard", x25519["wireguard"], base64.StdEncoding.EncodeToString([]byte(der[len(der)-32:])))
}

// foreignPair returns a key pair as another program writes it.
func foreignPair(t *testing.T, program string, args ...string) (private, public string) {
	t.Helper()
	switch program {
	case "ssh-keygen":
		path := filepath.Join(t.TempDir(), "id")
		run(t, "", program, append(args, "-N", "", "-C", "deploy@host", "-f", path)...)
		return harness.ReadFile(t, path), harness.ReadFile(t, path+".pub")
	case "age-keygen":
		private = run(t, "", program)
		return private, run(t, private, program, "-y")
	default:
		private = run(t, "", program, args...)
		return private, run(t, private, program, "pkey", "-pubout")
	}
}

func TestKeysThatOtherProgramsWroteAreAdoptedAndUnderstood(t *testing.T) {
	for _, command := range []string{
		"ssh-keygen -t ed25519",
		"ssh-keygen -t ecdsa",
		"ssh-keygen -t rsa -b 2048",
		"openssl genpkey -algorithm ed25519",
		"openssl genpkey -algorithm x25519",
		"openssl genrsa 2048",
		"openssl genrsa -traditional 2048",
		"openssl ecparam -genkey -name secp384r1",
		"age-keygen",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(command)
			private, public := foreignPair(t, words[0], words[1:]...)
			f := harness.NewSite(t)
			f.Create(harness.NewSecret("pair", map[string]string{"private": private, "public": public}))
			f.Apply(pair("algorithm: ed25519") + "    - {key: fresh, type: publicKey, from: private}\n")
			harness.Equal(t, "adopted private key", f.Value("pair", "private"), private)
			harness.Equal(t, "adopted public key", f.Value("pair", "public"), public)
			harness.Equal(t, "derived public key", strings.TrimSpace(f.Value("pair", "fresh")),
				strings.TrimSuffix(strings.TrimSpace(public), " deploy@host"))
			f.ExpectSettled()
		})
	}
}
