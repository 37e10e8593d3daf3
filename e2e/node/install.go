//go:build node

package node

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

// Tool returns a command of kubectl, helm or helm3 that acts as the cluster's admin.
func (n *Node) Tool(t testing.TB, name string, args ...string) *harness.Command {
	t.Helper()
	c := harness.Offline(t, args...)
	c.Path, c.Kubeconfig, c.Env = harness.MustTool(t, name), n.Kubeconfig, append(c.Env, harness.FewerCollections)
	return c
}

// Kubectl runs kubectl as the admin, which must succeed, and returns its standard output.
func (n *Node) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return n.Tool(t, "kubectl", args...).Run().Expect(0).Stdout
}

// Apply creates or updates the objects of a manifest in a namespace.
func (n *Node) Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	n.Tool(t, "kubectl", "apply", "--namespace="+namespace, "--filename=-").Input(manifest).Run().Expect(0)
}

// InstallChart installs or upgrades the release "secretseed" in a namespace, with
// the image of [Node.LoadProduct], and waits for its Job to succeed. The spec
// must name no namespace: it is given this one. So is the store, as its name,
// if the flags turn it on. They are Helm's, such as --set=loop.enabled=true.
func (n *Node) InstallChart(t testing.TB, namespace, spec string, flags ...string) {
	t.Helper()
	n.ChartCommand(t, namespace, spec, flags...).Run().Expect(0)
}

// ChartCommand is the command that [Node.InstallChart] runs.
func (n *Node) ChartCommand(t testing.TB, namespace, spec string, flags ...string) *harness.Command {
	t.Helper()
	n.LoadProduct(t)
	root, err := harness.Root()
	harness.Must(t, err)
	file := filepath.Join(t.TempDir(), "spec.yaml")
	harness.Must(t, os.WriteFile(file, []byte("namespace: "+namespace+"\n---\n"+spec), 0o644))
	return n.Tool(t, "helm", append([]string{
		"upgrade", "--install", "secretseed", filepath.Join(root, "manifests", "chart"), "--namespace=" + namespace,
		"--set-file=spec=" + file, "--set=image.repository=" + Repository, "--set=store.name=" + namespace,
	}, flags...)...)
}

const esoManifest = `
{apiVersion: v1, kind: Namespace, metadata: {name: external-secrets}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: controller, namespace: external-secrets}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: external-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: controller, namespace: external-secrets}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: external-secrets}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers:
        - {name: controller, image: "localhost/external-secrets:dev", args: [--metrics-addr=0, --loglevel=error, --concurrent=4]}
`

// StartESO installs External Secrets Operator, once, and waits until its pod
// runs. That is the Deployment "controller" in the namespace "external-secrets".
func (n *Node) StartESO(t testing.TB) {
	t.Helper()
	harness.Must(t, n.startESO())
	n.AwaitRollout(t, "external-secrets", "deployment/controller")
}

func (n *Node) deployESO() error {
	ctx := context.Background()
	binary, err := eso.Binary(ctx)
	if err != nil {
		return err
	}
	if err := n.loadBinary(ctx, "external-secrets", binary); err != nil {
		return err
	}
	if err := eso.InstallKinds(ctx, n.Cluster); err != nil {
		return err
	}
	kubectl, err := harness.Tool("kubectl")
	if err != nil {
		return err
	}
	apply := exec.CommandContext(ctx, kubectl, "apply", "--filename=-")
	apply.Env, apply.Stdin = []string{"KUBECONFIG=" + n.Kubeconfig, "HOME=" + n.dir}, strings.NewReader(esoManifest)
	return complete(apply)
}
