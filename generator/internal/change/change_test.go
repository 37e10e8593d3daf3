package change

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

var noon = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

const (
	cache = `[{name: cache, rotation: {overlap: 10m, target: {valkey: {hosts: [h], passwordKey: password}}}, data: [{key: password}]}]`
	root  = `[{name: ca, rotation: {overlap: 1h}, data: [
		{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: mesh}]}]`
)

// settled returns an unattended run over a Secret that has nothing under way.
func settled(t *testing.T, text string) *Input {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	in := &Input{Exists: true, Spec: spec.Secrets[0], Command: Command{FinishesPending: true, Unattended: true}, Run: "this run", Start: noon, Now: noon}
	in.Companion = state.NewCompanion(in.Spec.Name, 0, state.ByCreation, noon)
	in.Companion.Add(in.Spec.Keys[0].Name, state.TextValue("old"), state.SavedRecord{})
	if in.Spec.Target() != nil {
		in.Service = &Service{}
	}
	return in
}

func stage(in *Input) {
	next := state.Change{Overlap: newOverlap(in, true)}
	next.Cause, next.Values = state.ByRotation, state.Values{"password": state.TextValue("new")}
	in.Companion.Stage(next, noon)
}

// walk takes steps until there is none, as a run would, and returns each with the phase that it left the change in.
func walk(t *testing.T, in *Input, answers map[step.Call]Answer) []string {
	t.Helper()
	return walkWith(t, in, answers, func(in *Input) step.Step {
		if next := Continue(in); next != nil {
			return next
		}
		return Advance(in)
	})
}

func walkWith(t *testing.T, in *Input, answers map[step.Call]Answer, choose func(*Input) step.Step) (path []string) {
	t.Helper()
	in.Findings.Answers = map[step.Call]*Answer{}
	for range 20 {
		next := choose(in)
		switch s := next.(type) {
		case nil:
			return path
		case step.Stop:
			return append(path, s.String())
		case step.Call:
			in.Findings.Answers[s] = new(answers[s])
		case step.Edit:
			after := in.Companion.Clone()
			s.Apply(after)
			if err := CheckTransition(in.Companion, after); err != nil {
				t.Fatal(err)
			}
			in.Companion = after
			for _, answer := range in.Findings.Answers {
				answer.Stored = answer.Stored || s.Weight == step.Note || s.Weight == step.Excuse
			}
		case step.Ask, step.Save, step.Change, step.Publish:
			t.Fatalf("a change that has begun asks for %s", s)
		}
		path = append(path, next.String()+": "+string(PhaseOf(in.Companion)))
	}
	t.Fatalf("no end after %q", path)
	return nil
}

func TestAChangeGoesThroughItsPhases(t *testing.T) {
	proved, lockedOut := Answer{Outcome: Proved}, Answer{Outcome: Refused, LockedOut: true}
	committed := func(deliveredAgo time.Duration, holders ...report.Holder) func(*Input) {
		return func(in *Input) {
			stage(in)
			in.Companion.CommitPending(nil, noon.Add(-deliveredAgo))
			in.Findings.Consumers = &Consumers{Progress: state.Progress{Delivered: noon.Add(-deliveredAgo)}, Holders: holders}
		}
	}
	free := []string{"note progress: draining", "login: draining", "note proof: draining", "mark revocation: revoking", "revoke: revoking"}
	for name, c := range map[string]struct {
		arrange func(*Input)
		answers map[step.Call]Answer
		want    []string
	}{
		"nothing is under way": {func(*Input) {}, nil, nil},
		"a run died with a value pending": {
			stage, map[step.Call]Answer{step.Send: proved}, []string{"claim password: pending", "send: pending", "accept: copying"},
		},
		"the service is down": {stage, nil, []string{"claim password: pending", "send: pending", "postpone: pending", "hold"}},
		"the new value locks the account out": {
			stage, map[step.Call]Answer{step.Send: lockedOut, step.PutBack: proved},
			[]string{"claim password: pending", "send: pending", "note lockout: undoing", "put back: undoing", "postpone: pending", "hold"},
		},
		"`overlap` has not passed":    {committed(time.Minute), nil, free[:1]},
		"a pod holds the old value":   {committed(time.Hour, report.Holder{Kind: "Pod"}), nil, free[:1]},
		"the new one gets no answer":  {committed(time.Hour), nil, free[:2]},
		"the old value is free":       {committed(time.Hour), map[step.Call]Answer{step.Login: proved, step.Revoke: proved}, append(free[:5:5], "end overlap: settled")},
		"the service will not end it": {committed(time.Hour), map[step.Call]Answer{step.Login: proved}, append(free[:5:5], "postpone: revoking", "hold")},
		"the companion was lost":      {func(in *Input) { in.Companion.MayHaveOverlap = true }, nil, []string{"begin overlap: copying"}},
	} {
		in := settled(t, cache)
		c.arrange(in)
		if got := walk(t, in, c.answers); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestAWriteThatSkipsAPhaseIsRefused(t *testing.T) {
	revoking := &state.Companion{Overlap: &state.Overlap{Revocation: &state.Revocation{}}}
	for name, c := range map[string]struct{ before, after *state.Companion }{
		"a revocation with no overlap before it": {&state.Companion{}, revoking},
		"a new value during a revocation":        {revoking, &state.Companion{Pending: &state.Pending{}}},
	} {
		if CheckTransition(c.before, c.after) == nil {
			t.Errorf("%s is allowed", name)
		}
	}
}

func TestARootIssuesOnlyOnceEveryBundleHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		on   *state.Overlap
		want state.Wait
	}{
		"a rotation":                        {nil, state.ForBundles},
		"a rollback during the first wait":  {&state.Overlap{Wait: state.ForBundles}, state.ForLeaves},
		"a rollback during the second wait": {&state.Overlap{Wait: state.ForLeaves}, state.ForBundles},
	} {
		in := settled(t, root)
		in.Companion.Overlap = c.on
		if got := firstWait(in, []string{"tls.key"}); got != c.want {
			t.Errorf("%s waits for %q, want %q", name, got, c.want)
		}
	}
}

func TestBackoffDoublesUpToAnHour(t *testing.T) {
	for refusals, want := range map[int]time.Duration{0: time.Minute, 1: time.Minute, 3: 4 * time.Minute, 7: time.Hour, 1000: time.Hour} {
		if got := backoff(refusals); got != want {
			t.Errorf("after %d: got %v, want %v", refusals, got, want)
		}
	}
}
