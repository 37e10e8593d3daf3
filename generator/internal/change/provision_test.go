package change

import (
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

const login = `{servers: [{name: main, postgres: {host: h, admin: {user: root, passwordFrom: shop/admin}}}],
	secrets: [{name: shop, login: {server: main, database: shop}, data: [{key: admin, type: external}]}]}`

func TestWhenALoginsServerIsAskedAndChanged(t *testing.T) {
	type answers = map[step.Call]Answer
	var (
		inPlace     = answers{step.Survey: {Outcome: Proved}}
		lacking     = answers{step.Survey: {Outcome: Proved, Fault: "a role is missing"}, step.Provision: {Outcome: Proved}}
		unreachable = answers{step.Survey: {Error: "nothing listens"}}
		taken       = answers{step.Survey: {Outcome: Impossible, Error: "a stranger's"}}
	)
	unmade := func(in *Input) { in.Companion.Login.Made, in.Companion.Login.Granted = time.Time{}, "" }
	due := func(in *Input) { in.Service.ProvedAt = noon.Add(-25 * time.Hour) }
	for _, c := range []struct {
		name    string
		arrange func(*Input)
		answers answers
		want    string
	}{
		{"nothing is owed or due", func(*Input) {}, nil, ""},
		{"a new login", unmade, lacking, "survey, claim, provision, note accounts"},
		{"the server is not up yet", unmade, unreachable, "survey, postpone, waiting"},
		{"the same again writes nothing", func(in *Input) { unmade(in); in.Companion.Login.LastError = "nothing listens" }, unreachable, "survey, waiting"},
		{"it is not up after a day", func(in *Input) { unmade(in); in.Now = noon.Add(25 * time.Hour) }, unreachable, "survey, postpone, failed"},
		{"a name is taken", unmade, taken, "survey, postpone, blocked"},
		{"the work fails", unmade, answers{step.Survey: {Outcome: Proved}, step.Provision: {Outcome: Impossible, Error: "no right"}}, "survey, claim, provision, postpone, blocked"},
		{"the admin was refused a moment ago", func(in *Input) { unmade(in); in.Companion.Login.RetryAt = noon.Add(time.Minute) }, nil, "failed"},
		{"another run is at it", func(in *Input) { unmade(in); in.Companion.Claim = NewClaim("another", noon) }, nil, "waiting"},
		{"its access has changed", func(in *Input) { in.Service.Grant = "read" }, lacking, "survey, claim, provision, note accounts"},
		{"it was pruned", func(in *Input) { in.Companion.Login.Pruned = true }, lacking, "survey, claim, provision, note accounts"},
		{"the daily check finds all in place", due, inPlace, "survey"},
		{"the daily check finds a fault", due, lacking, "survey, claim, provision, note accounts"},
		{"the daily check gets no answer", due, unreachable, "survey"},
		{"the daily check finds a stranger", due, taken, "survey, postpone, blocked"},
		{"verify only reports", func(in *Input) { in.Command = Command{Verify: true, KeepsOld: true} }, lacking, "survey, note fault, failed"},
		{"verify --repair mends", func(in *Input) { in.Command = Command{Verify: true, KeepsOld: true, Repair: true} }, lacking, "survey, claim, provision, note accounts"},
		{"revoke leaves it", func(in *Input) { unmade(in); in.Command = Command{Revoke: true} }, nil, ""},
	} {
		in := settled(t, login)
		in.Companion.Login = &state.Login{Mark: "ours", Made: noon, Granted: "owner"}
		in.Service.Grant, in.Service.ProvedAt = "owner", noon
		c.arrange(in)
		path := walkWith(t, in, c.answers, func(in *Input) step.Step {
			in.Service.Login = in.Companion.Login
			next := Provision(in)
			if stop, ok := next.(step.Stop); ok {
				// The path then ends with what the user is told.
				return step.Stop{Reason: step.Reason(stop.Entries[0].Action)}
			}
			return next
		})
		if got := strings.ReplaceAll(strings.Join(path, ", "), ": settled", ""); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
