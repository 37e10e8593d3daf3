package restore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Recovery is what the copies have of the keys that one Secret lacks.
type Recovery struct {
	Values state.Values
	// At is when the first of the copies that gave them last synced.
	At time.Time
	// Unissued names the external keys that a copy of the whole Secret lacks too.
	Unissued []string
	// Problems say why a key that has copies gets no value.
	Problems []report.Entry
}

// Recover finds a value for each key that the pair lacks, and whose plain copies all agree.
func (c *Copies) Recover(spec *specs.Spec, secret *specs.Secret, pair *store.Pair) Recovery {
	r, copies := Recovery{Values: state.Values{}}, c.of(secret.Name)
	var account *specs.Key
	for _, key := range secret.Keys {
		switch {
		case !plan.Kept(key) && !plan.Certificate(key) || !pair.Key(key.Name).Latest().Empty():
		case key.Type == specs.TypeAccount:
			account = key
		case plan.Certificate(key) && !key.Certificate.IsCA && !key.Certificate.Pinned:
			// A new one would serve as well, so copies that disagree stop nothing.
			problems := r.Problems
			r.take(key.Name, key.Name, copies, pair)
			r.Problems = problems
		case r.take(key.Name, key.Name, copies, pair):
		case key.MovedFrom != nil && r.takeMoved(c, spec.Namespace, key, pair):
		case key.Type == specs.TypeExternal && slices.ContainsFunc(copies, func(c copied) bool { return c.Plain && c.Key == "" }):
			r.Unissued = append(r.Unissued, key.Name)
		}
	}
	var former []copied
	for _, name := range formerNames(spec, secret) {
		former = append(former, c.of(name)...)
	}
	if account != nil {
		r.takeAccount(account, pair.Saved().With(r.Values).Only(secret.Target().Keys), slices.Concat(former, copies))
	}
	if pair.Secret == nil {
		r.guardUndeclared(secret, pair, copies)
		r.guardUnmoved(spec, secret, former)
	}
	return r
}

// formerNames are the Secrets that it takes values from, and that have left the spec.
func formerNames(spec *specs.Spec, secret *specs.Secret) []string {
	return slices.DeleteFunc(secret.MovedFromSecrets(), func(name string) bool { return spec.Secret(name) != nil })
}

// guardUnmoved is guardUndeclared for the copies of a former name, which go over to the Secret once that is back.
func (r *Recovery) guardUnmoved(spec *specs.Spec, secret *specs.Secret, former []copied) {
	for _, c := range former {
		for _, name := range c.values.Keys() {
			from, key := specs.Ref{Secret: c.Secret, Key: name}, secret.Key(name)
			follows := key != nil && (!plan.Kept(key) || key.Type == specs.TypeAccount)
			if c.Plain && c.Key == "" && !follows && len(spec.HeirsOfKey(from)) == 0 {
				why := fmt.Sprintf("is in the copy %s, and no key is moved from it; give one `movedFrom: %s` to bring it back", place(c.Copy), from)
				r.Problems = append(r.Problems, report.Entry{Key: name, Action: report.Blocked, Why: why})
			}
		}
	}
}

// guardUndeclared keeps the Secret from being published without a key that ESO would then take out of its last copy.
func (r *Recovery) guardUndeclared(secret *specs.Secret, pair *store.Pair, copies []copied) {
	for _, c := range copies {
		for _, name := range c.values.Keys() {
			saved := pair.Companion != nil && pair.Companion.Undeclared.Values.Has(name)
			if c.Plain && c.Key == "" && secret.Key(name) == nil && !saved {
				why := "is in the copy " + place(c.Copy) + " and not in the spec; declare it as `external` to bring it back, or `restore` a backup first"
				r.Problems = append(r.Problems, report.Entry{Key: name, Action: report.Blocked, Why: why})
			}
		}
	}
}

// take gives the key the value that the copies have under name. It reports whether they settle the matter, either way.
func (r *Recovery) take(key, name string, copies []copied, pair *store.Pair) bool {
	var first *copied
	var retired string
	refuse := func(why string) bool {
		r.Problems = append(r.Problems, report.Entry{Key: key, Action: report.Blocked, Why: why})
		return true
	}
	for _, c := range copies {
		switch v := c.plain(name); {
		case c.Plain && c.reads(name) && c.err != nil:
			return refuse(fmt.Sprintf("its copy in %s cannot be read, so it may disagree with the others: %v", place(c.Copy), c.err))
		case v.Empty():
		case pair.IsRetired(key, v):
			retired = place(c.Copy)
		case first == nil:
			first = &c
		case !v.Equal(first.plain(name)):
			return refuse(fmt.Sprintf("its copies in %s and %s differ; find out which is right, and `set` that", place(first.Copy), place(c.Copy)))
		}
	}
	if first == nil {
		return retired != "" && refuse("its copy in "+retired+" has only a value that was retired; `set` the right one, or go back with `rollback`")
	}
	if r.Values[key] = first.plain(name); r.At.IsZero() || first.LastSync.Before(r.At) {
		r.At = first.LastSync
	}
	return true
}

// takeMoved is take for a key's former name. If that still has a value it is left for `apply` to move, since a copy may be older.
func (r *Recovery) takeMoved(c *Copies, namespace string, key *specs.Key, pair *store.Pair) bool {
	from := key.MovedFrom
	copies := c.of(from.Secret)
	if len(copies) == 0 {
		return false
	}
	source, err := c.original(namespace, from.Secret)
	if err != nil {
		why := fmt.Sprintf("is moved from %s, which cannot be read and may be newer than its copies: %v", from, err)
		r.Problems = append(r.Problems, report.Entry{Key: key.Name, Action: report.Blocked, Why: why})
		return true
	}
	return !source.Key(from.Key).Own().Empty() || r.take(key.Name, from.Key, copies, pair)
}

// takeAccount goes only by a copy that has the password too, since another may be from before the last rotation.
func (r *Recovery) takeAccount(key *specs.Key, passwords state.Values, copies []copied) {
	for _, c := range copies {
		for _, password := range passwords {
			if account := c.accountBeside(key, password); !account.Empty() {
				r.Values[key.Name] = account
			}
		}
	}
}

// accountBeside returns the account that the copy has with that password: as a key, or in a URL.
func (c copied) accountBeside(key *specs.Key, password state.Value) state.Value {
	for _, v := range c.values {
		if !v.Equal(password) && !value.Embeds(v, password) {
			continue
		}
		if account := c.plain(key.Name); !account.Empty() {
			return account
		}
		login := v.Reveal()
		if _, afterScheme, ok := strings.Cut(login, "://"); ok {
			login = afterScheme
		}
		if user, _, ok := strings.Cut(login, ":"); ok && slices.Contains(key.Accounts, user) {
			return state.TextValue(user)
		}
	}
	return state.Value{}
}
