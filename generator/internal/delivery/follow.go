package delivery

import (
	"context"
	"fmt"
	"slices"
)

// Look says what changes that have not been made yet would reach. It restarts nothing.
func (s *Session) Look(ctx context.Context, sources []Source, changes []Change) []Finding {
	scope := s.scope
	scope.Sources = sources
	findings, _ := s.advance(ctx, scope, changes, Options{DryRun: true})
	return findings
}

// Advance restarts the workloads that ask for it, and says how far each change has
// got. What cannot be read holds the old value, so it fails only with [Options.Wait].
func (s *Session) Advance(ctx context.Context, sources []Source, changes []Change, warnings *[]string) ([]Finding, error) {
	scope := s.scope
	scope.Sources = sources
	var err error
	s.findings, err = s.advance(ctx, scope, changes, Options{DryRun: s.options.DryRun, Wait: s.options.Wait})
	s.interrupted = s.interrupted || err != nil
	if s.options.Wait && err != nil {
		return s.findings, fmt.Errorf("waiting for restarts: %w", err)
	}
	s.warn(warnings, "pods may not have been restarted", err)
	return s.findings, nil
}

// Unfinished reports whether the pass left work on consumers or pods that another could do.
func (s *Session) Unfinished() bool {
	return s.interrupted || slices.ContainsFunc(s.findings, func(f Finding) bool { return f.Unfinished })
}

// Await returns once a copy may have synced, or a holder gone, since the pass looked.
// If the pass was waiting for neither, it returns when ctx ends.
func (s *Session) Await(ctx context.Context) error { return s.await(ctx, s.findings) }
