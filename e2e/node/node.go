//go:build node

package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	// Address is the node's own, as pods see it.
	Address = "10.244.0.1"

	podRange         = "10.244.0.0/24"
	serviceRange     = "10.96.0.0/24"
	apiServerService = "10.96.0.1"
	// name makes the API server look for the kubelet on loopback, to which it is relayed.
	name = "localhost"
	// internalPackages is the import path of the programs that a node is built from.
	internalPackages = "github.com/secretseed/secretseed/e2e/node/internal/"
)

// Node is a cluster that runs pods. It is safe for concurrent use.
type Node struct {
	// Cluster is the control plane, with its admin client and kubeconfig.
	*harness.Cluster

	dir         string
	debian      string
	kubeletPort int
	// first is process 1 of the node's namespaces.
	first   *harness.Process
	servers map[string]*harness.Process
	relays  []*relay

	loadProduct, startESO func() error
}

var shared = sync.OnceValues(func() (*Node, error) {
	n, err := Start(context.Background())
	if err != nil {
		return nil, err
	}
	return n, harness.AtExit(n.Stop)
})

// Shared returns the package's node, starting it on first use.
func Shared(t testing.TB) *Node {
	t.Helper()
	n, err := shared()
	harness.Must(t, err)
	return n
}

// New starts a node that stops when the test ends. It is for a test that changes the whole cluster.
func New(t testing.TB) *Node {
	t.Helper()
	n, err := Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(n.Stop)
	return n
}

// Start returns a node that is ready for pods. The caller must Stop it.
func Start(ctx context.Context) (*Node, error) {
	n := &Node{servers: map[string]*harness.Process{}}
	n.loadProduct, n.startESO = sync.OnceValue(n.makeImage), sync.OnceValue(n.deployESO)
	steps := []func(context.Context) error{n.prepare, n.startControlPlane, n.isolate, n.connect, n.startServers, n.awaitReady}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			n.Stop()
			return nil, fmt.Errorf("start a node: %w", err)
		}
	}
	return n, nil
}

func (n *Node) prepare(ctx context.Context) (err error) {
	if err := checkMachine(); err != nil {
		return err
	}
	if n.debian, err = harness.UnpackDebian(ctx, "containerd", "containerd", "containernetworking-plugins"); err != nil {
		return err
	}
	if n.dir, err = os.MkdirTemp("", "secretseed-node-"); err != nil {
		return err
	}
	return errors.Join(
		writeKubeletClient(n.dir),
		buildProgram(ctx, internalPackages+"isolate", n.path("isolate")),
		buildProgram(ctx, internalPackages+"pause", n.path("pause")),
	)
}

func (n *Node) startControlPlane(ctx context.Context) (err error) {
	n.Cluster, err = harness.Start(ctx, harness.Options{
		IPs:   []net.IP{net.ParseIP(apiServerService), net.ParseIP(Address)},
		Names: []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
		Flags: []string{
			// The Service "kubernetes" leads to the relay at the node's address.
			"--advertise-address=" + Address,
			"--endpoint-reconciler-type=lease",
			"--service-cluster-ip-range=" + serviceRange,
			"--kubelet-preferred-address-types=Hostname",
			"--kubelet-client-certificate=" + n.path("kubelet-client.crt"),
			"--kubelet-client-key=" + n.path("kubelet-client.key"),
		},
	})
	return err
}

// connect configures the node's network, and joins the API server and the kubelet across its border.
func (n *Node) connect(ctx context.Context) error {
	kubelet, kubeletPort, err := harness.Listen()
	if err != nil {
		return err
	}
	n.relays, n.kubeletPort = append(n.relays, startRelay(kubelet, n.Dial)), kubeletPort
	crun, err := harness.Tool("crun")
	if err != nil {
		return err
	}
	err = settings{
		Dir: n.dir, Debian: n.debian, Crun: crun, Kubeconfig: n.Kubeconfig,
		Address: Address, PodRange: podRange, ServiceRange: serviceRange, KubeletPort: n.kubeletPort,
	}.writeConfig()
	if err != nil {
		return err
	}
	if err := complete(n.enter(ctx, "ip", "-batch", n.path("network.ip"))); err != nil {
		return err
	}
	apiPort, err := portOf(n.URL[len("https://"):])
	if err != nil {
		return err
	}
	apiServer, err := n.expose(apiPort)
	if err == nil {
		n.relays = append(n.relays, apiServer)
	}
	return err
}

// Stop ends every process of the node, and deletes its data.
func (n *Node) Stop() {
	if n.first != nil {
		n.first.Kill()
	}
	for _, server := range n.servers {
		server.Kill()
	}
	for _, r := range n.relays {
		r.close()
	}
	if n.Cluster != nil {
		n.Cluster.Stop()
	}
	if err := os.RemoveAll(n.dir); err != nil {
		fmt.Fprintln(os.Stderr, "clean up the node:", err)
	}
}

func (n *Node) path(name string) string { return filepath.Join(n.dir, name) }

func portOf(address string) (int, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(port)
}
