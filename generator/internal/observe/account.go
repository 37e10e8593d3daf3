package observe

import (
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// Accounts lists, for each account that several Secrets have had, the keys that have been its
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

// FindAccounts parses only the companions whose account another Secret has too, by its companion or by the spec.
// Most have one to themselves, and the task of each parses its own.
func FindAccounts(listing *store.Listing, spec *specs.Spec, accountOf func(*specs.Secret) string) Accounts {
	secrets := make(map[string][]string, len(spec.Secrets))
	add := func(name, account string) {
		if known := secrets[account]; account != "" && (known == nil || known[len(known)-1] != name) {
			secrets[account] = append(known, name)
		}
	}
	for _, secret := range spec.Secrets {
		add(secret.Name, accountOf(secret))
	}
	if len(secrets) == 0 {
		return nil
	}
	for name, companion := range listing.Companions {
		for _, account := range state.AccountsIn(companion.Values, companion.Annotations[state.IndexAnnotation]) {
			add(name, account)
		}
	}
	accounts := Accounts{}
	for account, names := range secrets {
		if len(names) == 1 {
			continue
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			accounts[account] = append(accounts[account], accountKeys(listing.Pair(name), account)...)
		}
	}
	return accounts
}

// accountKeys returns the keys of a pair that have had the account.
func accountKeys(pair *store.Pair, account string) (keys []accountKey) {
	for name := range pair.Saved() {
		if held := pair.Companion.Keys[name]; held.Turn > 0 && held.Account == account {
			key := pair.Key(name)
			keys = append(keys, accountKey{
				ref: specs.Ref{Secret: pair.Name, Key: name}, saved: key.Saved, turn: held.Turn, since: held.Since, changed: held.Changed.Unix(),
				published: key.Saved.Equal(key.Published), proved: pair.Companion.Current.Proved != nil, pending: key.Pending,
			})
		}
	}
	slices.SortFunc(keys, func(a, b accountKey) int { return strings.Compare(a.ref.Key, b.ref.Key) })
	return keys
}

// otherKeys returns the keys but name that have been the password of the
// account. For its own Secret the Pair is newer than the pass's list.
func otherKeys(o *Observation, account, name string) []accountKey {
	others := slices.DeleteFunc(slices.Clone(o.subject.scope.Accounts[account]), func(k accountKey) bool { return k.ref.Secret == o.Pair.Name })
	return append(others, slices.DeleteFunc(accountKeys(o.Pair, account), func(k accountKey) bool { return k.ref.Key == name })...)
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
