package backupfile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

var sample = []corev1.Secret{secret("app", map[string][]byte{"password": []byte("hunter2hunter2")})}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func backUp(t *testing.T, path string, recipients ...age.Recipient) string {
	t.Helper()
	must(must(NewDestination(path, nil, recipients)).Write(t.Context(), sample, ""))
	return path
}

func wantSample(t *testing.T, path string, identities ...age.Identity) {
	t.Helper()
	if diff := cmp.Diff(sample, must(Reader{Identities: identities, Compare: compareGenerations}.Read(t.Context(), path)).Secrets); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func TestABackupReplacesAnEarlierOneAndOnlyItsOwnerReadsIt(t *testing.T) {
	first, second := must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity())
	path := backUp(t, writeFile(t, nil), first.Recipient())
	if err := os.Chmod(path, 0o400); err != nil {
		t.Fatal(err)
	}
	wantSample(t, backUp(t, path, second.Recipient()), second)
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("mode is %v", mode)
	}
	_, err := Reader{Identities: []age.Identity{first}}.Read(t.Context(), path)
	wantError(t, err, "not encrypted to any of the identities")
}

func TestAFailedWriteLeavesTheEarlierBackupAndNothingElse(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	path := backUp(t, writeFile(t, nil), identity.Recipient())
	_, err := must(NewDestination(path, nil, nil)).Write(t.Context(), sample, "")
	wantError(t, err, "no recipients")
	_, err = must(NewDestination(path, nil, []age.Recipient{identity.Recipient()})).Write(t.Context(), nil, "app")
	wantError(t, err, "app is missing from the cluster")
	wantSample(t, path, identity)
	if files := must(os.ReadDir(filepath.Dir(path))); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestABackupGoesThroughALink(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	path, link := writeFile(t, nil), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	backUp(t, link, identity.Recipient())
	wantSample(t, path, identity)
}

func TestOnlyABackupIsEverReplaced(t *testing.T) {
	for path, want := range map[string]string{
		writeFile(t, []byte("secrets: []\n")): "exists and is not a backup",
		t.TempDir():                           "is a folder",
		os.DevNull:                            "not a regular file",
		filepath.Join(t.TempDir(), "absent", "new"): "folder does not exist",
	} {
		_, err := NewDestination(path, nil, nil)
		wantError(t, err, want)
	}
}

func TestEveryCutAndEveryAlteredByteIsRefused(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	whole := must(os.ReadFile(backUp(t, writeFile(t, nil), identity.Recipient())))
	opens := func(content []byte) bool {
		secrets, err := decrypt(content, []age.Identity{identity})
		return err == nil || secrets != nil
	}
	if !opens(whole) || opens(append(slices.Clone(whole), 0)) {
		t.Fatal("the whole file must open, and not with a byte added")
	}
	for i := range whole {
		altered := slices.Clone(whole)
		altered[i] ^= 1
		if opens(whole[:i]) || opens(altered) {
			t.Errorf("the file opens though cut or altered at byte %d", i)
		}
	}
}

func TestAnArmoredBackupIsRead(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	var armored bytes.Buffer
	w := armor.NewWriter(&armored)
	if err := encrypt(w, sample, []age.Recipient{identity.Recipient()}); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	wantSample(t, writeFile(t, armored.Bytes()), identity)
}

func TestFormat1IsReadAndWrittenAsItAlwaysWas(t *testing.T) {
	identities := must(Identities([]string{"testdata/format1/test-only-identity.txt"}, nil))
	secrets := must(Reader{Identities: identities}.Read(t.Context(), "testdata/format1/backup.age")).Secrets
	if diff := cmp.Diff(string(must(os.ReadFile("testdata/format1/decrypted.yaml"))), encoded(t, secrets...)); diff != "" {
		t.Error(diff)
	}
}
