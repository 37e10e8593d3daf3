package state

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// RosterType is the type of the Secret that holds an owner's roster.
const RosterType = "secretseed.dev/roster"

const (
	rosterKey = "roster.json"
	// maxRemembered bounds the retired values of one Secret. rosterSize is shared out among all
	// of them, and each Secret and each fingerprint takes entrySize of it, or less.
	maxRemembered = 32
	rosterSize    = 1000 << 10
	entrySize     = 16
)

// RosterName has the form of a companion's name, so that no spec can declare it.
func RosterName(owner string) string { return CompanionName("roster/" + owner) }

// Standing is what a roster says of one Secret.
type Standing int

// The standings.
const (
	NeverSeen Standing = iota
	// Seen is for a Secret that has been published.
	Seen
	// Lost is for one that may lack values which it once had. None is made anew.
	Lost
)

// Roster is an owner's list of its Secrets, for what must outlive a companion. It holds no value. It keeps a block
// in place after the trace that caused it has gone, and its own absence shows that a namespace was emptied.
type Roster struct {
	// Restored is true from a restore into an emptied namespace until a pass has
	// seen which of its spec's Secrets that has left missing.
	Restored bool

	standings map[rosterID]Standing
	// retired has a part of each companion's list, by the companion's digest.
	retired map[string]Retired
}

// storedRoster has each list as ids, one after another.
type storedRoster struct {
	Format   int                `json:"version"`
	Restored bool               `json:"restored,omitempty"`
	Seen     []byte             `json:"seen,omitempty"`
	Lost     []byte             `json:"lost,omitempty"`
	Retired  map[string]Retired `json:"retired,omitempty"`
}

func (r *storedRoster) formatVersion() int { return r.Format }

// rosterID stands for a name. The names themselves would not fit in a Secret.
type rosterID uint64

func idOf(name string) rosterID {
	sum := sha256.Sum256([]byte(name))
	return rosterID(binary.BigEndian.Uint64(sum[:]))
}

// Of returns a Secret's standing. The roster may be nil.
func (r *Roster) Of(name string) Standing {
	if r == nil {
		return NeverSeen
	}
	return r.standings[idOf(name)]
}

// Retired returns what it remembers of a Secret's retired values. The roster may be nil.
func (r *Roster) Retired(name string) Retired {
	if r == nil || len(r.retired) == 0 {
		return nil
	}
	return r.retired[digest(name)]
}

// Remembers reports whether it has as much of a companion's list as it has room for.
func (r *Roster) Remembers(name string, retired Retired) bool {
	return slices.Equal(r.Retired(name), retired.atMost(r.room()))
}

// Remember replaces a Secret's list, in a roster that With has just returned.
func (r *Roster) Remember(name string, retired Retired) { r.retired[digest(name)] = retired }

// room is how many retired values of each Secret fit.
func (r *Roster) room() int {
	if r == nil {
		return maxRemembered
	}
	return max(0, min(maxRemembered, rosterSize/entrySize/max(len(r.standings), 1)-3))
}

// With returns a copy in which those Secrets have those standings. The roster may be nil.
func (r *Roster) With(changes map[string]Standing) *Roster {
	next := &Roster{standings: make(map[rosterID]Standing, len(changes)), retired: map[string]Retired{}}
	if r != nil {
		next.Restored = r.Restored
		maps.Copy(next.standings, r.standings)
		maps.Copy(next.retired, r.retired)
	}
	for name, standing := range changes {
		next.standings[idOf(name)] = standing
	}
	return next
}

// Encode returns the data of the roster's Secret.
func (r *Roster) Encode() (Values, error) {
	ids := map[Standing][]byte{}
	for _, id := range slices.Sorted(maps.Keys(r.standings)) {
		ids[r.standings[id]] = binary.BigEndian.AppendUint64(ids[r.standings[id]], uint64(id))
	}
	retired := map[string]Retired{}
	for id, all := range r.retired {
		if kept := all.atMost(r.room()); len(kept) > 0 {
			retired[id] = kept
		}
	}
	text, err := json.Marshal(storedRoster{Format: Format, Retired: retired, Restored: r.Restored, Seen: ids[Seen], Lost: ids[Lost]})
	if err != nil {
		return nil, fmt.Errorf("encoding the roster: %w", err)
	}
	return Values{rosterKey: NewValue(text)}, nil
}

// ParseRoster reads the data of a roster's Secret.
func ParseRoster(data Values) (*Roster, error) {
	var stored storedRoster
	if err := unmarshal(data[rosterKey].Bytes(), &stored); err != nil {
		return nil, err
	}
	if len(stored.Seen)%idSize != 0 || len(stored.Lost)%idSize != 0 {
		return nil, errors.New("its lists are cut short")
	}
	r := &Roster{Restored: stored.Restored, retired: stored.Retired, standings: make(map[rosterID]Standing, len(stored.Seen)/idSize)}
	for id := range slices.Chunk(stored.Seen, idSize) {
		r.standings[rosterID(binary.BigEndian.Uint64(id))] = Seen
	}
	for id := range slices.Chunk(stored.Lost, idSize) {
		r.standings[rosterID(binary.BigEndian.Uint64(id))] = Lost
	}
	return r, nil
}
