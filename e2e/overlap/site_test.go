//go:build node

package overlap

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
	"github.com/secretseed/secretseed/e2e/overlap/traffic"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// podService is a service that pods can log in to.
type podService interface {
	service
	// expose lets the node reach it. It returns a URL with $(username) and $(password) in it.
	expose(*node.Node) string
}

// newExposedRoles starts a server of its own, since only one test can expose a port.
func newExposedRoles(t *testing.T) *roles {
	t.Helper()
	server, err := postgres.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return newRolesIn(t, server)
}

func (r *roles) expose(n *node.Node) string {
	r.host = node.Address
	return "postgres://$(username):$(password)@" + n.Expose(r.t, r.server.Port) + "/postgres?sslmode=disable"
}

// site is a scene on the real node. The chart is installed, commands run as its
// account, and applications in another namespace get their copies from ESO.
type site struct {
	*scene
	node *node.Node
	// apps is the applications' namespace, and url is where they log in.
	apps, url string
	ledger    *ledger
}

var loadClient sync.Once

// loginRate is how often each pod logs in, a second. At the soak's rate, the logins to PostgreSQL take most of a small machine.
var loginRate = harness.Amount(5, traffic.PerSecond)

// newSite leaves the spec open to change until install.
func newSite(t *testing.T, svc podService) *site {
	t.Helper()
	n := node.Shared(t)
	n.StartESO(t)
	loadClient.Do(func() { n.LoadProgram(t, "client", "./testdata/client") })
	s := &site{node: n, url: svc.expose(n), ledger: newLedger(t, n)}
	s.scene, s.apps = emptyScene(t, n.Fixture(t), svc), n.Fixture(t).Namespace
	s.rotation = "overlap: 1s"
	s.place = func(c *harness.Command) *harness.Command { return n.Inside(t, c) }
	return s
}

// install has the chart seed the Secrets. Its CronJob is suspended, so that the test decides what runs.
func (s *site) install(flags ...string) {
	s.t.Helper()
	s.node.InstallChart(s.t, s.Namespace, s.SpecText(), append(flags,
		"--set=cronJob.suspend=true,store.enabled=true,store.namespaces={"+s.apps+"}")...)
	var err error
	s.User, err = s.node.ServiceAccount(s.t.Context(), s.Namespace, "secretseed")
	harness.Must(s.t, err)
	s.setUpService()
}

// application is a Deployment that has every key of one Secret in its environment.
type application struct {
	name string
	// secret is what its ExternalSecret reads. It has none if the spec's `readers` give it a copy under its own name.
	secret   string
	replicas int
	// onChange is its pods' secretseed.dev/on-change, if any.
	onChange string
	// url is where it logs in, or empty if it does not. It may refer to a key as $(KEY).
	url string
	// immutable makes its copy so.
	immutable bool
}

// ESO's own refresh is an hour away, so a copy changes only if secretseed asks for that.
const copyManifest = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: %[1]s}
spec:
  refreshInterval: 1h
  target: {immutable: %[4]t}
  secretStoreRef: {kind: ClusterSecretStore, name: %[2]s}
  dataFrom: [{extract: {key: %[3]s}}]
`

const applicationManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  strategy: {rollingUpdate: {maxSurge: 100%%}}
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {%[3]s}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: client
          image: localhost/client:dev
          envFrom: [{secretRef: {name: %[1]s}}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: REPORT, value: "%[4]s/$(POD)"}
            - {name: URL, value: %[5]q}
            - {name: RATE, value: "%[6]d"}
`

// deploy returns once each of the application's pods runs, and has logged in if it is to.
func (s *site) deploy(a application) {
	s.t.Helper()
	annotation := ""
	if a.onChange != "" {
		annotation = "secretseed.dev/on-change: " + a.onChange
	}
	if a.secret != "" {
		s.node.Apply(s.t, s.apps, fmt.Sprintf(copyManifest, a.name, s.Namespace, a.secret, a.immutable))
	}
	s.node.Apply(s.t, s.apps, fmt.Sprintf(applicationManifest, a.name, a.replicas, annotation, s.ledger.url, a.url, loginRate))
	s.node.AwaitRollout(s.t, s.apps, "deployment/"+a.name)
	for _, pod := range s.pods(a.name) {
		if a.url != "" {
			s.awaitLogins(pod)
		}
	}
}

func (s *site) pods(application string) []string {
	s.t.Helper()
	var names []string
	for _, pod := range s.node.Pods(s.t, s.apps, "app="+application) {
		names = append(names, pod.Name)
	}
	return names
}

// awaitLogins waits until a pod has logged in another second's worth of times.
func (s *site) awaitLogins(pod string) {
	s.t.Helper()
	before, _ := s.ledger.sum(pod)
	s.eventually(func() error {
		if now, _ := s.ledger.sum(pod); now.Logins < before.Logins+loginRate {
			return fmt.Errorf("%s does not log in: %+v", pod, now)
		}
		return nil
	})
}

// finish ends an application, and returns the tally of all the pods that it has had.
func (s *site) finish(application string) traffic.Tally {
	s.t.Helper()
	s.node.Kubectl(s.t, "delete", "deployment", application, "--namespace="+s.apps)
	s.eventually(func() error {
		if left := s.pods(application); left != nil {
			return fmt.Errorf("these pods have not ended: %v", left)
		}
		return nil
	})
	tally, pods := s.ledger.sum(application)
	s.t.Logf("%d pods of %s: %d logins and %d failures, at %.1f a second for each",
		pods, application, tally.Logins, tally.Failures, float64(tally.Logins+tally.Failures)/tally.Running.Seconds())
	return tally
}

// ledger keeps each pod's latest tally, since a pod's log ends with it.
type ledger struct {
	url     string
	mutex   sync.Mutex
	tallies map[string]traffic.Tally
}

func newLedger(t *testing.T, n *node.Node) *ledger {
	t.Helper()
	l := &ledger{tallies: map[string]traffic.Tally{}}
	l.url = n.Serve(t, l)
	return l
}

func (l *ledger) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	var tally traffic.Tally
	if json.NewDecoder(request.Body).Decode(&tally) == nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.tallies[strings.TrimPrefix(request.URL.Path, "/")] = tally
	}
}

// sum adds up the pods whose names start with prefix, and counts those of them that have logged in.
func (l *ledger) sum(prefix string) (total traffic.Tally, pods int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for pod, tally := range l.tallies {
		if !strings.HasPrefix(pod, prefix) {
			continue
		}
		if total = total.Add(tally); tally.Logins > 0 {
			pods++
		}
	}
	return total, pods
}
