package observe

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// LoginRecord returns what the companion is to say of the Secret's `login`, or nil if it has never had one.
// One that has not been made yet follows the spec. One that has stays where it is.
func (o *Observation) LoginRecord() *state.Login {
	var record state.Login
	stored, p := storedLogin(o.Pair.Companion), o.subject.Spec.Provision()
	if p != nil && stored == nil {
		stored = o.prunedPredecessor(p)
	}
	switch {
	case p == nil:
		return stored
	case stored == nil:
		record.Mark = state.NewMark(o.subject.scope.Run, o.Pair.Name)
	default:
		record = *stored
		record.Ended = false
	}
	database := o.subject.Spec.Target().Login.Database
	if !stored.IsMade() && (record.Database != database || record.User != p.User || record.Adopted != p.Adopt || !p.Server.IsAt(record.Address)) {
		record = state.Login{Mark: record.Mark, Pruned: record.Pruned, Address: p.Server.Address(), Database: database, User: p.User, Adopted: p.Adopt}
	}
	if p.Server.IsAt(record.Address) {
		record.Server = p.Server.Name
	}
	return &record
}

// prunedPredecessor is the record of the same login under the name that its password is moved from, if
// that was pruned. Its accounts are locked, so the password cannot prove them as in any other rename.
func (o *Observation) prunedPredecessor(p *specs.Provision) *state.Login {
	for _, pair := range o.subject.Fetched[specs.LoginPasswordKey] {
		if l := storedLogin(pair.Companion); l != nil && l.Pruned && l.User == p.User && l.Adopted == p.Adopt &&
			l.Database == o.subject.Spec.Target().Login.Database && p.Server.IsAt(l.Address) {
			return l
		}
	}
	return nil
}

// OwnersLogin returns the record of the login that owns the database. It is nil if that has none yet.
func (o *Observation) OwnersLogin() *state.Login {
	if owner := o.subject.Spec.Provision().Logins[0].Name; owner != o.Pair.Name {
		return storedLogin(o.subject.Sources[owner].Companion)
	}
	return o.LoginRecord()
}

// AllowsNew is true if the user has said that what is lost may be made anew.
func (o *Observation) AllowsNew() bool { return o.subject.Request.AllowNew }

// wantedGrant is for [state.Login.Granted]. The rights are owed again if the database has a new owner, or was made anew.
func wantedGrant(o *Observation) string {
	p := o.subject.Spec.Provision()
	if owner := o.OwnersLogin(); p.Access != specs.AccessOwner && owner != nil {
		return fmt.Sprintf("%s, from %s as of %d", p.Access, owner.User, owner.Made.Unix())
	}
	return string(p.Access)
}

func storedLogin(c *state.Companion) *state.Login {
	if c == nil {
		return nil
	}
	return c.Login
}
