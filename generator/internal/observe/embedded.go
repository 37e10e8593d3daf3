package observe

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/value"
)

// observeEmbedded finds the keys, declared or not, that contain a random key's value and will not follow it.
func observeEmbedded(o *Observation) {
	spec, values := o.subject.Spec, o.Desired.Values
	if len(values) < 2 {
		return
	}
	var parts value.Parts[plan.Embedded]
	for _, key := range spec.Keys {
		if key.Type.Random() {
			parts.Add(values[key.Name], plan.Embedded{Key: key.Name})
			parts.Add(o.Pair.Key(key.Name).Previous, plan.Embedded{Key: key.Name, Old: true})
		}
	}
	for _, name := range values.Keys() {
		if declared := spec.Key(name); declared != nil && declared.Type.Derived() {
			continue
		}
		found := parts.In(values[name])
		for _, e := range found {
			if e.Key != name && (!e.Old || !slices.Contains(found, plan.Embedded{Key: e.Key})) {
				o.Facts.Embedded = append(o.Facts.Embedded, plan.Embedded{Key: e.Key, In: name, Old: e.Old})
			}
		}
	}
}

// noLongerEmbedded finds a key that contains another's value now, and would be given a value that does not in after.
func (o *Observation) noLongerEmbedded(after *Observation) *plan.Obstacle {
	for _, e := range o.Facts.Embedded {
		replaced := !o.Desired.Values[e.In].Equal(after.Desired.Values[e.In])
		if !e.Old && replaced && !slices.Contains(after.Facts.Embedded, e) {
			return &plan.Obstacle{Key: e.In, Why: "contains the value of " + e.Key + " now, and would get a value that does not; add --force to go ahead"}
		}
	}
	return nil
}
