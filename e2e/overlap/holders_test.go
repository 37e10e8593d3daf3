//go:build node

package overlap

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// deployHolder starts the application "manual", which does not ask for restarts, and returns its one pod.
func (s *site) deployHolder(secret, url string) string {
	s.t.Helper()
	s.deploy(application{name: "manual", secret: secret, replicas: 1, url: url})
	return s.pods("manual")[0]
}

// rotateAndWantHeld checks that the pod is the only holder, and goes on logging in once `overlap` has passed.
func (s *site) rotateAndWantHeld(pod string) (old, next credential) {
	s.t.Helper()
	old = s.published()
	s.ok("rotate", s.name, "--wait")
	next = s.published()
	s.applyPastTheOverlap()
	s.wantHolders("Pod/" + pod)
	s.run("revoke", s.name).Expect(1).Says(pod, "restart Deployment manual")
	s.wantOverlap(old, next)
	s.awaitLogins(pod)
	return old, next
}

func (s *site) restartFromOutside() {
	s.t.Helper()
	s.node.Kubectl(s.t, "rollout", "restart", "deployment/manual", "--namespace="+s.apps)
	s.node.AwaitRollout(s.t, s.apps, "deployment/manual")
}

func (s *site) awaitRefusal(pod string) {
	s.t.Helper()
	s.eventually(func() error {
		if tally, _ := s.ledger.sum(pod); tally.Failures < loginRate {
			return errors.New(pod + " is not refused")
		}
		return nil
	})
}

func TestARestartFromOutsideClearsAHolderAndTheDatabasesPodIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, newExposedRoles(t))
	s.install()
	// The real server runs outside the node. This reads the password as its pod would.
	s.deploy(application{name: "database", secret: s.name, replicas: 1, onChange: "ignore"})
	s.deploy(application{name: "web", secret: s.name, replicas: 1, onChange: "restart", url: s.url})
	database, web := s.pods("database"), s.pods("web")
	s.ok("rotate", s.name, "--dry-run").Says("Deployment " + s.apps + "/web")
	old, next := s.rotateAndWantHeld(s.deployHolder(s.name, s.url))
	if slices.Contains(s.pods("web"), web[0]) {
		t.Error("--wait returned before the restart was done")
	}

	s.restartFromOutside()
	s.applyUntilRevoked()
	s.wantRevoked(old, next)
	s.awaitLogins("manual")
	wantNoFailure(t, s.finish("manual"))
	wantNoFailure(t, s.finish("web"))
	if !slices.Equal(s.pods("database"), database) {
		t.Error("the database's pod was restarted")
	}
}

func TestAPodThatReadsOnlyAURLInAnotherSecretIsAHolderUntilForce(t *testing.T) {
	t.Parallel()
	s := newSite(t, newExposedRoles(t))
	template := strings.NewReplacer("$(username)", `{{ key "app/username" }}`, "$(password)", `{{ key "app/password" }}`).Replace(s.url)
	s.more = "  - {name: app.url, data: [{key: url, template: '" + template + "'}]}"
	s.install()
	pod := s.deployHolder("app.url", "$(url)")
	old, next := s.rotateAndWantHeld(pod)

	// The pod keeps its environment, whatever becomes of the consumer.
	s.node.Kubectl(t, "delete", "externalsecret", "manual", "--namespace="+s.apps)
	s.ok("apply")
	s.wantHolders("Pod/" + pod)
	tally, _ := s.ledger.sum(pod)
	wantNoFailure(t, tally)

	s.ok("revoke", s.name, "--force").Says(pod)
	s.wantRevoked(old, next)
	s.awaitRefusal(pod)
}

func TestInTheChartsLoopMaxOverlapEndsAHeldOverlap(t *testing.T) {
	t.Parallel()
	s := newSite(t, newExposedRoles(t))
	s.install()
	pod := s.deployHolder(s.name, s.url)
	s.rotation = "overlap: 1s, maxOverlap: 1h"
	old, next := s.rotateAndWantHeld(pod)

	s.rotation = "overlap: 1s, maxOverlap: 20s"
	s.install("--set=loop.enabled=true")
	s.eventually(func() error {
		if s.companion().Overlap != nil {
			return errors.New("the overlap is still on")
		}
		return nil
	})
	s.wantRevoked(old, next)
	s.awaitRefusal(pod)
}

// A kubelet gives a new pod its cached copy of an immutable Secret, even once that has been made again.
func TestAPodRestartedOnAnImmutableCopyStillHolds(t *testing.T) {
	t.Parallel()
	s := newSite(t, newExposedRoles(t))
	s.install()
	app := application{name: "manual", secret: s.name, replicas: 1, url: s.url, immutable: true}
	s.deploy(app)
	nextSecond()
	old, next := s.rotate()

	nextSecond()
	s.node.Kubectl(t, "delete", "externalsecret", "manual", "--cascade=foreground", "--namespace="+s.apps)
	s.deploy(app)
	s.node.Kubectl(t, "wait", "externalsecret/manual", "--for=condition=Ready", "--timeout=2m", "--namespace="+s.apps)
	nextSecond()
	s.restartFromOutside()
	s.applyPastTheOverlap()
	s.run("revoke", s.name).Expect(1).Says("Secret manual was immutable")
	s.wantOverlap(old, next)
	s.awaitLogins("manual")

	wantNoFailure(t, s.finish("manual"))
	s.applyUntilRevoked()
	s.deploy(app)
	s.wantRevoked(old, next)
	wantNoFailure(t, s.finish("manual"))
}
