package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// This file ends the values that a former reader knows.

func rotates(secret *specs.Secret) bool {
	return secret != nil && secret.Rotation != nil && secret.Rotates()
}

// review decides what is owed for a Secret that the namespace can no longer read: a rotation, nothing, or neither so far.
func (n *namespace) review(ctx context.Context, name string, s sighting, readable []string) sighting {
	switch secret := n.spec.Secret(name); {
	case n.leavesOut(name, s):
	case secret == nil:
		s.Closed = !n.mayComeBack(name)
	case s.Request == "" && s.stillAReader(secret, readable):
	case !rotates(secret) || n.foreign[name]:
		if s.Closed = !n.hasCopyOf(name); s.Closed {
			n.sayValuesStay(name)
		}
	case s.Request == "" && !n.podsHold(ctx, name, s):
		// Runs that overlap come to the same request, and so to one rotation.
		s.Request = "reader-left-" + n.name + "-" + n.ledgerObject().Metadata.ResourceVersion
	}
	return s
}

func (n *namespace) sayValuesStay(name string) {
	n.result.add(name, n.removal(), "%s loses access, but the values that it has seen stay valid", n.name)
}

// leavesOut reports whether prune is to leave an entry as it is.
func (k *keeper) leavesOut(name string, s sighting) bool {
	return k.skips(name) && !slices.ContainsFunc(s.Via, func(origin string) bool { return !k.skips(origin) })
}

// mayComeBack reports whether a Secret that has left the spec could be declared again, and have the same values.
// Prune gives that up, except for a lost Secret whose rename is unfinished.
func (n *namespace) mayComeBack(name string) bool {
	switch listed := n.Listed(name); {
	case n.hasCopyOf(name), listed.Published && !n.prune:
		return true
	case !listed.HasCompanion && n.isHandedOn(name):
		return false
	case n.prune:
		return !listed.HasCompanion && len(n.spec.Heirs(name)) > 0
	}
	n.result.add(name, report.Undeclared, "%s has no access, and stays on record as a former reader until `prune`", n.name)
	return true
}

// stillAReader reports whether the values have yet to be taken from the namespace: the Secret has no `readers`
// line, or the namespace knows them only from Secrets that it can still read, as until a rename is pruned.
func (s sighting) stillAReader(secret *specs.Secret, readable []string) bool {
	if !s.Indirect {
		return secret.ExportedByDefault()
	}
	return len(s.Via) > 0 && !slices.ContainsFunc(s.Via, func(origin string) bool { return !has(readable, origin) })
}

// podsHold reports whether a rotation could end a password that a pod has, and that nothing would renew.
func (n *namespace) podsHold(ctx context.Context, name string, s sighting) bool {
	for _, source := range s.readAs(name) {
		if has(n.declared(), source) {
			continue
		}
		if as, use := n.relianceOn(ctx, source); use != "" {
			n.result.add(name, report.Undeclared, "its rotation waits for the former reader's copy %s/%s, %s: end that, or run `prune`", n.name, as, use)
			return true
		}
	}
	return false
}

// collect asks for the rotations that are due, and closes the entries of those that were made. An entry stays
// open until then, because a request may be deleted with its Secret. Last, it removes what the namespace no longer needs.
func (n *namespace) collect(ctx context.Context) error {
	seen, declared := n.ledger(), n.declared()
	for _, name := range seen.open() {
		s := seen[name]
		if s.Request == "" || has(declared, name) || !rotates(n.spec.Secret(name)) || n.leavesOut(name, s) {
			continue
		}
		var err error
		if seen[name], err = n.pursue(ctx, name, s); err != nil {
			return fmt.Errorf("asking for the rotation of %s: %w", name, err)
		}
	}
	if err := n.record(ctx, n.granted(), seen); err != nil {
		return err
	}
	return n.removeIfUnused(ctx)
}

// pursue sees to it that the Secret has the request until it is answered.
func (n *namespace) pursue(ctx context.Context, name string, s sighting) (sighting, error) {
	for attempt := 1; ; attempt++ {
		stored, answered, err := n.readAnswer(ctx, name)
		if err != nil {
			return s, err
		}
		if stored == nil {
			n.result.add(name, report.Waiting, "%s has lost access; the first run that finds the Secret there rotates it", n.name)
			return s, nil
		}
		standing := state.RequestID(stored.Annotations[state.RotateAnnotation])
		if s.Closed = s.isRequest(answered); s.Closed {
			return s, nil
		}
		if n.awaitsRotation = true; s.isRequest(standing) {
			return s, nil
		}
		if standing != "" && standing != answered {
			// Any rotation that has yet to be made will do.
			s.Request = standing
		} else if err = n.annotate(ctx, stored, s.Request); errors.Is(err, kube.ErrConflict) && attempt < maxAttempts {
			continue
		}
		if err == nil {
			n.result.add(name, n.removal(), "%s loses access, which makes a rotation due", n.name)
		}
		return s, err
	}
}

// isRequest is given a [state.RequestID]. The entry has either the text of its own request, or the id of someone else's.
func (s sighting) isRequest(id string) bool {
	return id == s.Request || id == state.RequestID(s.Request)
}

// readAnswer returns the Secret, and the last request that it has answered. It is nil if it cannot take one now.
func (k *keeper) readAnswer(ctx context.Context, name string) (stored *kube.Secret, answered string, err error) {
	if listed := k.Listed(name); !listed.isSaved() || listed.Absent {
		return nil, "", nil
	}
	if stored, err = k.getSecret(ctx, k.spec.Namespace, name); stored == nil {
		return nil, "", err
	}
	if record, _ := state.ParseRecord(stored.Annotations[state.RecordAnnotation]); record != nil {
		return stored, record.Request, nil
	}
	return nil, "", nil // The pass adopts it, or reports the damage.
}

func (k *keeper) annotate(ctx context.Context, stored *kube.Secret, request string) error {
	if k.DryRun {
		return nil
	}
	asked := stored.Clone()
	asked.Annotations[state.RotateAnnotation], asked.OnlyMetadata = request, true
	k.result.noteWrite()
	_, err := k.client.Write(ctx, k.spec.Namespace, asked)
	return err
}
