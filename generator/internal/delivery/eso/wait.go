package eso

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/report"
)

const (
	// watchLimit is how long a wait goes without looking at the stores again.
	watchLimit = 5 * time.Second
	retryDelay = time.Second
)

// await follows the consumers until none is left that could still sync.
// roundErr is the result of the round that came before.
func (p *prompter) await(ctx context.Context, roundErr error) error {
	for !kube.Denied(roundErr) {
		if roundErr == nil && p.watch(ctx) {
			return p.lagError("cannot sync")
		}
		if ctx.Err() != nil || roundErr != nil && !sleep.For(ctx, retryDelay) {
			return errors.Join(roundErr, p.lagError("had not synced when the wait ended"))
		}
		// Keep the earlier error if this round was only cut short by the end of the wait.
		if err := p.round(ctx); ctx.Err() == nil {
			roundErr = err
		}
	}
	return roundErr
}

// watch keeps the consumers up to date for a while, and reports whether the wait is over.
func (p *prompter) watch(ctx context.Context) bool {
	pending, limit := map[report.Object]int{}, watchLimit
	for i, l := range p.Consumers {
		if p.lags(l) && !p.cannotSync(l) {
			pending[l.Object] = i
			if l.pushes() {
				limit = retryDelay // The watch does not show PushSecrets.
			}
		}
	}
	if len(pending) == 0 {
		return true
	}
	err := p.Operator.Watch(ctx, p.version, limit, func(e *api.ExternalSecret) bool {
		object := ExternalSecretName(e)
		i, ok := pending[object]
		if !ok {
			return true
		}
		l := p.assess(e)
		if l == nil { // It is gone, or reads something else now.
			l = &LiveConsumer{Consumer: p.Consumers[i].Consumer}
		}
		if p.Consumers[i] = l; !p.lags(l) || p.cannotSync(l) {
			delete(pending, object)
		}
		return len(pending) > 0
	})
	if err != nil {
		// Without a watch, the next round's list finds the same changes.
		sleep.For(ctx, retryDelay)
	}
	return len(pending) == 0
}

// lags reports whether a wait should fail for this consumer if it ended now.
func (p *prompter) lags(l *LiveConsumer) bool {
	if !p.covers(l) {
		return false
	}
	state, _ := l.State()
	return state == report.ConsumerStale || state == report.ConsumerRefreshing || state == report.ConsumerFailing
}

// cannotSync reports whether the consumer asks for something that its source is known to lack.
func (p *prompter) cannotSync(l *LiveConsumer) bool { return l.Cause != nil && p.certain(l.Cause) }

// lagError names the consumers that lag. It is nil if none does.
func (p *prompter) lagError(predicate string) error {
	var lines []string
	noun := api.KindExternalSecret
	for _, l := range p.Consumers {
		if p.lags(l) {
			_, why := l.State()
			if l.pushes() {
				noun = "consumer"
			}
			lines = append(lines, fmt.Sprintf("%s/%s: %s", l.Object.Namespace, l.Object.Name, why))
		}
	}
	subject := fmt.Sprintf("%d %ss", len(lines), noun)
	switch {
	case len(lines) == 0:
		return nil
	case len(lines) == 1:
		subject = "1 " + noun
	case len(lines) > maxListed:
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more, which status lists", len(lines)-maxListed))
	}
	return fmt.Errorf("%s %s:\n  %s", subject, predicate, strings.Join(lines, "\n  "))
}
