package observe

import (
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// observeRequests works out which requests for a rotation count as answered.
func observeRequests(o *Observation) {
	o.record.Handled = handled(o)
	if o.subject.Request.Verb == plan.Apply && !o.subject.Spec.Rotates() {
		// Left standing, a request would rotate whichever key is declared next.
		before := o.record.Handled
		o.record.Answer(standingRequests(o))
		o.Facts.Secret.NothingToRotate = o.record.Handled != before
	}
	o.Facts.Handled = o.record.Handled
}

func handled(o *Observation) state.Handled {
	record := o.Pair.Record
	switch {
	case o.Pair.Companion != nil:
		answered := o.Pair.Companion.Handled
		// An old copy of the Secret brings back an old request, with the record that it was answered.
		if request := o.Facts.Secret.Request; request != "" && record != nil && record.Request == request {
			answered.Request = request
		}
		return answered
	case record != nil:
		return record.Handled
	}
	return standingRequests(o)
}

// standingRequests returns what the spec's generation and the rotate annotation ask for now.
func standingRequests(o *Observation) state.Handled {
	return state.Handled{Generation: plan.Generation(o.subject.Spec), Request: o.Facts.Secret.Request}
}

// requestedValues returns the values that a set or a rollback asks for.
func (o *Observation) requestedValues() state.Values {
	if request, c := o.subject.Request, o.Pair.Companion; request.Verb == plan.Rollback && c != nil {
		if version := c.Earlier(request.Version); version != nil {
			return withoutRenewals(o, underPresentNames(o.subject.Spec, version.Values))
		}
	}
	if o.subject.Request.Recovering {
		return nil
	}
	return o.subject.Supplied
}

// withoutRenewals leaves a certificate out of a rollback unless its private key goes back too.
func withoutRenewals(o *Observation, values state.Values) state.Values {
	for _, key := range o.subject.Spec.Keys {
		if plan.Certificate(key) && (key.Inputs[0].Secret != o.Pair.Name || values[key.Inputs[0].Key].Equal(o.Pair.Saved()[key.Inputs[0].Key])) {
			values = values.With(nil)
			delete(values, key.Name)
		}
	}
	return values
}

// underPresentNames adds to an old version's values the names that its keys have now.
func underPresentNames(secret *specs.Secret, values state.Values) state.Values {
	for _, key := range secret.Keys {
		if from := key.MovedFrom; from != nil && from.Secret == secret.Name && !values.Has(key.Name) && values.Has(from.Key) {
			values = values.With(state.Values{key.Name: values[from.Key]})
		}
	}
	return values
}

func observeRequestedValues(o *Observation) {
	requested := o.requestedValues()
	for i := range o.Facts.Keys {
		k := &o.Facts.Keys[i]
		k.Named = requested.Has(k.Name)
		k.Requested = k.Named && !requested[k.Name].Equal(o.Desired.Values[k.Name])
		k.SuppliedRetired = o.Pair.IsRetired(k.Name, o.subject.Supplied[k.Name])
	}
	// A rollback also changes the pruned keys of its version, and one may be irreplaceable.
	for name, v := range requested {
		if _, listed := o.record.Keys[name]; listed {
			continue
		}
		if key := o.Pair.Key(name); !key.Saved.Empty() && !v.Equal(key.Saved) {
			pruned := plan.Key{Name: name, Requested: true, Irreplaceable: key.SavedRecord.Irreplaceable}
			pruned.TargetDropped = targetDropped(o, name, key)
			o.Facts.Keys = append(o.Facts.Keys, pruned)
		}
	}
}
