package compat_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
)

// scrape runs a build's loop until it is ready, and returns its metrics.
func (s *site) scrape(b build) string {
	s.t.Helper()
	loop := b.runs(s.t, s.WithSpec("run")).StartLoop()
	loop.AwaitReadiness(http.StatusOK)
	if status, _ := loop.Get("/healthz"); status != http.StatusOK {
		s.t.Errorf("/healthz answers %d", status)
	}
	_, metrics := loop.Get("/metrics")
	loop.Signal(syscall.SIGTERM)
	loop.Wait().Expect(0)
	return metrics
}

// metricFacts has each metric's type, and each series with its value.
func metricFacts(metrics string) facts {
	found := facts{}
	for line := range strings.SplitSeq(metrics, "\n") {
		switch {
		case strings.HasPrefix(line, "secretseed_passes_total"), strings.HasPrefix(line, "secretseed_last_success_"):
			// These values belong to the process, not to the Secrets.
			series, _, _ := strings.Cut(line, " ")
			found[series] = true
		case strings.HasPrefix(line, "secretseed_"), strings.HasPrefix(line, "# TYPE secretseed_"):
			found[line] = true
		}
	}
	return found
}

func TestMetricsAreKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, release)
	expectKept(t, metricFacts(s.scrape(release)), metricFacts(s.scrape(today)), `secretseed_secrets{state="waiting"} 1`)
}
