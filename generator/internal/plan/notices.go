package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/report"
)

// These are what every report says of a Secret for as long as it is true, whichever steps a pass takes.

// Refusal returns the row for a published password that does not log in, if that fails the pass.
func Refusal(in *Input) []report.Entry {
	if why, fails := change.DescribeLogin(&in.Input); fails {
		return []report.Entry{{Action: report.Refused, Why: why}}
	}
	return nil
}

// Warnings fail nothing. Each starts with the name of its Secret or key. What one of the rows says already is left out.
func Warnings(in *Input, rows []report.Entry) []string {
	var warnings []string
	warn := func(key, why string) {
		if key == "" {
			warnings = append(warnings, in.Spec.Name+": "+why)
		} else if !slices.ContainsFunc(rows, func(row report.Entry) bool { return row.Key == key && row.Why == why }) {
			warnings = append(warnings, in.Spec.Name+"/"+key+": "+why)
		}
	}
	if why, fails := change.DescribeLogin(&in.Input); why != "" && !fails {
		warn("", why)
	}
	for _, e := range in.Embedded {
		if why := e.warning(in); why != "" {
			warn(e.In, why)
		}
	}
	if !in.is(Apply) {
		return warnings
	}
	if owner := in.Secret.DeletedWith; owner != "" && in.Secret.Controller == "" {
		warn("", fmt.Sprintf("is deleted whenever %s is; its companion keeps the values, but remove that ownerReference", owner))
	}
	for i := range in.Keys {
		if k := &in.Keys[i]; k.heldBack() {
			warn(k.Name, k.whyHeldBack())
		}
	}
	return warnings
}

// Underived names the published keys that lack an input, and so keep an old value.
func Underived(in *Input) []string {
	return in.keys(func(k *Key) bool { return k.Published && k.Lacks != "" })
}
