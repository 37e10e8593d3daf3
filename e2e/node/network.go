//go:build node

package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/secretseed/secretseed/e2e/harness"
)

// onNetwork calls work on a thread that has joined the node's network. A socket
// that it opens stays in that network, whichever thread uses it afterwards.
func (n *Node) onNetwork(work func() error) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", n.first.Pid()))
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with this goroutine
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = work()
		}
		done <- err
	}()
	return <-done
}

// Dial connects from the node to the IP:PORT of a pod or a Service.
func (n *Node) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	// A name would be looked up and dialled on other threads, and so from the host.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, err
	}
	err = n.onNetwork(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// HTTPClient returns a client that connects with [Node.Dial].
func (n *Node) HTTPClient() *http.Client {
	return &http.Client{Timeout: harness.Patience, Transport: &http.Transport{DialContext: n.Dial, DisableKeepAlives: true}}
}

// Expose lets pods reach a server on a [harness.FreePort], such as one of package
// postgres, until the test ends. They find it at the same port of [Address], which
// this returns as HOST:PORT. The server sees them come from 127.0.0.1.
func (n *Node) Expose(t testing.TB, port int) string {
	t.Helper()
	r, err := n.expose(port)
	harness.Must(t, err)
	t.Cleanup(r.close)
	return net.JoinHostPort(Address, strconv.Itoa(port))
}

// Serve answers pods with a handler until the test ends, and returns its URL.
func (n *Node) Serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	listener, port, err := harness.Listen()
	harness.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: harness.Patience}}
	server.Start()
	t.Cleanup(server.Close)
	return "http://" + n.Expose(t, port)
}

func (n *Node) expose(port int) (*relay, error) {
	var listener net.Listener
	err := n.onNetwork(func() (err error) {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{Port: port})
		return err
	})
	if err != nil {
		return nil, err
	}
	return startRelay(listener, new(net.Dialer).DialContext), nil
}

// Inside moves a command onto the node's network, where it reaches Services by
// their IP, the API server, and whatever is exposed. It still sees the host's
// files and name servers. Call it last, just before Run or Start.
func (n *Node) Inside(t testing.TB, c *harness.Command) *harness.Command {
	t.Helper()
	var err error
	if c.Path == "" {
		c.Path, err = harness.Binary()
		harness.Must(t, err)
	}
	args := []string{"--target=" + strconv.Itoa(n.first.Pid()), "--net", c.Path}
	if c.Namespace != "" {
		args = append(args, "-n", c.Namespace)
	}
	c.Args, c.Namespace = append(args, c.Args...), ""
	c.Path, err = exec.LookPath("nsenter")
	harness.Must(t, err)
	return c
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// relay joins each connection to its listener with one to the same port on the other side's loopback.
type relay struct {
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startRelay(listener net.Listener, dial dialFunc) *relay {
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, cancel: cancel}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	r.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.running.Go(func() {
				defer client.Close()
				if server, err := dial(ctx, "tcp", "127.0.0.1:"+port); err == nil {
					join(ctx, client, server)
				}
			})
		}
	})
	return r
}

// join copies both ways until either side, or the context, ends.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		closeBoth()
	}
	go pass(a, b)
	pass(b, a)
}

func (r *relay) close() {
	r.cancel()
	_ = r.listener.Close()
	r.running.Wait()
}
