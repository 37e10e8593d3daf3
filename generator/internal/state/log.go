package state

import (
	"slices"
	"time"
)

// maxLog is how many changes a companion remembers, whatever `keep` is.
const maxLog = 50

// LogEntry is one change, without its values.
type LogEntry struct {
	Time time.Time `json:"time"`
	// Actor is the user or account that asked for it. It is empty if that is not known.
	Actor   string   `json:"actor,omitempty"`
	Cause   Cause    `json:"cause"`
	Version int      `json:"number"`
	Keys    []string `json:"keys,omitempty"`
}

// Note adds a change to the log.
func (c *Companion) Note(entry LogEntry) {
	log := append(slices.Clip(c.Log), entry)
	c.Log = log[max(0, len(log)-maxLog):]
}

// mergeLog takes in the entries of another companion of the same Secret.
func (c *Companion) mergeLog(other *Companion) {
	all := slices.Concat(c.Log, other.Log)
	slices.SortStableFunc(all, func(a, b LogEntry) int { return a.Time.Compare(b.Time) })
	all = slices.CompactFunc(all, func(a, b LogEntry) bool { return a.Time.Equal(b.Time) && a.Cause == b.Cause && a.Version == b.Version })
	c.Log = all[max(0, len(all)-maxLog):]
}

// WasRestored reports whether values have lately come back from a backup or a copy.
func (c *Companion) WasRestored() bool {
	return slices.ContainsFunc(c.Log, func(e LogEntry) bool { return e.Cause == ByRestore })
}
