package harness

import (
	"path/filepath"
	"slices"
	"testing"

	"filippo.io/age"
)

// Site is a [Fixture] with a spec, which it passes to the commands that need one.
// A package whose tests share more than that embeds it.
type Site struct {
	*Fixture
	// SpecFile is the path of the spec that was declared last.
	SpecFile string
	// SpecText, if set, is declared anew for each command. It is for a spec whose parts a test varies.
	SpecText func() string
	// Flags go to every command that is given the spec.
	Flags []string
}

// NewSite returns a site with no spec yet, in a new namespace of the shared control plane.
func NewSite(t testing.TB) *Site {
	t.Helper()
	return New(t).Site()
}

// Site returns a site with no spec yet, in the fixture's namespace.
func (f *Fixture) Site() *Site { return &Site{Fixture: f} }

// Declare makes text the site's spec.
func (s *Site) Declare(text string) {
	s.t.Helper()
	s.SpecFile = s.Spec(text)
}

// Apply declares a spec and applies it. It ends the test unless that exits with 0.
func (s *Site) Apply(text string, flags ...string) Result {
	s.t.Helper()
	s.Declare(text)
	return s.Do("apply", flags...)
}

// WithSpec returns a command that is given the site's spec.
func (s *Site) WithSpec(command string, args ...string) *Command {
	if s.SpecText != nil {
		s.Declare(s.SpecText())
	}
	return s.Command(slices.Concat([]string{command, "-f", s.SpecFile}, s.Flags, args)...)
}

// Try runs a command with the site's spec, whatever its exit status.
func (s *Site) Try(command string, args ...string) Result {
	s.t.Helper()
	return s.WithSpec(command, args...).Run()
}

// Do runs a command with the site's spec, and ends the test unless it exits with 0.
func (s *Site) Do(command string, args ...string) Result {
	s.t.Helper()
	return s.Try(command, args...).Expect(0)
}

// Set runs `set` with the value on standard input, whatever its exit status.
func (s *Site) Set(name, key, value string, flags ...string) Result {
	s.t.Helper()
	return s.WithSpec("set", append([]string{name, key}, flags...)...).Input(value).Run()
}

// ExpectSettled fails the test if plan or apply finds anything to do.
func (s *Site) ExpectSettled() {
	s.t.Helper()
	s.ExpectNoWrites(func() {
		s.Do("plan", "--exit-code")
		s.Do("apply")
	})
}

// BackupKey is an age key.
type BackupKey struct {
	// Identity is the path of the private key, and Recipient is the public key.
	Identity, Recipient string
}

// NewBackupKey makes a key in the fixture's folder.
func (f *Fixture) NewBackupKey() BackupKey {
	f.t.Helper()
	identity, err := age.GenerateX25519Identity()
	Must(f.t, err)
	return BackupKey{f.WriteFile(uniqueName("key")+".txt", identity.String()), identity.Recipient().String()}
}

// BackUp makes a backup, and returns the command line that restores it.
func (s *Site) BackUp() (restore []string) {
	s.t.Helper()
	key, file := s.NewBackupKey(), filepath.Join(s.Dir, uniqueName("backup")+".age")
	s.Do("backup", "--recipient", key.Recipient, file)
	return []string{"restore", "--identity", key.Identity, file}
}
