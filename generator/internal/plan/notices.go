package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/report"
)

// Notices are what every report says of a Secret for as long as it is true,
// whichever steps a pass takes.
type Notices struct {
	Entries []report.Entry
	// Warnings fail nothing. Each starts with the name of its Secret or key.
	Warnings []string
}

// WarningsBeside leaves out the warnings that one of the Secret's entries already gives.
func (n Notices) WarningsBeside(secret string, entries []report.Entry) []string {
	return slices.DeleteFunc(slices.Clone(n.Warnings), func(warning string) bool {
		return slices.ContainsFunc(entries, func(e report.Entry) bool { return warning == secret+"/"+e.Key+": "+e.Why })
	})
}

// NoticesOf returns them for the Secret as it stands in the input.
func NoticesOf(in *Input) Notices {
	var n Notices
	switch why, fails := change.DescribeLogin(in.Change()); {
	case fails:
		n.Entries = []report.Entry{{Action: report.Refused, Why: why}}
	case why != "":
		n.Warnings = []string{in.Spec.Name + ": " + why}
	}
	embeddedNotice(in, &n)
	if !in.is(Apply) {
		return n
	}
	warn := func(name, text string) { n.Warnings = append(n.Warnings, name+": "+text) }
	if owner := in.Secret.DeletedWith; owner != "" && in.Secret.Controller == "" {
		warn(in.Spec.Name, fmt.Sprintf("is deleted whenever %s is; its companion keeps the values, but remove that ownerReference", owner))
	}
	for i := range in.Keys {
		if k := &in.Keys[i]; k.heldBack() {
			warn(in.Spec.Name+"/"+k.Name, k.whyHeldBack())
		}
	}
	return n
}
