package mishaps

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const day = 24 * time.Hour

// site is a namespace whose spec changes from one command to the next.
type site struct {
	*harness.Fixture
	t *testing.T
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{harness.New(t), t}
}

// command takes the text of the spec.
func (s *site) command(spec string, args ...string) *harness.Command {
	return s.Command(append(args, "-f", s.Spec(spec))...)
}

func (s *site) run(spec string, args ...string) harness.Result {
	s.t.Helper()
	return s.command(spec, args...).Run()
}

// report runs a command that must end with that exit status.
func (s *site) report(code int, spec string, args ...string) harness.Pass {
	s.t.Helper()
	return s.run(spec, append(args, "-o", "json")...).Expect(code).Pass()
}

// password is the key that most of the tests are about.
func (s *site) password(name string) string {
	s.t.Helper()
	return s.Value(name, "password")
}

// setStored moves a time in a Secret's companion to that far from now. It stands in
// for waiting, or for a run with a wrong clock. A field that only one object has may
// be named alone, and the others as "object.field".
func (s *site) setStored(name, field string, offset time.Duration) {
	s.t.Helper()
	pattern := `("` + field + `":")[^"]*`
	if object, inner, nested := strings.Cut(field, "."); nested {
		pattern = `("` + object + `":\{[^}]*"` + inner + `":")[^"]*`
	}
	stored, moment := regexp.MustCompile(pattern), time.Now().Add(offset).UTC().Format(time.RFC3339)
	s.Edit(harness.CompanionName(name), func(companion *corev1.Secret) {
		index := companion.Data["index.json"]
		if !stored.Match(index) {
			s.t.Fatalf("there is no %s in %s", field, index)
		}
		companion.Data["index.json"] = stored.ReplaceAll(index, []byte("${1}"+moment))
	})
}

// makeDue lets the time pass that a schedule of 30 days needs.
func (s *site) makeDue(name string) {
	s.t.Helper()
	s.setStored(name, "clock", -31*day)
}

// wantKept fails the test unless some Secret or companion has the value.
func (s *site) wantKept(value string) {
	s.t.Helper()
	for _, secret := range s.List() {
		for _, stored := range secret.Data {
			if string(stored) == value {
				return
			}
		}
	}
	s.t.Error("the last copy of the value is gone")
}

func (s *site) loseEverything() {
	s.t.Helper()
	for _, secret := range s.List() {
		s.Delete(secret.Name)
	}
}

// backUp returns the start of a command line that restores the backup.
func (s *site) backUp(spec string) []string {
	s.t.Helper()
	identity, err := age.GenerateX25519Identity()
	harness.Must(s.t, err)
	file := filepath.Join(s.t.TempDir(), "backup.age")
	s.run(spec, "backup", "--recipient", identity.Recipient().String(), file).Expect(0)
	return slices.Clip([]string{"restore", "--identity", s.WriteFile(identity.Recipient().String(), identity.String()), file})
}

// withTarget is a Secret with a password that rotates every 30 days. fields go under its `rotation`.
func withTarget(name, target string, fields ...string) string {
	return fmt.Sprintf("- {name: %s, data: [{key: password}], rotation: {every: 30d, target: %s, %s}}\n", name, target, strings.Join(fields, ", "))
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantState(t *testing.T, pass harness.Pass, name, state string) {
	t.Helper()
	if pass.Secret(name).State != state {
		t.Errorf("want %s to be %s in %+v", name, state, pass)
	}
}

func wantWarning(t *testing.T, pass harness.Pass, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(pass.Warnings, "\n"), text) {
		t.Errorf("want a warning with %q in %+v", text, pass)
	}
}

func wantNoWarning(t *testing.T, pass harness.Pass) {
	t.Helper()
	if len(pass.Warnings) > 0 {
		t.Errorf("want no warning, got %q", pass.Warnings)
	}
}
