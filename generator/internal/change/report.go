package change

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

const (
	// maxHolderRows keeps a table readable. The JSON has every holder.
	maxHolderRows = 20
	// bootstrapGrace is how long an account that has never worked may be refused
	// before that is a failure. Its service may still be starting.
	bootstrapGrace = 24 * time.Hour
)

// Entries says what is still worth saying once no step is left.
func Entries(in *Input) []report.Entry {
	if in.Command.Verify {
		return verdict(in)
	}
	return overlapEntries(in)
}

// DescribeOverlap says where the Secret's overlap stands, or returns nil if it has none.
func DescribeOverlap(in *Input) *report.Overlap {
	o := in.Overlap()
	if o == nil {
		return nil
	}
	limits := limitsOf(in)
	r := &report.Overlap{Keys: o.Changed, Since: cmp.Or(o.FirstPublished, o.Began), NotBefore: limits.notBefore, Deadline: limits.deadline, Stuck: in.reached(limits.stuck), Phase: report.PhaseRevoking}
	if found := in.Findings.Consumers; found != nil {
		r.Holders = slices.Clone(found.Holders)
	}
	if holder := sessionsHolder(in); holder != nil {
		r.Holders = append(r.Holders, *holder)
	}
	switch {
	case o.Revocation != nil:
	case o.Delivered.IsZero():
		r.Phase = report.PhaseDelivering
	case len(r.Holders) > 0:
		r.Phase = report.PhaseHeld
	case !in.reached(limits.notBefore):
		r.Phase = report.PhaseWaiting
	}
	return r
}

// overlapEntries says why the old values are still valid. That is no failure,
// unless `revoke` was asked for or the overlap is stuck.
func overlapEntries(in *Input) []report.Entry {
	r := DescribeOverlap(in)
	if r == nil {
		return nil
	}
	head := report.Entry{Action: report.Waiting, Why: "the old value stays valid " + overlapWaitsFor(in, r)}
	switch {
	case in.Command.Revoke && len(r.Holders) > 0:
		head = report.Entry{Action: report.Blocked, Why: "the old value may be in use; restart or stop what is listed here, since --force would fail its logins"}
	case in.Command.Revoke:
		head.Action = report.Failed
	case in.Command.Unattended && r.Stuck && !in.Command.Deploying:
		head.Action, head.Why = report.Failed, "its overlap is stuck: "+head.Why
	}
	all := []report.Entry{head}
	for _, holder := range r.Holders[:min(len(r.Holders), maxHolderRows)] {
		all = append(all, report.Entry{Action: report.Waiting, Why: holder.String() + ": " + holder.Why})
	}
	if more := len(r.Holders) - maxHolderRows; more > 0 {
		all = append(all, report.Entry{Action: report.Waiting, Why: fmt.Sprintf("and %d more holders, which `-o json` lists", more)})
	}
	return all
}

func overlapWaitsFor(in *Input, r *report.Overlap) string {
	switch login := in.lastLogin(); {
	case in.Overlap().Wait == state.ForBundles && r.Phase != report.PhaseWaiting:
		return "and issues the leaves, until every pod has a bundle with the new root"
	case in.Overlap().Wait == state.ForNext && (r.Phase != report.PhaseWaiting || in.Command.Revoke):
		return "and published, until every pod has a bundle with the next certificate"
	case in.Overlap().Wait == state.ForNext:
		return "and published until " + state.Stamp(r.NotBefore.UTC()) + ", when the bundles have had the next certificate for `overlap`"
	case r.Phase == report.PhaseDelivering:
		return "until every copy has the new one, and no pod holds the old"
	case r.Phase == report.PhaseHeld:
		return "until no pod or session can be using it"
	case r.Phase == report.PhaseWaiting && !in.Command.Revoke:
		return "until " + state.Stamp(r.NotBefore.UTC()) + ", when `overlap` has passed"
	case in.Overlap().OnService && in.Spec.Target() == nil:
		return "because " + targetMissing
	case in.Service != nil && in.Service.Refusal != nil:
		return "until the new one logs in"
	case login != nil && login.Error != "":
		return "until the new one logs in: " + login.Error
	}
	return "until `apply` revokes it"
}

// verdict is the answer to a `verify`. [DescribeLogin] has that for a password that is refused.
func verdict(in *Input) []report.Entry {
	entry := report.Entry{Action: report.Failed}
	repaired, admin, survey := in.Findings.Answers[step.Repair] != nil, in.Findings.Answers[step.LoginAsAdmin], in.Findings.Answers[step.Survey]
	switch found, unprovable := in.lastLogin(), whyUnprovable(in); {
	case unprovable != "":
		entry.Why = "cannot be verified: " + unprovable
	case found == nil || found.Outcome == Refused && !repaired:
		return nil
	case found.Outcome == Proved && repaired:
		entry = report.Entry{Action: report.Repaired, Why: "was refused; the admin has set the published value, and it logs in"}
	case admin != nil && admin.Error != "":
		entry.Why = "the password in the Secret logs in, but the admin cannot, so it could not be rotated: " + admin.Error
	case found.Outcome == Proved && survey != nil && survey.Error != "":
		entry.Why = "the password in the Secret logs in, but its accounts and their rights could not be checked: " + survey.Error
	case found.Outcome == Proved && survey != nil:
		entry = report.Entry{Action: report.Verified, Why: "the password in the Secret logs in, and its accounts have the rights that the spec gives them"}
	case found.Outcome == Proved:
		entry = report.Entry{Action: report.Verified, Why: "the password in the Secret logs in"}
	case repaired:
		entry.Why = "could not be repaired: " + found.Error
	default:
		entry.Why = "cannot be verified: " + found.Error
	}
	return []report.Entry{entry}
}

// DescribeLogin says what is wrong with the published password, or is empty. That fails a pass
// unless the account may only be waiting to be set up, or the command is about something else.
func DescribeLogin(in *Input) (why string, fails bool) {
	login := in.lastLogin()
	if in.Service == nil || in.Service.Refusal == nil {
		if login != nil && login.Outcome == Failed && in.Command.Unattended && in.Overlap() == nil {
			return "could not find out whether the published password logs in: " + login.Error, false
		}
		return "", false
	}
	r := in.Service.Refusal
	why = fmt.Sprintf("the published password has not logged in since %s: %s; %s", state.Stamp(r.Since.UTC().Truncate(time.Minute)), r.LastError, refusalRemedy(in))
	established := r.Worked || in.Now.Sub(r.Since) >= bootstrapGrace
	justRefused := login != nil && (login.Outcome == Refused || in.Findings.Answers[step.Repair] != nil)
	return why, in.Companion.Pending != nil && r.IsLockout() ||
		(in.Command.Verify || in.Command.Recovering) && justRefused ||
		in.Command.Unattended && established && !in.Command.Deploying
}

func refusalRemedy(in *Input) string {
	const set = "`set` it to what the service has"
	switch {
	case in.Companion.Pending != nil:
		return "the service may have the pending value, which `apply` publishes once it logs in"
	case in.Spec.Target().HasAdmin:
		return fmt.Sprintf("%s, or have the admin set it: secretseed verify -f SPEC %s --repair", set, in.Spec.Name)
	}
	return set + ", or give the service the published value by hand (`verify --repair` needs an admin)"
}
