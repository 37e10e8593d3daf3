package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func (b *bench) memory(ctx context.Context) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		crowded, err := p.crowdedSite(ctx)
		if err != nil {
			return nil, err
		}
		small, err := p.memoryAt(ctx, 100, 40<<20, crowded)
		if err != nil {
			return nil, err
		}
		if err := p.Admin.CoreV1().Secrets(crowded.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: ownSecrets}); err != nil {
			return small, err
		}
		large, err := p.memoryAt(ctx, 10000, 150<<20, crowded)
		return append(small, large...), err
	})
}

func (p *plane) memoryAt(ctx context.Context, n int, limit int64, crowded *site) ([]row, error) {
	empty, err := p.newSite(ctx)
	if err != nil {
		return nil, err
	}
	alone, err := empty.highestPeak(ctx, n)
	if err != nil {
		return nil, err
	}
	beside, err := crowded.highestPeak(ctx, n)
	if err != nil {
		return nil, err
	}
	rotating, err := empty.peakOfRotating(ctx, n)
	if err != nil {
		return nil, err
	}
	work := "Peak memory at " + thousands(n)
	crowdedRow := peakAtMost(limit, work+", beside 500 MiB of other Secrets", beside)
	crowdedRow.baseline, crowdedRow.result = mebibytes(alone)+", without them", fmt.Sprintf("%.2f×", float64(beside)/float64(alone))
	return []row{peakAtMost(limit, work, alone), crowdedRow, peakAtMost(limit, work+", rotating them all and after", rotating)}, nil
}

// highestPeak is that of the run that creates n Secrets, and the no-ops after it.
func (s *site) highestPeak(ctx context.Context, n int) (int64, error) {
	first, err := s.seed(ctx, n, tenthScheduled)
	if err != nil {
		return 0, err
	}
	first.log("create " + thousands(n))
	return s.peakSince(ctx, first, n)
}

// peakOfRotating includes the no-ops after it, which find a history in every companion.
func (s *site) peakOfRotating(ctx context.Context, n int) (int64, error) {
	first, err := s.rotateAll(ctx)
	if err != nil {
		return 0, err
	}
	first.log("rotate " + thousands(n))
	return s.peakSince(ctx, first, n)
}

func (s *site) peakSince(ctx context.Context, first sample, n int) (int64, error) {
	later, err := interleave(ctx, s.plane.repeats, contender{"no-op over " + thousands(n), s.apply})
	if err != nil {
		return 0, err
	}
	return max(first.peak, later[0].peak()), nil
}

// crowdedSite holds 1,000 Secrets of 512 KiB. A quarter of each is in an
// annotation, as `kubectl apply` leaves one, so that even their metadata is large.
func (p *plane) crowdedSite(ctx context.Context) (*site, error) {
	s, err := p.newSite(ctx)
	if err != nil {
		return nil, err
	}
	client, err := s.bare(unlimited)
	if err != nil {
		return nil, err
	}
	data, annotation := make([]byte, 384<<10), strings.Repeat("x", 128<<10)
	_, _ = rand.Read(data) // It never fails.
	for i := range 1000 {
		secret := harness.NewSecret(fmt.Sprintf("other-%04d", i), nil)
		secret.Data["archive"], secret.Annotations = data, map[string]string{"example.com/copy": annotation}
		if err := client.post(ctx, secret); err != nil {
			return nil, err
		}
	}
	return s, nil
}
