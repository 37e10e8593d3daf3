package state

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// RosterType is the type of the Secret that holds an owner's roster.
const RosterType = "secretseed.dev/roster"

const (
	rosterKey = "roster.json"
	// idSize is the bytes that stand for one name. The names themselves would not fit in a Secret.
	idSize = 8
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

// Roster is an owner's list of its Secrets. It holds no value. It keeps a block in place
// after the trace that caused it has gone, and its own absence shows that a namespace was emptied.
type Roster struct {
	// Restored is true from a restore into an emptied namespace until a pass has
	// seen which of its spec's Secrets that has left missing.
	Restored bool

	standings map[string]Standing
}

// storedRoster has each list as ids, one after another.
type storedRoster struct {
	Format   int    `json:"version"`
	Restored bool   `json:"restored,omitempty"`
	Seen     []byte `json:"seen,omitempty"`
	Lost     []byte `json:"lost,omitempty"`
}

func (r *storedRoster) formatVersion() int { return r.Format }

func rosterID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return string(sum[:idSize])
}

// Of returns a Secret's standing. The roster may be nil.
func (r *Roster) Of(name string) Standing {
	if r == nil {
		return NeverSeen
	}
	return r.standings[rosterID(name)]
}

// With returns a copy in which those Secrets have those standings. The roster may be nil.
func (r *Roster) With(changes map[string]Standing) *Roster {
	next := &Roster{standings: make(map[string]Standing, len(changes))}
	if r != nil {
		next.Restored = r.Restored
		maps.Copy(next.standings, r.standings)
	}
	for name, standing := range changes {
		next.standings[rosterID(name)] = standing
	}
	return next
}

// Encode returns the data of the roster's Secret.
func (r *Roster) Encode() (Values, error) {
	ids := map[Standing][]string{}
	for _, id := range slices.Sorted(maps.Keys(r.standings)) {
		ids[r.standings[id]] = append(ids[r.standings[id]], id)
	}
	text, err := json.Marshal(storedRoster{
		Format: Format, Restored: r.Restored, Seen: []byte(strings.Join(ids[Seen], "")), Lost: []byte(strings.Join(ids[Lost], "")),
	})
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
	r := &Roster{Restored: stored.Restored, standings: make(map[string]Standing, len(stored.Seen)/idSize)}
	for id := range slices.Chunk(stored.Seen, idSize) {
		r.standings[string(id)] = Seen
	}
	for id := range slices.Chunk(stored.Lost, idSize) {
		r.standings[string(id)] = Lost
	}
	return r, nil
}
