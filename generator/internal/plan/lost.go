package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// A missing value may be new, or it may be lost. Making one up for a lost key is
// the worst thing to do: ESO would write it over the last copy of the real one.

// Past is what is known of a key that has no value. The zero value is that of a new key.
type Past struct {
	// Trace describes a sign that it had one. The roster remembers that, in case the sign goes.
	Trace string
	// Doubt says why it may have had one, and what would settle that.
	Doubt string
	// Unknown says why the search for traces could not finish, if another run may do better.
	Unknown string
}

// lost is true for a key that must not get a new value, and without which the Secret must not be created.
func (in *Input) lost(k *Key) bool {
	return k.kept() && !k.hasValue() && k.Past != Past{} && !in.Request.AllowNew && !in.Secret.LeftAlone
}

// LostKeys names the keys whose consumers must not be prompted, since they may hold the last copies.
func LostKeys(in *Input) []string { return in.keys(in.lost) }

func (in *Input) describeLost(k *Key) (report.Action, string) {
	orNew := "or make a new value with `apply --allow-new " + in.Spec.Name + "`"
	if k.external() {
		orNew = "or go on without it with `apply --allow-new " + in.Spec.Name + "`"
	}
	switch {
	case !in.lost(k):
		return "", ""
	case k.Trace != "" && k.isAccount():
		return report.Blocked, "is lost, and either account may be in use; `restore` it, or `set` it to the one that the password belongs to"
	case k.Trace != "":
		return report.Blocked, fmt.Sprintf("is lost: %s; bring it back with `restore --from-consumers`, a backup or `set`, %s", k.Trace, orNew)
	case k.Doubt != "":
		return report.Blocked, k.Doubt + ", " + orNew
	}
	return report.Failed, "is missing, and whether it is new or lost cannot be told: " + k.Unknown
}

func blockLost(in *Input) step.Step {
	if lost := in.entries(in.describeLost); lost != nil && in.is(Apply) {
		return step.Stop{Reason: step.Block, Entries: lost}
	}
	return nil
}
