package access

import (
	"slices"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// This file says where a Secret's values are safe, and so whether a copy may be changed. It makes no request.

// mayBeLast reports whether a copy may have values that are nowhere else. Its ClusterExternalSecret is then left exactly as it is:
// removing that deletes the copy, and after an edit `restore --from-consumers` cannot tell what the copy has.
func (k *keeper) mayBeLast(copier *object) bool {
	name := copier.copied()
	listed := k.Listed(name)
	switch {
	case k.Force:
		return false
	case k.spec.Secret(name) != nil:
		// A deleted Secret is waited for if the pass brings it back from its companion.
		return !listed.isSaved() || listed.Absent && !k.prune
	case listed.isSaved():
		return false
	}
	// Nothing will bring it back under that name.
	return !k.isHandedOn(name)
}

// isHandedOn reports whether other Secrets take values from this one, and all have them by now.
func (k *keeper) isHandedOn(name string) bool {
	heirs := k.spec.Heirs(name)
	return len(heirs) > 0 && !slices.ContainsFunc(heirs, func(heir *specs.Secret) bool {
		listed := k.Listed(heir.Name)
		return slices.Contains(listed.NotTakenFrom, name) || !listed.isSaved() && (k.pass == nil || !fitForUse(heir, k.pass))
	})
}

// fitForUse reports whether the pass has published the Secret, or would, with no sign that its values do not work.
func fitForUse(secret *specs.Secret, pass *report.Pass) bool {
	at := slices.IndexFunc(pass.Secrets, func(s report.Secret) bool { return s.Name == secret.Name })
	if at < 0 {
		return false
	}
	switch found := pass.Secrets[at]; found.State {
	case report.StateReady, report.StateOverlapping, report.StateDue, report.StateOutdated, report.StateMissing:
		return true
	case report.StateWaiting:
		// It lacks a key that another system issues, unless it is the server that is awaited.
		return secret.Target() == nil && !found.Changed.IsZero()
	default:
		return false
	}
}
