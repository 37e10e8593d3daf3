package targets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// scene is a Secret "app" whose password a service checks, and a Secret "admin"
// for the targets that need one. When the test ends, it checks that no password
// was printed or logged.
type scene struct {
	*harness.Fixture
	t       *testing.T
	service service
	// target and rotation are the parts of the spec that tests vary; more holds further Secrets.
	target, rotation, more string
	// first is the password that the service started with.
	first string

	private map[string]bool
	runs    []*harness.Running
}

// newScene creates the Secrets, and starts the service from them.
func newScene(t *testing.T, svc service) *scene {
	t.Helper()
	s := &scene{Fixture: harness.New(t), t: t, service: svc, target: svc.target(nil), rotation: "generation: 0"}
	s.private = map[string]bool{responseText: true, queryText: true}
	t.Cleanup(s.checkNothingLeaked)
	s.run("apply").Expect(0)
	s.first = s.published()
	s.resetService(s.first)
	return s
}

func (s *scene) resetService(password string) {
	s.t.Helper()
	admin := s.Value("admin", "password")
	s.private[admin], s.private[password] = true, true
	s.service.reset(password, admin)
}

func (s *scene) spec(target string) string {
	return s.Spec(fmt.Sprintf(`[
   {name: admin, data: [{key: password}]},
   {name: app, rotation: {%s, target: %s}, data: [{key: password, special: true}, {key: url, template: "app:{{ .password }}@db"}]},
   %s]`, s.rotation, target, s.more))
}

// command adds the spec to a command line.
func (s *scene) command(args ...string) *harness.Command {
	return s.Command(append(args, "-v", "-f", s.spec(s.target))...)
}

// hooked is a command whose every request about Secrets or to the service goes through hook.
func (s *scene) hooked(hook func(request), args ...string) *harness.Command {
	proxy := s.Proxy(func(x *harness.Exchange) {
		if x.Resource == "secrets" {
			name := strings.Replace(x.Verb+" "+x.Name, harness.CompanionName("app"), "companion", 1)
			hook(request{strings.TrimSpace(name), func() { x.Forward() }, x.Reset})
		}
	})
	return s.Command(append(args, "-v", "-f", s.spec(s.service.target(hook)))...).Via(proxy)
}

func (s *scene) start(c *harness.Command) *harness.Running {
	s.t.Helper()
	running := c.Start()
	s.runs = append(s.runs, running)
	return running
}

func (s *scene) run(args ...string) harness.Result {
	s.t.Helper()
	return s.start(s.command(args...)).Wait()
}

func (s *scene) set(password string) harness.Result {
	s.t.Helper()
	s.private[password] = true
	return s.start(s.command("set", "app", "password").Input(password)).Wait()
}

func (s *scene) editByHand(password string) {
	s.t.Helper()
	s.private[password] = true
	s.Edit("app", func(secret *corev1.Secret) { secret.Data["password"] = []byte(password) })
}

func (s *scene) published() string {
	s.t.Helper()
	password := s.Value("app", "password")
	s.private[password] = true
	return password
}

// companion is what the tests read of the stored format.
type companion struct {
	History []struct{} `json:"history"`
	Pending *struct {
		Values map[string]string `json:"values"`
	} `json:"pending"`
	Claim *struct{} `json:"claim"`

	current, pending string
}

func (s *scene) companion() companion {
	s.t.Helper()
	data := s.Values(harness.CompanionName("app"))
	c := companion{current: data["current.password"]}
	harness.Must(s.t, json.Unmarshal([]byte(data["index.json"]), &c))
	if c.Pending != nil {
		c.pending = data[c.Pending.Values["password"]]
		s.private[c.pending] = true
	}
	return c
}

// age moves a time in the companion, if it is there, into the past. It stands in for waiting.
func (s *scene) age(field string) {
	s.t.Helper()
	past := fmt.Sprintf("%q:%q", field, time.Now().Add(-time.Second).UTC().Format(time.RFC3339))
	s.Edit(harness.CompanionName("app"), func(secret *corev1.Secret) {
		secret.Data["index.json"] = regexp.MustCompile(`"`+field+`":"[^"]*"`).ReplaceAll(secret.Data["index.json"], []byte(past))
	})
}

func (s *scene) expireClaim() { s.age("until") }

// wantNothingLost is what must hold at every moment: the service's password is saved.
func (s *scene) wantNothingLost() {
	s.t.Helper()
	c := s.companion()
	if !s.service.accepts(c.current) && (c.pending == "" || !s.service.accepts(c.pending)) {
		s.t.Fatalf("the service's password is neither current nor pending%s", s.transcript())
	}
}

// wantSettled checks that the published password logs in and nothing is left to do. It returns that password.
func (s *scene) wantSettled() string {
	s.t.Helper()
	password, c := s.published(), s.companion()
	switch {
	case !s.service.accepts(password):
		s.t.Fatalf("the published password does not log in%s", s.transcript())
	case c.Pending != nil || c.Claim != nil || c.current != password:
		s.t.Fatalf("the companion has unfinished work%s", s.transcript())
	case s.Value("app", "url") != "app:"+password+"@db":
		s.t.Fatalf("the derived key is stale%s", s.transcript())
	}
	return password
}

// wantReplaced is wantSettled, after a change from old, which must no longer log in.
func (s *scene) wantReplaced(old string) string {
	s.t.Helper()
	password := s.wantSettled()
	if password == old || s.service.accepts(old) {
		s.t.Fatalf("the old password is still in use%s", s.transcript())
	}
	return password
}

// wantPending checks that the first password is still published and another is kept. It returns that one.
func (s *scene) wantPending() string {
	s.t.Helper()
	pending := s.companion().pending
	if s.published() != s.first || pending == "" || pending == s.first {
		s.t.Fatalf("want the first password published and a new one pending%s", s.transcript())
	}
	return pending
}

func (s *scene) transcript() string {
	var text strings.Builder
	for i, run := range s.runs {
		fmt.Fprintf(&text, "\n--- run %d\n%s%s", i+1, run.Stdout(), run.Stderr())
	}
	return text.String()
}

func (s *scene) checkNothingLeaked() {
	places := map[string]string{"our output": s.transcript(), "PostgreSQL's log": database.Log(), "metadata": s.metadata()}
	for place, text := range places {
		for private := range s.private {
			if strings.Contains(text, private) {
				s.t.Errorf("%s holds %q", place, private)
			}
		}
	}
}

// metadata returns the events, and all about the Secrets that is not a value.
func (s *scene) metadata() string {
	ctx := context.WithoutCancel(s.t.Context())
	events, eventsErr := s.Admin.CoreV1().Events(s.Namespace).List(ctx, metav1.ListOptions{})
	secrets, secretsErr := s.Secrets().List(ctx, metav1.ListOptions{})
	harness.Must(s.t, errors.Join(eventsErr, secretsErr))
	text := events.String()
	for _, secret := range secrets.Items {
		text += secret.ObjectMeta.String() + string(secret.Data["index.json"])
	}
	return text
}
