package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// rolloutTracker follows the changes of a pass's Secrets to the pods. It runs between
// two rounds of tasks, so every Secret that can be published has been.
type rolloutTracker struct {
	*Pass
	changes []delivery.Change
	// owners has the task of each change, and lagging the Secrets of ours that still have its old values.
	owners  []*task
	lagging [][]report.Holder
	// holders has the keys that contain an old value of any overlap.
	holders map[specs.Ref][]observe.Holder
}

// follow restarts what asks for it, and gives each task that has an overlap its
// finding. It reports whether there was any such task.
func (p *Pass) follow(ctx context.Context) (again bool, err error) {
	f := rolloutTracker{Pass: p, holders: p.findOldValues()}
	for _, t := range p.tasks {
		f.addChanges(t)
	}
	if f.changes == nil {
		return false, nil
	}
	findings, err := p.Consumers.Advance(ctx, p.sources(), f.changes, &p.warnings)
	for i, found := range findings {
		t, followed := f.owners[i], f.changes[i]
		f.noteRestarts(ctx, t, found.Restarts)
		if followed.Overlap && followed.Seq > 0 {
			progress := state.Progress{Published: followed.At, Copies: found.Copies, Delivered: found.Delivered}
			if f.lagging[i] != nil {
				progress = t.work.actor.pair.Companion.Overlap.Progress
			}
			t.work.resume(&change.Consumers{Progress: progress, Holders: slices.Concat(f.lagging[i], found.Holders)})
			again = true
		}
	}
	return again, err
}

func (f *rolloutTracker) addChanges(t *task) {
	r, name := t.result, t.secret.Name
	if verb := t.request.Verb; verb == plan.Verify || verb == plan.Prune {
		return
	}
	overlap := t.overlapToFollow()
	for _, c := range r.commits {
		if overlap != nil && c.Seq == overlap.Seq {
			continue
		}
		reached := c.Reach(f.derived(), name)
		if at, lagging := f.published(reached); len(reached) > 0 && lagging == nil {
			f.add(t, delivery.Change{Seq: c.Seq, Keys: reached, At: at, WrongFrom: c.WrongFrom}, nil)
		}
	}
	if overlap == nil || t.request.Verb == plan.Follow {
		return
	}
	reached := f.derived().Awaited(name, overlap.Changed, overlap.Wait)
	at, lagging := f.published(reached)
	if r.source.ChangedAt.After(at) {
		at = r.source.ChangedAt
	}
	if !overlap.Published.IsZero() {
		at = overlap.Published
	}
	followed := delivery.Change{Seq: overlap.Seq, Keys: reached, At: at, Overlap: true, Copies: overlap.Copies}
	if lagging != nil {
		followed.Lagging = lagging[0].Name
	}
	f.add(t, followed, append(lagging, f.leftBehind(t, overlap)...))
}

func (f *rolloutTracker) add(t *task, followed delivery.Change, lagging []report.Holder) {
	followed.Secret, followed.LatestSeq, followed.Fresh = t.secret.Name, t.result.seq, followed.Seq > t.result.foundSeq
	if f.DryRun && followed.Fresh {
		// It has only been pretended.
		followed.Seq, followed.Fresh = 0, false
	}
	f.changes, f.owners, f.lagging = append(f.changes, followed), append(f.owners, t), append(f.lagging, lagging)
}

// published returns when the last of the reached Secrets was written, and those that the pass could not bring up to date.
func (f *rolloutTracker) published(reached map[string][]string) (at time.Time, lagging []report.Holder) {
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		t := f.byName[name]
		if t == nil || !t.result.readable || slices.ContainsFunc(t.result.underived, func(key string) bool { return slices.Contains(reached[name], key) }) {
			why := "it derives from the changed key, and has not followed it; mend what its own report says"
			lagging = append(lagging, report.Holder{Kind: report.KindSecret, Namespace: f.spec.Namespace, Name: name, Why: why})
		} else if changed := t.result.source.ChangedAt; changed.After(at) {
			at = changed
		}
	}
	return at, lagging
}

// findOldValues searches the owner's Secrets, as the pass has left them, for the old values of all its overlaps.
func (p *Pass) findOldValues() map[specs.Ref][]observe.Holder {
	old := map[specs.Ref]state.Value{}
	for _, t := range p.tasks {
		if overlap := t.overlapToFollow(); overlap != nil {
			for key, v := range overlap.Old.Values {
				if observe.Searchable(t.secret.Key(key)) && !v.Equal(t.result.source.Values[key]) {
					old[specs.Ref{Secret: t.secret.Name, Key: key}] = v
				}
			}
		}
	}
	if len(old) == 0 {
		return nil
	}
	return observe.FindHolders(p.spec, old, func(yield func(string, state.Values) bool) {
		for name, values := range p.listing.Published {
			if t := p.byName[name]; t != nil && t.result.source.Exists {
				values = t.result.source.Values
			}
			if !yield(name, values) {
				return
			}
		}
	})
}

// leftBehind names the keys that still publish one of an overlap's old values, whatever the spec now says of them.
func (f *rolloutTracker) leftBehind(t *task, overlap *state.Overlap) []report.Holder {
	var holders []report.Holder
	for _, key := range overlap.Changed {
		for _, holder := range f.holders[specs.Ref{Secret: t.secret.Name, Key: key}] {
			why := "its key " + holder.Key + " still has the old value; have that follow the new one, or point its consumers elsewhere and `prune` it"
			holders = append(holders, report.Holder{Kind: report.KindSecret, Namespace: f.spec.Namespace, Name: holder.Secret, Why: why})
		}
	}
	return holders
}

func (f *rolloutTracker) noteRestarts(ctx context.Context, t *task, restarts []report.Restart) {
	for _, restart := range restarts {
		i := slices.IndexFunc(t.restarts, func(known report.Restart) bool { return known.String() == restart.String() })
		if i < 0 {
			i, t.restarts = len(t.restarts), append(t.restarts, report.Restart{})
		}
		if restart.Began && !t.restarts[i].Began {
			f.events.Announce(ctx, &store.Pair{Secret: t.result.object}, restartEntries([]report.Restart{restart}))
		}
		restart.Began = restart.Began || t.restarts[i].Began
		t.restarts[i] = restart
	}
}

// restartEntries has a row for each restart that the pass began or would, and for each that cannot go on.
func restartEntries(restarts []report.Restart) []report.Entry {
	var entries []report.Entry
	for _, restart := range restarts {
		switch {
		case restart.Began || restart.State == report.RestartPlanned:
			entries = append(entries, report.Entry{Action: report.Restarted, Why: restart.String() + " reads a key that has changed"})
		case restart.Why != "":
			entries = append(entries, report.Entry{Action: report.Waiting, Why: restart.String() + " is not restarted yet: " + restart.Why})
		}
	}
	return entries
}
