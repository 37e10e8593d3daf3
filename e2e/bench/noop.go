package main

import (
	"context"
	"fmt"
)

func (b *bench) noop(ctx context.Context) ([]row, error) {
	const work = "No-op over 10,000, a tenth on a schedule"
	// The list has a companion for each Secret, and a pass makes a few requests besides.
	const maxRequests = 2*10000/longPageSize + 10
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		small, err := p.stocked(ctx, 1000, tenthScheduled)
		if err != nil {
			return nil, err
		}
		large, err := p.stocked(ctx, 10000, tenthScheduled)
		if err != nil {
			return nil, err
		}
		seen, err := large.count(ctx, "apply")
		if err != nil {
			return nil, err
		}
		results, err := interleave(ctx, b.repeats,
			contender{"no-op over 10,000", large.apply}, contender{"paged list", large.timeList}, contender{"no-op over 1,000", small.apply})
		if err != nil {
			return nil, err
		}
		writes, requests := seen.writes.Load(), seen.reads.Load()+seen.writes.Load()
		return []row{
			atMost(1.5, work, results[0], results[1], "paged list"),
			{
				work: "Requests of that no-op", ours: fmt.Sprintf("%d, with %d writes", requests, writes),
				target: fmt.Sprintf("≤ %d, no write", maxRequests), met: requests <= maxRequests && writes == 0,
			},
			tenfold("Ten times the Secrets: no-op", results[0], results[2]),
		}, nil
	})
}

func (s *site) timeList(ctx context.Context) (sample, error) {
	return s.timeBare(unlimited, func(c *bare) error {
		_, err := c.list(ctx)
		return err
	})
}

func (b *bench) hashes(ctx context.Context) ([]row, error) {
	with, without, err := b.compareNoOps(ctx, hashed, plain)
	if err != nil {
		return nil, err
	}
	return []row{atMost(2, "No-op over 1,000 with bcrypt keys", with, without, "without them")}, nil
}

func (b *bench) certificates(ctx context.Context) ([]row, error) {
	with, without, err := b.compareNoOps(ctx, certified, privateKey)
	if err != nil {
		return nil, err
	}
	return []row{atMost(1.5, "No-op over 1,000 certificates", with, without, "their private keys alone")}, nil
}

// compareNoOps times a pass with nothing to do over 1,000 Secrets of each shape.
func (b *bench) compareNoOps(ctx context.Context, richer, plainer shape) (with, without series, err error) {
	_, err = b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		first, took, err := p.seeded(ctx, 1000, richer)
		if err != nil {
			return nil, err
		}
		took.log("create 1,000")
		second, _, err := p.seeded(ctx, 1000, plainer)
		if err != nil {
			return nil, err
		}
		results, err := interleave(ctx, b.repeats, contender{"no-op with them", first.apply}, contender{"no-op without", second.apply})
		if err == nil {
			with, without = results[0], results[1]
		}
		return nil, err
	})
	return with, without, err
}
