//go:build node

package overlap

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestByDefaultNoLoginFailsWhateverChangesThePassword(t *testing.T) {
	t.Parallel()
	for name, service := range map[string]func(*testing.T) podService{
		"postgres": func(t *testing.T) podService { return newExposedRoles(t) },
		"valkey":   newCache,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newDefaultSite(t, service(t))
			s.startReader("web", "restart")
			s.awaitOnePod("web")

			s.change("a rotation", func() { s.RequestRotation(s.name, "now") })
			s.change("a set", func() { s.set("password", "GivenWithSet0123456789").Expect(0) })
			version := s.companion().Current.Number
			s.change("a hand edit", s.editByHandAndStartAPod)
			s.wantRecovered("edited")
			s.change("a rollback", func() { s.ok("rollback", s.name, "--to="+strconv.Itoa(version)) })
			harness.Equal(t, "the password after the rollback", s.published().password, "GivenWithSet0123456789")

			manifest := s.manifest()
			s.change("an old manifest during an overlap", func() { s.rotateAndReapply(manifest) })
			wantNoFailure(t, s.finish("late"))
			s.reapplyADeadValue(manifest)

			wantNoFailure(t, s.finish("web"))
			for _, old := range s.replaced {
				if old != s.published() && s.service.accepts(old) {
					t.Errorf("an old credential of %s logs in again", old.user)
				}
			}
		})
	}
}

// defaultSite has a spec that never says `overlap`, and the chart's default values. Those
// make no store, so the applications read the Secret itself. The CronJob is suspended only so
// that the test decides when it runs.
type defaultSite struct {
	*site
	replaced []credential
}

func newDefaultSite(t *testing.T, svc podService) *defaultSite {
	t.Helper()
	s := newSite(t, svc)
	s.apps, s.rotation = s.Namespace, "every: 30d"
	s.node.InstallChart(t, s.Namespace, s.spec(), "--set=cronJob.suspend=true")
	var err error
	s.User, err = s.node.ServiceAccount(t.Context(), s.Namespace, "secretseed")
	harness.Must(t, err)
	s.setUpService()
	return &defaultSite{site: s}
}

const readerManifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}}, template: {
  metadata: {labels: {app: %[1]s}, annotations: {%[2]s}},
  spec: {containers: [{name: client, image: "localhost/client:dev", envFrom: [{secretRef: {name: %[3]s}}], env: [
    {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: REPORT, value: "%[4]s/$(POD)"}, {name: URL, value: %[5]q},
    {name: RATE, value: "%[6]d"}]}]}}}}`

// startReader returns once a Deployment's pod runs with what the Secret has now.
func (s *defaultSite) startReader(name, onChange string) {
	s.t.Helper()
	if onChange != "" {
		onChange = "secretseed.dev/on-change: " + onChange
	}
	s.node.Apply(s.t, s.apps, fmt.Sprintf(readerManifest, name, onChange, s.name, s.ledger.url, s.url, loginRate))
	s.node.AwaitRollout(s.t, s.apps, "deployment/"+name)
}

// awaitOnePod waits until an application has finished rolling out, and its one pod logs in.
func (s *defaultSite) awaitOnePod(application string) (pod string) {
	s.t.Helper()
	s.node.AwaitRollout(s.t, s.apps, "deployment/"+application)
	s.eventually(func() error {
		pods := s.pods(application)
		if len(pods) != 1 {
			return fmt.Errorf("%s has the pods %v", application, pods)
		}
		pod = pods[0]
		return nil
	})
	s.awaitLogins(pod)
	return pod
}

func (s *defaultSite) runCronJob() {
	s.t.Helper()
	s.t.Log(s.node.RunCronJob(s.t, s.Namespace, "secretseed").Expect(0).Log)
}

// change follows one change from its cause until the old credential is refused. A plain
// `revoke` stands in for the ten minutes of the default overlap: it still waits for the pods.
func (s *defaultSite) change(what string, cause func()) {
	s.t.Helper()
	s.t.Log(what)
	old := s.published()
	cause()
	s.runCronJob()
	next := s.published()
	if next.password == old.password {
		s.fatalf("%s has not changed the password", what)
	}
	s.wantOverlap(old, next)
	s.eventually(func() error {
		if result := s.run("revoke", s.name); result.Code != 0 {
			return errors.New(result.Output())
		}
		return nil
	})
	s.wantRevoked(old, next)
	s.replaced = append(s.replaced, old)
	s.awaitOnePod("web")
	if tally, _ := s.ledger.sum("web"); tally.Failures > 0 {
		s.fatalf("a login failed after %s: %s", what, tally.FirstFailure)
	}
}

// editByHandAndStartAPod starts the application "edited" on a value that the service has not learnt yet.
func (s *defaultSite) editByHandAndStartAPod() {
	s.t.Helper()
	s.Edit(s.name, func(secret *corev1.Secret) { secret.Data["password"] = []byte("EditedByHand0123456789") })
	s.startReader("edited", "restart")
	s.awaitRefusal("edited")
}

// wantRecovered checks that an application which started on a bad value now logs in, and ends it.
func (s *defaultSite) wantRecovered(application string) {
	s.t.Helper()
	pod := s.awaitOnePod(application)
	before, _ := s.ledger.sum(pod)
	s.finish(application)
	after, _ := s.ledger.sum(pod)
	harness.Equal(s.t, "the failures of "+pod, after.Failures, before.Failures)
}

// manifest is the Secret as someone might have kept it in a file.
func (s *defaultSite) manifest() string {
	now := s.published()
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {username: %q, password: %q}}", s.name, now.user, now.password)
}

// rotateAndReapply starts two applications on the old value once every other pod has left it.
// Of those, "late" asks for restarts and is left running.
func (s *defaultSite) rotateAndReapply(manifest string) {
	s.t.Helper()
	old, next := s.rotate()
	s.awaitOnePod("web")
	s.node.Apply(s.t, s.Namespace, manifest)
	s.startReader("late", "restart")
	s.startReader("manual", "")
	pod := s.awaitOnePod("manual")
	s.wantPublished(old)

	s.runCronJob()
	s.run("revoke", s.name).Expect(1).Says(pod)
	s.wantOverlap(old, next)
	s.awaitLogins(pod)
	wantNoFailure(s.t, s.finish("manual"))
}

func (s *defaultSite) reapplyADeadValue(manifest string) {
	s.t.Helper()
	current := s.published()
	s.node.Apply(s.t, s.Namespace, manifest)
	dead := s.published()
	s.startReader("stranded", "restart")
	s.awaitRefusal("stranded")

	s.runCronJob()
	s.wantRevoked(dead, current)
	s.wantRecovered("stranded")
}
