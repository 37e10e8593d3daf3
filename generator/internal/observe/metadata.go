package observe

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// observeMetadata gives the desired Secret its labels and annotations. Those that
// the spec never named stay as they are. A Secret that has left the spec loses ours.
func observeMetadata(o *Observation) error {
	desired, declared, scope := o.Desired, o.subject.Spec, o.subject.scope
	var old state.Record
	if o.Pair.Record != nil {
		old = *o.Pair.Record
	}
	o.record.Labels = overlay(desired.Labels, old.Labels, declared.Labels)
	o.record.Annotations = overlay(desired.Annotations, old.Annotations, declared.Annotations)
	if len(declared.Keys) == 0 {
		delete(desired.Labels, state.OwnerLabel)
		delete(desired.Annotations, state.RecordAnnotation)
		return nil
	}
	desired.Labels[state.OwnerLabel] = scope.spec.Owner
	// kubectl's copy of a manifest holds the values, and would outlive their rotation.
	delete(desired.Annotations, corev1.LastAppliedConfigAnnotation)
	protect(desired, scope.spec.Namespace, scope.ArgoCD)
	if found := o.Pair.Secret; found != nil {
		o.Facts.Secret.Relabelled = !maps.Equal(desired.Labels, found.Labels) || !maps.Equal(desired.Annotations, found.Annotations)
	}
	if old.Format == state.Format && o.record.Equal(&old) {
		// The annotation says that already.
		return nil
	}
	var err error
	desired.Annotations[state.RecordAnnotation], err = o.record.Encode()
	return err
}

// overlay replaces the labels or annotations that the spec used to set with those
// that it sets now, and returns their names.
func overlay(metadata map[string]string, used []string, declared map[string]string) []string {
	for _, name := range used {
		delete(metadata, name)
	}
	if len(declared) == 0 {
		return nil
	}
	maps.Copy(metadata, declared)
	return slices.Sorted(maps.Keys(declared))
}
