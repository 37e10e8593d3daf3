//go:build node

package node_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
)

func TestMain(m *testing.M) { harness.Main(m) }

// hostState is what a kubelet or kube-proxy would change if it were let.
func hostState(t *testing.T) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, name := range []string{"vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops", "kernel/hostname", "net/ipv4/ip_forward"} {
		state[name] = harness.ReadFile(t, "/proc/sys/"+name)
	}
	for _, pattern := range []string{"/sys/fs/cgroup/kubepods*", "/sys/fs/cgroup/*/kubepods*", "/sys/class/net/cni0", "/var/lib/kubelet"} {
		paths, err := filepath.Glob(pattern)
		harness.Must(t, err)
		state[pattern] = strings.Join(paths, " ")
	}
	state["mounts of a node"] = fmt.Sprint(strings.Count(harness.ReadFile(t, "/proc/mounts"), "containerd/io.containerd"))
	return state
}

func TestAPodReachesAnExposedServerAndServicesAndTheHostIsUntouched(t *testing.T) {
	before := hostState(t)
	n := node.New(t)
	f := n.Fixture(t)
	url := n.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "from the host") }))

	n.Apply(t, f.Namespace, fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: get}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: get, image: %q, args: [%q, "http://kubernetes.default.svc:443"]}]}}}}`,
		n.LoadProgram(t, "get", "./testdata/get"), url))
	n.AwaitJob(t, f.Namespace, "get").Expect(0, "from the host", "HTTP request to an HTTPS server")

	n.Inside(t, f.Command("apply", "-f", f.Spec(`[{name: app, data: [{key: password}]}]`))).Run().Expect(0)
	f.Value("app", "password")

	if diff := cmp.Diff(before, hostState(t)); diff != "" {
		t.Errorf("the host changed:\n%s", diff)
	}
	routes := harness.Offline(t, "route", "show", "default")
	routes.Path = "ip"
	if out := n.Inside(t, routes).Run().Expect(0).Stdout; out != "" {
		t.Errorf("the node has a route out: %s", out)
	}
}
