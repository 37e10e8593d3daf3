package store

import "github.com/secretseed/secretseed/generator/internal/state"

// Key is what a Pair holds under one key. A value that it does not have is empty.
type Key struct {
	// Published is the Secret's value, and Saved the companion's current one.
	Published, Saved state.Value
	// Revived is true if the Secret has a retired value. That counts as none, so Published is then empty.
	Revived bool
	// Previous is the value before the key's last change.
	Previous state.Value
	// Record describes the published value. Recorded is false if the Secret's
	// state does not know the key, and the value then counts as adopted.
	Record   state.KeyRecord
	Recorded bool
	// SavedRecord describes the saved value.
	SavedRecord state.SavedRecord
	// Ahead is true if the saved value is a commit that the Secret has yet to publish.
	Ahead bool
	// Pending is true if a new value waits for the target.
	Pending bool
}

// Key gathers what the Secret and its companion say of one key.
func (p *Pair) Key(name string) Key {
	k := Key{Published: p.Published()[name]}
	if p.Record != nil {
		k.Record, k.Recorded = p.Record.Keys[name]
	}
	if !k.Recorded && !k.Published.Empty() {
		k.Record = state.KeyRecord{Origin: state.Adopted, Changed: p.Secret.ChangedAt}
	}
	if c := p.Companion; c != nil {
		k.Saved, k.Previous, k.SavedRecord = c.Current.Values[name], c.Previous.Values[name], c.Keys[name]
		k.Ahead, k.Pending = c.Ahead(name, p.Seq()), c.Pending != nil && c.Pending.Values.Has(name)
		k.Record.Irreplaceable = k.Record.Irreplaceable || k.SavedRecord.Irreplaceable && !k.Record.Origin.Reproducible()
	}
	if k.Revived = p.revives(name, k); k.Revived {
		k.Published = state.Value{}
	}
	return k
}

// revives tells a retired value that has come back from one that a commit has yet to
// replace. What the spec or another controller puts in a Secret is theirs to choose.
func (p *Pair) revives(name string, k Key) bool {
	if k.Published.Equal(k.Saved) || k.Record.Origin.Reproducible() || k.Ahead && k.Published.Equal(p.Companion.Newest()[name]) {
		return false
	}
	if p.Companion == nil && k.Record.Origin == state.Restored {
		// A rollback has made it current again, which the roster may not have been told.
		return false
	}
	return p.IsRetired(name, k.Published) && p.Secret.Writer() == ""
}

// Differs is true if the Secret has one value and the companion another.
func (k Key) Differs() bool {
	return !k.Published.Empty() && !k.Saved.Empty() && !k.Published.Equal(k.Saved)
}

// Latest is the value that the key has, or will have once the Secret has caught up.
func (k Key) Latest() state.Value {
	if k.Ahead || k.Published.Empty() {
		return k.Saved
	}
	return k.Published
}

// Own is the latest value, or the one that the key had before the spec made it
// a literal or derived key.
func (k Key) Own() state.Value {
	if !k.Saved.Empty() && k.Record.Origin.Reproducible() {
		return k.Saved
	}
	return k.Latest()
}
