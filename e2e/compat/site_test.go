package compat_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/web"
)

// The specs use released fields only. A site starts with lasting and beforeEdit, and
// then gets lasting and afterEdit, which raises a generation, renames and removes.
const (
	lasting = `
- name: keys
  labels: {team: platform}
  annotations: {note: kept}
  export: false
  data:
    - {key: master, type: bytes, encoding: raw, irreplaceable: true}
    - {key: ssh, type: privateKey, format: openssh}
    - {key: ssh.pub, type: publicKey, from: ssh}
    - {key: ecdsa, type: privateKey, algorithm: ecdsa}
    - {key: ecdsa.pub, type: publicKey, from: ecdsa}
    - {key: age, type: privateKey, format: age}
    - {key: age.pub, type: publicKey, from: age}
- name: adopted
  rotation: {schedule: "0 3 29 2 *", timeZone: Europe/Berlin}
  data: [{key: password}]
- name: issued
  data: [{key: token, type: external}]
- name: awaited
  data: [{key: token, type: external}]
- name: follower
  data: [{key: own}, {key: url, template: 'db://{{ key "rotated/password" }}'}]
- name: late-follower
  data: [{key: url, template: 'db://{{ key "rotated/password" }}'}]
- name: database
  rotation:
    every: 90d
    target: {postgres: {host: %s, port: %d, database: postgres, user: %s, passwordKey: password, sslmode: disable}}
  data: [{key: password, special: true}]
- name: web
  rotation: {target: %s}
  data: [{key: password}]
- name: abandoned
  rotation: {target: %s}
  data: [{key: password}]
`
	rotated = `
- name: rotated
  rotation: {every: 90d, keep: 10, generation: %d}
  data:
    - {key: password}
    - {key: id, type: uuid, rotate: false}
    - {key: user, value: admin}
    - {key: before, type: previous, from: password}
    - {key: bcrypt, type: hash, from: password, cost: 4}
    - {key: url, template: '{{ .user }}:{{ .password | urlescape }}@{{ key "issued/token" }}'}
`
	beforeEdit = `
- name: old-name
  data: [{key: password}]
- name: removed
  data: [{key: password}]
- name: trimmed
  data: [{key: password}, {key: removed}]
`
	afterEdit = `
- name: moved
  data:
    - {key: password, movedFrom: old-name/password}
    - {key: argon2, type: hash, from: password, algorithm: argon2id}
- name: trimmed
  data: [{key: password}]
`
)

// withTarget names the Secrets that have a target.
var withTarget = []string{"database", "web", "abandoned"}

// site is a namespace in which one build has stored values in every way, and the services of its targets.
type site struct {
	*harness.Site
	t    *testing.T
	web  *web.Server
	role string

	// passwords are those of "rotated", in versions 1 and up.
	passwords []string
	// previous has the value before the last change, for keys written as "SECRET KEY".
	previous map[string]string
	// pruned has the values that were pruned, in the same way.
	pruned map[string]string
	// abandoned is the value that the target of "abandoned" never took.
	abandoned string
}

// newSite returns a site in which nothing is due.
func newSite(t *testing.T, writer build) *site {
	t.Helper()
	s := &site{Site: harness.NewSite(t), t: t, web: web.Start(t), role: "app_" + strings.ToLower(rand.Text())}
	s.previous, s.pruned = map[string]string{}, map[string]string{}
	s.seed(writer)
	s.rotate(writer)
	s.renameAndPrune(writer)
	s.abandoned = s.leavePending(writer, "abandoned")
	s.withSpec(writer, "rotate", "abandoned", "--abandon").Expect(0)
	return s
}

func (s *site) writeSpec(generation int, more string) {
	text := fmt.Sprintf(lasting, postgres.Host, database.Port, s.role, s.web.Target("web"), s.web.Target("abandoned"))
	s.Declare(text + fmt.Sprintf(rotated, generation) + more)
}

func (s *site) run(b build, args ...string) harness.Result {
	s.t.Helper()
	return b.run(s.t, s.Command(args...))
}

func (s *site) withSpec(b build, command string, args ...string) harness.Result {
	s.t.Helper()
	return b.run(s.t, s.WithSpec(command, args...))
}

func (s *site) get(b build, args ...string) string {
	s.t.Helper()
	return s.run(b, append([]string{"get"}, args...)...).Expect(0).Stdout
}

// seed creates the Secrets, and starts the services from them.
func (s *site) seed(writer build) {
	s.t.Helper()
	s.Create(harness.NewSecret("adopted", map[string]string{"password": "MadeByHand0MadeByHand0MadeByHand", "undeclared": "\x00\xff\n"}))
	s.writeSpec(0, beforeEdit)
	s.withSpec(writer, "apply").Expect(0)
	for _, token := range []string{"first-token", "second-token"} {
		writer.run(s.t, s.WithSpec("set", "issued", "token").Input(token)).Expect(0)
	}
	s.previous["issued token"] = "first-token"

	harness.Must(s.t, database.Exec(s.t.Context(), "CREATE ROLE "+s.role+" LOGIN"))
	harness.Must(s.t, database.SetPassword(s.t.Context(), s.role, s.Value("database", "password")))
	for _, user := range []string{"web", "abandoned"} {
		s.web.SetPassword(user, s.Value(user, "password"))
	}
}

// rotate rotates through each target, and "rotated" by command, by annotation and by generation.
func (s *site) rotate(writer build) {
	s.t.Helper()
	for _, name := range []string{"database", "web"} {
		s.previous[name+" password"] = s.Value(name, "password")
		s.withSpec(writer, "rotate", name).Expect(0)
	}
	remember := func() { s.passwords = append(s.passwords, s.Value("rotated", "password")) }
	remember()
	s.withSpec(writer, "rotate", "rotated").Expect(0)
	remember()
	s.RequestRotation("rotated", "once")
	s.withSpec(writer, "apply").Expect(0)
	remember()
	s.previous["rotated password"] = s.Value("rotated", "password")
	s.writeSpec(1, beforeEdit)
	s.withSpec(writer, "apply").Expect(0)
	remember()
	if len(slices.Compact(slices.Clone(s.passwords))) != 4 {
		s.t.Fatal("a rotation did not change the password")
	}
}

func (s *site) renameAndPrune(writer build) {
	s.t.Helper()
	for name, key := range map[string]string{"old-name": "password", "removed": "password", "trimmed": "removed"} {
		s.pruned[name+" "+key] = s.Value(name, key)
	}
	s.writeSpec(1, afterEdit)
	s.withSpec(writer, "apply").Expect(0)
	s.Grant(harness.Rule("", "secrets", "delete"))
	s.withSpec(writer, "prune", "--yes").Expect(0)
	if s.Exists("old-name") || s.Exists("removed") || len(s.Values("trimmed")) != 1 {
		s.t.Fatal("prune left something")
	}
	s.expectValue("the moved password", s.Value("moved", "password"), s.pruned["old-name password"])
}

// leavePending starts a rotation that the web service turns down, and returns the pending value.
func (s *site) leavePending(writer build, name string) string {
	s.t.Helper()
	s.web.SetFrozen(true)
	defer s.web.SetFrozen(false)
	s.withSpec(writer, "rotate", name).Expect(1)
	return s.get(writer, name, "password", "--pending")
}

func (s *site) expectValue(what, got, want string) {
	s.t.Helper()
	if got != want || want == "" {
		s.t.Errorf("%s is %q, want %q", what, got, want)
	}
}

// expectTargetsInStep checks that each service has the published password.
func (s *site) expectTargetsInStep() {
	s.t.Helper()
	accepted, err := database.Accepts(s.t.Context(), s.role, s.Value("database", "password"))
	harness.Must(s.t, err)
	if !accepted {
		s.t.Error("PostgreSQL refuses the published password")
	}
	for _, user := range []string{"web", "abandoned"} {
		if !s.web.Accepts(user, s.Value(user, "password")) {
			s.t.Errorf("the web service refuses the published password of %s", user)
		}
	}
}

// storedValues returns every value in the namespace, those in companions too, by "SECRET KEY".
func (s *site) storedValues() map[string]string {
	values := map[string]string{}
	for _, secret := range s.List() {
		for key, value := range secret.Data {
			if key != "index.json" && secret.Type != harness.RosterType {
				values[secret.Name+" "+key] = string(value)
			}
		}
	}
	return values
}

// published returns the values of each Secret that consumers read.
func (s *site) published() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, secret := range s.List() {
		if !harness.IsInternal(&secret) {
			all[secret.Name] = s.Values(secret.Name)
		}
	}
	return all
}

// expectNothingDue applies twice with today's build. The first run may bring the stored
// state up to date, but may change no value and drop none. The second may write nothing.
func (s *site) expectNothingDue() {
	s.t.Helper()
	published, stored := s.published(), s.storedValues()
	for _, write := range s.Audit(func() { s.Do("apply") }).Writes() {
		if write.Resource != "secrets" || write.Verb == "delete" {
			s.t.Errorf("nothing is due, but the first apply made the request: %s", write)
		}
	}
	harness.Equal(s.t, "the values after the first apply", s.published(), published)
	for key, value := range stored {
		name, _, _ := strings.Cut(key, " ")
		if !slices.Contains(slices.Collect(maps.Values(s.Values(name))), value) {
			s.t.Errorf("the first apply dropped the value of %s", key)
		}
	}
	s.ExpectNoWrites(func() { s.Do("apply") })
}
