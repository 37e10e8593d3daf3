package conformance

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// listPods is the right without which no overlap starts.
var listPods = harness.Rule("", "pods", "list")

// options are what a case asks of its scene.
type options struct {
	// suffix ends the name of each account.
	suffix string
	// tls has the target verify the service with caFrom. A hook then sees only ciphertext.
	tls bool
}

// scene is a Secret "app" whose password a service checks. When the test ends,
// it checks that no password was printed, or logged by the service.
type scene struct {
	*harness.Site
	driver
	options
	t       *testing.T
	service service
	relay   *relay.Relay
	// users has the target's account, and a second one if they take turns.
	users     []string
	adminUser string
	// edit, if set, changes the text of the spec.
	edit *strings.Replacer
}

// newScene creates the Secrets, and then the accounts from them.
func newScene(t *testing.T, d driver, svc service, o options) *scene {
	t.Helper()
	id := strings.ToLower(rand.Text()[:8])
	s := &scene{
		Site: harness.NewSite(t), driver: d, options: o, t: t, service: svc, relay: relay.New(t),
		users: []string{"a_" + id + o.suffix}, adminUser: "admin_" + id + o.suffix,
	}
	if d.mode == twoAccounts {
		s.users = append(s.users, "b_"+id+o.suffix)
	}
	s.GrantEverywhere(listPods)
	s.SpecText, s.Flags = s.spec, []string{"-v"}
	t.Cleanup(func() { s.ExpectNoLeak("the service's log", svc.log()) })
	// As in a new cluster, the first values exist before the service can be reached.
	stop := s.relay.Watch((*relay.Message).Cut)
	s.ok("apply")
	stop()
	svc.create(s, s.published().password, s.Private(s.Value("admin", "password")))
	return s
}

func (s *scene) spec() string {
	overlap, username := "overlap: none, ", fmt.Sprintf("{key: username, value: %q}", s.users[0])
	if s.mode != onePassword {
		overlap = "overlap: 1h, "
	}
	if s.mode == twoAccounts {
		username = fmt.Sprintf("{key: username, type: account, accounts: [%q, %q]}", s.users[0], s.users[1])
	}
	text := fmt.Sprintf(`[
   {name: admin, data: [{key: password}]},
   {name: ca, data: [{key: ca.crt, value: %q}]},
   {name: app, rotation: {%starget: %s}, data: [%s, {key: password, special: true}]}]`, s.service.ca(), overlap, s.service.target(s), username)
	if s.edit != nil {
		text = s.edit.Replace(text)
	}
	return text
}

func (s *scene) command(args ...string) *harness.Command {
	if s.runsPrograms {
		args = append(args, "--allow-exec")
	}
	return s.WithSpec(args[0], args[1:]...)
}

func (s *scene) begin(c *harness.Command) *harness.Running {
	s.t.Helper()
	return c.Start()
}

func (s *scene) run(args ...string) harness.Result {
	s.t.Helper()
	return s.command(args...).Run()
}

func (s *scene) ok(args ...string) harness.Result {
	s.t.Helper()
	return s.run(args...).Expect(0)
}

func (s *scene) published() credential {
	s.t.Helper()
	values := s.Values("app")
	return credential{values["username"], s.Private(values["password"])}
}

func (s *scene) skipWaiting() {
	s.t.Helper()
	s.SkipWaiting("app")
}

// endOverlap revokes the old credential, if one is still live.
func (s *scene) endOverlap() {
	s.t.Helper()
	if s.mode == onePassword {
		return
	}
	// The test's own logins count as sessions until the server has closed them.
	harness.Eventually(s.t, func() error {
		if !strings.Contains(s.run("status").Stdout, "overlapping") {
			return nil
		}
		if result := s.run("revoke", "app"); result.Code != 0 {
			return fmt.Errorf("%s", result)
		}
		return nil
	})
}

// rotate takes a rotation to its end, and returns the new credential.
func (s *scene) rotate() credential {
	s.t.Helper()
	old := s.published()
	s.ok("rotate", "app")
	return s.wantReplaced(old)
}

func (s *scene) wantAccepted(c credential, what string) {
	s.t.Helper()
	if everywhere, _, err := s.service.accepts(s.t, c); !everywhere {
		s.t.Fatalf("%s does not log in (%v)%s", what, err, s.transcript())
	}
}

func (s *scene) wantRefused(c credential, what string) {
	s.t.Helper()
	if _, anywhere, err := s.service.accepts(s.t, c); anywhere || err != nil {
		s.t.Fatalf("%s is not refused (%v)%s", what, err, s.transcript())
	}
}

// wantReplaced checks that a new credential is published and works. It ends any
// overlap, checks that old works until then and not after, and returns the new one.
func (s *scene) wantReplaced(old credential) credential {
	s.t.Helper()
	current := s.published()
	if current.password == old.password || (current.user != old.user) != (s.mode == twoAccounts) {
		s.t.Fatalf("want a new credential, and got one for %q after one for %q%s", current.user, old.user, s.transcript())
	}
	if s.mode != onePassword {
		s.wantAccepted(old, "during the overlap, the old credential")
		s.wantAccepted(current, "during the overlap, the new credential")
		s.endOverlap()
	}
	s.wantAccepted(current, "the published credential")
	s.wantRefused(old, "the old credential")
	return current
}

// wantNoChange runs a rotation that must fail with that message, and publish nothing.
func (s *scene) wantNoChange(says string) {
	s.t.Helper()
	before := s.published()
	s.run("rotate", "app").Expect(1).Says(says)
	if s.published() != before {
		s.t.Fatalf("a new credential is published%s", s.transcript())
	}
}

func (s *scene) transcript() string { return s.Transcript() }
