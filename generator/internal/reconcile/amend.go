package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// amendment is one step's change to a copy of the companion.
type amendment struct {
	*state.Companion
	step    plan.Step
	seen    *observe.Observation
	subject *observe.Subject
	scope   *observe.Scope
	// actor names whoever runs the pass. It makes a request, so only a change asks.
	actor func(context.Context) string
}

// apply makes the change. It returns a snag instead if new values could be
// committed and then not be published.
func (m amendment) apply(ctx context.Context) (*plan.Snag, error) {
	step, now := m.step, m.seen.Now
	switch step.Kind {
	case plan.Save:
		for _, key := range step.Keys {
			if v, held := m.seen.ToSave(key); m.seen.Facts.Key(key).Reissued {
				m.Reissue(key, v, m.seen.Pair.Published()[key], held)
			} else {
				m.Add(key, v, held)
			}
		}
		m.noteFirstValues(ctx)
	case plan.SetAside:
		m.SetAside(m.seen.Pair.Published().Only(step.Keys), step.Why, now)
	case plan.Commit, plan.Stage:
		return m.addVersion(ctx)
	case plan.Claim:
		m.claim()
		if step.Asked {
			m.Pending.Operations = append(m.Pending.Operations, m.scope.Run)
		}
	case plan.Accept:
		m.accept()
	case plan.Postpone:
		m.postpone(step.Setback)
	case plan.NoteLockout:
		m.Pending.Undoing = true
		m.refuse(*step.Refusal)
		m.claim()
	case plan.NoteProof:
		m.Prove(m.seen.Proof())
		m.Claim = nil
	case plan.NoteRefusal:
		m.refuse(*step.Refusal)
	case plan.Release:
		m.Claim = nil
	case plan.Discard:
		m.note(ctx, state.Abandoned, m.Pending.Number, m.Pending.Values.Keys())
		m.Abandon(m.scope.Run, now)
	case plan.Renew:
		m.Renew(step.Keys, now)
	case plan.Tidy:
		m.Trim(plan.Keep(m.subject.Spec))
	default:
		return nil, m.applyToOverlap(ctx)
	}
	return nil, nil
}

func (m amendment) applyToOverlap(ctx context.Context) error {
	switch step := m.step; step.Kind {
	case plan.BeginOverlap:
		m.BeginOverlap(*step.Overlap, m.seen.Now)
	case plan.IssueAnew:
		m.IssueAnew(m.seen.Now)
	case plan.NoteProgress:
		m.Overlap.Progress = step.Progress
	case plan.MarkRevocation:
		m.Overlap.Revocation = step.Revocation
		m.claim()
	case plan.PostponeRevocation:
		revocation := *m.Overlap.Revocation
		revocation.LastError, revocation.RetryAt, revocation.Refusals = step.Setback.Error, step.Setback.RetryAt, step.Setback.Refusals
		if m.Overlap.Revocation = &revocation; !step.Setback.KeepClaim {
			m.Claim = nil
		}
	case plan.EndOverlap:
		m.note(ctx, state.Revoked, m.Overlap.Number, m.Overlap.Changed)
		m.EndOverlap(m.seen.Facts.Secret.HasPreviousReader)
	default:
		return fmt.Errorf("no way to take a %q step", step.Kind)
	}
	return nil
}

func (m amendment) note(ctx context.Context, cause state.Cause, version int, keys []string) {
	m.Note(state.LogEntry{Time: m.seen.Now, Actor: m.actor(ctx), Cause: cause, Version: version, Keys: keys})
}

// noteFirstValues logs the values that this run has made or been given, but not those that it only found.
func (m amendment) noteFirstValues(ctx context.Context) {
	made := slices.DeleteFunc(slices.Clone(m.step.Keys), func(key string) bool { return !m.seen.Facts.Key(key).Made })
	if len(made) == 0 {
		return
	}
	cause := state.ByCreation
	switch {
	case m.subject.Request.Recovering:
		cause = state.ByRestore
	case m.subject.Supplied.Has(made[0]):
		cause = state.BySet
	}
	if m.note(ctx, cause, m.Current.Number, made); m.seen.Pair.Companion == nil {
		m.Current.Actor = m.actor(ctx)
	}
}

func (m amendment) claim() {
	m.Claim = &state.Claim{Holder: m.scope.Run, Until: state.Now().Add(plan.ClaimLength)}
}

// accept commits the pending values. The target has proved them, so their keys now own its account.
func (m amendment) accept() {
	for key, turn := range m.seen.Accounts() {
		if held := m.Keys[key]; m.Pending.Values.Has(key) {
			held.AccountTurn = turn
			m.Keys[key] = held
		}
	}
	m.CommitPending(m.seen.Now)
	m.keepOldRoots()
	if key := plan.TargetOf(m.subject.Spec).AccountKey; key != "" {
		held := m.Keys[key]
		held.InUse = slices.Index(m.subject.Spec.Key(key).Accounts, m.Current.Values[key].Reveal()) + 1
		m.Keys[key] = held
	}
	m.Prove(m.seen.Proof())
}

// keepOldRoots adds the certificates that a commit is about to replace to the overlap that it has begun.
func (m amendment) keepOldRoots() {
	if o := m.Overlap; o != nil && o.Seq > m.seen.Pair.Companion.Seq {
		o.Old.Values = o.Old.Values.With(m.seen.Pair.Published().Only(plan.Roots(m.subject.Spec, o.Changed)))
	}
}

func (m amendment) postpone(s plan.Setback) {
	p := m.Pending
	p.LastError, p.RetryAt, p.Refusals, p.Undoing = s.Error, s.RetryAt, s.Refusals, s.Undoing
	if !s.KeepClaim {
		m.Claim = nil
	}
	if s.Unlocked {
		m.Refusal = nil
	}
}

func (m amendment) refuse(refusal state.Refusal) {
	refusal.Account = m.subject.Account
	m.Refusal = &refusal
}
