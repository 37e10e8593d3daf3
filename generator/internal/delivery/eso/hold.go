package eso

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// FrozenBy names the setting that keeps the consumer from taking a new value, if one does.
func (c *Consumer) FrozenBy() string {
	interval, err := time.ParseDuration(c.Spec.RefreshInterval)
	onChange := c.Spec.RefreshPolicy == "OnChange"
	switch {
	case c.pushesOnce:
		return "its updatePolicy is IfNotExists"
	case c.Spec.RefreshPolicy == "CreatedOnce":
		return "its refreshPolicy is CreatedOnce"
	case c.Spec.Copy.Immutable:
		return "its target is immutable"
	case !onChange && err == nil && interval <= 0:
		return "its refreshInterval is 0"
	case onChange && c.hasGenerator():
		// OnChange is how an author keeps generated values stable, and a refresh would replace them.
		return "its refreshPolicy is OnChange, and a refresh would also replace what its generator made"
	}
	return ""
}

// renewal says how to make a frozen consumer take a new value. The operator puts
// back only a copy that it owns, and others may have keys in one that it merges into.
func (c *Consumer) renewal() string {
	switch copied := c.Spec.Copy; {
	case c.pushesOnce:
		return "set updatePolicy: Replace"
	case c.pushes():
		return "change one of its annotations"
	case copied.Immutable:
		// Under the same name, nodes would go on serving the old Secret from their caches.
		return "replace it with a new ExternalSecret whose Secret has another name"
	case copied.CreationPolicy == "" || copied.CreationPolicy == "Owner":
		return "delete Secret " + c.CopyName() + ", which the operator then makes again"
	}
	return "delete the ExternalSecret and create it again, but keep its Secret"
}

func (c *Consumer) hasGenerator() bool {
	generates := func(source *api.SourceRef) bool { return source != nil && source.GeneratorRef != nil }
	return slices.ContainsFunc(c.Spec.DataFrom, func(entry api.DataFrom) bool { return generates(entry.SourceRef) }) ||
		slices.ContainsFunc(c.Spec.Data, func(entry api.Data) bool { return generates(entry.SourceRef) })
}

// heldBy says why the consumer must not be prompted now, though it will sync in time.
// It is empty if it may be.
func (c *Consumer) heldBy(lastSync, now time.Time) string {
	switch {
	case c.hasGenerator():
		why := "a refresh would also replace what its generator made"
		if interval, err := time.ParseDuration(cmp.Or(c.Spec.RefreshInterval, "1h")); err == nil && !lastSync.IsZero() {
			why += fmt.Sprintf("; it syncs by itself at %s", stamp(lastSync.Add(interval)))
		}
		return why
	case !windowsAllow(c.Spec.SyncWindows, now):
		return "its syncWindows do not allow a refresh now"
	}
	return ""
}

// windowsAllow follows the operator: a window includes both its ends, and one that does not parse is never open.
func windowsAllow(windows *api.SyncWindows, now time.Time) bool {
	if windows == nil || len(windows.Windows) == 0 {
		return true
	}
	open := false
	for _, window := range windows.Windows {
		duration, err := time.ParseDuration(window.Duration)
		// The parser panics on a time zone that no schedule follows.
		if err != nil || strings.Contains(window.Schedule, "TZ=") && !strings.Contains(window.Schedule, " ") {
			continue
		}
		if schedule, err := cron.ParseStandard(window.Schedule); err == nil {
			start := schedule.Next(now.UTC().Add(-duration - time.Second))
			open = open || !start.IsZero() && !start.After(now)
		}
	}
	return open == (windows.Kind == "allow")
}
