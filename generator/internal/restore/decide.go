package restore

import (
	"cmp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// decision is what a restore does to one Secret. The zero value does nothing.
type decision struct {
	// blocked says why nothing can be done.
	blocked string
	// missing keys are put back, and overwrite keys too.
	missing, overwrite []string
	// refused keys differ and stay. retired keys stay even with --overwrite, and kept keys are known to be newer.
	refused, retired, kept []string
	// takeCompanion puts the backup's companion back, and recoverHistory only its versions.
	takeCompanion, recoverHistory bool
}

// decide says what to take from a backup.
func decide(live, backup *store.Pair, overwrite bool) decision {
	switch {
	case backup.Damage != "":
		return decision{blocked: "in the backup, " + backup.Damage}
	case live.Damage != "":
		return decision{blocked: live.Damage}
	}
	c := compare(live, backup)
	lacksCompanion := backup.Companion != nil && live.Companion == nil
	lacksHistory := backup.Companion != nil && live.Companion != nil && live.LostHistory() && live.Companion.Clone().Recover(backup.Companion, nil)
	if c.missing == nil && c.differing == nil && !lacksCompanion && !lacksHistory {
		return decision{}
	}
	if why := whyUnwritable(live, backup, c); why != "" {
		return decision{blocked: why}
	}
	if c.differing == nil {
		return decision{missing: c.missing, takeCompanion: lacksCompanion, recoverHistory: lacksHistory}
	}
	d := decision{missing: safeBesideDiffering(live, backup, c.missing), recoverHistory: lacksHistory, kept: c.own[theCopy], retired: c.own[theCluster]}
	switch {
	case d.kept != nil || d.retired != nil:
		// A Secret's values belong together, so none is taken beside a newer one.
		d.refused = slices.Concat(c.own[unrelated], c.own[theBackup])
	case !overwrite && (c.own[unrelated] != nil || c.own[theBackup] == nil):
		d.refused = c.differing
	case live.Pending() != nil:
		return decision{blocked: plan.PendingFirst}
	default:
		return decision{missing: c.missing, overwrite: c.differing}
	}
	return d
}

func whyUnwritable(live, backup *store.Pair, c comparison) string {
	facts, secretType := observe.Stored(live), ""
	if backup.Secret != nil {
		secretType = backup.Secret.Type
	}
	// A companion can be put back beside a controller's Secret, which the restore has no need to write.
	facts.Owner, facts.Secret.LeftAlone = cmp.Or(backup.Owner(), live.Owner()), c.level
	return plan.WhyUnwritable(&facts, secretType)
}

// safeBesideDiffering leaves out derived keys, which would not match the values that
// stay, and all the keys of a Secret that would be created without some of them.
func safeBesideDiffering(live, backup *store.Pair, missing []string) []string {
	var safe []string
	for _, name := range missing {
		if live.Secret != nil && backup.Key(name).Record.Origin != state.Derived {
			safe = append(safe, name)
		}
	}
	return safe
}
