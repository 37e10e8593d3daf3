package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

var noon = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

func load(t *testing.T, rotation string) *specs.Secret {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(`
- name: db
  rotation: {` + rotation + `}
  data: [{key: password}, {key: master, irreplaceable: true}, {key: token, type: external}, {key: user, value: app}]`)})
	if err != nil {
		t.Fatal(err)
	}
	return spec.Secrets[0]
}

// settled is a Secret with nothing to do, and handles on its parts.
type settled struct {
	*Input
	password, master, token, user *Key
}

func newSettled(secret *specs.Secret) settled {
	in := &Input{Owner: "us", Input: change.Input{Spec: secret, Exists: true, Run: "this run", Start: noon, Now: noon}, Upkeep: Upkeep{Owner: "us"}}
	in.Secret = Secret{Owner: "us", Type: "Opaque", Seq: 2}
	in.Companion = &state.Companion{
		Secret: secret.Name, Seq: 2, Current: state.Version{Number: 2}, History: []state.Version{{Number: 1}, {Number: 7}}, Schedule: ScheduleText(secret), Clock: noon.Add(-time.Hour),
	}
	in.Stranded, in.Findings.Outlook = func([]string) []report.Entry { return nil }, &change.Outlook{}
	in.Findings.Answers = map[step.Call]*change.Answer{}
	if secret.Target() != nil {
		in.Service = &change.Service{ProvedAt: noon.Add(-time.Hour), Worked: true}
	}
	for _, key := range secret.Keys {
		k := Key{Name: key.Name, Spec: key, Places: Places{Published: true, Recorded: true, Saved: Kept(key)}, Irreplaceable: key.Irreplaceable, Was: state.Literal}
		if k.Saved {
			k.Was = state.Generated
		}
		k.Origin = k.Was
		in.Keys = append(in.Keys, k)
	}
	return settled{in, &in.Keys[0], &in.Keys[1], &in.Keys[2], &in.Keys[3]}
}

func (s settled) committed() {
	s.Companion.Seq, s.Companion.Current.Cause, s.Secret.Outdated = 3, state.ByRotation, true
	s.password.Ahead, s.password.Differs, s.password.Changes, s.password.InNewest = true, true, true, true
}

func (s settled) due() { s.Companion.Clock = noon.Add(-72 * time.Hour) }

func (s settled) pending() {
	s.Companion.Pending = &state.Pending{}
	s.Companion.Pending.Version = state.Version{Number: 3, Cause: state.ByRotation, Bundle: state.Bundle{Values: state.Values{"password": state.TextValue("next")}}}
}

func (s settled) claimed(left time.Duration, ours bool) {
	s.pending()
	if s.Companion.Claim = (&state.Claim{Holder: "another run", Until: noon.Add(left)}); ours {
		s.Companion.Claim.Holder = s.Run
	}
}

func lose(k *Key) { k.Published, k.Saved = false, false }

type decision struct {
	name    string
	arrange func(settled)
	// want is the step's kind and keys, and says is part of its reasons.
	want, says string
}

func reportOf(next step.Step) (r step.Report) {
	switch s := next.(type) {
	case step.Stop:
		r.Entries = s.Entries
	case step.Save:
		r = s.Report
	case step.Change:
		r = s.Report
	case step.Edit:
		r = s.Report
	case step.Publish:
		r = s.Report
	case step.Ask, step.Call:
	}
	return r
}

func decide(t *testing.T, secret *specs.Secret, decisions []decision) {
	t.Helper()
	for _, d := range decisions {
		s := newSettled(secret)
		d.arrange(s)
		s.Command = CommandOf(s.Input)
		next := Next(s.Input)
		said := reportOf(next)
		says := said.Why
		for _, e := range said.Entries {
			says += "; " + e.Key + " " + string(e.Action) + " " + e.Why
		}
		if got := next.String(); got != d.want || !strings.Contains(says, d.says) {
			t.Errorf("%s: got %q (%s), want %q (%s)", d.name, got, says, d.want, d.says)
		}
	}
}

func TestWhatIsNotOursOrNotSafeIsBlocked(t *testing.T) {
	decide(t, load(t, "every: 1d"), []decision{
		{"another owner", func(s settled) { s.Secret.Owner = "them" }, "block", `owner "them"`},
		{"its companion has another owner", func(s settled) { s.Upkeep.Owner = "them" }, "block", "companion " + state.CompanionName("db") + " belongs"},
		{"a controller", func(s settled) { s.Secret.Controller = "SealedSecret db" }, "block", "SealedSecret db"},
		{"damage", func(s settled) { s.Damage = "damaged" }, "block", "damaged"},
		{"a companion from an older backup", func(s settled) { s.Secret.Seq = 3 }, "block", "older backup"},
		{"an unusable input", func(s settled) { s.user.Unusable = "too long" }, "block", "too long"},
		{"--no-create", func(s settled) { lose(s.password); s.Request.NoCreate = true }, "block", "--no-create"},
		{"an irreplaceable key turned literal", func(s settled) {
			s.user.Irreplaceable, s.user.Was, s.user.Changes = true, state.Generated, true
		}, "block", "irreplaceable"},
		{"a pending value whose target is gone", settled.pending, "block", "no target"},
	})
}

func TestAValueIsSavedBeforeItIsPublishedOrReplaced(t *testing.T) {
	decide(t, load(t, "every: 1d"), []decision{
		{"settled", func(settled) {}, "finish", ""},
		{"a missing key", func(s settled) { lose(s.password) }, "generate password", ""},
		{"a value in hand", func(s settled) { lose(s.password); s.password.Made, s.Secret.Outdated = true, true }, "save password", ""},
		{"no companion", func(s settled) { s.Companion, s.password.Saved, s.master.Saved = nil, false, false }, "save password master", ""},
		{"no companion, and a block to come", func(s settled) { s.Companion, s.token.Saved, s.user.Unusable = nil, false, "x" }, "save token", ""},
		{"a key that the spec does not declare", func(s settled) { s.Upkeep.LacksUndeclared = true }, "save", ""},
		{"a retired value", func(s settled) {
			s.password.Published, s.password.Revived, s.password.Changes, s.Secret.Outdated = false, true, true, true
		}, "note revival", ""},
		{"a retired value, once its pods are due for a restart", func(s settled) {
			s.password.Published, s.password.Revived, s.password.Changes, s.Secret.Outdated = false, true, true, true
			s.Companion.Renew([]string{"password"}, noon)
		}, "publish", "password restored had a value that was retired"},
		{"a deleted key", func(s settled) {
			s.password.Published, s.password.Changes, s.Secret.Outdated = false, true, true
		}, "publish", "password restored"},
		{"a literal deleted with it", func(s settled) {
			s.password.Published, s.user.Published, s.user.Changes, s.Secret.Outdated = false, false, true, true
		}, "publish", "user restored"},
		{"a first value that another run saved", func(s settled) {
			*s.password = Key{Name: "password", Spec: s.password.Spec, Places: Places{Saved: true, First: true}, Changes: true}
			s.Secret.Outdated = true
		}, "publish", "password created"},
		{"a commit", settled.committed, "publish", "password rotated"},
		{"an edit overtaken by a commit", func(s settled) { s.committed(); s.password.InNewest = false }, "set aside password", "in history"},
		{"an edit beside a commit", func(s settled) { s.committed(); s.token.Differs = true }, "publish", "password rotated"},
		{"an edit", func(s settled) { s.password.Differs = true }, "commit password", "edited by hand"},
		{"an edit, with the state gone", func(s settled) {
			s.password.Differs, s.Secret.Seq, s.Secret.Outdated = true, 0, true
		}, "commit password", "edited by hand"},
		{"an edited literal", func(s settled) { s.user.Changes, s.Secret.Outdated = true, true }, "renew", ""},
		{"that, once its pods are due for a restart", func(s settled) { s.user.Changes, s.Secret.Outdated, s.Companion.Seq = true, true, 3 }, "publish", "follows the spec"},
		{"a literal over an adopted value", func(s settled) { s.user.Changes, s.user.Was = true, state.Adopted }, "save user", "user saved"},
		{"long history", func(s settled) { s.Upkeep.Surplus = 2 }, "tidy", "2 of them, as `keep` is 3"},
		{"stale records", func(s settled) { s.Upkeep.Stale = true }, "tidy", "no value has changed"},
		{"long history behind a commit", func(s settled) { s.Upkeep.Surplus = 1; s.committed() }, "publish", ""},
		{"a missing external key", func(s settled) { lose(s.token) }, "finish", "token waiting"},
		{"a misfit", func(s settled) { s.password.Misfit = "short" }, "finish", "rotate -f SPEC db password"},
		{"an irreplaceable misfit", func(s settled) { s.master.Misfit = "short" }, "finish", "could not be read with another value"},
	})
}

func TestARotationNeedsAReason(t *testing.T) {
	handled := func(arrange func(settled)) func(settled) {
		return func(s settled) { s.Handled.Generation = 2; arrange(s) }
	}
	decide(t, load(t, "every: 1d, generation: 2"), []decision{
		{"missed slots", handled(settled.due), "commit password", "due since 2026-01-08 12:00 UTC"},
		{"an admin's password that no service would learn", handled(func(s settled) { s.due(); s.password.AdminOf = "app" }), "hold", "`target: none`"},
		{"--skip-scheduled", handled(func(s settled) { s.due(); s.Request.SkipScheduled = true }), "finish", ""},
		{"due only since the pass began", handled(func(s settled) { s.Now = noon.Add(48 * time.Hour) }), "finish", ""},
		{"a new schedule", handled(func(s settled) { s.due(); s.Companion.Schedule = "every 90d" }), "tidy", "schedule"},
		{"due, under another command", handled(func(s settled) { s.due(); s.Request.Verb = Follow }), "finish", ""},
		{"a raised generation", func(s settled) { s.Request.SkipScheduled = true }, "commit password", "generation raised to 2"},
		{"a raised generation, under --no-create", func(s settled) { s.Request.NoCreate = true }, "block", "raised to 2), and --no-create"},
		{"a slot, under --no-create", handled(func(s settled) { s.due(); s.Request.NoCreate = true }), "block", "--no-create"},
		{"nothing due, under --no-create", handled(func(s settled) { s.Request.NoCreate = true }), "finish", ""},
		{"a lowered generation", func(s settled) { s.Handled.Generation = 3 }, "finish", ""},
		{"a new annotation", handled(func(s settled) { s.Secret.Request = "b"; s.Handled.Request = "a" }), "commit password", "annotation"},
		{"the same annotation", handled(func(s settled) { s.Secret.Request = "a"; s.Handled.Request = "a" }), "finish", ""},
	})
}

func TestACommandActsOnceOnWhatItNames(t *testing.T) {
	ask := func(r Request) func(settled) { return func(s settled) { s.Request = r } }
	master := []string{"master"}
	decide(t, load(t, "every: 1d"), []decision{
		{"rotate", ask(Request{Verb: Rotate}), "commit password", "`rotate`"},
		{"rotate, done", func(s settled) { s.Request.Verb, s.Companion.Operations = Rotate, []string{s.Run} }, "finish", ""},
		{"rotate, abandoned meanwhile", func(s settled) {
			s.pending()
			s.Request.Verb, s.Companion.Pending.Operations = Rotate, []string{s.Run}
			s.Companion.Abandon("another run", noon)
		}, "block", "--abandon"},
		{"rotate --all --force", ask(Request{Verb: RotateAll, Force: true}), "commit password", ""},
		{"rotate an irreplaceable key", ask(Request{Verb: Rotate, Keys: master}), "block", "--force"},
		{"rotate it with --force", ask(Request{Verb: Rotate, Keys: master, Force: true}), "commit master", ""},
		{"rotate before apply", func(s settled) { s.Request.Verb = Rotate; lose(s.password) }, "block", "`apply` first"},
		{"set", func(s settled) { s.Request.Verb, s.token.Requested = Set, true }, "commit token", ""},
		{"set to a retired value", func(s settled) { s.Request.Verb, s.token.Requested, s.token.SuppliedRetired = Set, true, true }, "block", "`rollback`"},
		{"set to the same value", ask(Request{Verb: Set}), "finish", ""},
		{"set to mend", func(s settled) { s.Request.Verb, s.token.Requested, s.user.Unusable = Set, true, "x" }, "commit token", ""},
		{"set makes no first value", func(s settled) { s.Request.Verb = Set; lose(s.password) }, "finish", "`apply` makes it"},
		{"rollback comes before a trim", func(s settled) {
			s.Request, s.password.Requested, s.Upkeep.Surplus = Request{Verb: Rollback, Version: 1}, true, 1
		}, "commit password", "back to version 1"},
		{"rollback to the current version", ask(Request{Verb: Rollback, Version: 2}), "finish", ""},
		{"rollback of an irreplaceable key", func(s settled) { s.Request.Verb, s.master.Requested = Rollback, true }, "block", "--force"},
		{"prune what is read", ask(Request{Verb: Prune, Objections: []string{"app reads it"}}), "block", "app reads it"},
	})
}

func TestATargetLearnsAValueBeforeItIsCommitted(t *testing.T) {
	backingOff := func(s settled) { s.pending(); s.Companion.Pending.RetryAt = noon.Add(time.Minute) }
	decide(t, load(t, "every: 1d, target: {postgres: {host: h, database: d, user: u, passwordKey: password}}"), []decision{
		{"due", settled.due, "stage password", ""},
		{"an edit", func(s settled) { s.password.Differs = true }, "stage password", ""},
		{"an edit that it does not read", func(s settled) { s.token.Differs = true }, "commit token", ""},
		{"due while pending", func(s settled) { s.due(); s.pending() }, "claim password", ""},
		{"our claim", func(s settled) { s.claimed(time.Minute, true) }, "send", ""},
		{"our claim, nearly over", func(s settled) { s.claimed(20*time.Second, true) }, "claim password", ""},
		{"another's claim", func(s settled) { s.claimed(time.Second, false) }, "wait", ""},
		{"an expired claim", func(s settled) { s.claimed(0, false) }, "claim password", ""},
		{"a claim from a wrong clock", func(s settled) { s.claimed(24*time.Hour, false) }, "claim password", ""},
		{"a deletion during another's claim", func(s settled) { s.claimed(time.Minute, false); s.Secret.Outdated = true }, "publish", ""},
		{"after a refusal", backingOff, "hold", "12:01 UTC"},
		{"rotate after a refusal", func(s settled) { backingOff(s); s.Request.Verb = Rotate }, "claim password", ""},
		{"abandon", func(s settled) { s.pending(); s.Request.Verb = Abandon }, "discard", "version 3"},
		{"abandon during a claim", func(s settled) { s.claimed(time.Minute, false); s.Request.Verb = Abandon }, "wait", ""},
		{"prune while pending", func(s settled) { s.pending(); s.Request.Verb = Prune }, "block", "pending"},
	})
}

func TestEditingAScheduleNeverMakesARotationDue(t *testing.T) {
	secret, hourAgo, weekAgo := load(t, "every: 1d"), noon.Add(-time.Hour), noon.AddDate(0, 0, -7)
	for _, test := range []struct {
		stored      string
		clock, want time.Time
	}{
		{"", time.Time{}, noon},
		{"every 1d", weekAgo, weekAgo},
		{"every 90d", weekAgo, noon},
		{"every 90d", hourAgo, hourAgo},
	} {
		if got := Clock(secret, test.stored, test.clock, noon); !got.Equal(test.want) {
			t.Errorf("from %q at %v: got %v, want %v", test.stored, test.clock, got, test.want)
		}
	}
}

func TestAKeyWithARivalIsBlockedUnlessTheTargetIsToProveIt(t *testing.T) {
	contested := func(arrange func(settled)) func(settled) {
		return func(s settled) {
			s.password.PreviousOwner = &PreviousOwner{Ref: specs.Ref{Secret: "old", Key: "p"}, Published: true}
			arrange(s)
		}
	}
	decide(t, load(t, "target: {postgres: {host: db, database: app, user: app, passwordKey: password}}"), []decision{
		{"a stale value", contested(func(settled) {}), "block", "secretseed get old p | secretseed set -f SPEC db password"},
		{"a fresh value", contested(func(s settled) { lose(s.password); s.password.Made = true }), "block", "`movedFrom: old/p`"},
		{"a pruned rival", contested(func(s settled) { s.password.PreviousOwner.Published = false }), "block", "declaring that key again"},
		{"a rival with a pending value", contested(func(s settled) { s.password.PreviousOwner.Pending = true }), "block", "finish that first"},
		{"a set of another key", contested(func(s settled) { s.Request.Verb, s.token.Requested = Set, true }), "block", "old/p"},
		{"a set", contested(func(s settled) { s.Request.Verb, s.password.Requested = Set, true }), "stage password", ""},
		{"a rotate", contested(func(s settled) { s.Request.Verb = Rotate }), "stage password", ""},
		{"a hand edit", contested(func(s settled) { s.password.Differs = true }), "stage password", ""},
		{"a pending value", contested(settled.pending), "claim password", ""},
	})
}
