package observe

import (
	"iter"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// Accounts lists, for each account of a service, the keys that have ever been its
// password. The one with the highest turn is taken to have what the service has.
type Accounts map[string][]accountKey

// accountKey is a key that a target has read.
type accountKey struct {
	ref specs.Ref
	// saved is its current value. turn, since and changed are from that value's record, the last in Unix seconds.
	saved                state.Value
	turn, since, changed int64
	// published is true if the Secret has that value, and proved if it is known to have logged in.
	published, proved bool
	pending           bool
}

// FindAccounts reads the accounts from companions.
func FindAccounts(pairs iter.Seq[*store.Pair]) Accounts {
	accounts := Accounts{}
	for pair := range pairs {
		for account, k := range accountKeys(pair) {
			accounts[account] = append(accounts[account], k)
		}
	}
	return accounts
}

// accountKeys yields the keys of a pair that have had an account, each with that account.
func accountKeys(pair *store.Pair) iter.Seq2[string, accountKey] {
	return func(yield func(string, accountKey) bool) {
		for _, name := range pair.Saved().Keys() {
			key := pair.Key(name)
			held := key.SavedRecord
			k := accountKey{
				ref: specs.Ref{Secret: pair.Name, Key: name}, saved: key.Saved, turn: held.Turn, since: held.Since, changed: held.Changed.Unix(),
				published: key.Saved.Equal(key.Published), proved: pair.Companion.Current.Proved != nil, pending: key.Pending,
			}
			if held.Turn > 0 && !yield(held.Account, k) {
				return
			}
		}
	}
}

// otherKeys returns the keys but name that have been the password of the
// account. For its own Secret the Pair is newer than the pass's list.
func otherKeys(o *Observation, account, name string) []accountKey {
	var others []accountKey
	for _, k := range o.subject.scope.Accounts[account] {
		if k.ref.Secret != o.Pair.Name {
			others = append(others, k)
		}
	}
	for its, k := range accountKeys(o.Pair) {
		if its == account && k.ref.Key != name {
			others = append(others, k)
		}
	}
	return others
}

// targetDropped is true if a service still goes by the key, and the spec has no target to tell it of a change.
func targetDropped(o *Observation, name string, key store.Key) bool {
	return hasLostTarget(o.subject.Spec, key) && !takenOver(o, name, key.SavedRecord.AccountTurn)
}

// takenOver is true if another key has had the account since this one's turn.
func takenOver(o *Observation, name string, turn state.AccountTurn) bool {
	return slices.ContainsFunc(otherKeys(o, turn.Account, name), func(other accountKey) bool { return other.turn > turn.Turn })
}

// observeAccount finds out whether the target's key is about to take its account over from another key.
func observeAccount(o *Observation) {
	target, account := o.subject.Spec.Target(), o.subject.Account
	if target == nil {
		return
	}
	o.accounts = make(map[string]state.AccountTurn, len(target.Keys))
	if len(target.Keys) > 1 {
		// Nothing says which of several keys stands for which, so they take no turn.
		for _, name := range target.Keys {
			o.accounts[name] = state.AccountTurn{Account: account}
		}
		return
	}
	name := target.Keys[0]
	var last accountKey
	for _, other := range otherKeys(o, account, name) {
		if other.turn > last.turn {
			last = other
		}
	}
	if held := o.Pair.Key(name).SavedRecord; held.Account == account && held.Turn > last.turn {
		return
	}
	o.accounts[name] = state.AccountTurn{Account: account, Turn: last.turn + 1}
	if last.turn == 0 {
		return
	}
	k, supplied := o.Facts.Key(name), o.subject.Supplied
	k.PreviousOwner = &plan.PreviousOwner{
		Ref: last.ref, Published: last.published, Pending: last.pending,
		SameValue: last.saved.Equal(o.inputs[name]),
		Supplied:  supplied.Has(name) && supplied[name].Equal(o.inputs[name]),
		TurnLost:  k.Published && o.Pair.Companion == nil && o.Pair.LostHistory(),
	}
}
