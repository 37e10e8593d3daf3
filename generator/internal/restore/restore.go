// Package restore puts a backup's Secrets back. It compares each with the
// cluster's, lets package plan decide what to take, and writes that.
package restore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/events"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Pairs puts each Secret in the manifests together with its companion, in order of name.
func Pairs(manifests []corev1.Secret) []*store.Pair {
	objects, names := map[string]*kube.Secret{}, map[string]bool{}
	for i := range manifests {
		m := &manifests[i]
		objects[m.Name] = kube.FromManifest(m)
		if name := m.Annotations[state.CompanionAnnotation]; state.CompanionName(name) == m.Name {
			names[name] = true
		} else if !state.IsCompanionName(m.Name) {
			names[m.Name] = true
		}
	}
	var pairs []*store.Pair
	for _, name := range slices.Sorted(maps.Keys(names)) {
		pairs = append(pairs, store.NewPair(name, objects[name], objects[state.CompanionName(name)]))
	}
	return pairs
}

// Restorer restores into one namespace.
type Restorer struct {
	Store  store.Store
	Copies *Copies
	// Overwrite replaces values that differ, and keeps them in history.
	Overwrite bool
	Log       logr.Logger
	Progress  workers.Progress
}

// Run returns a report for each Secret that it got to, and the Secrets as their consumers now find them.
func (r Restorer) Run(ctx context.Context, backups []*store.Pair) ([]report.Secret, []delivery.Source, error) {
	live := &store.Listing{}
	if i := slices.IndexFunc(backups, func(pair *store.Pair) bool { return pair.Owner() != "" }); i >= 0 {
		var err error
		if live, err = r.Store.List(ctx, backups[i].Owner(), nil); err != nil {
			return nil, nil, err
		}
		if err := r.noteLoss(ctx, backups, live); err != nil {
			return nil, nil, err
		}
	}
	backups = followRenames(backups, live)
	outdated := findOutdated(backups, live, r.Copies, r.Overwrite)
	reports, sources := make([]report.Secret, len(backups)), make([]delivery.Source, len(backups))
	announcer := &events.Announcer{Store: r.Store, Log: r.Log}
	err := workers.Each(ctx, len(backups), r.Progress, func(ctx context.Context, i int, _ *workers.Place) error {
		name := backups[i].Name
		m, err := r.restore(ctx, backups[i], live.Roster, outdated)
		switch {
		case store.EndsPass(ctx, err):
			return err
		case errors.Is(err, state.ErrTooLarge):
			reports[i] = report.Secret{Name: name, State: report.StateBlocked, Entries: []report.Entry{{Action: report.Blocked, Why: plan.TooLarge.Why}}}
		case err != nil:
			reports[i] = report.Secret{Name: name, State: report.StateFailed, Entries: []report.Entry{{Action: report.Failed, Why: err.Error()}}}
		default:
			if m.secret != nil {
				announcer.Announce(ctx, m.live, m.entries)
			}
			reports[i], sources[i] = m.report(), delivery.NewSource(&specs.Secret{Name: name}, m.live.Secret, m.changed)
			sources[i].Lost = m.withheld
		}
		return nil
	})
	reports = slices.DeleteFunc(reports, func(s report.Secret) bool { return s.Name == "" })
	return reports, slices.DeleteFunc(sources, func(s delivery.Source) bool { return s.Name == "" }), err
}

// noteLoss tells the roster, before anything is put back, which Secrets may have had more than the backup has.
func (r Restorer) noteLoss(ctx context.Context, backups []*store.Pair, live *store.Listing) error {
	lost := map[string]state.Standing{}
	for _, backup := range backups {
		if !live.HasCompanion(backup.Name) && live.Roster.Of(backup.Name) != state.Lost {
			lost[backup.Name] = state.Lost
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return r.Store.UpdateRoster(ctx, live, func(old *state.Roster) *state.Roster {
		roster := old.With(lost)
		roster.Restored = roster.Restored || old == nil
		return roster
	})
}

// restore puts back one Secret, and starts again after a conflict.
func (r Restorer) restore(ctx context.Context, backup *store.Pair, roster *state.Roster, outdated outdated) (*merge, error) {
	for range store.MaxConflicts {
		live, err := r.Store.Read(ctx, backup.Name)
		if err != nil {
			return nil, err
		}
		live = live.Remembering(roster)
		m := &merge{live: live, overwrite: r.Overwrite}
		m.backup, m.withheld = outdated.withhold(backup, live)
		if err := m.carryOut(decide(live, m.backup, r.Overwrite)); err != nil {
			return nil, err
		}
		for _, key := range m.withheld {
			m.entries = append(m.entries, outdated[specs.Ref{Secret: backup.Name, Key: key}])
		}
		if err := r.write(ctx, m); !errors.Is(err, store.ErrConflict) {
			return m, err
		}
	}
	return nil, store.ErrTooManyConflicts
}

// write stores the companion first, as everywhere.
func (r Restorer) write(ctx context.Context, m *merge) (err error) {
	if m.companion != nil {
		m.companion.Note(state.LogEntry{Time: state.Now(), Actor: r.Store.Actor(ctx), Cause: state.ByRestore, Version: m.companion.Current.Number, Keys: m.changed})
		if m.live, err = r.Store.WriteCompanion(ctx, m.live, m.companion, cmp.Or(m.backup.Owner(), m.live.Owner())); err != nil {
			return err
		}
	}
	if m.secret != nil {
		m.live, err = r.Store.WriteSecret(ctx, m.live, m.secret)
	}
	return err
}
