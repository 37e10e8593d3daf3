package observe

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

func savedUndeclared(pair *store.Pair) state.Undeclared {
	if pair.Companion == nil {
		return state.Undeclared{}
	}
	return pair.Companion.Undeclared
}

// startDesired begins with the Secret or, if that is deleted, with all that it had besides the declared keys.
func startDesired(o *Observation) {
	if o.Pair.Secret != nil {
		o.Desired = o.Pair.Secret.Clone()
		return
	}
	spec, had := o.subject.Spec, savedUndeclared(o.Pair)
	o.Desired = (&kube.Secret{Name: o.Pair.Name, Type: cmp.Or(spec.Type, had.Type), Immutable: had.Immutable, Labels: had.Labels, Annotations: had.Annotations}).Clone()
	for _, name := range had.Values.Keys() {
		if spec.Key(name) != nil || len(spec.Keys) == 0 {
			continue
		}
		o.Desired.Values[name], o.Facts.Secret.Returning = had.Values[name], append(o.Facts.Secret.Returning, name)
		if saved := o.Pair.Saved()[name]; !saved.Empty() && o.Pair.IsRetired(name, had.Values[name]) {
			o.Desired.Values[name] = saved
		}
		if record, ok := had.Records[name]; ok {
			o.record.Keys[name] = record
		}
	}
}

// leaveToWriter is for a Secret that another controller writes, and of which the spec only names keys.
// Its companion follows it. Putting anything back would start a fight with that controller.
func leaveToWriter(o *Observation) {
	s, verb := &o.Facts.Secret, o.subject.Request.Verb
	unpublished := o.Pair.Companion != nil && s.Seq > 0 && s.Seq < o.Pair.Companion.Seq
	if s.LeftAlone = s.Writer != "" && plan.WhollyExternal(o.subject.Spec) && verb != plan.Set && verb != plan.Rollback && verb != plan.Prune && !unpublished; !s.LeftAlone {
		return
	}
	if o.Pair.Secret != nil {
		o.Desired = o.Pair.Secret
	}
	for i := range o.Facts.Keys {
		o.Facts.Keys[i].Changes = false
	}
}

// observeUndeclaredParts works out what the companion is to keep of the Secret besides the declared keys.
func observeUndeclaredParts(o *Observation) {
	if o.undeclared = savedUndeclared(o.Pair); o.Pair.Secret == nil {
		return
	}
	s, ours := o.Desired, []string{state.RecordAnnotation, corev1.LastAppliedConfigAnnotation}
	// A request for a rotation may have to wait, and must then outlast a deletion: it may be for a reader who has left.
	if o.Facts.Secret.Request == o.Facts.Handled.Request {
		ours = append(ours, state.RotateAnnotation)
	}
	u := state.Undeclared{
		Immutable: s.Immutable, Writer: o.Facts.Secret.Writer,
		Labels:      without(s.Labels, o.record.Labels, state.OwnerLabel),
		Annotations: without(s.Annotations, o.record.Annotations, ours...),
	}
	if s.Type != string(corev1.SecretTypeOpaque) {
		u.Type = s.Type
	}
	for name, v := range s.Values {
		if o.subject.Spec.Key(name) != nil || v.Empty() {
			continue
		}
		if u.Values == nil {
			u.Values, u.Records = state.Values{}, map[string]state.KeyRecord{}
		}
		u.Values[name] = v
		if record, ok := o.record.Keys[name]; ok {
			u.Records[name] = record
		}
	}
	o.Facts.Upkeep.LacksUndeclared = o.Pair.Companion != nil && !u.Equal(o.undeclared)
	o.undeclared = u
}

// without returns nil if nothing is left.
func without(metadata map[string]string, declared []string, ours ...string) map[string]string {
	left := func(name string) bool { return !slices.Contains(declared, name) && !slices.Contains(ours, name) }
	var rest map[string]string
	for name := range maps.Keys(metadata) {
		if left(name) {
			if rest == nil {
				rest = map[string]string{}
			}
			rest[name] = metadata[name]
		}
	}
	return rest
}
