package delivery

import (
	"context"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Options say what a pass wants of the consumers.
type Options struct {
	// DryRun only describes them, and Tree also what they lead to.
	DryRun, Tree bool
	// Wait has Finish return only once they have synced.
	Wait bool
}

// Session is one pass's dealings with the consumers.
type Session struct {
	*Client
	scope   eso.Scope
	options Options
	// refresher is nil in a dry run.
	refresher *eso.Refresher
	// interrupted is true once a request has met an error that may pass.
	interrupted bool
	// findings are those of the last Advance.
	findings []Finding
}

// Begin makes no request. spec is nil for a command that has none.
func (c *Client) Begin(namespace string, spec *specs.Spec, options Options) *Session {
	s := &Session{Client: c, scope: eso.Scope{Namespace: namespace, Spec: spec, DryRun: options.DryRun}, options: options}
	if !options.DryRun {
		s.refresher = eso.NewRefresher(c.operators, namespace, spec)
	}
	return s
}

// Copy is a Secret into which a consumer has written one of our values.
type Copy = eso.Copy

// Copies returns the consumers' copies of the spec's Secrets, of those that their keys are moved from,
// and of those named, which is all that a session with no spec has. There are none if ESO is not installed.
func (s *Session) Copies(ctx context.Context, names ...string) ([]Copy, error) {
	copies, _, err := eso.Copies(ctx, s.operators, s.scope.Namespace, s.scope.Spec, names...)
	return copies, unlessAbsent(err)
}

// Ended has the consumers of a Secret that has changed refreshed in the background.
func (s *Session) Ended(source Source) {
	if s.refresher != nil {
		s.refresher.Ended(source)
	}
}

// Finish refreshes the consumers that are still owed it, and lists them in the report.
// stopped is true if the pass did not get through. It fails only with [Options.Wait].
func (s *Session) Finish(ctx context.Context, sources []Source, stopped bool, pass *report.Pass) error {
	scope := s.scope
	scope.Sources = sources
	switch {
	case s.refresher == nil && stopped:
		return nil
	case s.refresher == nil:
		s.warn(&pass.Warnings, "consumers are not shown", unlessAbsent(eso.Describe(ctx, s.operators, scope, s.options.Tree, pass)))
		return nil
	case stopped:
		// With an ended context the refresher prompts only for what has changed, and not for long.
		ended, end := context.WithCancel(ctx)
		end()
		_ = s.refresher.Finish(ended, sources, false, pass)
		return nil
	}
	err := unlessAbsent(s.refresher.Finish(ctx, sources, s.options.Wait, pass))
	s.interrupted = s.interrupted || err != nil && !kube.Denied(err)
	s.refresher = eso.NewRefresher(s.operators, s.scope.Namespace, s.scope.Spec)
	s.logRefreshed(pass)
	if s.options.Wait && err != nil {
		return fmt.Errorf("waiting for consumers: %w", err)
	}
	s.warn(&pass.Warnings, "ExternalSecrets will not see a change until their own next refresh", err)
	return nil
}

func (s *Session) logRefreshed(pass *report.Pass) {
	for i := range pass.Secrets {
		for _, consumer := range pass.Secrets[i].Consumers {
			if consumer.Refreshed {
				s.log.V(1).Info("refreshed a consumer", "secret", pass.Secrets[i].Name, "namespace", consumer.Namespace, "name", consumer.Name)
			}
		}
	}
}
