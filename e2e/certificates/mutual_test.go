//go:build node

package certificates_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
)

// meshSpec makes the leaves due when hours has been doubled.
func meshSpec(rotation string, hours int) string {
	spec := fmt.Sprintf(`
- name: ca
  export: false
  rotation: {%s}
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: mesh}`, rotation)
	for _, role := range roles {
		spec += fmt.Sprintf(`
- name: %s
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: ca/tls.crt, dnsNames: [%[1]s], usages: [%[1]s], duration: %dh, renewBefore: %dh}
    - {key: ca.crt, type: trustBundle, from: ca/tls.crt}`, role, hours, hours/2)
	}
	return spec
}

var roles = []string{"server", "client"}

// outcomes counts what the peers report.
type outcomes struct {
	mu     sync.Mutex
	counts map[string]int
}

func (o *outcomes) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	outcome, _ := io.ReadAll(r.Body)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.counts[string(outcome)]++
}

func (o *outcomes) with(prefix string) (total int, kinds []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for outcome, count := range o.counts {
		if strings.HasPrefix(outcome, prefix) {
			total, kinds = total+count, append(kinds, outcome)
		}
	}
	return total, kinds
}

// mesh is a client and a server on the node, and runs of secretseed that are killed at random.
type mesh struct {
	t        *testing.T
	node     *node.Node
	sources  *harness.Site
	apps     *harness.Fixture
	outcomes *outcomes
	proxy    *harness.Proxy
	running  atomic.Pointer[harness.Running]
	kills    atomic.Int32
}

func newMesh(t *testing.T, spec string) *mesh {
	t.Helper()
	n := node.Shared(t)
	m := &mesh{t: t, node: n, outcomes: &outcomes{counts: map[string]int{}}}
	url := n.Serve(t, m.outcomes)
	m.sources, m.apps = n.Fixture(t).Site(), n.Fixture(t)
	n.StartESO(t)
	n.LoadProgram(t, "peer", "./testdata/peer")
	n.InstallChart(t, m.sources.Namespace, spec, "--set=cronJob.suspend=true,store.enabled=true,store.namespaces={"+m.apps.Namespace+"}")
	var err error
	m.sources.User, err = n.ServiceAccount(t.Context(), m.sources.Namespace, "secretseed")
	harness.Must(t, err)
	for _, role := range roles {
		n.Apply(t, m.apps.Namespace, strings.NewReplacer("ROLE", role, "STORE", m.sources.Namespace, "REPORTS", url).Replace(harness.ReadFile(t, "testdata/peer.yaml")))
	}
	m.proxy = m.sources.Proxy(m.killAtRandom)
	return m
}

// killAtRandom ends a run at one write in four, just before or just after it lands.
func (m *mesh) killAtRandom(x *harness.Exchange) {
	if run := m.running.Load(); run != nil && x.IsWrite() && rand.N(4) == 0 {
		if rand.N(2) == 0 {
			x.Forward()
		}
		m.kills.Add(1)
		run.Kill()
		x.Reset()
	}
}

// applyUntil applies a spec again and again until check passes.
func (m *mesh) applyUntil(text string, check func() error) {
	m.t.Helper()
	m.sources.Declare(text)
	harness.Eventually(m.t, func() error {
		run := m.sources.WithSpec("apply").Via(m.proxy).Start()
		m.running.Store(run)
		result := run.Wait()
		if result.Code > 0 {
			m.t.Fatal(result)
		}
		if err := check(); err != nil {
			time.Sleep(500 * time.Millisecond)
			return fmt.Errorf("%w; the last run was %s", err, result)
		}
		return nil
	})
}

// settled passes once the root is the only one in every bundle, and the present leaves have shaken hands.
func (m *mesh) settled() error {
	handshake := "ok"
	for _, role := range roles {
		if root := m.sources.Value("ca", "tls.crt"); m.sources.Value(role, "ca.crt") != root || !m.apps.Exists(role) || m.apps.Value(role, "ca.crt") != root {
			return fmt.Errorf("the bundle of the %s is not just the present root", role)
		}
		handshake += " " + firstCertificate(m.t, m.sources.Value(role, "tls.crt")).SerialNumber.String()
	}
	if count, _ := m.outcomes.with(handshake); count == 0 {
		return fmt.Errorf("nobody has reported %q", handshake)
	}
	return nil
}

// change applies a spec until each of the Secrets has a new certificate, and all has settled.
func (m *mesh) change(spec string, secrets ...string) {
	m.t.Helper()
	before := map[string]string{}
	for _, name := range secrets {
		before[name] = m.sources.Value(name, "tls.crt")
	}
	m.applyUntil(spec, func() error {
		for name, certificate := range before {
			if m.sources.Value(name, "tls.crt") == certificate {
				return fmt.Errorf("%s has its old certificate", name)
			}
		}
		return m.settled()
	})
	if count, kinds := m.outcomes.with("failed"); count > 0 {
		m.t.Fatalf("%d handshakes failed: %q", count, kinds)
	}
}

func TestNoHandshakeFailsThroughTwoRenewalsAndTwoNewCAsThoughRunsAreKilled(t *testing.T) {
	m := newMesh(t, meshSpec("overlap: 2s", 2))
	m.change(meshSpec("overlap: 2s", 2))
	m.change(meshSpec("overlap: 2s", 4), "server", "client")
	m.change(meshSpec("overlap: 2s, generation: 1", 4), "ca", "server", "client")
	m.change(meshSpec("overlap: 2s, generation: 1", 8), "server", "client")
	last := meshSpec("overlap: 2s, generation: 2", 8)
	m.change(last, "ca", "server", "client")

	// The last restart, which takes the old root from the pods, must break nothing either.
	m.sources.Apply(last, "--wait")
	m.change(last)
	handshakes, _ := m.outcomes.with("ok")
	unreached, _ := m.outcomes.with("unreached")
	t.Logf("%d handshakes, %d connections that reached no peer, %d runs killed", handshakes, unreached, m.kills.Load())
	if m.kills.Load() == 0 {
		t.Error("no run was killed")
	}

	// With no overlap, and a client that is not restarted, the peers do report a failure.
	m.node.Kubectl(t, "patch", "deployment/client", "--namespace="+m.apps.Namespace, `--patch={"spec": {"template": {"metadata": {"annotations": {"secretseed.dev/on-change": "ignore"}}}}}`)
	m.node.AwaitRollout(t, m.apps.Namespace, "deployment/client")
	m.applyUntil(meshSpec("overlap: none, generation: 3", 8), func() error {
		if count, _ := m.outcomes.with("failed"); count == 0 {
			return fmt.Errorf("no handshake has failed, of over %d", handshakes)
		}
		return nil
	})
}
