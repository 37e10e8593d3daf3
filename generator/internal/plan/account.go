package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/specs"
)

// Account is how a key stands with the account that a target changes.
type Account struct {
	// WasTargeted is true if a target has ever read it, and OtherAccount if that was for another account than the spec's.
	WasTargeted, OtherAccount bool
	// TargetDropped is true if the service still goes by it, and the spec has no `target` to tell it of a change.
	TargetDropped bool
	// PreviousOwner is nil unless the key is about to take the account over from another key.
	PreviousOwner *PreviousOwner
	// InUse is set for an `account` key: 1 or 2 if it names the first or the second of its
	// accounts, and 0 if neither. WasInUse is what the companion has stored of that.
	InUse, WasInUse int
}

func (k *Key) isAccount() bool { return k.Spec != nil && k.Spec.Type == specs.TypeAccount }

// blockAccounts stops a spec that has lost track of which account is in use. Going
// on would publish one account's name with the other's password, or revoke the wrong one.
func blockAccounts(in *Input) step.Step {
	if in.Spec.SaysNoTarget() || len(in.Spec.Keys) == 0 {
		return nil
	}
	for i := range in.Keys {
		if why := whyAccountIsWrong(in, &in.Keys[i]); why != "" {
			return step.Blocked(in.Keys[i].Name, why)
		}
	}
	begun, target := begunOverlap(in), in.Spec.Target()
	// Abandoning is the way out of a change that was begun on the wrong server.
	if begun != nil && (in.Request.Verb != Abandon || in.Overlap() != nil) && begun.OnService && target != nil && (begun.AccountKey != target.AccountKey || begun.Where != in.Service.Where) {
		return step.Blocked("", fmt.Sprintf("has an overlap that was begun on %s; put its target and its accounts back as they were until the old password is revoked", begun.Where))
	}
	return nil
}

func whyAccountIsWrong(in *Input, k *Key) string {
	switch {
	case k.isAccount() && k.Edited():
		return "was edited by hand, but the account changes only together with its password; delete the key from the Secret to have it put back"
	case k.isAccount() && k.hasValue() && k.InUse == 0 && in.Spec.Provision() != nil:
		return "names an account that the login does not have; give it the `user` that it had before it was renamed, which by default is the old name with _ for . and -"
	case k.isAccount() && k.hasValue() && k.InUse == 0:
		return fmt.Sprintf("names the account in use, which is neither %q nor %q; put it back in `accounts`", k.Spec.Accounts[0], k.Spec.Accounts[1])
	case k.isAccount() && k.Made && k.Origin == state.Generated && in.first(func(p *Key) bool { return in.Spec.Targets(p.Name) && p.OtherAccount }) != nil:
		return fmt.Sprintf("would start as %q, but the password is that of another account or server; put the account in use first in `accounts`, and change nothing else in the target", k.Spec.Accounts[0])
	case !k.isAccount() && k.WasInUse != 0 && (k.WasInUse == 2 || begunOverlap(in) != nil):
		return "is no longer an `account` key, but the second account is in use or still valid; put the accounts back, and take them out once only the first is"
	}
	return ""
}

// begunOverlap returns the overlap that is on, or else that of the pending change.
func begunOverlap(in *Input) *state.Overlap {
	if c := in.Companion; c != nil && c.Overlap == nil && c.Pending != nil {
		return c.Pending.Overlap
	}
	return in.Overlap()
}
