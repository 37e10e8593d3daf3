package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

// These rules say which change is wanted, and leave the rest to package change.

func continueChange(in *Input) step.Step {
	p := in.Pending()
	unforced := in.first(func(k *Key) bool { return k.Irreplaceable && in.isPending(k) && !p.Forced && p.Cause != state.ByEdit })
	if unforced != nil && in.drivesTarget() && !in.Request.Force {
		return step.Blocked(unforced.Name, "has become irreplaceable, and a pending version would replace it; give that up with `rotate --abandon`, or finish it with `rotate --force`")
	}
	return change.Continue(&in.Input)
}

func advanceChange(in *Input) step.Step { return change.Advance(&in.Input) }

func prove(in *Input) step.Step { return change.Prove(&in.Input) }

func abandon(in *Input) step.Step {
	if !in.is(Abandon) {
		return nil
	}
	return change.Abandon(&in.Input)
}

func (in *Input) begin(c step.Change) step.Step {
	c.Forced = in.Request.Force && in.Request.Verb != RotateAll
	want := change.Want{Change: c, Version: in.Request.Version}
	if account := in.first((*Key).isAccount); account != nil && c.Cause != state.ByEdit {
		want.NamesAccount, want.OtherAccount = account.Named, account.Requested
	}
	for _, name := range in.Spec.Pinned(c.Keys) {
		if expires := in.Key(name).Expires; expires.After(want.Expires) {
			want.Expires = expires
		}
	}
	return change.Begin(&in.Input, want)
}

func stageHandEdit(in *Input) step.Step {
	keys := in.keys((*Key).Edited)
	switch {
	case keys == nil:
		return nil
	case !in.drivesTarget():
		return finish(in)
	}
	if k := in.first(func(k *Key) bool { return k.Edited() && k.TargetDropped }); k != nil {
		return step.Stop{Reason: step.Hold, Entries: k.heldBackRow()}
	}
	return in.begin(step.Change{Keys: keys, Cause: state.ByEdit, Report: step.Report{Why: "edited by hand"}})
}

func carryOutRequest(in *Input) step.Step {
	c, version := in.Companion, in.Request.Version
	asked := func(cause state.Cause, why string) step.Step {
		return in.begin(step.Change{Keys: in.keys(func(k *Key) bool { return k.Requested }), Cause: cause, Asked: true, Report: step.Report{Why: why}})
	}
	switch {
	case c == nil:
		return nil
	case in.is(Rotate, RotateAll):
		return in.rotation("asked for with `rotate`")
	case in.is(Set) && in.first(func(k *Key) bool { return k.Requested }) != nil:
		return asked(state.BySet, "supplied with `set`")
	case !in.is(Rollback) || c.Current.Number == version:
		return nil
	case c.Earlier(version) == nil:
		return step.Blocked("", fmt.Sprintf("version %d is no longer in its history", version))
	}
	return asked(state.ByRollback, fmt.Sprintf("back to version %d from version %d", version, c.Current.Number))
}
