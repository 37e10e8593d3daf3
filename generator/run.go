package generator

import (
	"context"
	"time"

	"github.com/secretseed/secretseed/generator/internal/loop"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// RunOptions configure [Generator.Run].
type RunOptions struct {
	// Spec is the spec to start with.
	Spec *specs.Spec
	// Updates, if not nil, delivers specs that replace it.
	Updates <-chan *specs.Spec
	// Apply holds the options of each pass.
	Apply ApplyOptions
	// PassTimeout bounds each pass. Zero means no bound.
	PassTimeout time.Duration
	// AfterPass, if not nil, gets what [Generator.Apply] would have returned for each pass.
	AfterPass func(*report.Pass, error)
}

// Run applies the spec, and again whenever it or one of its Secrets changes or a
// rotation is due. It tries again after any failure, and returns nil when ctx
// ends. Its only error is a [UsageError] for options that do not fit the first spec.
func (g *Generator) Run(ctx context.Context, options RunOptions) error {
	if err := options.Apply.check(options.Spec); err != nil {
		options.afterPass(nil, err)
		return err
	}
	onePass := func(ctx context.Context, spec *specs.Spec) (*loop.Pass, error) {
		if options.PassTimeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, options.PassTimeout)
			defer cancel()
		}
		// The loop has other Secrets to see to, so it does not wait for another run's claim.
		p, r, err := g.apply(ctx, spec, options.Apply, mode{impatient: true})
		options.afterPass(r, err)
		if err != nil {
			return nil, err
		}
		return &loop.Pass{
			Report: r, Versions: p.Versions(), ListVersion: p.Listing().Version,
			Wake: p.Wake(), Unfinished: p.session.Unfinished() || p.readersWait, Await: p.session.Await,
		}, nil
	}
	loop.Run(ctx, loop.Config{Spec: options.Spec, Updates: options.Updates, Pass: onePass, Secrets: g.secrets, Log: g.log})
	return nil
}

func (o RunOptions) afterPass(r *report.Pass, err error) {
	if o.AfterPass != nil {
		o.AfterPass(r, err)
	}
}
