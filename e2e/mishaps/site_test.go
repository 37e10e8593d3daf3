package mishaps

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

const day = 24 * time.Hour

// site is a namespace whose spec changes from one command to the next.
type site struct {
	*harness.Site
	t *testing.T
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{harness.NewSite(t), t}
}

// command takes the text of the spec.
func (s *site) command(spec string, args ...string) *harness.Command {
	s.Declare(spec)
	return s.WithSpec(args[0], args[1:]...)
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

// makeDue lets the time pass that a schedule of 30 days needs.
func (s *site) makeDue(name string) {
	s.t.Helper()
	s.SetStored(name, "clock", time.Now().Add(-31*day))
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

// backUp returns the start of a command line that restores the backup.
func (s *site) backUp(spec string) []string {
	s.t.Helper()
	s.Declare(spec)
	return s.BackUp()
}

// withTarget is a Secret with a password that rotates every 30 days. fields go under its `rotation`.
func withTarget(name, target string, fields ...string) string {
	return fmt.Sprintf("- {name: %s, data: [{key: password}], rotation: {every: 30d, target: %s, %s}}\n", name, target, strings.Join(fields, ", "))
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
