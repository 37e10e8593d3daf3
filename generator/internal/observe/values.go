package observe

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Generate makes a new random value for each of the keys.
func (o *Observation) Generate(ctx context.Context, keys []string) (state.Values, error) {
	values := make(state.Values, len(keys))
	for _, key := range keys {
		v, err := o.subject.scope.Maker.Generate(ctx, o.subject.Spec.Key(key))
		if err != nil {
			return nil, fmt.Errorf("making %s: %w", key, err)
		}
		values[key] = v
	}
	return values, nil
}

// NewVersion gathers the values of a change. It returns an obstacle instead if they could be committed and then not be published.
func (o *Observation) NewVersion(ctx context.Context, s step.Change) (c state.Change, obstacle *report.Entry, err error) {
	c.Cause, c.Why, c.Overlap, c.Roots = s.Cause, s.Why, s.Overlap, o.subject.Spec.Roots(s.Keys)
	switch s.Cause {
	case state.ByRotation:
		if c.Values, err = o.Generate(ctx, s.Keys); err != nil {
			return c, nil, err
		}
	case state.ByRenewal:
	case state.ByEdit:
		c.Values = o.Pair.Published().Only(s.Keys)
	default:
		c.Values = o.requestedValues().With(nil)
		maps.DeleteFunc(c.Values, func(key string, v state.Value) bool { return v.Equal(o.Pair.Saved()[key]) })
	}
	if s.SwitchAccount {
		c.Values[s.Overlap.AccountKey] = OtherAccount(o.subject.Spec.Key(s.Overlap.AccountKey), o.Pair.Saved()[s.Overlap.AccountKey])
	}
	if s.Cause == state.ByRollback {
		c.Number = o.subject.Request.Version
	}
	if s.Whole {
		c.Handles = new(standingRequests(o))
	}
	if s.Asked {
		c.Operations = []string{o.subject.scope.Run}
	}
	if obstacle, err = o.obstacleTo(ctx, s, c.Values); obstacle == nil && err == nil && s.Overlap != nil && s.Overlap.Wait == state.ForNext {
		err = o.addSuccessors(ctx, &c, s.Keys)
	}
	return c, obstacle, err
}

// obstacleTo checks less of a hand edit, which the Secret has already.
func (o *Observation) obstacleTo(ctx context.Context, s step.Change, values state.Values) (*report.Entry, error) {
	if s.Cause == state.ByEdit && !s.Staged {
		return nil, nil //nolint:nilnil // Having no obstacle is no error.
	}
	after, obstacle, err := o.Rehearse(ctx, values, s.Cause)
	if obstacle != nil || err != nil || s.Cause == state.ByEdit {
		return obstacle, err
	}
	if s.Cause == state.ByRollback && !s.Forced {
		return cmp.Or(o.noLongerEmbedded(after), o.cannotFollow(after)), nil
	}
	return o.cannotFollow(after), nil
}

// OtherAccount returns the one of a key's two accounts that is not inUse.
func OtherAccount(key *specs.Key, inUse state.Value) state.Value {
	if key.Accounts[0] == inUse.Reveal() {
		return state.TextValue(key.Accounts[1])
	}
	return state.TextValue(key.Accounts[0])
}
