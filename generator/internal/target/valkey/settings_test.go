package valkey

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target/targettest"
	"github.com/secretseed/secretseed/specs"
)

// The tests in e2e/conformance run the commands on real servers.

func TestANodeGetsTheCommandsThatItsSettingsCallFor(t *testing.T) {
	next := state.TextValue("next")
	replace := passwords{next: next, stay: []string{"new"}, known: []string{"old"}}
	add := passwords{next: next, stay: []string{"new", "old"}, known: []string{"old"}}
	const relink = "[CONFIG SET masterauth next]"
	for name, c := range map[string]struct {
		settings
		passwords
		want string
	}{
		"nowhere to save":          {settings{hashes: []string{"old", "stray"}}, replace, "[ACL SETUSER u !old !stray #new]"},
		"a config file":            {settings{hashes: []string{"old"}, hasConfigFile: true}, add, "[ACL SETUSER u !old #new #old] [CONFIG REWRITE]"},
		"an ACL file":              {settings{hasACLFile: true, hasConfigFile: true}, replace, "[ACL SETUSER u #new] [ACL SAVE]"},
		"the link's password ends": {settings{linkUser: "u", linkHash: "old", hasACLFile: true, hasConfigFile: true}, replace, "[ACL SETUSER u #new] " + relink + " [ACL SAVE] [CONFIG REWRITE]"},
		"it stays":                 {settings{linkUser: "u", linkHash: "old"}, add, "[ACL SETUSER u #new #old]"},
		"it is another user's":     {settings{linkUser: "v", linkHash: "old"}, replace, "[ACL SETUSER u #new]"},
		"it is another password":   {settings{linkUser: "u", linkHash: "other"}, replace, "[ACL SETUSER u #new]"},
	} {
		if got := fmt.Sprint(c.commands("u", c.passwords, specs.FromConfigFile)); got != "["+c.want+"]" {
			t.Errorf("%s: got %s", name, got)
		}
		for _, source := range []specs.RestartSource{"", specs.FromSecret} {
			if got := fmt.Sprint(c.commands("u", c.passwords, source)); got != "["+strings.TrimSuffix(c.want, " [CONFIG REWRITE]")+"]" {
				t.Errorf("%s, from %q: got %s", name, source, got)
			}
		}
	}
}

func TestOnlyWrongpassIsARefusalAndNoMessageIsRepeated(t *testing.T) {
	for word, want := range map[string]targettest.Outcome{"WRONGPASS": targettest.Refused, "NOPERM": targettest.Failed, "ERR": targettest.Failed, "hunter2": targettest.Failed} {
		targettest.Expect(t, valkeyError(t.Context(), redis.Error(word+" hunter2")), want, "")
	}
}

func TestEveryReleaseNamesItsSessionsAlike(t *testing.T) {
	if got := sessionPrefix("default"); !strings.HasPrefix(got, "secretseed:37a8eec1ce19687d:") {
		t.Errorf("got %s", got)
	}
}
