package targets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// scene is a Secret "app" whose password a service checks, and a Secret "admin"
// for the targets that need one. When the test ends, it checks that no password
// was printed or logged.
type scene struct {
	*harness.Site
	t       *testing.T
	service service
	// target and rotation are the parts of the spec that tests vary; more holds further Secrets.
	target, rotation, more string
	// first is the password that the service started with.
	first string
}

// newScene creates the Secrets, and starts the service from them.
func newScene(t *testing.T, svc service) *scene {
	t.Helper()
	s := &scene{Site: harness.NewSite(t), t: t, service: svc, target: svc.target(nil), rotation: "generation: 0"}
	s.SpecText, s.Flags = func() string { return s.spec(s.target) }, []string{"-v"}
	s.Private(responseText)
	s.Private(queryText)
	t.Cleanup(func() {
		s.ExpectNoLeak("PostgreSQL's log", database.Log())
		s.ExpectNoLeak("metadata", s.metadata())
	})
	s.Do("apply")
	s.first = s.published()
	s.resetService(s.first)
	return s
}

func (s *scene) resetService(password string) {
	s.t.Helper()
	s.service.reset(s.Private(password), s.Private(s.Value("admin", "password")))
}

func (s *scene) spec(target string) string {
	return fmt.Sprintf(`[
   {name: admin, data: [{key: password}]},
   {name: app, rotation: {%s, target: %s}, data: [{key: password, special: true}, {key: url, template: "app:{{ .password }}@db"}]},
   %s]`, s.rotation, target, s.more)
}

// hooked is a command whose every request about Secrets or to the service goes through hook.
func (s *scene) hooked(hook func(request), args ...string) *harness.Command {
	proxy := s.Proxy(func(x *harness.Exchange) {
		if x.Resource == "secrets" {
			name := strings.Replace(x.Verb+" "+x.Name, harness.CompanionName("app"), "companion", 1)
			hook(request{strings.TrimSpace(name), func() { x.Forward() }, x.Reset})
		}
	})
	return s.Command(append(args, "-v", "-f", s.Spec(s.spec(s.service.target(hook))))...).Via(proxy)
}

func (s *scene) set(password string) harness.Result {
	s.t.Helper()
	return s.Set("app", "password", s.Private(password))
}

func (s *scene) editByHand(password string) {
	s.t.Helper()
	s.EditValue("app", "password", s.Private(password))
}

func (s *scene) published() string {
	s.t.Helper()
	return s.Private(s.Value("app", "password"))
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
		c.pending = s.Private(data[c.Pending.Values["password"]])
	}
	return c
}

func (s *scene) expireClaim() { s.Expire("app", "until") }

// wantNothingLost is what must hold at every moment: the service's password is saved.
func (s *scene) wantNothingLost() {
	s.t.Helper()
	c := s.companion()
	if !s.service.accepts(c.current) && (c.pending == "" || !s.service.accepts(c.pending)) {
		s.t.Fatal("the service's password is neither current nor pending")
	}
}

// wantSettled checks that the published password logs in and nothing is left to do. It returns that password.
func (s *scene) wantSettled() string {
	s.t.Helper()
	password, c := s.published(), s.companion()
	switch {
	case !s.service.accepts(password):
		s.t.Fatal("the published password does not log in")
	case c.Pending != nil || c.Claim != nil || c.current != password:
		s.t.Fatal("the companion has unfinished work")
	case s.Value("app", "url") != "app:"+password+"@db":
		s.t.Fatal("the derived key is stale")
	}
	return password
}

// wantReplaced is wantSettled, after a change from old, which must no longer log in.
func (s *scene) wantReplaced(old string) string {
	s.t.Helper()
	password := s.wantSettled()
	if password == old || s.service.accepts(old) {
		s.t.Fatal("the old password is still in use")
	}
	return password
}

// wantPending checks that the first password is still published and another is kept. It returns that one.
func (s *scene) wantPending() string {
	s.t.Helper()
	pending := s.companion().pending
	if s.published() != s.first || pending == "" || pending == s.first {
		s.t.Fatal("want the first password published and a new one pending")
	}
	return pending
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
