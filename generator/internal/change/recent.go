package change

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// restartHorizon is how long later passes go on restarting pods for a change that has no overlap.
const restartHorizon = 7 * 24 * time.Hour

// Commit is a change to some of a Secret's keys that pods may not have yet.
type Commit struct {
	Seq int64
	// WrongFrom is as in [state.Renewal].
	WrongFrom time.Time
	keys      []string
	kind      commitKind
}

type commitKind int

const (
	newValues commitKind = iota
	// A revocation changes only the keys that held the old values beside the new ones.
	revocation
	// A renewal keeps the private key, so it changes no leaf.
	renewal
)

// Reach returns, by Secret, the keys that the commit has changed.
func (c Commit) Reach(derived DerivedKeys, secret string) map[string][]string {
	switch c.kind {
	case revocation:
		return derived.derivedThrough(secret, c.keys, isPrevious|isBundle)
	case renewal:
		return derived.reach(secret, c.keys, follows|isBundle)
	default:
		return derived.reach(secret, c.keys, anyLink)
	}
}

// RecentCommits returns a companion's, oldest first. published is when its Secret last changed.
func RecentCommits(c *state.Companion, published, now time.Time) []Commit {
	if c.Seq == 1 {
		return nil
	}
	bySeq := map[int64]Commit{}
	note := func(seq int64, at time.Time, kind commitKind, keys ...string) {
		if seq > 0 && now.Sub(at) < restartHorizon {
			commit := Commit{Seq: seq, keys: append(bySeq[seq].keys, keys...), kind: kind}
			if r := c.Renewal; r != nil && r.Seq == seq {
				commit.WrongFrom = r.WrongFrom
			}
			bySeq[seq] = commit
		}
	}
	for _, key := range c.Current.Values.Keys() {
		held := c.Keys[key]
		note(held.Since, held.Changed, newValues, key)
		if held.PreviousRevoked > held.Since {
			note(held.PreviousRevoked, published, revocation, key)
		}
	}
	if r := c.Renewal; r != nil {
		kind := renewal
		if slices.ContainsFunc(r.Keys, func(key string) bool { return c.Keys[key].Origin == state.Edited }) {
			kind = newValues
		}
		note(r.Seq, r.At, kind, r.Keys...)
	}
	return slices.SortedFunc(maps.Values(bySeq), func(a, b Commit) int { return cmp.Compare(a.Seq, b.Seq) })
}
