// Package backup tests backup and restore with the real binary, and with the
// stock age and kubectl.
package backup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const everything = `
- name: app
  rotation: {every: 90d, generation: 1}
  labels: {team: "no"}
  data:
    - {key: password}
    - {key: hash, type: hash, from: password, cost: 4}
    - {key: before, type: previous, from: password}
    - {key: "007", value: "007"}
- name: vault
  data:
    - {key: key, type: bytes, encoding: raw, irreplaceable: true}
- name: deploy
  type: kubernetes.io/ssh-auth
  data:
    - {key: ssh-privatekey, type: privateKey, format: openssh}
    - {key: public, type: publicKey, from: ssh-privatekey}
- name: plain
  data:
    - {key: password}
    - {key: both, template: '{{ .password }}:{{ key "app/password" }}'}
- name: issued
  data:
    - {key: token, type: external}
- name: awaited
  data:
    - {key: token, type: external}
`

// site is a namespace with every kind of Secret, and a backup of it.
type site struct {
	*harness.Site
	identity, recipient, file string
	// first is app's password before its one rotation.
	first string
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Site: harness.NewSite(t)}
	s.identity, s.file = filepath.Join(s.Dir, "key.txt"), filepath.Join(s.Dir, "secrets.age")
	tool(t, s.Fixture, "age-keygen", "-o", s.identity).Run().Expect(0)
	s.recipient = strings.TrimSpace(tool(t, s.Fixture, "age-keygen", "-y", s.identity).Run().Expect(0).Stdout)

	issued := harness.NewSecret("issued", map[string]string{"token": "issued-elsewhere", "undeclared": "\x00\xff\n"})
	issued.Annotations = map[string]string{"note": "two\n---\nlines \u00e9"}
	issued.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "1234"}}
	s.Create(issued)
	s.Apply(everything)
	s.first = s.Value("app", "password")
	s.Do("rotate", "app")
	s.backUp(s.file).Expect(0)
	return s
}

func (s *site) backUp(file string) harness.Result {
	return s.Try("backup", "--recipient", s.recipient, file)
}

// restoreInto restores the backup into a fixture's namespace.
func (s *site) restoreInto(f *harness.Fixture, args ...string) harness.Result {
	return f.Run(append([]string{"restore", "--identity", s.identity, s.file}, args...)...)
}

// tool is a command of an outside program, with the fixture's credentials.
func tool(t *testing.T, f *harness.Fixture, name string, args ...string) *harness.Command {
	t.Helper()
	c := f.Command(args...)
	c.Path, c.Namespace = harness.MustTool(t, name), ""
	return c
}

func (s *site) decrypted(t *testing.T) string {
	t.Helper()
	return tool(t, s.Fixture, "age", "--decrypt", "--identity", s.identity, s.file).Run().Expect(0).Stdout
}

type content struct {
	Type                corev1.SecretType
	Labels, Annotations map[string]string
	Data                map[string][]byte
}

// contents is a namespace's Secrets, without the roster, which is in no backup,
// and the companions' indexes, whose clocks a restore moves.
func contents(f *harness.Fixture) map[string]content {
	all := map[string]content{}
	for _, s := range f.List() {
		if s.Type == harness.RosterType {
			continue
		}
		delete(s.Data, "index.json")
		delete(s.Annotations, corev1.LastAppliedConfigAnnotation)
		all[s.Name] = content{s.Type, s.Labels, s.Annotations, s.Data}
	}
	return all
}

func wantSame(t *testing.T, want, got map[string]content) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || len(want) == 0 {
		t.Fatalf("of %d Secrets (-want +got):\n%s", len(want), diff)
	}
}

func TestABackupIsPrivateAndWritesNothingToTheCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var result harness.Result
	s.ExpectNoWrites(func() { result = s.backUp(s.file).Expect(0).Says("5 saved, 1 waiting") })
	info, err := os.Stat(s.file)
	harness.Must(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if password := s.Value("app", "password"); strings.Contains(result.Output()+harness.ReadFile(t, s.file), password) {
		t.Error("a password is in the output or in the file")
	}
}

func TestTheStockAgeAndKubectlGetTheDataBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	want, manifests := contents(s.Fixture), s.decrypted(t)
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields", "creationTimestamp"} {
		if strings.Contains(manifests, field+":") {
			t.Errorf("the manifests have %s", field)
		}
	}
	s.Grant(harness.Rule("", "secrets", "patch"))
	for _, command := range [][]string{{"apply"}, {"apply", "--server-side"}, {"create"}} {
		for name := range want {
			s.Delete(name)
		}
		tool(t, s.Fixture, "kubectl", append(command, "-f", "-")...).Input(manifests).Run().Expect(0)
		wantSame(t, want, contents(s.Fixture))
		s.Do("apply", "--no-create")
		wantSame(t, want, contents(s.Fixture))
	}
}

func TestSSHKeysFromSSHKeygenOpenABackup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	args := []string{"backup", "-f", s.SpecFile, s.file}
	for _, kind := range []string{"ed25519", "rsa"} {
		tool(t, s.Fixture, "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", kind).Run().Expect(0)
		args = append(args, "--recipients-file", kind+".pub")
	}
	s.OK(args...)
	for _, kind := range []string{"ed25519", "rsa"} {
		s.identity = filepath.Join(s.Dir, kind)
		s.decrypted(t)
		empty := harness.New(t)
		s.restoreInto(empty).Expect(0)
		wantSame(t, contents(s.Fixture), contents(empty))
	}
}

func TestTheLastCopyOfALostSecretIsNotOverwritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Delete("plain")
	s.backUp(s.file).Expect(0).Says("its companion is in the backup")
	before := harness.ReadFile(t, s.file)
	s.Delete(harness.CompanionName("plain"))
	s.backUp(s.file).Expect(1).Says("plain is missing from the cluster")
	s.backUp("new.age").Expect(0).Says("not in the backup")

	harness.New(t).Run("backup", "-f", s.SpecFile, "--recipient", s.recipient, s.file).Expect(1).Says("nothing to back up")
	s.User = s.NewUser()
	s.backUp(s.file).Expect(1)
	if harness.ReadFile(t, s.file) != before {
		t.Error("the earlier backup has changed")
	}
}

func TestTheLastCopyOfALostKeyIsNotOverwritten(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"random", "supplied"} {
		s := newSite(t)
		s.Apply(`[{name: mixed, data: [{key: random}, {key: supplied, type: external}, {key: awaited, type: external}]}]`)
		s.WithSpec("set", "mixed", "supplied").Input("issued-elsewhere").Run().Expect(0)
		s.backUp(s.file).Expect(0)
		before := harness.ReadFile(t, s.file)

		s.Edit("mixed", func(secret *corev1.Secret) { delete(secret.Data, key) })
		s.Delete(harness.CompanionName("mixed"))
		s.backUp(s.file).Expect(1).Says("mixed/" + key + " is missing from the cluster")
		s.backUp("new.age").Expect(0).Says(key, "not in the backup")
		if harness.ReadFile(t, s.file) != before {
			t.Errorf("the earlier backup of %s has changed", key)
		}
	}
}

// With no random key, only the roster tells a Secret that is lost from one that has not been issued yet.
func TestTheLastCopyOfALostExternalSecretIsNotOverwritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := harness.ReadFile(t, s.file)
	s.Lose("issued")
	s.backUp(s.file).Expect(1).Says("issued/token is missing from the cluster")
	s.Do("apply").Says("waiting")
	s.backUp(s.file).Expect(1).Says("issued/token is missing from the cluster")
	if harness.ReadFile(t, s.file) != before {
		t.Error("the earlier backup has changed")
	}
}
