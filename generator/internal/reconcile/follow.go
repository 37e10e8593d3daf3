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

// follow takes the changes of the pass's Secrets to the pods. It restarts what asks for it, gives each task that has an overlap
// its finding, and reports whether there was any such task. It runs between two rounds, so every Secret that can be published has been.
func (p *Pass) follow(ctx context.Context) (again bool, err error) {
	var changes []delivery.Change
	// lagging has, for each overlap, the Secrets of ours that still have its old values.
	lagging, holders := map[*task][]report.Holder{}, p.findOldValues()
	for _, t := range p.tasks {
		if verb := t.request.Verb; verb == plan.Verify || verb == plan.Prune {
			continue
		}
		overlap := t.overlapToFollow()
		changes = append(changes, t.commitsBeside(overlap)...)
		if overlap != nil && t.request.Verb != plan.Follow {
			followed, unpublished := t.changeOfOverlap(overlap)
			changes, lagging[t] = append(changes, followed), append(unpublished, t.leftBehind(overlap, holders)...)
		}
	}
	if changes == nil {
		return false, nil
	}
	findings, err := p.Consumers.Advance(ctx, p.sources(), changes, &p.generalWarnings)
	for i, found := range findings {
		followed, t := changes[i], p.byName[changes[i].Secret]
		t.noteRestarts(ctx, found.Restarts)
		if followed.Overlap && followed.Seq > 0 {
			progress := state.Progress{Published: followed.At, Copies: found.Copies, Delivered: found.Delivered}
			if lagging[t] != nil {
				progress = t.actor.pair.Companion.Overlap.Progress
			}
			overwritten := p.putRightSince(t.actor.pair.Companion.Overlap.Published, followed.Keys)
			t.relapsed = overwritten != nil
			t.actor.resume(&change.Consumers{Progress: progress, Holders: slices.Concat(lagging[t], overwritten, found.Holders), Relapsed: t.relapsed})
			again = true
		}
	}
	return again, err
}

// commitsBeside returns the recent changes, but for the overlap's, that every Secret of ours has followed.
func (t *task) commitsBeside(overlap *state.Overlap) []delivery.Change {
	var changes []delivery.Change
	for _, c := range t.result.commits {
		if overlap != nil && c.Seq == overlap.Seq {
			continue
		}
		reached := c.Reach(t.derived(), t.secret.Name)
		if at, lagging := t.published(reached); len(reached) > 0 && lagging == nil {
			changes = append(changes, t.asOurs(delivery.Change{Seq: c.Seq, Keys: reached, At: at, WrongFrom: c.WrongFrom}))
		}
	}
	return changes
}

func (t *task) changeOfOverlap(overlap *state.Overlap) (followed delivery.Change, lagging []report.Holder) {
	reached := t.derived().Awaited(t.secret.Name, overlap.Changed, overlap.Wait)
	at, lagging := t.published(reached)
	if t.result.source.ChangedAt.After(at) {
		at = t.result.source.ChangedAt
	}
	if !overlap.Published.IsZero() {
		at = overlap.Published
	}
	followed = delivery.Change{Seq: overlap.Seq, Keys: reached, At: at, Overlap: true, Copies: overlap.Copies}
	if lagging != nil {
		followed.Lagging = lagging[0].Name
	}
	return t.asOurs(followed), lagging
}

// asOurs adds what a change has from the task's Secret.
func (t *task) asOurs(followed delivery.Change) delivery.Change {
	followed.Secret, followed.LatestSeq, followed.Fresh = t.secret.Name, t.result.seq, followed.Seq > t.result.foundSeq
	if t.DryRun && followed.Fresh {
		// It has only been pretended.
		followed.Seq, followed.Fresh = 0, false
	}
	return followed
}

// published returns when the last of the reached Secrets was written, and those that the pass could not bring up to date.
func (p *Pass) published(reached map[string][]string) (at time.Time, lagging []report.Holder) {
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		t := p.byName[name]
		if t == nil || !t.result.readable || slices.ContainsFunc(t.result.underived, func(key string) bool { return slices.Contains(reached[name], key) }) {
			why := "it derives from the changed key, and has not followed it; mend what its own report says"
			lagging = append(lagging, report.Holder{Kind: report.KindSecret, Namespace: p.spec.Namespace, Name: name, Why: why})
		} else if changed := t.result.source.ChangedAt; changed.After(at) {
			at = changed
		}
	}
	return at, lagging
}

// putRightSince names the Secrets in which someone has overwritten a key that a change reached, as an old manifest does.
func (p *Pass) putRightSince(published time.Time, reached map[string][]string) (holders []report.Holder) {
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		t := p.byName[name]
		if t != nil && !published.IsZero() && slices.ContainsFunc(reached[name], func(key string) bool { return t.result.putRight[key].After(published) }) {
			why := "someone has overwritten what it derives from the changed key, and pods may have started with that"
			holders = append(holders, report.Holder{Kind: report.KindSecret, Namespace: p.spec.Namespace, Name: name, Why: why})
		}
	}
	return holders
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
func (t *task) leftBehind(overlap *state.Overlap, oldValues map[specs.Ref][]observe.Holder) []report.Holder {
	var holders []report.Holder
	for _, key := range overlap.Changed {
		for _, holder := range oldValues[specs.Ref{Secret: t.secret.Name, Key: key}] {
			why := "its key " + holder.Key + " still has the old value; have that follow the new one, or point its consumers elsewhere and `prune` it"
			holders = append(holders, report.Holder{Kind: report.KindSecret, Namespace: t.spec.Namespace, Name: holder.Secret, Why: why})
		}
	}
	return holders
}

func (t *task) noteRestarts(ctx context.Context, restarts []report.Restart) {
	for _, restart := range restarts {
		i := slices.IndexFunc(t.restarts, func(known report.Restart) bool { return known.String() == restart.String() })
		if i < 0 {
			i, t.restarts = len(t.restarts), append(t.restarts, report.Restart{})
		}
		if restart.Began && !t.restarts[i].Began {
			t.events.Announce(ctx, &store.Pair{Secret: t.result.object}, restartEntries([]report.Restart{restart}))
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
