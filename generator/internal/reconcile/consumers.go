package reconcile

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/report"
)

// Consumers is how a pass reaches the ExternalSecrets that read its Secrets.
type Consumers interface {
	// Traces looks for copies and pods that show that Secrets have existed. It returns what it found, even with an error.
	Traces(ctx context.Context) ([]delivery.Trace, error)
	// Ended is told of each Secret as soon as the pass is done with it.
	Ended(delivery.Source)
	// Finish ends a round, even one that stopped early, and adds the consumers to the report.
	Finish(ctx context.Context, sources []delivery.Source, stopped bool, r *report.Pass) error
	// Look says what changes that have not been made yet would reach.
	Look(ctx context.Context, sources []delivery.Source, changes []delivery.Change) []delivery.Finding
	// Advance restarts what asks for it, and says how far each change has got. Trouble is added to the warnings.
	Advance(ctx context.Context, sources []delivery.Source, changes []delivery.Change, warnings *[]string) ([]delivery.Finding, error)
}
