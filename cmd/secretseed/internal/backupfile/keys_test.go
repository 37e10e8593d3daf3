package backupfile

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

type keyPair struct{ public, private string }

func sshPair(key crypto.Signer, passphrase string) keyPair {
	block := must(ssh.MarshalPrivateKey(key, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))
	}
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(key.Public())))))
	return keyPair{public + " a comment", string(pem.EncodeToMemory(block))}
}

func newEd25519() ed25519.PrivateKey { return ed25519.NewKeyFromSeed([]byte(rand.Text() + "......")) }

func typed(phrase string) Passphrase {
	return func(string) ([]byte, error) { return []byte(phrase), nil }
}

func TestEachKindOfKeyOpensItsBackup(t *testing.T) {
	classic, hybrid := must(age.GenerateX25519Identity()), must(age.GenerateHybridIdentity())
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	for name, pair := range map[string]keyPair{
		"age":                {classic.Recipient().String(), "# created: today\n" + classic.String() + "\n"},
		"age, post-quantum":  {hybrid.Recipient().String(), hybrid.String()},
		"ssh-ed25519":        sshPair(newEd25519(), ""),
		"ssh-rsa":            sshPair(rsaKey, ""),
		"locked ssh-ed25519": sshPair(newEd25519(), "open sesame"),
		"locked ssh-rsa":     sshPair(rsaKey, "open sesame"),
	} {
		t.Run(name, func(t *testing.T) {
			path := backUp(t, writeFile(t, nil), must(Recipients([]string{pair.public}, nil))...)
			wantSample(t, path, must(Identities([]string{writeFile(t, []byte(pair.private))}, typed("open sesame")))...)
		})
	}
}

func TestAnyOneOfSeveralRecipientsOpensABackup(t *testing.T) {
	pairs := []keyPair{sshPair(newEd25519(), ""), sshPair(newEd25519(), ""), sshPair(newEd25519(), "")}
	list := writeFile(t, []byte("# the team\r\n"+pairs[1].public+"\r\n\r\n"+pairs[2].public))
	path := backUp(t, writeFile(t, nil), must(Recipients([]string{pairs[0].public}, []string{list}))...)
	for _, pair := range pairs {
		wantSample(t, path, must(Identities([]string{writeFile(t, []byte(pair.private))}, nil))...)
	}
}

func TestBadRecipientsAreNamedByPlaceAndNeverQuoted(t *testing.T) {
	identity, pair := must(age.GenerateX25519Identity()), sshPair(newEd25519(), "")
	public, private := identity.Recipient().String(), identity.String()
	for _, c := range []struct {
		keys, files []string
		want        string
	}{
		{keys: []string{public, private}, want: "recipient 2: this is a private key"},
		{keys: []string{pair.private}, want: "recipient 1: this is a private key"},
		{keys: []string{strings.ToLower(private)}, want: "not a public key"},
		{keys: []string{public[:len(public)-1]}, want: "not a public key"},
		{keys: []string{""}, want: "not a public key"},
		{keys: []string{pair.public + "\n" + public}, want: "more than one line"},
		{keys: []string{public, must(age.GenerateHybridIdentity()).Recipient().String()}, want: "post-quantum"},
		{files: []string{writeFile(t, []byte("# mine\n"+private))}, want: "file:2: this is a private key"},
		{files: []string{writeFile(t, []byte("# nobody\n"))}, want: "lists no recipient"},
		{files: []string{writeFile(t, make([]byte, maxKeyFileBytes+1))}, want: "over 1 MiB"},
	} {
		_, err := Recipients(c.keys, c.files)
		wantError(t, err, c.want)
		if err != nil && strings.Contains(strings.ToUpper(err.Error()), private[20:]) {
			t.Errorf("the error quotes the private key: %v", err)
		}
	}
}

func TestBadIdentitiesAreRefusedAndNeverQuoted(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	private, locked := identity.String(), writeFile(t, []byte(sshPair(newEd25519(), "open sesame").private))
	for path, want := range map[string]string{
		private:                              "where the name of a file belongs",
		writeFile(t, []byte(private+"X")):    "not an age identity file",
		writeFile(t, []byte("age1qqqqqqqq")): "not an age identity file",
		writeFile(t, []byte(armor.Header)):   "itself encrypted with age",
		locked:                               "the passphrase is wrong",
	} {
		_, err := Identities([]string{path}, typed("a guess"))
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), private[20:]) {
			t.Errorf("the error quotes the private key: %v", err)
		}
	}
	_, err := Identities([]string{locked}, func(string) ([]byte, error) { return nil, errors.New("no terminal") })
	wantError(t, err, "no terminal")
}

func TestKeysAndArmoredBackupsMayBePastedAndSavedOnWindows(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved := func(text string) string {
			return writeFile(t, must(form.NewEncoder().Bytes([]byte(strings.ReplaceAll(text+"\n", "\n", " \r\n  ")))))
		}
		for _, pair := range []keyPair{{identity.Recipient().String(), identity.String()}, sshPair(newEd25519(), "")} {
			path := backUp(t, writeFile(t, nil), must(Recipients(nil, []string{saved(pair.public)}))...)
			identities := must(Identities([]string{saved(pair.private)}, nil))
			wantSample(t, path, identities...)

			var armored bytes.Buffer
			w := armor.NewWriter(&armored)
			must(w.Write(must(os.ReadFile(path))))
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
			wantSample(t, saved(armored.String()), identities...)
		}
		_, err := Reader{}.Read(t.Context(), saved(ageMagic+"v1"))
		wantError(t, err, "spoilt by being saved as UTF-")
	}
}

func TestEndlessInputThatIsNoBackupIsRefused(t *testing.T) {
	_, err := Reader{Stdin: rand.Reader}.Read(t.Context(), Stream)
	wantError(t, err, "not a file encrypted with age")
}
