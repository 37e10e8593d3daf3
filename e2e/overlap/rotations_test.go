//go:build node

package overlap

import (
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const replicas = 3

func TestNoLoginFailsOverRotationsAndARollback(t *testing.T) {
	t.Parallel()
	rotations := harness.Amount(2, 20)
	twoRoles := func(t *testing.T) podService { return newExposedRoles(t) }
	for _, c := range []struct {
		name, command string
		service       func(*testing.T) podService
	}{
		{"postgres in the loop", "run", twoRoles},
		{"postgres with separate runs", "apply", twoRoles},
		{"valkey in the loop", "run", newCache},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			m := newMarathon(newSite(t, c.service(t)), c.command)
			// A short test could end with no kill, and so it goes on until there has been one.
			for turn := 0; turn < rotations || m.kills == 0 && turn < 20; turn++ {
				if turn == rotations/2 {
					m.rotateAndRollBack()
				}
				old := m.rotate()
				m.awaitRevocation(old)
			}
			m.stop()
			wantNoFailure(t, m.finish("web"))
			t.Logf("secretseed was killed %d times", m.kills)
			if _, pods := m.ledger.sum("web"); pods < rotations || m.kills == 0 {
				t.Errorf("only %d pods logged in, and %d runs were killed", pods, m.kills)
			}
		})
	}
}

func TestWithoutOverlapLoginsFail(t *testing.T) {
	t.Parallel()
	r := newExposedRoles(t)
	s := newSite(t, r)
	r.alone, s.rotation = true, "overlap: none"
	m := newMarathon(s, "apply")
	m.rotate()
	m.repeat("the new pods have logged in", func() bool { return m.podsSoFar() >= 2*replicas }, m.operator)
	m.stop()
	if tally := m.finish("web"); !strings.Contains(tally.FirstFailure, "28P01") {
		t.Errorf("want refused logins, got %+v", tally)
	}
}

// marathon rotates the credential of an application that logs in all the time.
type marathon struct {
	*killer
	// operator is the command that does the work: "run" or "apply".
	operator string
	requests int
}

func newMarathon(s *site, operator string) *marathon {
	s.t.Helper()
	s.install()
	s.deploy(application{name: "web", secret: s.name, replicas: replicas, onChange: "restart", url: s.url})
	return &marathon{killer: newKiller(s), operator: operator}
}

func (m *marathon) podsSoFar() int {
	_, pods := m.ledger.sum("web")
	return pods
}

// rotate asks for a rotation, and returns the old credential once another is published.
func (m *marathon) rotate() credential {
	m.t.Helper()
	old := m.published()
	m.requests++
	m.Edit(m.name, func(secret *corev1.Secret) {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, harness.RotateAnnotation, strconv.Itoa(m.requests))
	})
	m.repeat("a new credential is published", func() bool { return m.published() != old }, m.operator)
	return old
}

func (m *marathon) awaitRevocation(old credential) {
	m.t.Helper()
	m.repeat("the overlap is over", func() bool { return m.companion().Overlap == nil }, m.operator)
	if m.service.accepts(old) || !m.service.accepts(m.published()) {
		m.fatalf("after the revocation, the old credential logs in or the new one does not")
	}
	tally, _ := m.ledger.sum("web")
	if tally.Failures > 0 {
		m.fatalf("a login failed by rotation %d: %s", m.requests, tally.FirstFailure)
	}
	m.t.Logf("rotation %d is over, after %d logins and %d kills in all", m.requests, tally.Logins, m.kills)
}

// rotateAndRollBack goes back in the middle of an overlap, once pods use the newer credential.
func (m *marathon) rotateAndRollBack() {
	m.t.Helper()
	m.addPod("holder", m.name, "password")
	version, pods := m.companion().Current.Number, m.podsSoFar()
	first := m.rotate()
	second := m.published()
	m.repeat("new pods have logged in", func() bool { return m.podsSoFar() >= pods+replicas }, m.operator)
	m.stop()
	m.repeat("it is rolled back", func() bool { return m.published() == first && m.running == nil }, "rollback", m.name, "--to="+strconv.Itoa(version))
	m.removePod("holder")
	m.awaitRevocation(second)
}
