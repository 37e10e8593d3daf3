package generator

import (
	"cmp"
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// HistoryOptions are for History.
type HistoryOptions struct {
	// Namespace is specs.DefaultNamespace if empty.
	Namespace, Name string
}

// History lists a Secret's versions. It works for a pruned or deleted Secret too.
func (g *Generator) History(ctx context.Context, options HistoryOptions) (*report.History, error) {
	namespace := cmp.Or(options.Namespace, specs.DefaultNamespace)
	pair, err := g.readExisting(ctx, namespace, options.Name)
	if err != nil {
		return nil, err
	}
	return &report.History{Namespace: namespace, Name: options.Name, Versions: versionsOf(pair), Log: logOf(pair)}, nil
}

func logOf(pair *store.Pair) []report.LogEntry {
	if pair.Companion == nil {
		return nil
	}
	var log []report.LogEntry
	for _, e := range slices.Backward(pair.Companion.Log) {
		log = append(log, report.LogEntry{Time: e.Time, Actor: e.Actor, Cause: string(e.Cause), Version: e.Version, Keys: e.Keys})
	}
	return log
}

// versionsOf puts the newest first. A Secret that has yet to get its companion has only one.
func versionsOf(pair *store.Pair) []report.Version {
	c := pair.Companion
	if c == nil {
		return onlyVersion(pair)
	}
	var versions []report.Version
	if c.Pending != nil {
		pending := c.Pending.Version
		pending.Values = c.Current.Values.With(pending.Values)
		versions = append(versions, describeVersion(pending, "pending"))
	}
	versions = append(versions, describeVersion(c.Current, "current"))
	for _, version := range slices.Backward(c.History) {
		versions = append(versions, describeVersion(version, "earlier"))
	}
	return versions
}

func onlyVersion(pair *store.Pair) []report.Version {
	if pair.Secret == nil {
		return nil
	}
	only := report.Version{Number: 1, Status: "current", Created: pair.ChangedAt(), Cause: string(state.ByAdoption), Keys: []string{}}
	for _, key := range pair.Published().Keys() {
		if k := pair.Key(key); (k.Recorded || pair.Record == nil) && !k.Record.Origin.Reproducible() {
			only.Keys = append(only.Keys, key)
			if k.Record.Origin != state.Adopted {
				only.Cause = string(state.ByCreation)
			}
		}
	}
	return []report.Version{only}
}

func describeVersion(v state.Version, status string) report.Version {
	return report.Version{Number: v.Number, Status: status, Created: v.Created, Cause: string(v.Cause), Why: v.Why, Actor: v.Actor, Keys: v.Values.Keys(), Changed: v.Changed}
}
