package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretseed/secretseed/generator/report"
)

var (
	passesTotal    = describe("passes_total", "Passes made. A pass is a failure if anything in it failed or is blocked.", "result")
	lastSuccess    = describe("last_success_timestamp_seconds", "When the last successful pass ended; 0 before the first.")
	secrets        = describe("secrets", "Secrets in each state.", "state")
	lastRotation   = describe("last_rotation_timestamp_seconds", "When a Secret was last rotated.", "secret")
	nextRotation   = describe("next_rotation_timestamp_seconds", "When a Secret's next rotation is due, or its window for that closes; in the past if it is overdue.", "secret")
	overlapStuck   = describe("overlap_stuck", "1 if a Secret's old value is still valid a day after its overlap has passed, and 0 during any other overlap.", "secret")
	overlapHolders = describe("overlap_holders", "Pods and others that may hold a Secret's old value.", "secret")
	expiry         = describe("expiry_timestamp_seconds", "When the first of a Secret's certificates expires.", "secret")
	expiring       = describe("expiring", "1 if one of a Secret's certificates expires within 30 days and no pass will renew it, and 0 if it has only others.", "secret")
	tooOld         = describe("too_old", "1 for a Secret with a value that is older than its maxAge.", "secret")
	specValid      = describe("spec_valid", "1 if the spec's files are valid, 0 while the last good spec stands in for them.")
)

// Each state has a series even at 0, so that an alert can tell "none" from "not scraped".
var states = []report.State{
	report.StateReady, report.StateWaiting, report.StateUnverified, report.StateMissing, report.StateOutdated, report.StateDue,
	report.StatePending, report.StateUndeclared, report.StateBlocked, report.StateFailed, report.StateRefused, report.StateOverlapping,
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("secretseed_"+name, help, labels, nil)
}

func (f facts) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	out <- prometheus.MustNewConstMetric(passesTotal, prometheus.CounterValue, float64(f.successes), "success")
	out <- prometheus.MustNewConstMetric(passesTotal, prometheus.CounterValue, float64(f.failures), "failure")
	gauge(lastSuccess, seconds(f.lastSuccess))
	gauge(specValid, truth(!f.specInvalid))
	for _, state := range states {
		gauge(secrets, float64(f.states[state]), string(state))
	}
	for _, r := range f.secrets {
		if !r.last.IsZero() {
			gauge(lastRotation, seconds(r.last), r.secret)
		}
		if !r.next.IsZero() {
			gauge(nextRotation, seconds(r.next), r.secret)
		}
		if !r.expires.IsZero() {
			gauge(expiry, seconds(r.expires), r.secret)
			gauge(expiring, truth(r.expiring), r.secret)
		}
		if r.tooOld {
			gauge(tooOld, 1, r.secret)
		}
		if r.overlap != nil {
			gauge(overlapStuck, truth(r.overlap.Stuck), r.secret)
			gauge(overlapHolders, float64(len(r.overlap.Holders)), r.secret)
		}
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.Unix())
}
