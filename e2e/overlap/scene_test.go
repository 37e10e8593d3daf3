package overlap

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

// scene is a Secret whose credential a service checks. No password that it has seen may be printed.
type scene struct {
	*harness.Site
	t       *testing.T
	service service
	// These are the parts of the spec that tests vary. more holds further Secrets.
	name, rotation, userKey, passwordKey, more string
	// place moves a command to where it can reach the service.
	place func(*harness.Command) *harness.Command
}

// newScene creates the Secrets, and starts the service from them. Its overlap is
// too long to pass by itself. The cluster has no kubelet, so its pods are only objects.
func newScene(t *testing.T, svc service) *scene {
	t.Helper()
	s := emptyScene(t, harness.New(t), svc)
	s.Grant(listPods)
	s.seed()
	return s
}

var listPods = harness.Rule("", "pods", "list")

// secretsOnly is for an account that may not list pods.
var secretsOnly = harness.Rule("", "secrets", "get", "list", "watch", "create", "update")

func emptyScene(t *testing.T, f *harness.Fixture, svc service) *scene {
	t.Helper()
	s := &scene{
		Site: f.Site(), t: t, service: svc, name: "app", rotation: "overlap: 1h", passwordKey: "{key: password}",
		place: func(c *harness.Command) *harness.Command { return c },
	}
	s.SpecText, s.Flags = s.spec, []string{"-v"}
	return s
}

func (s *scene) seed() {
	s.t.Helper()
	s.ok("apply")
	s.setUpService()
}

func (s *scene) setUpService() {
	s.t.Helper()
	s.service.setUp(s.published(), s.Private(s.Value("admin", "password")))
}

func (s *scene) spec() string {
	userKey := s.userKey
	if userKey == "" {
		userKey = s.service.userKey()
	}
	return fmt.Sprintf(`secrets:
  - {name: admin, export: false, data: [{key: password}]}
  - {name: %s, rotation: {%s, target: %s}, data: [%s, %s]}
%s`, s.name, s.rotation, s.service.target(), userKey, s.passwordKey, s.more)
}

// command adds the spec to a command line.
func (s *scene) command(args ...string) *harness.Command {
	return s.WithSpec(args[0], args[1:]...)
}

func (s *scene) start(c *harness.Command) *harness.Running {
	s.t.Helper()
	return s.place(c).Start()
}

func (s *scene) run(args ...string) harness.Result {
	s.t.Helper()
	return s.start(s.command(args...)).Wait()
}

func (s *scene) ok(args ...string) harness.Result {
	s.t.Helper()
	return s.run(args...).Expect(0)
}

func (s *scene) set(key, value string) harness.Result {
	s.t.Helper()
	return s.start(s.command("set", s.name, key).Input(value)).Wait()
}

func (s *scene) published() credential {
	s.t.Helper()
	values := s.Values(s.name)
	return credential{values["username"], s.Private(values["password"])}
}

// rotate begins an overlap, and returns the two credentials that then log in.
func (s *scene) rotate() (old, next credential) {
	s.t.Helper()
	old = s.published()
	s.ok("rotate", s.name)
	if next = s.published(); next.password == old.password {
		s.fatalf("the password has not changed")
	}
	s.wantOverlap(old, next)
	return old, next
}

// wantOverlap checks that next is published, that both log in, and that `status` says so.
func (s *scene) wantOverlap(old, next credential) {
	s.t.Helper()
	s.wantPublished(next)
	if !s.service.accepts(old) {
		s.fatalf("the old credential, of %s, no longer logs in", old.user)
	}
	if state := s.status().State; state != "overlapping" {
		s.fatalf("the state is %s, want overlapping", state)
	}
}

// wantRevoked checks that next is published, that only it logs in, and that nothing is left to do.
func (s *scene) wantRevoked(old, next credential) {
	s.t.Helper()
	s.wantPublished(next)
	if s.service.accepts(old) {
		s.fatalf("the old credential, of %s, still logs in", old.user)
	}
	if state := s.status().State; state != "ready" {
		s.fatalf("the state is %s, want ready", state)
	}
}

func (s *scene) wantPublished(want credential) {
	s.t.Helper()
	if got := s.published(); got != want {
		s.fatalf("a credential of %s is published, want the one of %s", got.user, want.user)
	}
	if !s.service.accepts(want) {
		s.fatalf("the published credential, of %s, does not log in", want.user)
	}
}

// status is what the tests read of a Secret in the JSON of `status`.
type status struct {
	Name, State string
	Overlap     struct {
		Phase   string
		Holders []struct{ Kind, Namespace, Name, Why string }
	}
}

func (s *scene) status() status {
	s.t.Helper()
	all := harness.JSON[struct{ Secrets []status }](s.run("status", "-o", "json")).Secrets
	i := slices.IndexFunc(all, func(found status) bool { return found.Name == s.name })
	if i < 0 {
		s.fatalf("status does not list %s", s.name)
	}
	return all[i]
}

// wantHolders checks that `status` names just these holders, each as KIND/NAME.
func (s *scene) wantHolders(want ...string) {
	s.t.Helper()
	var got []string
	for _, holder := range s.status().Overlap.Holders {
		// A client that logs in all the time has a session at some moments, and none at others.
		if holder.Kind != "Sessions" {
			got = append(got, holder.Kind+"/"+holder.Name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.fatalf("the holders are %v, want %v", got, want)
	}
}

// companion is what the tests read of the stored format.
type companion struct {
	Format  int `json:"version"`
	Current struct{ Number int }
	Overlap *struct{}
	Pending *struct{}
}

func (s *scene) companion() companion {
	s.t.Helper()
	return harness.Index[companion](s.Fixture, s.name)
}

// applyUntilRevoked runs `apply` again and again, as the CronJob does, until the overlap is over.
func (s *scene) applyUntilRevoked() {
	s.t.Helper()
	s.eventually(func() error {
		if s.ok("apply"); s.companion().Overlap != nil {
			return errors.New("the overlap is still on")
		}
		return nil
	})
}

// applyPastTheOverlap runs `apply` before and after an `overlap` of one second has passed.
func (s *scene) applyPastTheOverlap() {
	s.t.Helper()
	s.ok("apply")
	time.Sleep(2 * time.Second) // The time of the last sync is rounded up.
	s.ok("apply")
}

func (s *scene) eventually(check func() error) {
	s.t.Helper()
	harness.Eventually(s.t, check)
}

func (s *scene) fatalf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf(format, args...)
}

var nextSecond = harness.NextSecond
