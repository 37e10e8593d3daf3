package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestTheLogNamesWhoChangedWhatAndOutlastsKeep(t *testing.T) {
	f := setUp(t)
	alice := f.NewUser(harness.DefaultRules()...)
	f.Apply(`[{name: app, rotation: {every: 90d, keep: 1}, data: [{key: password}]}]`)
	f.WithSpec("rotate", "app").As(alice).Run().Expect(0)
	f.Do("rotate", "app")
	f.WithSpec("set", "app", "password").Input("chosen-by-alice").As(alice).Run().Expect(0)

	h := f.History("app")
	var changes []string
	for _, entry := range h.Log {
		changes = append(changes, fmt.Sprint(entry.Cause, " by ", entry.Actor))
	}
	harness.Equal(t, "versions kept", len(h.Versions), 2)
	harness.Equal(t, "the log", changes, []string{"set by " + alice.Name, "rotated by " + f.User.Name, "rotated by " + alice.Name, "created by " + f.User.Name})
	if text := f.OK("history", "app").Says(alice.Name, f.User.Name).Output(); strings.Contains(text, "chosen-by-alice") {
		t.Errorf("a value is in:\n%s", text)
	}
}

func TestARollbackDoesNotMakeAValueYounger(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, rotation: {every: 90d}, data: [{key: password}]}]`)
	first := f.History("app").Versions[0]
	harness.NextSecond()
	f.Do("rotate", "app")
	f.Do("rollback", "app", "--to", "1")
	current := f.History("app").Versions[0]
	harness.Equal(t, "the current version", current.Number, first.Number)
	harness.Equal(t, "its date", current.Created, first.Created)
	harness.Equal(t, "the key is younger", keysOf(f)["app/password"].Changed.After(first.Created), false)
}
