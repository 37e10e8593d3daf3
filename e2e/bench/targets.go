package main

import (
	"context"
	"fmt"
	"time"
)

// What the chart gives a pass by default.
const (
	chartMemory      = 384 << 20
	chartMemoryLimit = "GOMEMLIMIT=307MiB"
	chartTimeout     = 300 * time.Second
)

// mostSecrets is the largest spec that secretseed takes.
const mostSecrets = 50000

// targets is the no-op of a cluster in which every Secret is a database's password, and none is due for a login.
func (b *bench) targets(ctx context.Context) ([]row, error) {
	return b.withTargets(ctx, 10000, func(s *site) ([]row, error) {
		results, err := interleave(ctx, b.repeats, contender{"no-op with targets", s.apply}, contender{"paged list", s.timeList})
		if err != nil {
			return nil, err
		}
		return []row{
			atMost(2, "No-op over 10,000, each with a target", results[0], results[1], "paged list"),
			peakAtMost(120<<20, "Peak memory of the no-op over 10,000 with targets", results[0].peak()),
		}, nil
	})
}

// largest is that no-op for the largest spec, in the environment that the chart gives it.
func (b *bench) largest(ctx context.Context) ([]row, error) {
	inChart := *b
	inChart.environment = []string{chartMemoryLimit}
	return inChart.withTargets(ctx, mostSecrets, func(s *site) ([]row, error) {
		shortPages := func(ctx context.Context) (sample, error) {
			return s.timeBare(unlimited, func(c *bare) error {
				_, err := c.listInPages(ctx, pageSize)
				return err
			})
		}
		results, err := interleave(ctx, b.repeats, contender{"no-op over 50,000", s.apply}, contender{"paged list", s.timeList}, contender{"in pages of 500", shortPages})
		if err != nil {
			return nil, err
		}
		samePages := atMost(1.5, "No-op over 50,000, each with a target", results[0], results[1], "paged list")
		samePages.met = samePages.met && results[0].slowest() <= chartTimeout
		return []row{
			samePages,
			atMost(1.5, "The same, against kubectl's pages", results[0], results[2], "list in pages of 500"),
			peakAtMost(chartMemory, "Peak memory of the no-op over 50,000", results[0].peak()),
		}, nil
	})
}

// withTargets gives work a site with n Secrets whose passwords count as having logged in. It fails if a pass there writes or logs in.
func (b *bench) withTargets(ctx context.Context, n int, work func(*site) ([]row, error)) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		return withDatabase(ctx, func(d database) ([]row, error) {
			s, _, err := d.seed(ctx, p, models, cheapIterations)
			if err != nil {
				return nil, err
			}
			before := d.logins()
			if before < models {
				return nil, fmt.Errorf("the server's log shows %d logins for %d roles, so it cannot count them", before, models)
			}
			if err := s.stock(ctx, n, d.targeted(s.namespace)); err != nil {
				return nil, err
			}
			rows, err := work(s)
			if err != nil {
				return nil, err
			}
			seen, err := s.count(ctx, "apply")
			if err == nil && (seen.writes.Load() > 0 || d.logins() > before) {
				return nil, fmt.Errorf("the no-ops made %d writes and %d logins", seen.writes.Load(), d.logins()-before)
			}
			return rows, err
		})
	})
}

// install is the memory of the passes that create the largest spec and first log in with it.
func (b *bench) install(ctx context.Context) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		return withDatabase(ctx, func(d database) ([]row, error) {
			_, passes, err := d.seed(ctx, p, mostSecrets, cheapIterations)
			if err != nil {
				return nil, err
			}
			return []row{peakAtMost(chartMemory, "Peak memory of creating 50,000 with targets and logging in", passes.peak())}, nil
		})
	})
}
