package plan

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// RestoreFacts compares one Secret of a backup with the cluster's. It holds no value.
type RestoreFacts struct {
	// Live is the cluster's Secret and companion, without their keys.
	Live Facts
	// Owner and Type are those that the Secret has in the backup.
	Owner, Type string
	// BackupDamage says why the state in the backup cannot be read.
	BackupDamage string
	// Keys has each key for which the backup has a value.
	Keys []RestoreKey
	// LacksCompanion is true if only the backup has a companion, and LacksHistory if
	// the cluster's was made anew and the backup has versions of the lost one.
	LacksCompanion, LacksHistory bool
}

// RestoreKey is one key, in the cluster and in the backup.
type RestoreKey struct {
	Name         string
	Live, Backup RestoreSide
	// Newer is set if the cluster has, or has had, another value than the backup's.
	Newer Newer
}

// Newer says which of two values of a key took the place of the other.
type Newer int

// The answers.
const (
	Same       Newer = iota // the cluster has no other value
	Unrelated               // neither side knows the other's
	TheCluster              // the cluster has retired the backup's value
	TheCopy                 // the cluster's was read from a copy that is newer than the backup
	TheBackup               // the cluster's was read from a copy that is older than the backup
)

// RestoreSide is what one of the two has of a key.
type RestoreSide struct {
	Published bool
	// Unpublished is true if the Secret still has the value from before the companion's last commit.
	Unpublished bool
	Origin      state.Origin
}

// Restoration is what a restore does to one Secret. The zero value does nothing.
type Restoration struct {
	// Blocked says why nothing can be done.
	Blocked string
	// Missing keys are put back, and Overwrite keys too.
	Missing, Overwrite []string
	// Refused keys differ and stay. Retired keys stay even with --overwrite, and Kept keys are known to be newer.
	Refused, Retired, Kept []string
	// TakeCompanion puts the backup's companion back, and RecoverHistory only its versions.
	TakeCompanion, RecoverHistory bool
}

// Restore decides what to take from a backup.
func Restore(f *RestoreFacts, overwrite bool) Restoration {
	switch {
	case f.BackupDamage != "":
		return Restoration{Blocked: "in the backup, " + f.BackupDamage}
	case f.Live.Damage != "":
		return Restoration{Blocked: f.Live.Damage}
	}
	missing, differing := f.compare()
	if len(missing)+len(differing) == 0 && !f.LacksCompanion && !f.LacksHistory {
		return Restoration{}
	}
	if why := whyUnwritable(f.Owner, f.Type, &f.Live); why != "" {
		return Restoration{Blocked: why}
	}
	if differing == nil {
		return Restoration{Missing: missing, TakeCompanion: f.LacksCompanion, RecoverHistory: f.LacksHistory}
	}
	r := Restoration{Missing: f.safeBesideDiffering(missing), RecoverHistory: f.LacksHistory, Kept: f.own(differing, TheCopy), Retired: f.own(differing, TheCluster)}
	unrelated, older := f.own(differing, Unrelated), f.own(differing, TheBackup)
	switch c := f.Live.Companion; {
	case r.Kept != nil || r.Retired != nil:
		// A Secret's values belong together, so none is taken beside a newer one.
		r.Refused = slices.Concat(unrelated, older)
	case !overwrite && (unrelated != nil || older == nil):
		r.Refused = differing
	case c != nil && c.Pending != nil:
		return Restoration{Blocked: pendingFirst}
	default:
		return Restoration{Missing: missing, Overwrite: differing}
	}
	return r
}

func (f *RestoreFacts) compare() (missing, differing []string) {
	for _, k := range f.Keys {
		follows := k.Live.Origin.Reproducible()
		switch {
		case !k.Backup.Published && follows:
		case k.Newer != Same && (k.Live.Published || !k.Backup.Origin.Reproducible()):
			differing = append(differing, k.Name)
		case k.Backup.Published && (!k.Live.Published || k.Live.Unpublished && !follows):
			// The second is what a restore leaves if it is cut short between its two writes.
			missing = append(missing, k.Name)
		}
	}
	return missing, differing
}

// own returns those of the keys whose values are their own, and for which that side is newer.
func (f *RestoreFacts) own(keys []string, newer Newer) []string {
	var own []string
	for _, k := range f.Keys {
		if k.Newer == newer && !k.Backup.Origin.Reproducible() && slices.Contains(keys, k.Name) {
			own = append(own, k.Name)
		}
	}
	return own
}

// safeBesideDiffering leaves out derived keys, which would not match the values that
// stay, and all the keys of a Secret that would be created without some of them.
func (f *RestoreFacts) safeBesideDiffering(missing []string) []string {
	var safe []string
	for _, k := range f.Keys {
		if slices.Contains(missing, k.Name) && k.Backup.Origin != state.Derived && f.Live.Secret.Exists {
			safe = append(safe, k.Name)
		}
	}
	return safe
}
