// Package eso runs the real External Secrets Operator against a control plane
// of package harness, and installs the chart's store and accounts there.
//
// The controller is built from its Go module into the user's cache on first
// use. SECRETSEED_ESO names a binary to use instead. If that is of another
// version, SECRETSEED_ESO_CRDS names the file with its CRDs.
package eso

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Operator is a running controller. It listens on no port.
type Operator struct {
	Cluster *harness.Cluster
	process *harness.Process
}

// Start installs the CRDs and starts the controller with these flags added. The caller must Stop it.
func Start(ctx context.Context, cluster *harness.Cluster, flags ...string) (*Operator, error) {
	path, err := Binary(ctx)
	if err != nil {
		return nil, err
	}
	if err := InstallKinds(ctx, cluster); err != nil {
		return nil, err
	}
	help, err := harness.Output(exec.CommandContext(ctx, path, "--help"))
	if err != nil {
		return nil, err
	}
	o := &Operator{Cluster: cluster}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), path, slices.Concat(flagsFor(help), flags)...)
	cmd.Env = []string{"KUBECONFIG=" + cluster.Kubeconfig, harness.FewerCollections}
	o.process, err = harness.StartProcess(cmd)
	return o, err
}

// addressFlag is a line of the controller's help about an address on which it would listen.
var addressFlag = regexp.MustCompile(`(?m)^\s+(--[a-z-]+-addr) `)

// flagsFor returns the flags for the version that prints that help. Each version
// has its own listeners, all on every address by default, and each is turned off.
func flagsFor(help string) []string {
	flags := []string{"--loglevel=error", "--metrics-addr=0"}
	for _, match := range addressFlag.FindAllStringSubmatch(help, -1) {
		if off := match[1] + "=0"; !slices.Contains(flags, off) {
			flags = append(flags, off)
		}
	}
	// Without this, a version that can write ConfigMaps refuses to.
	if flag := "--unsafe-allow-generic-targets"; strings.Contains(help, flag) {
		flags = append(flags, flag)
	}
	return flags
}

// InstallKinds installs the CRDs, and waits until they are served.
func InstallKinds(ctx context.Context, cluster *harness.Cluster) error {
	crds, err := definitions(ctx)
	if err != nil {
		return err
	}
	o := &Operator{Cluster: cluster}
	if _, err := o.Kubectl(ctx, "", "create", "--validate=false", "-f", crds); err != nil {
		return err
	}
	// kubectl fails, and does not wait, at a CRD whose conditions are still null.
	waitErr := harness.Poll(ctx, func() error {
		_, err = o.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all", patience)
		if err != nil && strings.Contains(err.Error(), ".status.conditions accessor error") {
			return err
		}
		return nil
	})
	return cmp.Or(waitErr, err)
}

var patience = "--timeout=" + harness.Patience.String()

// Log returns the errors that the controller has logged.
func (o *Operator) Log() string { return o.process.Stderr() }

// Stop kills the controller.
func (o *Operator) Stop() { o.process.Kill() }

// Kubectl runs kubectl as the cluster's admin, and returns its standard output.
func (o *Operator) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return o.tool(ctx, "kubectl", stdin, args...)
}

// Apply creates or updates the objects of a manifest, putting those that name no namespace in the given one.
func (o *Operator) Apply(ctx context.Context, namespace, manifest string) error {
	args := []string{"apply", "--server-side", "--validate=false", "-f", "-"}
	if namespace != "" {
		args = append(args, "-n", namespace)
	}
	_, err := o.Kubectl(ctx, manifest, args...)
	return err
}

func (o *Operator) tool(ctx context.Context, name, stdin string, args ...string) (string, error) {
	path, err := harness.Tool(name)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"KUBECONFIG=" + o.Cluster.Kubeconfig, "HOME=" + o.Cluster.Dir}
	cmd.Stdin = strings.NewReader(stdin)
	return harness.Output(cmd)
}

// Release is one installation of the chart. Its store has the name of its namespace.
type Release struct {
	// Namespace must exist.
	Namespace string
	// SpecFile is the path of the spec.
	SpecFile string
	// Serves names the namespaces that may use the store.
	Serves []string
	// Set holds further values, as for helm's --set.
	Set []string
}

// Install applies the chart, but for its Job, and waits until its store is
// Ready. It returns the chart's own account, and what was applied.
func (o *Operator) Install(ctx context.Context, r Release) (account *harness.User, manifest string, err error) {
	if manifest, err = o.render(ctx, r); err != nil {
		return nil, "", err
	}
	if err = o.Apply(ctx, "", manifest); err != nil {
		return nil, "", err
	}
	if _, err = o.Kubectl(ctx, "", "wait", "--for=condition=Ready", "clustersecretstore/"+r.Namespace, patience); err != nil {
		return nil, "", fmt.Errorf("%w\nthe operator said:\n%s", err, o.Log())
	}
	if account, err = o.Cluster.ServiceAccount(ctx, r.Namespace, "secretseed"); err != nil {
		return nil, "", err
	}
	return account, manifest, o.Cluster.AwaitAllowed(ctx, account, r.Namespace, harness.Rule("", "secrets", "list"))
}

func (o *Operator) render(ctx context.Context, r Release) (string, error) {
	root, err := harness.Root()
	if err != nil {
		return "", err
	}
	ca := filepath.Join(o.Cluster.Dir, r.Namespace+"-store-ca.pem")
	if err := os.WriteFile(ca, o.Cluster.CA, 0o600); err != nil {
		return "", err
	}
	args := []string{
		"template", "secretseed", filepath.Join(root, "manifests", "chart"), "-n", r.Namespace, "--no-hooks",
		"--kube-version", harness.KubernetesVersion() + ".0",
		"--set-file", "spec=" + r.SpecFile, "--set-file", "store.server.caBundle=" + ca,
	}
	values := []string{
		"image.repository=secretseed", "store.enabled=true", "store.name=" + r.Namespace,
		"store.namespaces={" + strings.Join(r.Serves, ",") + "}", "store.server.url=" + o.Cluster.URL,
	}
	for _, value := range append(values, r.Set...) {
		args = append(args, "--set", value)
	}
	return o.tool(ctx, "helm", "", args...)
}
