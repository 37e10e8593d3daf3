package backup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// backUpNightly adds a backup to the site's folder, and returns its path.
func (s *site) backUpNightly(t *testing.T) string {
	t.Helper()
	harness.Must(t, os.MkdirAll(s.folder(), 0o700))
	return strings.TrimSpace(strings.TrimPrefix(s.backUp(s.folder()).Expect(0).Stderr, "Wrote "))
}

func (s *site) folder() string { return filepath.Join(s.Dir, "backups") + "/" }

func (s *site) restoreNewest(into *harness.Fixture) harness.Result {
	return into.Run("restore", "--identity", s.identity, s.folder())
}

func TestABackupFromAfterTheValuesWereSeededAnewIsNotChosen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.backUpNightly(t)
	good, want := s.backUpNightly(t), s.Values("vault")
	s.LoseEverything()
	harness.NextSecond()
	s.Do("apply")
	var newest string
	for range 5 {
		s.Do("rotate", "app")
		newest = s.backUpNightly(t)
	}

	empty := harness.New(t)
	empty.ExpectNoWrites(func() {
		s.restoreNewest(empty).Expect(2).Says("seeded anew", "the newest: "+newest, "the last from before that: "+good)
	})
	empty.OK("restore", "--identity", s.identity, good)
	if empty.Value("vault", "key") != want["key"] {
		t.Error("the backup that was offered lacks the true value")
	}
	harness.New(t).OK("restore", "--identity", s.identity, newest)
}

func TestOrdinaryChangesLeaveTheNewestBackupInNoDoubt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Grant(harness.Rule("", "secrets", "delete"))
	const lasting = `
- {name: one, rotation: {keep: 1}, data: [{key: password}]}
- {name: two, rotation: {keep: 1}, data: [{key: password}]}
- {name: lost, data: [{key: password}]}
- {name: lost-later, data: [{key: password}]}
`
	const renamed = lasting + "- {name: new, data: [{key: password, movedFrom: old/password}]}"
	makeAnew := func(name string) {
		s.Lose(name)
		harness.NextSecond()
		s.Apply(renamed, "--allow-new", name)
	}
	for _, change := range []func(){
		func() { s.Apply(lasting + "- {name: old, data: [{key: password}]}") },
		func() {
			for range 4 {
				s.Do("rotate", "one")
				s.Do("rotate", "two")
			}
		},
		func() { s.Apply(renamed) },
		func() { s.Do("prune", "old", "--yes") },
		func() { makeAnew("lost") },
		func() { makeAnew("lost-later") },
	} {
		change()
		newest := s.backUpNightly(t)
		s.Run("restore", "--identity", s.identity, s.folder(), "--dry-run").Expect(0).Says("from " + newest)
	}
}

func TestABackupDatedInTheFutureIsNotChosen(t *testing.T) {
	t.Parallel()
	s, empty := newSite(t), harness.New(t)
	good := s.backUpNightly(t)
	future := s.WriteFile("backups/secretseed-29990101T000000.000Z-aaaaaaaa.age", harness.ReadFile(t, good))
	empty.ExpectNoWrites(func() { s.restoreNewest(empty).Expect(2).Says("dated in the future", future, good) })
}

func TestRestoreSaysWhatItChoseBeforeItWrites(t *testing.T) {
	t.Parallel()
	s, empty := newSite(t), harness.New(t)
	const name = "secretseed-20200102T030405.000Z-aaaaaaaa.age"
	s.WriteFile("backups/"+name, harness.ReadFile(t, s.file))
	answer := make(chan struct{})
	defer close(answer)
	stalled := empty.Proxy(func(*harness.Exchange) { <-answer })
	run := empty.Command("restore", "--identity", s.identity, s.folder()).Via(stalled).Start()
	run.AwaitLog("Restoring into namespace " + empty.Namespace + " from " + s.folder() + name + ", a backup of " + s.Namespace + " made 2020-01-02 03:04 UTC\n")
}

// Anyone with the public key can make a backup, and whoever restores one is often the cluster's admin.
func TestABackupDoesNotDecideWhereItIsWritten(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), harness.New(t)
	text := s.decrypted(t)
	for name, c := range map[string]struct{ text, namespace, says string }{
		"of another namespace": {strings.ReplaceAll(text, s.Namespace, other.Namespace), "", "add -n " + other.Namespace},
		"of two namespaces":    {strings.Replace(text, s.Namespace, other.Namespace, 1), "", "a backup is of one namespace"},
		"of two, with -n":      {strings.Replace(text, s.Namespace, other.Namespace, 1), other.Namespace, "a backup is of one namespace"},
	} {
		encrypted := tool(t, s.Fixture, "age", "--recipient", s.recipient).Input(c.text).Run().Expect(0).Stdout
		restore := other.Command("restore", "--identity", s.identity, "-").Input(encrypted)
		restore.Namespace = c.namespace
		if result := restore.Run(); result.Code != 2 || !strings.Contains(result.Stderr, c.says) || len(other.List()) > 0 {
			t.Errorf("a backup %s left %d Secrets: %s", name, len(other.List()), result)
		}
	}
}
