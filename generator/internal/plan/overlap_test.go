package plan

import (
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

const twoPasswords = "every: 1d, overlap: 10m, target: {valkey: {hosts: [h], passwordKey: password}}"

// overlapping gives the Secret an overlap whose copies all synced that long ago, and that no pod holds.
func (s settled) overlapping(ago time.Duration) {
	progress := state.Progress{Published: noon.Add(-ago), Delivered: noon.Add(-ago), Stuck: ago > 24*time.Hour}
	s.Companion.Overlap = &state.Overlap{Number: 1, Began: noon.Add(-ago), MinLength: state.Duration(10 * time.Minute), OnService: true, Progress: progress}
	s.Findings.Consumers, s.Findings.Answers[step.Login] = &change.Consumers{Progress: progress}, &change.Answer{Outcome: change.Proved, Stored: true}
}

func (s settled) held() {
	s.Findings.Consumers.Holders = []report.Holder{{Kind: "Pod", Namespace: "shop", Name: "web-0", Why: "it is old"}}
}

func during(ago time.Duration, arrange func(settled)) func(settled) {
	return func(s settled) { s.overlapping(ago); arrange(s) }
}

func TestAnOverlapStartsOnlyIfItCanEnd(t *testing.T) {
	looked := func(denied bool) func(settled) {
		return func(s settled) { s.due(); s.Findings.Outlook = &change.Outlook{Denied: denied} }
	}
	decide(t, load(t, twoPasswords), []decision{
		{"a key would be left behind", func(s settled) {
			s.due()
			s.Stranded = func(keys []string) []report.Entry { return []report.Entry{{Key: "url", Why: "contains " + keys[0]}} }
		}, "hold", "url blocked contains password"},
		{"no key would be left behind", func(s settled) { s.due(); s.Findings.Outlook = nil }, "look password", ""},
		{"pods can be listed", looked(false), "stage password", ""},
		{"they cannot", looked(true), "hold", "`workloads.enabled`"},
		{"they cannot, and a hand edit is out already", func(s settled) { looked(true)(s); s.password.Differs = true }, "stage password", ""},
		{"a lost companion", func(s settled) { s.Companion.MayHaveOverlap = true; s.due() }, "begin overlap", ""},
	})
	decide(t, load(t, twoPasswords+", maxOverlap: 1h"), []decision{{"they cannot, with maxOverlap", looked(true), "stage password", ""}})
}

func TestTheOnlyValidPasswordIsNotEndedUnderAPod(t *testing.T) {
	read := func(arrange func(settled)) func(settled) {
		return func(s settled) {
			s.Findings.Outlook.Pods = []report.Object{{Kind: "Pod", Namespace: "shop", Name: "web-0"}}
			arrange(s)
		}
	}
	edited := func(login *change.Answer) func(settled) {
		return read(func(s settled) { s.password.Differs, s.Findings.Answers[step.Login] = true, login })
	}
	decide(t, load(t, "every: 1d, "+oneRole), []decision{
		{"no pod reads it", settled.due, "stage password", ""},
		{"one does", read(settled.due), "hold", "blocked is not changed, because only one value can be valid at a time, and Pod shop/web-0 holds"},
		{"pods cannot be seen", func(s settled) { s.due(); s.Findings.Outlook.Denied = true }, "hold", "`overlap: none`"},
		{"a copy would never follow", func(s settled) { s.due(); s.Findings.Outlook.Frozen = []report.Holder{{Why: "is immutable"}} }, "hold", "is immutable"},
		{"during a deploy", read(func(s settled) { s.Secret.Request, s.Request.SkipScheduled = "now", true }), "hold", "waiting is not changed"},
		{"rotate --force", read(func(s settled) { s.Request = Request{Verb: Rotate, Force: true} }), "stage password", ""},
		{"a hand edit", edited(nil), "login", ""},
		{"a hand edit, while the old one works", edited(&change.Answer{Outcome: change.Proved, Stored: true}), "reject password", "the edit is in history"},
		{"a hand edit, while the service is down", edited(&change.Answer{Error: "down", Stored: true}), "hold", ""},
		{"a hand edit that follows the service", read(func(s settled) { s.password.Differs, s.Service.Refusal = true, &state.Refusal{} }), "stage password", ""},
	})
	decide(t, load(t, "every: 1d, overlap: none, "+oneRole), []decision{{"overlap: none", read(settled.due), "stage password", ""}})
}

func TestNothingElseChangesDuringAnOverlap(t *testing.T) {
	asking := func(r Request) func(settled) {
		return during(time.Minute, func(s settled) { s.Request, s.password.Requested, s.Findings.Outlook = r, true, &change.Outlook{} })
	}
	decide(t, load(t, twoPasswords), []decision{
		{"a due rotation", during(time.Minute, settled.due), "finish", "until 2026-01-10 12:09:01"},
		{"an annotation", during(time.Minute, func(s settled) { s.Secret.Request = "now" }), "finish", "starts when this overlap has ended"},
		{"rotate", asking(Request{Verb: Rotate}), "hold", "secretseed revoke"},
		{"set", asking(Request{Verb: Set}), "hold", "secretseed revoke"},
		{"set while refused", during(time.Minute, func(s settled) {
			s.Request.Verb, s.password.Requested, s.Service.Refusal = Set, true, &state.Refusal{}
		}), "stage password", ""},
		{"an old manifest", during(time.Minute, func(s settled) {
			s.Companion.Overlap.Changed, s.password.Changes, s.password.Ahead, s.Secret.Seq = []string{"password"}, true, true, 1
		}), "note revival", ""},
		{"a hand edit", during(time.Minute, func(s settled) { s.password.Differs = true }), "reject password", "secretseed revoke"},
		{"another server", during(time.Minute, func(s settled) { s.Service.Where = "u@elsewhere" }), "block", "back as they were"},
		{"prune", asking(Request{Verb: Prune}), "block", "still valid"},
		{"a rollback to the old value", asking(Request{Verb: Rollback, Version: 1}), "stage password", ""},
		{"a rollback to another", asking(Request{Verb: Rollback, Version: 7}), "hold", "secretseed revoke"},
		{"a rollback once the revocation is marked", func(s settled) {
			asking(Request{Verb: Rollback, Version: 1})(s)
			s.Companion.Overlap.Revocation = &state.Revocation{}
		}, "claim", ""},
	})
}

func TestTheOldValueEndsOnlyWhenNobodyHoldsIt(t *testing.T) {
	revoke := func(force bool) func(settled) {
		return func(s settled) { s.held(); s.Request = Request{Verb: Revoke, Force: force} }
	}
	decide(t, load(t, twoPasswords+", maxOverlap: 7d"), []decision{
		{"free", during(time.Hour, func(settled) {}), "mark revocation", ""},
		{"nobody has looked", during(time.Hour, func(s settled) { s.Findings.Consumers = nil }), "finish", ""},
		{"a copy has synced", during(time.Hour, func(s settled) { s.Companion.Overlap.Delivered = time.Time{} }), "note progress", ""},
		{"a copy has not", during(time.Hour, func(s settled) {
			s.Companion.Overlap.Delivered, s.Findings.Consumers.Delivered = time.Time{}, time.Time{}
		}), "finish", "every copy"},
		{"held", during(time.Hour, settled.held), "finish", "waiting Pod shop/web-0: it is old"},
		{"the new one is untried", during(time.Hour, func(s settled) { delete(s.Findings.Answers, step.Login) }), "login", ""},
		{"the new one gets no answer", during(time.Hour, func(s settled) { s.Findings.Answers[step.Login].Outcome = change.Failed }), "finish", ""},
		{"stuck", during(25*time.Hour, settled.held), "finish", "failed its overlap is stuck"},
		{"stuck, during a deploy", during(25*time.Hour, func(s settled) { s.held(); s.Request.SkipScheduled = true }), "finish", "waiting the old value"},
		{"maxOverlap", during(8*24*time.Hour, settled.held), "mark revocation", ""},
		{"revoke, early", during(time.Minute, func(s settled) { s.Request.Verb = Revoke }), "mark revocation", ""},
		{"revoke, held", during(time.Minute, revoke(false)), "finish", "blocked the old value may be in use"},
		{"revoke --force", during(time.Minute, revoke(true)), "mark revocation", ""},
	})
}
