package backupfile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// clockSkew is how far the clock that dated a backup may be ahead of ours.
const clockSkew = 10 * time.Minute

// doubt is a reason not to choose the newest backup, with the backup that is free of it.
type doubt struct {
	reason string
	// label describes instead, which is empty if there is no such backup.
	label, instead string
}

// choose returns the newest backup of a series. If there is any doubt about that one the user
// must choose, since an earlier one may be long out of date.
func (r Reader) choose(ctx context.Context, s *series, now time.Time) (Backup, error) {
	names, err := s.dated(ctx)
	if err != nil {
		return Backup{}, err
	}
	newest := names[len(names)-1]
	var doubts []doubt
	names = slices.DeleteFunc(names, func(name string) bool { return dateOf(name).After(now.Add(clockSkew)) })
	if !slices.Contains(names, newest) {
		doubts = append(doubts, doubt{"the newest backup is dated in the future", "the newest that is not", last(names)})
	}
	if isIncomplete(last(names)) {
		names = throughLastComplete(names)
		doubts = append(doubts, doubt{"the cluster lacked a value when the newest backup was made", "the newest complete one", last(names)})
	}
	if len(names) == 0 {
		return Backup{}, askToChoose(s.location, newest, doubts)
	}

	backup, err := r.readDated(ctx, s, last(names))
	if err == nil {
		search := ancestry{reader: r, series: s, names: names, newest: backup}
		var found []doubt
		found, err = search.doubts(ctx)
		doubts, backup.Unreadable = append(doubts, found...), search.unreadable
	}
	if len(doubts) > 0 {
		return Backup{}, askToChoose(s.location, newest, doubts)
	}
	return backup, err
}

func (r Reader) readDated(ctx context.Context, s *series, name string) (Backup, error) {
	ciphertext, err := s.storage.get(ctx, name)
	if err != nil {
		return Backup{}, err
	}
	return r.open(s.location+name, ciphertext)
}

// throughLastComplete drops the incomplete backups at the end.
func throughLastComplete(names []string) []string {
	for isIncomplete(last(names)) {
		names = names[:len(names)-1]
	}
	return names
}

func last(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

func askToChoose(location, newest string, doubts []doubt) error {
	var reasons []string
	choices := "\n  the newest: " + location + newest
	for _, d := range doubts {
		reasons = append(reasons, d.reason)
		if d.instead != "" {
			choices += "\n  " + d.label + ": " + location + d.instead
		}
	}
	return fmt.Errorf("%s, so name the one to restore:%s", strings.Join(reasons, ", and "), choices)
}
