package monitor

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/generator/report"
)

var (
	healthy = &report.Pass{Secrets: []report.Secret{
		{Name: "gone", State: report.StateReady, NextRotation: time.Unix(5, 0)},
	}}
	troubled = &report.Pass{Secrets: []report.Secret{
		{Name: "plain", State: report.StateReady, Expires: time.Unix(900, 0), Expiring: true, TooOld: true},
		{Name: "db", State: report.StateOverlapping, Overlap: &report.Overlap{Stuck: true, Holders: make([]report.Holder, 2)}},
		{Name: "new", State: report.StateReady, NextRotation: time.Unix(350, 0), OverdueAt: time.Unix(400, 0)},
		{Name: "stuck", State: report.StateBlocked, Entries: []report.Entry{{Action: report.Blocked}}, LastRotation: time.Unix(50, 0), NextRotation: time.Unix(60, 0)},
	}}
	errUnreachable = errors.New("connection refused")
)

func get(m *Monitor, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, http.NoBody))
	return response
}

func eventfulMonitor() *Monitor {
	m := &Monitor{}
	m.RecordPass(healthy, nil, time.Unix(100, 0))
	m.RecordPass(troubled, nil, time.Unix(200, 0))
	m.RecordPass(nil, errUnreachable, time.Unix(300, 0))
	m.RecordSpec(false)
	return m
}

func TestMetricsShowTheLastPassThatGotThrough(t *testing.T) {
	want := `secretseed_expiring{secret="plain"} 1
secretseed_expiry_timestamp_seconds{secret="plain"} 900
secretseed_last_rotation_timestamp_seconds{secret="stuck"} 50
secretseed_last_success_timestamp_seconds 100
secretseed_next_rotation_timestamp_seconds{secret="new"} 400
secretseed_next_rotation_timestamp_seconds{secret="stuck"} 60
secretseed_overlap_holders{secret="db"} 2
secretseed_overlap_stuck{secret="db"} 1
secretseed_passes_total{result="failure"} 2
secretseed_passes_total{result="success"} 1
secretseed_secrets{state="blocked"} 1
secretseed_secrets{state="due"} 0
secretseed_secrets{state="failed"} 0
secretseed_secrets{state="missing"} 0
secretseed_secrets{state="outdated"} 0
secretseed_secrets{state="overlapping"} 1
secretseed_secrets{state="pending"} 0
secretseed_secrets{state="ready"} 2
secretseed_secrets{state="refused"} 0
secretseed_secrets{state="undeclared"} 0
secretseed_secrets{state="unverified"} 0
secretseed_secrets{state="waiting"} 0
secretseed_spec_valid 0
secretseed_too_old{secret="plain"} 1
`
	got := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(get(eventfulMonitor(), "/metrics").Body.String(), "")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAPassThatFailsAsAWholeMakesTheLoopUnready(t *testing.T) {
	m := &Monitor{}
	expect := func(when string, ready int) {
		t.Helper()
		if health, readiness := get(m, "/healthz").Code, get(m, "/readyz").Code; health != http.StatusOK || readiness != ready {
			t.Errorf("%s: /healthz %d, /readyz %d; want 200, %d", when, health, readiness, ready)
		}
	}
	expect("before the first pass", http.StatusServiceUnavailable)
	m.RecordPass(troubled, nil, time.Now())
	m.RecordSpec(false)
	expect("with a blocked Secret and an invalid spec", http.StatusOK)
	m.RecordPass(nil, errUnreachable, time.Now())
	expect("without the cluster", http.StatusServiceUnavailable)
}

func TestTheManualListsExactlyTheMetricsServed(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/reference/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(text string) map[string]bool {
		found := map[string]bool{}
		for _, name := range regexp.MustCompile(`secretseed_[a-z_]+`).FindAllString(text, -1) {
			found[name] = true
		}
		return found
	}
	if diff := cmp.Diff(names(get(eventfulMonitor(), "/metrics").Body.String()), names(string(page))); diff != "" {
		t.Errorf("-served +documented:\n%s", diff)
	}
}
