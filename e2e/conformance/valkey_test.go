package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
	"github.com/secretseed/secretseed/e2e/valkey"
)

// valkeyRights are those that the manual asks for.
const valkeyRights = "+acl|getuser +acl|setuser +acl|save +client|setname +client|list +client|kill +config|get +config|set +config|rewrite +cluster|nodes +info +multi +exec"

// The tests' own user, which no target changes.
const valkeyRoot, valkeyRootPassword = "root", "password-of-the-tests"

const valkeyUsers = "user default off\nuser " + valkeyRoot + " on >" + valkeyRootPassword + " ~* &* +@all\n"

type valkeyService struct {
	*valkey.Server
	// restartsFrom is the target's field of that name, or empty for none.
	restartsFrom string
}

// startValkeyWith keeps its users in an ACL file, or else in the config file.
func startValkeyWith(t *testing.T, aclFile bool) *valkeyService {
	t.Helper()
	options := valkey.Options{Config: "masteruser " + valkeyRoot + "\nmasterauth " + valkeyRootPassword, ACL: valkeyUsers}
	if !aclFile {
		options = valkey.Options{Config: valkeyUsers + options.Config}
	}
	v := startValkeyFrom(t, options)
	v.awaitLink(t)
	return v
}

func startValkeyFrom(t *testing.T, options valkey.Options) *valkeyService {
	t.Helper()
	server, err := valkey.Start(t.Context(), options)
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return &valkeyService{Server: server}
}

func startValkey(t *testing.T) service { return startValkeyWith(t, true) }

func (v *valkeyService) awaitLink(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error { return v.Linked(t.Context(), valkeyRoot, valkeyRootPassword) })
}

func (v *valkeyService) host(s *scene, node *valkey.Node) string {
	port := node.Port
	if s.tls {
		port = node.TLSPort
	}
	return fmt.Sprintf("%q", relay.Address(s.relay.To(port)))
}

func (v *valkeyService) target(s *scene) string {
	fields := s.loginFields()
	if v.restartsFrom != "" {
		fields += ", restartsFrom: " + v.restartsFrom
	}
	return fmt.Sprintf("{valkey: {hosts: [%s, %s], %s}}", v.host(s, v.Replica), v.host(s, v.Primary), fields)
}

func (v *valkeyService) onEachNode(t *testing.T, words ...string) {
	t.Helper()
	for _, node := range v.Nodes() {
		_, err := node.Do(t.Context(), valkeyRoot, valkeyRootPassword, words...)
		harness.Must(t, err)
	}
}

func (v *valkeyService) create(s *scene, password, adminPassword string) {
	v.onEachNode(s.t, "ACL", "SETUSER", s.users[0], "on", ">"+password)
	changer := []string{"ACL", "SETUSER", s.users[0]}
	if s.admin {
		changer = []string{"ACL", "SETUSER", s.adminUser, "on", ">" + adminPassword}
	}
	v.onEachNode(s.t, append(changer, strings.Fields(valkeyRights)...)...)
}

func (v *valkeyService) accepts(t *testing.T, c credential) (everywhere, anywhere bool, err error) {
	onPrimary, err := v.Primary.Accepts(t.Context(), c.user, c.password)
	if err != nil {
		return false, false, err
	}
	onReplica, err := v.Replica.Accepts(t.Context(), c.user, c.password)
	return onPrimary && onReplica, onPrimary || onReplica, err
}

func (v *valkeyService) acceptAnything(s *scene) {
	v.onEachNode(s.t, "ACL", "SETUSER", s.users[0], "nopass")
}

func (v *valkeyService) restart(t *testing.T) {
	t.Helper()
	for _, node := range v.Nodes() {
		harness.Must(t, node.Restart(t.Context()))
	}
	v.awaitLink(t)
}

func (v *valkeyService) ca() string { return v.CA }

func (v *valkeyService) log() string { return v.Log() }

func TestValkeyChangesNoNodeUnlessItCanChangeThemAll(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*scene, *valkeyService)
		says  string
	}{
		"a replica is not listed": {func(s *scene, v *valkeyService) {
			s.edit = strings.NewReplacer(v.host(s, v.Replica)+", ", "")
		}, "0 of the 1 replicas"},
		"the primary is not listed": {func(s *scene, v *valkeyService) {
			s.edit = strings.NewReplacer(", "+v.host(s, v.Primary), "")
		}, "not its primary"},
		"a replica is down": {func(_ *scene, v *valkeyService) { v.Replica.Kill() }, "the connection broke"},
		"a replica lacks the user": {func(s *scene, v *valkeyService) {
			_, err := v.Replica.Do(s.t.Context(), valkeyRoot, valkeyRootPassword, "ACL", "DELUSER", s.users[0])
			harness.Must(s.t, err)
		}, "does not exist"},
		"a replica accepts any password": {func(s *scene, v *valkeyService) {
			_, err := v.Replica.Do(s.t.Context(), valkeyRoot, valkeyRootPassword, "ACL", "SETUSER", s.users[0], "nopass")
			harness.Must(s.t, err)
		}, "accepts any password"},
		"the admin may not save": {func(s *scene, v *valkeyService) {
			v.onEachNode(s.t, "ACL", "SETUSER", s.adminUser, "-acl|save")
		}, "ACL SAVE: permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			v := startValkeyWith(t, true)
			s := newScene(t, withAdmin, v, options{})
			c.spoil(s, v)
			s.wantNoChange(c.says)
			if accepted, err := v.Primary.Accepts(t.Context(), s.users[0], s.published().password); !accepted {
				t.Errorf("the primary refuses the published password (%v)", err)
			}
		})
	}
}

func TestAReplicaThatUsesThePasswordKeepsItsLinkOverARestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		driver
		aclFile bool
	}{
		"config file":                   {withAdmin, false},
		"ACL file":                      {withAdmin, true},
		"config file and two passwords": {withTwoPasswords, false},
	} {
		t.Run(name, func(t *testing.T) {
			v := startValkeyWith(t, c.aclFile)
			s := newScene(t, c.driver, v, options{})
			old := s.published()
			v.replicateAs(t, old)
			current := s.rotate()
			v.restart(t)
			s.wantAccepted(current, "after a restart, the published credential")
			s.wantRefused(old, "after a restart, the old credential")
		})
	}
}

func (v *valkeyService) replicateAs(t *testing.T, c credential) {
	t.Helper()
	v.onEachNode(t, "ACL", "SETUSER", c.user, "+psync", "+replconf", "+ping")
	v.onEachNode(t, "CONFIG", "SET", "masteruser", c.user, "masterauth", c.password)
	v.onEachNode(t, "CONFIG", "REWRITE")
	v.restartsFrom = "configFile"
}

// Unlike the change to the user, that to masterauth has no condition of its own.
func TestALateCallDoesNotPutBackAnOldMasterauth(t *testing.T) {
	t.Parallel()
	v := startValkeyWith(t, true)
	s := newScene(t, driver{admin: true, lands: "EXEC"}, v, options{})
	v.replicateAs(t, s.published())
	lateCall(s)
	for _, node := range v.Nodes() {
		if !strings.Contains(harness.ReadFile(t, filepath.Join(node.Dir, "valkey.conf")), s.published().password) {
			t.Errorf("the node on port %d has another masterauth", node.Port)
		}
	}
}

// CONFIG REWRITE would declare the user a second time, which the server refuses.
func TestAConfigFileIsRewrittenOnlyIfTheSpecSaysSo(t *testing.T) {
	t.Parallel()
	for _, declaredBy := range []string{"--user", "--include"} {
		v := startValkeyWith(t, false)
		s := newScene(t, driver{}, v, options{})
		// As a pod would, each node starts with what the Secret has.
		restart := func() {
			c := s.published()
			rule := []string{c.user, "on", ">" + c.password, "+@all"}
			for _, node := range v.Nodes() {
				harness.Must(t, node.WriteFile("users.conf", "user "+strings.Join(rule, " ")))
				harness.Must(t, node.Restart(t.Context(), append([]string{declaredBy}, map[string][]string{"--user": rule, "--include": {"users.conf"}}[declaredBy]...)...))
			}
			v.awaitLink(t)
			s.wantAccepted(c, "after a restart, the published credential")
		}
		restart()
		s.wantNoChange("restartsFrom: secret")
		restart()
		v.restartsFrom = "secret"
		s.rotate()
		restart()
	}
}

func TestAChangeThatANodeWouldForgetIsReported(t *testing.T) {
	t.Parallel()
	for says, spoil := range map[string]func(*valkeyService){
		"it has no ACL file and no config file": func(v *valkeyService) {
			root := []string{"--user", valkeyRoot, "on", ">" + valkeyRootPassword, "+@all"}
			for _, node := range v.Nodes() {
				harness.Must(t, node.RestartWithNoFile(t.Context(), root...))
			}
		},
		// Root may write to a read-only file, but cannot put one in the place of a folder.
		"ACL SAVE failed": func(v *valkeyService) {
			path := filepath.Join(v.Replica.Dir, "users.acl")
			harness.Must(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
		},
	} {
		v := startValkeyWith(t, true)
		spoil(v)
		s := newScene(t, withAdmin, v, options{})
		s.ok("rotate", "app").Says(says, "forgets the change")
		v.restartsFrom = "secret"
		if result := s.ok("rotate", "app"); strings.Contains(result.Stdout+result.Stderr, "forgets") {
			t.Errorf("a node that reads the Secret is warned of:\n%s", result)
		}
	}
}

func TestAClusterChangesOnEveryNodeOrOnNone(t *testing.T) {
	t.Parallel()
	v := startValkeyFrom(t, valkey.Options{ACL: valkeyUsers, Cluster: true})
	harness.Must(t, v.Meet(t.Context(), valkeyRoot, valkeyRootPassword))
	for _, node := range v.Nodes() {
		v.awaitAnswer(t, node, "the other node", []string{"CLUSTER", "NODES"}, " master ")
	}
	s := newScene(t, withTwoPasswords, v, options{})
	s.edit = strings.NewReplacer(", "+v.host(s, v.Primary), "")
	s.wantNoChange("1 of the cluster's 2 nodes")
	s.wantAccepted(s.published(), "the published credential")
	s.edit = nil
	s.rotate()
}

func (v *valkeyService) awaitAnswer(t *testing.T, node *valkey.Node, what string, command []string, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if answer, err := node.Do(t.Context(), valkeyRoot, valkeyRootPassword, command...); !strings.Contains(answer, text) {
			return errors.Join(fmt.Errorf("%s is not in:\n%s", what, answer), err)
		}
		return nil
	})
}

func TestASentinelStopsOnlyAChangeToItsOwnPassword(t *testing.T) {
	t.Parallel()
	v := startValkeyWith(t, true)
	s := newScene(t, withTwoPasswords, v, options{})
	watchAs := func(c credential) {
		sentinel, err := v.StartSentinel(t.Context(), c.user, c.password)
		harness.Must(t, err)
		t.Cleanup(sentinel.Kill)
		harness.Eventually(t, func() error {
			list, err := v.Primary.Do(t.Context(), valkeyRoot, valkeyRootPassword, "CLIENT", "LIST", "TYPE", "normal", "USER", c.user)
			if !strings.Contains(list, "name=sentinel-") {
				return errors.Join(errors.New("the Sentinel has not logged in"), err)
			}
			return nil
		})
	}
	watchAs(credential{valkeyRoot, valkeyRootPassword})
	current := s.rotate()
	v.onEachNode(t, "ACL", "SETUSER", current.user, "+@all", "&*")
	watchAs(current)
	s.wantNoChange("a Sentinel logs in as this user")
	s.wantAccepted(current, "the published credential")
}
