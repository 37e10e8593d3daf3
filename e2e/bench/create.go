package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// creation is a way to create Secrets, given their names, and their bodies and those of their companions.
type creation struct {
	name   string
	rate   float32
	create func(*bare, context.Context, []string, map[string]*corev1.Secret) error
}

// rehearseCreation warms the server, and returns the bodies that secretseed stored.
// It checks that secretseed makes the two writes for each Secret that the baseline will.
func (p *plane) rehearseCreation(ctx context.Context, n int) (map[string]*corev1.Secret, error) {
	model, err := p.newSite(ctx)
	if err != nil {
		return nil, err
	}
	if model.spec, err = p.spec(n, plain); err != nil {
		return nil, err
	}
	seen, err := model.count(ctx, "apply")
	if err != nil {
		return nil, err
	}
	if writes := int(seen.writes.Load()); writes != 2*n+writesPerPass {
		return nil, fmt.Errorf("secretseed made %d writes and the baseline makes %d: bring them in line", writes, 2*n)
	}
	return model.stored(ctx)
}

// raceToCreate gives each run a new namespace.
func (p *plane) raceToCreate(ctx context.Context, n, repeats int, baseline creation) (ours, theirs series, err error) {
	bodies, err := p.rehearseCreation(ctx, n)
	if err != nil {
		return nil, nil, err
	}
	results, err := interleave(ctx, repeats,
		contender{"create " + thousands(n), func(ctx context.Context) (sample, error) {
			_, took, err := p.seeded(ctx, n, plain)
			return took, err
		}},
		contender{baseline.name, func(ctx context.Context) (sample, error) {
			s, err := p.newSite(ctx)
			if err != nil {
				return sample{}, err
			}
			return s.timeBare(baseline.rate, func(c *bare) error { return baseline.create(c, ctx, secretNames(n), bodies) })
		}},
	)
	if err != nil {
		return nil, nil, err
	}
	return results[0], results[1], nil
}

func (b *bench) create(ctx context.Context) ([]row, error) {
	posts := creation{"the same two POSTs each", unlimited, (*bare).postPairs}
	var table []row
	times := map[int]series{}
	sizes := []struct{ n, repeats int }{{1000, 3 * b.repeats}, {10000, b.repeats}}
	for _, size := range sizes {
		n := size.n
		rows, err := b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
			ours, theirs, err := p.raceToCreate(ctx, n, size.repeats, posts)
			if err != nil {
				return nil, err
			}
			times[n] = ours
			return []row{atMost(1.05, "Create "+thousands(n), ours, theirs, posts.name)}, nil
		})
		if table = append(table, rows...); err != nil {
			return table, err
		}
	}
	return append(table, tenfold("Ten times the Secrets: create", times[10000], times[1000])), nil
}

func (b *bench) small(ctx context.Context) ([]row, error) {
	const factor = 100
	loop := creation{"get-then-create at the default rate", defaultRate, (*bare).getThenCreate}
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		ours, theirs, err := p.raceToCreate(ctx, 100, b.repeats, loop)
		if err != nil {
			return nil, err
		}
		return []row{timesFaster(factor, "Create 100", ours, theirs, loop.name)}, nil
	})
}
