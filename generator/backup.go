package generator

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Backup returns every Secret that is declared or that the owner manages, and all its
// companions, as manifests that are bound to no cluster. It writes nothing.
func (g *Generator) Backup(ctx context.Context, spec *specs.Spec) ([]corev1.Secret, *report.Pass, error) {
	p, err := g.startPass(ctx, spec, mode{})
	if err != nil {
		return nil, nil, err
	}
	pairs, err := g.readDeclared(ctx, p.Listing(), spec)
	if err != nil {
		return nil, nil, err
	}
	r := p.Report()
	companions := map[string]*kube.Secret{}
	for _, companion := range p.Listing().Companions {
		companions[companion.Name] = companion
	}
	var secrets []*kube.Secret
	for i, pair := range pairs {
		r.Secrets = append(r.Secrets, backupReport(pair, spec.Secrets[i], p.Listing().Roster.Of(pair.Name)))
		if pair.CompanionObject != nil {
			companions[pair.CompanionObject.Name] = pair.CompanionObject
		}
		if pair.Secret != nil {
			secrets = append(secrets, pair.Secret)
		}
	}
	// A spec that is cut short, or ahead of the cluster, must not make a smaller backup.
	for _, name := range p.Undeclared() {
		pair := p.Listing().Pair(name)
		secrets = append(secrets, pair.Secret)
		r.Secrets = append(r.Secrets, report.Secret{
			Name: name, State: report.StateUndeclared, Changed: pair.ChangedAt(),
			Entries: []report.Entry{{Action: report.Saved, Why: "in the backup, although it has left the spec"}},
		})
	}

	// Companions come first, so that `kubectl apply` too never shows a Secret without its own.
	var manifests []corev1.Secret
	for _, name := range slices.Sorted(maps.Keys(companions)) {
		manifests = append(manifests, portable(companions[name], spec.Namespace))
	}
	for _, secret := range secrets {
		manifests = append(manifests, portable(secret, spec.Namespace))
	}
	if len(manifests) == 0 {
		return nil, nil, fmt.Errorf("namespace %s has none of the declared Secrets, so there is nothing to back up", spec.Namespace)
	}
	return manifests, r, nil
}

// portable leaves out what would act on another cluster: a request to rotate that has been answered,
// and kubectl's copy of values that may be long gone.
func portable(secret *kube.Secret, namespace string) corev1.Secret {
	clone := secret.Clone()
	if record, err := state.ParseRecord(clone.Annotations[state.RecordAnnotation]); err != nil || record.Request == state.RequestID(clone.Annotations[state.RotateAnnotation]) {
		delete(clone.Annotations, state.RotateAnnotation)
	}
	delete(clone.Annotations, corev1.LastAppliedConfigAnnotation)
	return *clone.Manifest(namespace)
}

func backupReport(pair *store.Pair, declared *specs.Secret, standing state.Standing) report.Secret {
	s := report.Secret{Name: pair.Name, State: report.StateReady, Changed: pair.ChangedAt()}
	entry := report.Entry{Action: report.Saved, Why: "in the backup"}
	switch {
	case pair.Damage != "":
		s.State, entry = report.StateBlocked, report.Entry{Action: report.Blocked, Why: "is in the backup as it is, but " + pair.Damage}
	case pair.Absent():
		s.State, entry = report.StateMissing, report.Entry{Action: report.Waiting, Why: "does not exist, so it is not in the backup"}
	case pair.Secret == nil:
		s.State, entry.Why = report.StateMissing, "does not exist, but its companion is in the backup"
	case pair.CompanionObject != nil:
		entry.Why = "in the backup, with its companion"
	}
	s.Entries = []report.Entry{entry}
	// When a Secret is lost with its companion, so is the record of which keys it had.
	lost := standing == state.Lost || standing == state.Seen && pair.Absent()
	if pair.Damage != "" || pair.Absent() && !lost {
		return s
	}
	for _, key := range declared.Keys {
		// An external key that is not on record has not been issued yet.
		if k := pair.Key(key.Name); k.Latest().Empty() && (key.Type.Random() || plan.Kept(key) && (k.Recorded || lost)) {
			s.Entries = append(s.Entries, report.Entry{Key: key.Name, Action: report.Waiting, Why: "is missing, so it is not in the backup"})
		}
	}
	return s
}
