package state

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
)

// Retired has a fingerprint of each value that has been replaced, oldest first. It
// outlives the history, so that a value which turns up again is still known. Its
// methods return a new list, since copies of a companion share the old one.
type Retired []string

// maxRetired bounds the list in a companion.
const maxRetired = 2048

func fingerprint(secret, key string, v Value) string {
	sum := sha256.Sum256([]byte(secret + "/" + key + "/" + v.Reveal()))
	return base64.RawStdEncoding.EncodeToString(sum[:8])
}

// Has reports whether v is a retired value of that key.
func (r Retired) Has(secret, key string, v Value) bool {
	return len(r) > 0 && !v.Empty() && slices.Contains(r, fingerprint(secret, key, v))
}

// atMost drops from the middle. Old manifests have the first values, and stale copies the latest.
func (r Retired) atMost(limit int) Retired {
	if len(r) <= limit {
		return r
	}
	first := (limit + 3) / 4
	return slices.Concat(r[:first], r[len(r)-(limit-first):])
}

// retire notes that those values have been replaced. One that is current is not retired, whatever it was before.
func (c *Companion) retire(values Values) {
	var more Retired
	for _, key := range values.Keys() {
		if values.Has(key) {
			more = append(more, fingerprint(c.Secret, key, values[key]))
		}
	}
	c.LearnRetired(more)
}

// LearnRetired adds to the companion's list, and takes its current values off it.
func (c *Companion) LearnRetired(more Retired) {
	if len(c.Retired)+len(more) == 0 {
		return
	}
	skip := map[string]bool{}
	for key, v := range c.Current.Values {
		skip[fingerprint(c.Secret, key, v)] = true
	}
	var all Retired
	for _, f := range slices.Concat(c.Retired, more) {
		if !skip[f] {
			all, skip[f] = append(all, f), true
		}
	}
	c.Retired = all.atMost(maxRetired)
}

// RetiredForGood leaves out the idle account's name. That is current again after the next
// rotation, so a list that is one change behind would take the name in use for a retired one.
func (c *Companion) RetiredForGood() Retired {
	retired := c.Retired
	for key, held := range c.Keys {
		if held.InUse != 0 {
			idle := fingerprint(c.Secret, key, c.Previous.Values[key])
			retired = slices.DeleteFunc(slices.Clone(retired), func(f string) bool { return f == idle })
		}
	}
	return retired
}
