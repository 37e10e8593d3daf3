package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
	"github.com/secretseed/secretseed/e2e/web"
)

// webService is reached by the `http` target.
type webService struct{ *web.Server }

func startWeb(t *testing.T) service { return webService{web.Start(t)} }

func (w webService) url(s *scene) string {
	if s.tls {
		return "https://" + relay.Address(s.relay.To(w.TLSPort)) + "/"
	}
	return "http://" + relay.Address(s.relay.To(w.Port)) + "/"
}

const (
	changeBody  = `'{"user": {{ .username | json }}, "password": {{ .password | json }}}'`
	tried       = `{username: "{{ .username }}", password: "{{ .password }}"}`
	trustTheWeb = ", caFrom: ca/ca.crt"
)

// changer is the login of the call that sets a password.
func changer(s *scene) string {
	if s.admin {
		return fmt.Sprintf(`{username: %q, password: '{{ key "admin/password" }}'}`, s.adminUser)
	}
	return `{username: "{{ .username }}", password: '{{ current "password" }}'}`
}

func (w webService) target(s *scene) string {
	return fmt.Sprintf(`{http: {set: {method: PUT, url: %[1]q, basicAuth: %s, body: %s}, verify: {url: %[1]q, basicAuth: %[4]s}%s}}`,
		w.url(s), changer(s), changeBody, tried, trustTheWeb)
}

func (w webService) create(s *scene, password, adminPassword string) {
	for _, user := range s.users {
		w.SetPassword(user, "")
	}
	w.SetPassword(s.users[0], password)
	w.SetPassword(s.adminUser, adminPassword)
}

func (w webService) accepts(_ *testing.T, c credential) (everywhere, anywhere bool, err error) {
	accepted := w.Accepts(c.user, c.password)
	return accepted, accepted, nil
}

func (w webService) acceptAnything(s *scene) {
	for _, user := range s.users {
		w.AcceptAnything(user)
	}
}

// restart drops the connections. What a restart does to an HTTP service's data is that service's affair.
func (w webService) restart(*testing.T) { w.DropConnections() }

func (w webService) ca() string { return w.CA }

func (w webService) log() string { return "" }

// webByProgram is the same service, reached by the `exec` target.
type webByProgram struct{ webService }

func startExec(t *testing.T) service { return webByProgram{webService{web.Start(t)}} }

func (w webByProgram) target(s *scene) string {
	return fmt.Sprintf(`{exec: {set: {command: %s, env: %s, stdin: %s}, verify: {command: %s, env: %s}%s}}`,
		web.Command(s.t, http.MethodPut, w.url(s)), changer(s), changeBody, web.Command(s.t, http.MethodGet, w.url(s)), tried, trustTheWeb)
}

func TestNoProgramRunsWithoutAllowExec(t *testing.T) {
	t.Parallel()
	s := newScene(t, driver{runsPrograms: true}, startExec(t), options{})
	s.runsPrograms = false
	defer s.relay.Watch(func(*relay.Message) { t.Error("a program ran") })()
	s.wantNoChange("--allow-exec")
	for _, command := range []string{"validate", "plan", "status", "apply", "verify"} {
		s.run(command)
	}
}

func TestARevocationFailsWhileTheOldValueStillLogsIn(t *testing.T) {
	t.Parallel()
	s := newScene(t, withTwoAccounts, startWeb(t), options{})
	old := s.published()
	s.ok("rotate", "app")
	s.acceptAnything()
	s.run("revoke", "app").Expect(1).Says("could not be revoked", "it still logs in")
	s.wantAccepted(old, "the old credential")
	if status := s.run("status").Stdout; strings.Contains(status, "revoked:") || !strings.Contains(status, "overlap") {
		t.Errorf("the overlap is not reported as open:\n%s", status)
	}
}

// The programs that hang come first, and take all the turns that one program has.
func TestProgramsThatHangDoNotStopOthersOfTheSameName(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	var spec strings.Builder
	secret := func(name, script, data string) {
		fmt.Fprintf(&spec, `- {name: %s, data: [{key: password}%s], rotation: {target: {exec: {set: &%[1]s {command: [sh, -c, %[3]q], stdin: "{{ .password }}"}, verify: *%[1]s}}}}`+"\n",
			name, data, script)
	}
	for i := range 8 {
		secret(fmt.Sprint("hung", i), "sleep 60", "")
	}
	for i := range 8 {
		secret(fmt.Sprint("sound", i), "true", `, {key: after, template: '{{ key "hung7/password" }}{{ key "hung6/password" }}'}`)
	}
	path := f.Spec(spec.String())
	f.OK("apply", "-f", path)
	if result := f.Run("verify", "--allow-exec", "-f", path); strings.Count(result.Stdout, "logs in") != 8 {
		t.Errorf("want 8 logins:\n%s", result)
	}
}
