package backupfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxCompared bounds the earlier backups that one restore reads. A series of n in which
// nothing was seeded anew takes log2(n), and finding where something was takes twice that.
const maxCompared = 64

// ancestry checks that the newest backup of a series descends from the earlier ones. After a
// namespace is lost a Job may invent new values, and the nightly backups then go on saving those.
type ancestry struct {
	reader Reader
	series *series
	// names are oldest first, and the last is that of newest.
	names  []string
	newest Backup

	compared map[int]comparison
	// unreadable has an error for each earlier backup that could not be compared.
	unreadable []error
}

// comparison is how the newest backup stands to an earlier one.
type comparison struct {
	readable   bool
	namespace  string
	seededAnew []string
	continued  int
}

// doubts walks back in steps that double. Where a step crosses a new start, it halves them to
// find the two backups between which that happened.
func (a *ancestry) doubts(ctx context.Context) ([]doubt, error) {
	a.compared = map[int]comparison{}
	// No backup from cleared on is from before a new start. One Secret at a time may have been
	// given new values since, as --allow-new does, and excused names those.
	cleared, clearedIsReadable := len(a.names)-1, true
	var excused []string
	// suspect is the nearest backup that may be from before a new start, or -1.
	suspect := -1
	for step := 1; cleared > 0; {
		i := max(cleared-step, 0)
		if suspect >= 0 {
			i = (suspect + cleared) / 2
		}
		if _, done := a.compared[i]; !done && len(a.compared) == maxCompared {
			return []doubt{{reason: fmt.Sprintf("%d earlier backups did not show whether the values were ever seeded anew", maxCompared)}}, nil
		}
		c, err := a.compare(ctx, i)
		if err != nil {
			return nil, err
		}
		if wanted := a.reader.Namespace; c.namespace == wanted && a.newest.Namespace != wanted {
			return []doubt{{"the newest backup is of namespace " + a.newest.Namespace + ", and others there are of " + wanted, "one of " + wanted, a.names[i]}}, nil
		}
		anew := without(c.seededAnew, excused)
		newStart := len(anew) > 1 || len(anew) == 1 && c.continued == 0
		switch adjacent := i == cleared-1; {
		case newStart && adjacent:
			return []doubt{a.newStartAfter(i, anew)}, nil
		case !adjacent && (newStart || !c.readable && clearedIsReadable):
			suspect = i
		default:
			cleared, clearedIsReadable, excused = i, c.readable, append(excused, anew...)
			if suspect < 0 {
				step *= 2
			} else if suspect == i {
				suspect = -1
			}
		}
	}
	return nil, nil
}

// compare reads a backup only once. One that is damaged, or for a key that has been replaced, proves nothing.
func (a *ancestry) compare(ctx context.Context, i int) (comparison, error) {
	c, done := a.compared[i]
	if done {
		return c, nil
	}
	earlier, err := a.reader.readDated(ctx, a.series, a.names[i])
	if _, inTransfer := errors.AsType[TransferError](err); inTransfer {
		return c, err
	}
	if ctx.Err() != nil {
		return c, TransferError{ctx.Err()}
	}
	if err != nil {
		a.unreadable = append(a.unreadable, err)
	} else {
		c.readable, c.namespace = true, earlier.Namespace
		c.seededAnew, c.continued = a.reader.Compare(earlier.Secrets, a.newest.Secrets)
	}
	a.compared[i] = c
	return c, nil
}

func (a *ancestry) newStartAfter(i int, secrets []string) doubt {
	const shown = 3
	list := strings.Join(secrets[:min(shown, len(secrets))], ", ")
	if len(secrets) > shown {
		list += fmt.Sprintf(" and %d more", len(secrets)-shown)
	}
	return doubt{
		reason:  "the newest backup was made after the values of " + list + " had been lost and seeded anew",
		label:   "the last from before that",
		instead: cmp.Or(last(throughLastComplete(a.names[:i+1])), a.names[i]),
	}
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
