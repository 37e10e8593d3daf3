package plan

import (
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

const (
	oneRole   = "target: {postgres: {host: h, database: d, user: u, passwordKey: password}}"
	withAdmin = "target: {postgres: {host: h, database: d, user: u, passwordKey: password, admin: {user: root, passwordFrom: token}}}"
)

func TestALostValueIsNotTakenForANewOne(t *testing.T) {
	traced := func(k *Key) { lose(k); k.Trace = "shop/app has a copy" }
	decide(t, load(t, "every: 1d"), []decision{
		{"no trace", func(s settled) { lose(s.master) }, "generate master", ""},
		{"an irreplaceable key", func(s settled) { traced(s.master) }, "block", "master blocked is lost: shop/app has a copy"},
		{"an ordinary key", func(s settled) { traced(s.password) }, "block", "password blocked"},
		{"an external key", func(s settled) { traced(s.token) }, "block", "go on without it"},
		{"a doubt", func(s settled) { lose(s.password); s.password.Doubt = "may be a new name" }, "block", "may be a new name, or make"},
		{"--allow-new", func(s settled) { traced(s.master); s.Request.AllowNew = true }, "generate master", ""},
		{"a search that did not finish", func(s settled) { lose(s.password); s.password.Unknown = "503" }, "block", "password failed"},
		{"another command does not create the Secret without it", func(s settled) {
			traced(s.password)
			s.Exists, s.Secret, s.Request = false, Secret{Outdated: true}, Request{Verb: Set, Keys: []string{"token"}}
		}, "finish", "password waiting is lost"},
	})
}

func TestAProtectionOutlivesItsLine(t *testing.T) {
	dropped := func(arrange func(settled)) func(settled) {
		return func(s settled) { s.password.TargetDropped = true; arrange(s) }
	}
	decide(t, load(t, "every: 1d"), []decision{
		{"no mark, nothing due", func(s settled) { s.password.MarkDropped = true }, "finish", ""},
		{"no mark, due", func(s settled) { s.password.MarkDropped = true; s.due() }, "hold", "`irreplaceable: false`"},
		{"no target, due", dropped(settled.due), "hold", "`target: none`"},
		{"no target, due, and a key beside it", func(s settled) { s.token.TargetDropped = true; s.due() }, "finish", ""},
		{"no target, set", dropped(func(s settled) { s.Request.Verb, s.password.Requested = Set, true }), "block", "`target: none`"},
		{"no target, a hand edit", dropped(func(s settled) { s.password.Differs = true }), "hold", "`target: none`"},
		{"no target, another key", dropped(func(s settled) { s.Request.Verb, s.token.Requested = Set, true }), "commit token", ""},
		{"a reverted literal", func(s settled) {
			s.password.Differs, s.password.Reverted, s.password.Changes, s.password.InNewest, s.Secret.Outdated = true, true, true, true, true
		}, "publish", "password restored"},
	})
}

func TestTheServiceIsAskedWhenAProofIsOwed(t *testing.T) {
	old := func(s settled) { s.Service.ProvedAt = noon.Add(-25 * time.Hour) }
	refused := func(retryIn time.Duration) func(settled) {
		return func(s settled) {
			s.Service.Refusal = &state.Refusal{Since: noon, Refusals: 1, RetryAt: noon.Add(retryIn)}
		}
	}
	answered := func(outcome change.Outcome, stored bool) func(settled) {
		return func(s settled) {
			s.Request = Request{Verb: Verify, Repair: true}
			s.Findings.Answers[step.Login] = &change.Answer{Outcome: outcome, Stored: stored, Error: "said no"}
		}
	}
	decide(t, load(t, withAdmin), []decision{
		{"proved an hour ago", func(settled) {}, "finish", ""},
		{"proved yesterday", old, "login", ""},
		{"that, under --skip-scheduled", func(s settled) { old(s); s.Request.SkipScheduled = true }, "finish", ""},
		{"never proved", func(s settled) { s.Service.ProvedAt, s.Request.SkipScheduled = time.Time{}, true }, "login", ""},
		{"just made", func(s settled) { s.Service.ProvedAt, s.Service.JustMade = time.Time{}, true }, "finish", ""},
		{"proved next year", func(s settled) { s.Service.ProvedAt = noon.AddDate(1, 0, 0) }, "login", ""},
		{"another key has changed the account", func(s settled) { s.Service.OthersChanged = true }, "login", ""},
		{"backing off", refused(time.Minute), "finish", ""},
		{"backed off", refused(0), "login", ""},
		{"verify while pending", func(s settled) { s.pending(); s.Request.Verb = Verify }, "finish", "failed cannot be verified"},
		{"it logs in", answered(change.Proved, false), "note proof", ""},
		{"it is refused", answered(change.Refused, false), "note refusal", ""},
		{"--repair takes the claim", answered(change.Refused, true), "claim", ""},
		{"no answer", answered(change.Failed, false), "note failure", ""},
		{"that is stored", answered(change.Failed, true), "finish", "failed cannot be verified: said no"},
	})
}

func TestARefusalFailsAPassUnlessTheAccountMayBeNew(t *testing.T) {
	for name, c := range map[string]struct {
		refusal state.Refusal
		request Request
		fails   bool
	}{
		"never worked":             {state.Refusal{Since: noon}, Request{}, false},
		"never worked, for a day":  {state.Refusal{Since: noon.Add(-24 * time.Hour)}, Request{}, true},
		"worked":                   {state.Refusal{Since: noon, Worked: true}, Request{}, true},
		"worked, during a deploy":  {state.Refusal{Since: noon, Worked: true}, Request{SkipScheduled: true}, false},
		"worked, under a rollback": {state.Refusal{Since: noon, Worked: true}, Request{Verb: Rollback}, false},
	} {
		s := newSettled(load(t, oneRole))
		s.Service.Refusal, s.Request = &c.refusal, c.request
		s.Command = CommandOf(s.Input)
		rows, warnings := Refusal(s.Input), Warnings(s.Input, nil)
		if fails := len(rows) == 1 && rows[0].Action == report.Refused; fails != c.fails || len(rows)+len(warnings) != 1 {
			t.Errorf("%s: got %+v and %q", name, rows, warnings)
		}
	}
}

func TestAChangeThatCannotBeProvedIsUndone(t *testing.T) {
	found := func(sent change.Answer, back *change.Answer, undoing bool) func(settled) {
		return func(s settled) {
			s.claimed(time.Minute, true)
			s.Findings.Answers[step.Send], s.Findings.Answers[step.PutBack], s.Companion.Pending.Undoing = &sent, back, undoing
		}
	}
	lockedOut := change.Answer{Outcome: change.Refused, Error: "no", LockedOut: true}
	decide(t, load(t, oneRole), []decision{
		{"proved", found(change.Answer{Outcome: change.Proved}, nil, false), "accept", ""},
		{"nothing changed", found(change.Answer{Outcome: change.Refused, Error: "no"}, nil, false), "postpone", ""},
		{"locked out", found(lockedOut, nil, false), "note lockout", ""},
		{"that is stored", found(lockedOut, nil, true), "put back", ""},
		{"put back", found(change.Answer{Stored: true, LockedOut: true}, &change.Answer{Outcome: change.Proved}, false), "hold", "was put back"},
	})
}

func TestAWindowAndAPauseHoldOnlySchedules(t *testing.T) {
	at := func(hours int, arrange func(settled)) func(settled) {
		return func(s settled) {
			s.Start = noon.Add(time.Duration(hours) * time.Hour)
			s.Now = s.Start
			s.due()
			arrange(s)
		}
	}
	paused := func(s settled) { s.PauseUntil = noon.AddDate(0, 0, 3) }
	decide(t, load(t, `every: 1d, window: {from: "23:00", to: "01:00"}`), []decision{
		{"outside", at(0, func(settled) {}), "finish", "`window` holds it until 2026-01-10 23:00"},
		{"past midnight", at(12, func(settled) {}), "commit password", ""},
		{"as it closes", at(13, func(settled) {}), "finish", "until 2026-01-11 23:00"},
		{"paused", at(12, paused), "finish", "`pauseUntil` holds it until 2026-01-13 23:00"},
		{"the annotation", at(0, func(s settled) { paused(s); s.Secret.Request = "now" }), "commit password", ""},
		{"a command", at(0, func(s settled) { paused(s); s.Request.Verb = Rotate }), "commit password", ""},
		{"a clock in the future", func(s settled) { s.Upkeep.ClockAhead = true }, "tidy", "wrong clock"},
	})
}

func TestAdoptOnlyChangesNoValue(t *testing.T) {
	adopting := func(arrange func(settled)) func(settled) {
		return func(s settled) { s.Request.AdoptOnly = true; arrange(s) }
	}
	decide(t, load(t, "every: 1d"), []decision{
		{"labels", adopting(func(s settled) { s.Secret.Outdated = true }), "publish", ""},
		{"a missing key", adopting(func(s settled) { lose(s.password) }), "block", "would be created"},
		{"a literal", adopting(func(s settled) { s.user.Changes = true }), "block", "another value"},
		{"a rotation", adopting(settled.due), "hold", "--adopt-only"},
		{"long history", adopting(func(s settled) { s.Upkeep.Surplus = 1 }), "hold", "--adopt-only"},
	})
}
