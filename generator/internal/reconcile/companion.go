package reconcile

import (
	"context"
	"errors"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// The three kinds of step that write the companion each change a copy of it, which write then stores.

func (a *actor) save(ctx context.Context, s step.Save, seen *observe.Observation) (bool, error) {
	c := seen.Companion()
	if s.Reject {
		c.Reject(seen.Pair.Published().Only(s.Keys), s.Why, seen.Pair.Secret.ChangedAt, seen.Now)
		a.findings = change.Findings{}
	} else if s.Aside {
		c.SetAside(seen.Pair.Published().Only(s.Keys), s.Why, seen.Now)
	} else if first := seen.SaveInto(c, s.Keys); first.Keys != nil {
		first.Actor = a.Store.Actor(ctx)
		if c.Note(first); seen.Pair.Companion == nil {
			c.Current.Actor = first.Actor
		}
	}
	return a.write(ctx, c)
}

func (a *actor) change(ctx context.Context, s step.Change, seen *observe.Observation) (wrote bool, err error) {
	version, obstacle, err := seen.NewVersion(ctx, s)
	if a.findings.Obstacle = obstacle; err != nil || obstacle != nil {
		return false, err
	}
	if s.Cause != state.ByEdit {
		version.Actor = a.Store.Actor(ctx)
	}
	c := seen.Companion()
	c.Current.Pinned = c.Current.Pinned || s.KeepOld
	if s.Staged {
		c.Stage(version, state.Now())
		c.Pending.Forced, c.Claim = s.Forced, change.NewClaim(a.scope.Run, state.Now())
		return a.write(ctx, c)
	}
	if c.Commit(version, state.Now()); s.Cause == state.ByRotation {
		// The Secret has the version that was current, so no older one is needed. This saves a write.
		c.Trim(plan.Keep(a.secret))
	}
	if wrote, err = a.write(ctx, c); wrote {
		a.findings = change.Findings{}
	}
	return wrote, err
}

func (a *actor) edit(ctx context.Context, s step.Edit, seen *observe.Observation) (wrote bool, err error) {
	c := seen.Companion()
	if s.Apply(c); s.Log != nil {
		s.Log.Time, s.Log.Actor = seen.Now, a.Store.Actor(ctx)
		c.Note(*s.Log)
	}
	if wrote, err = a.write(ctx, c); !wrote && (s.Weight != step.Excuse || store.EndsPass(ctx, err)) {
		return false, err
	}
	switch s.Weight {
	case step.Decisive:
		// What was found was about the values before.
		a.findings = change.Findings{}
	case step.Note, step.Excuse:
		for _, answer := range a.findings.Answers {
			answer.Stored = true
		}
	case step.Harmless, step.Claiming:
	}
	if a.events.Announce(ctx, a.pair, s.Entries); s.Alarm.Reason != "" {
		a.events.Post(ctx, a.pair, s.Alarm.Reason, s.Alarm.Message)
	}
	return wrote, nil
}

func (a *actor) write(ctx context.Context, c *state.Companion) (wrote bool, err error) {
	if err := change.CheckTransition(a.pair.Companion, c); err != nil {
		return false, err
	}
	switch pair, err := a.Store.WriteCompanion(ctx, a.pair, c, a.spec.Owner); {
	case errors.Is(err, state.ErrTooLarge):
		a.findings.Obstacle = &plan.TooLarge
		return false, nil
	case err != nil:
		return false, err
	default:
		a.pair, a.findings.Altered = pair, false
		return true, nil
	}
}
