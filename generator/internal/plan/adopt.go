package plan

import (
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

const adoptOnly = "and --adopt-only forbids that"

// blockUnlessAdopting stops an --adopt-only pass at any key that does not have the value that the spec wants.
func blockUnlessAdopting(in *Input) step.Step {
	if !in.Request.AdoptOnly {
		return nil
	}
	blocked := in.entries(func(k *Key) (report.Action, string) {
		switch {
		case k.Changes && k.Published:
			return report.Blocked, "would get another value, " + adoptOnly
		case k.Changes || k.missing():
			return report.Blocked, "would be created, " + adoptOnly
		}
		return "", ""
	})
	if blocked == nil {
		return nil
	}
	return step.Stop{Reason: step.Block, Entries: blocked}
}
