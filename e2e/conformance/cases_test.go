package conformance

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/relay"
)

// cases is what every driver must withstand, unless applies leaves it out.
var cases = []struct {
	name    string
	test    func(*scene)
	options options
	applies func(driver) bool
	slow    bool
}{
	{name: "rotation and rollback", test: rotationAndRollback},
	{name: "TLS", test: onlyTheRightAuthority, options: options{tls: true}},
	{name: "awkward names and passwords", test: awkwardPasswords, options: options{suffix: `'"\é;%`}},
	{name: "a change is sent twice", test: func(s *scene) { atEachChange(s, repeated) }},
	{name: "a change lands and is abandoned", test: abandonedChange, applies: func(d driver) bool { return d.admin || overlaps(d) }},
	{name: "a reply is lost at each step", test: func(s *scene) { atEachStep(s, replyLost) }, applies: func(d driver) bool { return !overlaps(d) }, slow: true},
	{name: "a kill at each step", test: func(s *scene) { atEachStep(s, killed) }, slow: true},
	{name: "a late call from a stalled run", test: lateCall, applies: func(d driver) bool { return !d.takesLateCalls && (!d.unlocked || !d.admin) }, slow: true},
	{name: "verify tries the admin", test: wrongAdmin, applies: func(d driver) bool { return d.admin && !d.unlocked }},
	{name: "the server restarts", test: serverRestarts, slow: true},

	{name: "a rollback during an overlap", test: rollbackDuringOverlap, applies: overlaps},
	{name: "the replies to adding and revoking are lost", test: func(s *scene) { atEachChange(s, replyLost) }, applies: overlaps},
	{name: "a kill at each step of a revocation", test: killAtEachStepOfRevoking, applies: overlaps, slow: true},
	{name: "no login fails, rotation after rotation", test: noLoginFails, applies: overlaps},

	{name: "the server accepts any password", test: acceptsAnything, applies: func(d driver) bool { return !d.checksAlways }},
}

func rotationAndRollback(s *scene) {
	first := s.published()
	second := s.rotate()
	s.ok("verify")
	s.ok("rollback", "app", "--to", "1")
	if back := s.wantReplaced(second); back != first {
		s.t.Errorf("the first credential is not back%s", s.transcript())
	}
}

func wrongAdmin(s *scene) {
	s.ok("verify")
	s.begin(s.command("set", "admin", "password").Input("not-what-the-server-has")).Wait().Expect(0)
	s.run("verify").Expect(1).Says("the admin cannot", s.adminUser)
}

func onlyTheRightAuthority(s *scene) {
	stranger, _, err := postgres.NewCertificate()
	harness.Must(s.t, err)
	first, says := s.published(), "unknown authority"
	if s.runsPrograms {
		says = "exit status 1"
	}
	s.edit = strings.NewReplacer(fmt.Sprintf("%q", s.service.ca()), fmt.Sprintf("%q", stranger))
	s.run("apply")
	s.wantNoChange(says)
	s.wantAccepted(first, "the published credential")
	s.edit = nil
	s.skipWaiting()
	s.ok("apply")
	s.wantReplaced(first)
}

func awkwardPasswords(s *scene) {
	for _, start := range []string{`it's "quoted" `, `back\slash\' \\`, "größe 鍵 ", "'; -- %s $HOME #>!"} {
		old, password := s.published(), start+"and-a-tail-to-look-for"
		s.Private(password)
		s.begin(s.command("set", "app", "password").Input(password)).Wait().Expect(0)
		if s.wantReplaced(old).password != password {
			s.t.Fatalf("another password is published%s", s.transcript())
		}
	}
	s.rotate()
}

func (s *scene) isTheChange(m *relay.Message) bool { return strings.Contains(m.Text, s.lands) }

// atTheChange is interrupt at the message that makes the change take effect. It waits for the command to end.
func (s *scene) atTheChange(cause fault, args ...string) {
	s.t.Helper()
	run, happened := s.interrupt(s.isTheChange, cause, args...)
	if run.Wait(); !happened {
		s.t.Fatalf("no message was %s%s", s.lands, s.transcript())
	}
	s.skipWaiting()
}

// atEachChange causes a fault at the change of a rotation, and at that of its revocation if it has one.
func atEachChange(s *scene, cause fault) {
	old := s.published()
	s.atTheChange(cause, "rotate", "app")
	s.ok("apply")
	if overlaps(s.driver) {
		s.wantAccepted(old, "during the overlap, the old credential")
		s.atTheChange(cause, "revoke", "app", "--force")
		s.ok("apply")
		s.wantRefused(old, "the old credential")
		s.wantAccepted(s.published(), "the published credential")
		return
	}
	s.wantReplaced(old)
}

// abandonedChange sets a new value over one that the service took, though secretseed never learnt that.
func abandonedChange(s *scene) {
	old := s.published()
	s.atTheChange(killed, "rotate", "app")
	landed := credential{s.users[len(s.users)-1], strings.TrimSuffix(s.OK("get", "app", "password", "--pending").Stdout, "\n")}
	if _, anywhere, err := s.service.accepts(s.t, landed); !anywhere {
		s.t.Fatalf("the change did not land (%v)%s", err, s.transcript())
	}
	s.run("rotate", "app", "--abandon")
	s.endOverlap()
	s.ok("rotate", "app")
	s.wantReplaced(old)
	s.wantRefused(landed, "the abandoned value")
}

// fault happens to a run while one of its messages is held.
type fault func(*harness.Running, *relay.Message)

func repeated(_ *harness.Running, m *relay.Message) { m.Repeat() }

func replyLost(_ *harness.Running, m *relay.Message) { m.DeliverAndCut() }

// A kill before a message leaves what a kill after the one before it leaves.
func killed(run *harness.Running, m *relay.Message) {
	run.Kill()
	m.DeliverAndCut()
}

// interrupt starts a command, and causes a fault at the first message that is
// picked. It returns once that is over, or else once the command has ended without one.
func (s *scene) interrupt(pick func(*relay.Message) bool, cause fault, args ...string) (run *harness.Running, happened bool) {
	s.t.Helper()
	held, release := make(chan *relay.Message, 1), make(chan struct{})
	defer close(release)
	var taken atomic.Bool
	defer s.relay.Watch(func(m *relay.Message) {
		if pick(m) && taken.CompareAndSwap(false, true) {
			held <- m
			<-release
		}
	})()
	run = s.begin(s.command(args...))
	select {
	case m := <-held:
		cause(run, m)
		return run, true
	case <-run.Done():
		return run, false
	}
}

func nth(n int64) func(*relay.Message) bool {
	var count atomic.Int64
	return func(*relay.Message) bool { return count.Add(1) == n }
}

// eachStep calls try with a picker of the first message, then of the second, and
// so on, until the command is too short for it. One of them must be the change itself.
func (s *scene) eachStep(try func(pick func(*relay.Message) bool) (happened bool)) {
	const maxSteps = 200
	var hitTheChange atomic.Bool
	for n := range int64(maxSteps) {
		isNth := nth(n + 1)
		happened := try(func(m *relay.Message) bool {
			picked := isNth(m)
			if picked && s.isTheChange(m) {
				hitTheChange.Store(true)
			}
			return picked
		})
		if !happened {
			if !hitTheChange.Load() {
				s.t.Fatalf("none of the %d messages was %s", n, s.lands)
			}
			return
		}
	}
	s.t.Fatalf("a command sends over %d messages", maxSteps)
}

func atEachStep(s *scene, cause fault) {
	s.eachStep(func(pick func(*relay.Message) bool) bool {
		old := s.published()
		run, happened := s.interrupt(pick, cause, "rotate", "app")
		run.Wait()
		if s.mode != onePassword {
			s.wantAccepted(s.published(), "after the fault, the published credential")
		}
		s.skipWaiting()
		s.ok("apply")
		s.wantReplaced(old)
		return happened
	})
}

// lateCall holds the message that would land a change until two later changes are over.
func lateCall(s *scene) {
	var last credential
	first := s.published()
	s.atTheChange(func(stalled *harness.Running, m *relay.Message) {
		if stalled.Kill(); s.hangsUp {
			m.AwaitHangUp(s.t)
		}
		// Where the stalled session holds a lock, this waits for the server to free it.
		harness.Eventually(s.t, func() error {
			s.skipWaiting()
			if result := s.run("apply"); result.Code != 0 {
				return fmt.Errorf("%s", result)
			}
			return nil
		})
		s.wantReplaced(first)
		s.rotate()
		last = s.rotate()
		m.DeliverAndCut()
	}, "rotate", "app")
	s.wantAccepted(last, "after the late call, the published credential")
	s.wantRefused(first, "after the late call, the first credential")
}

func serverRestarts(s *scene) {
	old := s.published()
	s.ok("rotate", "app")
	s.service.restart(s.t)
	current := s.wantReplaced(old)
	s.service.restart(s.t)
	s.wantAccepted(current, "after a restart, the published credential")
	s.wantRefused(old, "after a restart, the old credential")
}

func (s *scene) acceptAnything() {
	s.t.Helper()
	svc, ok := s.service.(lenient)
	if !ok {
		s.t.Fatal("give the service acceptAnything, or its driver checksAlways")
	}
	svc.acceptAnything(s)
}

func acceptsAnything(s *scene) {
	s.acceptAnything()
	// With its checks off, MySQL takes every login for a nameless account.
	says := "accepts any password"
	if _, isMySQL := s.service.(*mysqlService); isMySQL {
		says = "another account"
	}
	s.wantNoChange(says)
}
