package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	rotated = 1000
	// writesPerSecret counts the companion, the Secret and an Event.
	writesPerSecret = 3
)

// rotation is what secretseed sent, for the baselines to send again.
type rotation struct {
	// states has the bodies after seeding, and then after each rotation.
	states []map[string]*corev1.Secret
	event  *corev1.Event
}

func (b *bench) rotate(ctx context.Context) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		r, err := p.rehearseRotation(ctx)
		if err != nil {
			return nil, err
		}
		ours, _, err := p.seeded(ctx, rotated, scheduled)
		if err != nil {
			return nil, err
		}
		same, sameErr := p.replay(ctx, "the same requests", r, r.event)
		silent, silentErr := p.replay(ctx, "without Events", r, nil)
		if err := errors.Join(sameErr, silentErr); err != nil {
			return nil, err
		}
		results, err := interleave(ctx, b.repeats, contender{"rotate 1,000", ours.rotateAll}, same, silent)
		if err != nil {
			return nil, err
		}
		return []row{
			atMost(1.05, "Rotate 1,000", results[0], results[1], "list, 2,000 PUTs and 1,000 Events"),
			atMost(1.5, "Rotate 1,000, against the writes of Secrets alone", results[0], results[2], "list and 2,000 PUTs"),
		}, nil
	})
}

// rehearseRotation records as many rotations as will be measured, since a
// companion grows with its history. It checks that secretseed makes the writes
// that the baseline will.
func (p *plane) rehearseRotation(ctx context.Context) (*rotation, error) {
	model, _, err := p.seeded(ctx, rotated, scheduled)
	if err != nil {
		return nil, err
	}
	var r rotation
	for round := range p.repeats + 1 {
		if round > 0 {
			if err := model.rotateCounted(ctx, writesPerSecret); err != nil {
				return nil, err
			}
		}
		state, err := model.stored(ctx)
		if err != nil {
			return nil, err
		}
		r.states = append(r.states, state)
	}
	r.event, err = model.anyEvent(ctx)
	return &r, err
}

func (s *site) anyEvent(ctx context.Context) (*corev1.Event, error) {
	events, err := s.plane.Admin.CoreV1().Events(s.namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(events.Items) == 0 {
		return nil, errors.Join(err, errors.New("found no Event of a rotation"))
	}
	return &events.Items[0], nil
}

// rotateCounted fails unless secretseed makes that many writes for each Secret, as the baseline does.
func (s *site) rotateCounted(ctx context.Context, each int64) error {
	seen, err := s.count(ctx, "rotate", "--all")
	if err == nil && seen.writes.Load() != each*rotated+writesPerPass {
		return fmt.Errorf("secretseed made %d writes and the baseline makes %d: bring them in line", seen.writes.Load(), each*rotated)
	}
	return err
}

// replay returns a baseline that takes a namespace of its own through the recorded states.
func (p *plane) replay(ctx context.Context, name string, r *rotation, event *corev1.Event) (contender, error) {
	s, err := p.siteWith(ctx, r.states[0])
	if err != nil {
		return contender{}, err
	}
	round := 0
	return contender{name, func(ctx context.Context) (sample, error) {
		round++
		return s.timeBare(unlimited, func(c *bare) error { return c.rotate(ctx, secretNames(rotated), r.states[round], event) })
	}}, nil
}
