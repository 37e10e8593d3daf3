package backupfile

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
)

func TestAFolderKeepsEveryBackup(t *testing.T) {
	identity, location := must(age.GenerateX25519Identity()), t.TempDir()+"/"
	destination := must(NewDestination(location, nil, []age.Recipient{identity.Recipient()}))
	for range 20 {
		wantSample(t, must(destination.Write(t.Context(), sample, "")), identity)
	}
	if files := must(os.ReadDir(location)); len(files) != 20 {
		t.Errorf("20 backups left %d files", len(files))
	}
	wantSample(t, location, identity)
	if name := must(destination.Write(t.Context(), nil, "app")); !strings.HasSuffix(name, "-incomplete.age") {
		t.Errorf("a backup that lacks a value is called %s", name)
	}
}

func TestABackupGoesThroughAStream(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	var pipe bytes.Buffer
	must(must(NewDestination(Stream, &pipe, []age.Recipient{identity.Recipient()})).Write(t.Context(), sample, ""))
	if diff := cmp.Diff(sample, must(Reader{Stdin: &pipe, Identities: []age.Identity{identity}}.Read(t.Context(), Stream)).Secrets); diff != "" {
		t.Error(diff)
	}
}

func TestAnEndpointIsASchemeAndAHost(t *testing.T) {
	for text, valid := range map[string]bool{
		"https://s3.example": true, "http://127.0.0.1:9000/": true, "http://[::1]:9000": true,
		"s3.example": false, "s3.example:9000": false, "ftp://s3.example": false, "https://": false,
		"https://s3.example/bucket": false, "https://id:secret@s3.example": false, "https://s3.example?a=b": false,
	} {
		if _, err := parseEndpoint(text); (err == nil) != valid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
