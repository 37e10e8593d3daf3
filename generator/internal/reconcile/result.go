package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// result is what is left of a task once it has ended.
type result struct {
	// report has no name if the pass stopped before the task had anything to say.
	report   report.Secret
	warnings []string
	// source has no name if the Secret could not be read.
	source                          delivery.Source
	secretVersion, companionVersion string
	wake                            time.Time
	// readable is as in the journal, and standing is what the roster is to say of the Secret.
	readable bool
	standing state.Standing
	// underived names the published keys that lack an input, and so keep an old value.
	underived []string
	// putRight has the [state.KeyRecord.WrongAt] of each key that has one.
	putRight map[string]time.Time
	// retired is the companion's list. It is nil unless the roster has yet to remember that.
	retired *state.Retired
	// foundSeq and seq are the companion's before and after the pass, and commits its recent changes.
	foundSeq, seq int64
	commits       []change.Commit
	// object is kept only for the Events of the restarts that those may cause.
	object *kube.Secret
	// pair is kept only for other tasks to derive from.
	pair *store.Pair
}

// notRun is shared, so that a task costs little while its Secret is still in memory. Nothing writes to it.
var notRun = &result{}

// sumUp is given the Pair that the task ended with, or nil if it never had one.
func (j *journal) sumUp(last *store.Pair) *result {
	r := &result{wake: j.wake, readable: j.readable}
	if j.state != "" || len(j.entries) > 0 {
		r.report = report.Secret{Name: j.secret.Name, Description: j.secret.Description, State: cmp.Or(j.state, report.StateFailed)}
		r.report.Entries, r.report.Overlap = slices.Concat(j.entries, j.closing), j.overlap
	}
	if last == nil {
		return r
	}
	shown := j.shown(last)
	r.source = delivery.NewSource(j.secret, shown.Secret, j.changed)
	if j.last != nil {
		r.source.Lost, r.standing, r.underived = plan.LostKeys(j.last), plan.Standing(j.last), plan.Underived(j.last)
		r.warnings = append(plan.Warnings(j.described, r.report.Entries), j.warnings...)
		j.describeAges(&r.report)
	}
	if j.isSource && j.readable {
		r.pair = last
	}
	if c := last.Companion; c != nil && !j.scope.Roster.Remembers(last.Name, c.RetiredForGood()) {
		r.retired = new(c.RetiredForGood())
	}
	r.secretVersion, r.companionVersion = store.Version(last.Secret), store.Version(last.CompanionObject)
	r.foundSeq, r.seq, r.putRight = j.found.Seq(), last.Seq(), last.Record.PutRight()
	if c := last.Companion; c != nil && last.Seq() == c.Seq {
		r.commits = change.RecentCommits(c, last.Secret.ChangedAt, j.scope.Start)
	}
	if last.Secret != nil && (r.commits != nil || j.overlap != nil) {
		r.object = last.Secret.Reference()
	}
	r.report.Changed, r.report.Login = shown.ChangedAt(), describeLogin(j.secret, shown)
	if c := shown.Companion; c != nil {
		j.describeSchedule(&r.report, c, shown.CompanionObject.ChangedAt)
		if proof := c.Current.Proved; proof != nil {
			r.report.LastVerified = proof.At
		}
	}
	if p := shown.Pending(); p != nil {
		r.report.Pending = &report.PendingValue{Keys: p.Values.Keys(), Since: p.Created, LastError: p.LastError, RetryAt: p.RetryAt}
	}
	return r
}

// describeSchedule goes by the spec's schedule, which the companion may not have yet.
func (j *journal) describeSchedule(s *report.Secret, c *state.Companion, written time.Time) {
	clock := c.Clock
	if plan.ClockAhead(clock, j.scope.Start, written) {
		clock = j.scope.Start
	}
	slot := plan.NextSlot(j.secret, j.spec.PauseUntil, plan.Clock(j.secret, c.Schedule, clock, j.scope.Start), j.scope.Start)
	if s.LastRotation, s.NextRotation, s.Overdue = c.LastRotation, slot.Start, slot.IsOverdue(j.scope.Start); !slot.Overdue.Equal(slot.Start) {
		s.OverdueAt = slot.Overdue
	}
}

func describeLogin(secret *specs.Secret, shown *store.Pair) *report.Login {
	p := secret.Provision()
	if p == nil {
		return nil
	}
	login := &report.Login{Server: p.Server.Name, Database: secret.Target().Login.Database, Access: string(p.Access)}
	// Anything else in that key may be a value that must not be shown.
	if name := shown.Published()[specs.LoginUserKey].Reveal(); slices.Contains(p.Accounts(), name) {
		login.Account = name
	}
	return login
}

func (j *journal) describeAges(s *report.Secret) {
	keys := plan.DescribeKeys(j.described, j.ReportKeys)
	for _, key := range keys {
		s.TooOld, s.Expiring = s.TooOld || key.TooOld, s.Expiring || key.Expiring
		if !key.Expires.IsZero() && (s.Expires.IsZero() || key.Expires.Before(s.Expires)) {
			s.Expires = key.Expires
		}
	}
	if j.ReportKeys {
		s.Keys = keys
	}
}

// Report leaves out the Secrets that a pass which stopped early did nothing to.
func (p *Pass) Report() *report.Pass {
	r := &report.Pass{Namespace: p.spec.Namespace, Owner: p.spec.Owner, DryRun: p.DryRun, Warnings: slices.Clone(p.generalWarnings), Secrets: make([]report.Secret, 0, len(p.tasks))}
	for _, t := range p.tasks {
		if s := t.result.report; s.Name != "" {
			s.Consumers, s.Restarts, s.Entries = p.consumers[s.Name], t.restarts, slices.Concat(s.Entries, restartEntries(t.restarts))
			r.Secrets = append(r.Secrets, s)
		}
		r.Warnings = append(r.Warnings, t.result.warnings...)
	}
	if p.ReportUndeclared && p.consumers != nil {
		r.Secrets = append(r.Secrets, p.undeclaredReports()...)
	}
	return r
}

func (p *Pass) undeclaredReports() []report.Secret {
	var reports []report.Secret
	for _, name := range p.Undeclared() {
		pair, why := p.listing.Pair(name), "has left the spec; it stays until `prune` removes it"
		if pair.Companion != nil && pair.Companion.Overlap != nil {
			why = "has left the spec during an overlap, so its old value stays valid; declare it again until that is revoked"
		}
		reports = append(reports, report.Secret{
			Name: name, State: report.StateUndeclared, Changed: pair.ChangedAt(), Consumers: p.consumers[name],
			Entries: []report.Entry{{Action: report.Undeclared, Why: why}},
		})
	}
	return reports
}

// sources describes each Secret that the pass has read. It includes those that a
// command did not name, since a consumer may read them beside one that it did.
func (p *Pass) sources() []delivery.Source {
	sources := make([]delivery.Source, 0, len(p.spec.Secrets))
	for _, t := range p.tasks {
		if t.result.source.Name != "" {
			sources = append(sources, t.result.source)
		}
	}
	return append(sources, p.untouchedSources()...)
}

// untouchedSources describes the declared Secrets that have no task, as far as the list shows them.
func (p *Pass) untouchedSources() []delivery.Source {
	var sources []delivery.Source
	for _, secret := range p.spec.Secrets {
		if p.byName[secret.Name] != nil {
			continue
		}
		if stored, known := p.listing.Known(secret.Name); known {
			sources = append(sources, delivery.NewSource(secret, stored, nil))
		}
	}
	return sources
}

// Versions has the resourceVersion of each Secret and companion, as the pass last saw or wrote it.
func (p *Pass) Versions() map[string]string {
	versions := make(map[string]string, len(p.tasks))
	for name, secret := range p.listing.Owned {
		versions[name] = secret.Unpack().ResourceVersion
	}
	for _, companion := range p.listing.Companions {
		versions[companion.Name] = companion.ResourceVersion
	}
	if roster := p.listing.RosterObject; roster != nil {
		versions[roster.Name] = roster.ResourceVersion
	}
	for _, t := range p.tasks {
		if t.result.secretVersion != "" {
			versions[t.secret.Name] = t.result.secretVersion
		}
		if t.result.companionVersion != "" {
			versions[state.CompanionName(t.secret.Name)] = t.result.companionVersion
		}
	}
	return versions
}

// Wake is the earliest time at which a Secret will have more to do, or zero if there is none.
func (p *Pass) Wake() time.Time {
	var wake time.Time
	for _, t := range p.tasks {
		wake = state.FirstAfter(p.scope.Start, wake, t.result.wake)
	}
	return wake
}
