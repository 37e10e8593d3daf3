package observe

import (
	"context"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Rehearse returns the observation that would follow if values were committed, and
// what would then keep the Secret from being published, which is usually nil.
func (o *Observation) Rehearse(ctx context.Context, values state.Values, cause state.Cause) (*Observation, *report.Entry, error) {
	var c *state.Companion
	if o.Pair.Companion != nil {
		c = o.Pair.Companion.Clone()
	} else {
		c = newCompanion(o)
	}
	c.Commit(state.Change{Version: state.Version{Cause: cause, Bundle: state.Bundle{Values: values}}}, o.Now)
	after, err := o.subject.Observe(ctx, o.Pair.WithCompanion(c), o.Now)
	if err != nil {
		return nil, nil, err
	}
	for _, k := range after.Facts.Keys {
		if k.Unusable != "" {
			return after, &report.Entry{Key: k.Name, Why: k.Unusable}, nil
		}
	}
	return after, nil, nil
}

// cannotFollow finds a published key that cannot be derived yet, and so would go on
// holding an old value of one of its inputs in after. External inputs do not
// count, since they are what it waits for.
func (o *Observation) cannotFollow(after *Observation) *report.Entry {
	for _, k := range after.Facts.Keys {
		if !k.Published || k.Lacks == "" {
			continue
		}
		for _, ref := range k.Spec.Inputs {
			old := o.Value(ref)
			if !old.Empty() && !old.Equal(after.Value(ref)) && kindOf(o.subject.scope.spec, ref).Type != specs.TypeExternal {
				return &report.Entry{Key: k.Name, Why: fmt.Sprintf("cannot follow a change to %s until %s has a value; supply that first", ref.Key, k.Lacks)}
			}
		}
	}
	return nil
}
