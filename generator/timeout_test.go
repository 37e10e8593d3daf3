package generator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// applyInShortPasses applies until a pass gets through. The servers answer ten calls a second, and a pass has ten seconds.
func (w *world) applyInShortPasses(spec string) (passes int) {
	const mostPasses = 12
	for passes = 1; passes <= mostPasses; passes++ {
		r := w.start("apply", func(ctx context.Context, g *Generator) (*report.Pass, error) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			return applying(loadSpec(spec))(ctx, g)
		})
		for calls := w.waiting(); len(calls) > 0 || !r.ended(); calls = w.waiting() {
			if len(calls) > 0 {
				w.settle(calls[0], served)
			}
			time.Sleep(100 * time.Millisecond)
		}
		if r.succeeded() {
			return passes
		}
		if !errors.Is(r.err, context.DeadlineExceeded) {
			w.failf("pass %d: %v %+v", passes, r.err, r.report)
		}
	}
	w.failf("%d passes have not finished the work", mostPasses)
	return 0
}

func TestPassesThatRunOutOfTimeBuildOnEachOther(t *testing.T) {
	const n = 120
	specOf := func(rotation string) string {
		var spec strings.Builder
		for i := range n {
			fmt.Fprintf(&spec, "- {name: s%d, rotation: {%s}, data: [{key: password}]}\n", i, strings.ReplaceAll(rotation, "N", fmt.Sprint(i)))
		}
		return spec.String()
	}
	inWorld(t, func(w *world) {
		// Each stage takes several passes, and all of them together write each object as often as one would.
		stage := func(what, spec string, secretWrites, companionWrites int) {
			writes := map[string]int{}
			w.store.onWrite = func(_, next *corev1.Secret) { writes[next.Name]++ }
			if passes := w.applyInShortPasses(spec); passes < 2 {
				w.failf("%s took only one pass", what)
			}
			for i := range n {
				name := fmt.Sprint("s", i)
				if own, saved := writes[name], writes[state.CompanionName(name)]; own != secretWrites || saved != companionWrites {
					w.failf("%s wrote %s %d times, and its companion %d times", what, name, own, saved)
				}
			}
		}
		stage("creating", specOf("every: 30d"), 1, 1)
		time.Sleep(31 * 24 * time.Hour)
		stage("rotating", specOf("every: 30d"), 1, 1)

		withTargets := specOf("target: {postgres: {host: db, database: d, user: uN, passwordKey: password}}")
		w.store.onWrite, w.service.password = func(_, _ *corev1.Secret) {}, "known to the service"
		for i := range n {
			w.write(fmt.Sprint("s", i), "password", w.service.password)
		}
		w.apply(specOf("every: 30d"))
		w.apply(withTargets)
		time.Sleep(2 * 24 * time.Hour)
		stage("logging in", withTargets, 0, 1)
	})
}
