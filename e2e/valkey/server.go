// Package valkey runs a real Valkey on loopback, with a replica.
package valkey

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// Host is each node's address, and the only name in its certificate.
const Host = postgres.Host

// Server is a primary and its replica.
type Server struct {
	Primary, Replica *Node
	// CA is the PEM certificate that verifies both.
	CA string

	dir string
}

// Node is one process. It has a writable config file, valkey.conf, in its own folder.
type Node struct {
	// Port speaks plain text, and TLSPort speaks TLS.
	Port, TLSPort int
	Dir           string

	busPort int
	program string
	process *harness.Process
}

// Options says what a server starts with.
type Options struct {
	// Config ends each node's config file. Without a masterauth that works, the replica stays unlinked.
	Config string
	// ACL, if not empty, is the text of each node's ACL file, users.acl.
	ACL string
	// Redis runs Redis in place of Valkey.
	Redis bool
	// Cluster makes the two nodes the shards of a cluster, once [Server.Meet] is called. Replica is then no replica.
	Cluster bool
}

// Start returns a server whose nodes are ready for logins. The caller must Stop it.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{Primary: &Node{}, Replica: &Node{}}
	if err := s.start(ctx, options); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start Valkey: %w", err)
	}
	return s, nil
}

// Nodes returns the primary, then the replica.
func (s *Server) Nodes() []*Node { return []*Node{s.Primary, s.Replica} }

func (s *Server) start(ctx context.Context, options Options) error {
	program, err := install(ctx, options.Redis)
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "secretseed-valkey-"); err != nil {
		return err
	}
	certificate, key, err := postgres.NewCertificate()
	if err != nil {
		return err
	}
	s.CA = certificate
	for i, node := range s.Nodes() {
		node.program, node.Dir = program, filepath.Join(s.dir, strconv.Itoa(i))
		if err := node.create(options, certificate+key); err != nil {
			return err
		}
		if err := node.Restart(ctx); err != nil {
			return err
		}
		if !options.Cluster {
			options.Config += fmt.Sprintf("\nreplicaof %s %d", Host, node.Port)
		}
	}
	return nil
}

func install(ctx context.Context, redis bool) (program string, err error) {
	if redis {
		return harness.Tool("redis-server")
	}
	prefix, err := harness.Install(ctx, "valkey-server")
	return filepath.Join(prefix, "bin", "valkey-server"), err
}

// Meet joins the two nodes in one cluster.
func (s *Server) Meet(ctx context.Context, user, password string) error {
	_, err := s.Primary.Do(ctx, user, password, "CLUSTER", "MEET", Host, strconv.Itoa(s.Replica.Port), strconv.Itoa(s.Replica.busPort))
	return err
}

// StartSentinel starts one that watches the primary under the name "main", and logs in to it as that user.
// It takes any password itself. The caller must Kill it.
func (s *Server) StartSentinel(ctx context.Context, user, password string) (*Node, error) {
	node := &Node{program: s.Primary.program, Dir: filepath.Join(s.dir, "sentinel-"+user)}
	config := fmt.Sprintf("sentinel monitor main %s %d 1\nsentinel auth-user main %s\nsentinel auth-pass main %q", Host, s.Primary.Port, user, password)
	var err error
	if node.Port, err = harness.FreePort(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Mkdir(node.Dir, 0o700), node.WriteFile("valkey.conf", fmt.Sprintf("bind %s\nport %d\n%s\n", Host, node.Port, config))); err != nil {
		return nil, err
	}
	return node, node.Restart(ctx, "--sentinel")
}

const configText = `bind %s
port %d
tls-port %d
tls-cert-file tls.pem
tls-key-file tls.pem
tls-auth-clients no
save ""
repl-diskless-sync-delay 0
logfile log
loglevel debug
%s
`

func (n *Node) create(options Options, certificateAndKey string) error {
	var plainErr, tlsErr, busErr error
	if options.Cluster {
		n.busPort, busErr = harness.FreePort()
		options.Config += fmt.Sprintf("\ncluster-enabled yes\ncluster-port %d", n.busPort)
	}
	n.Port, plainErr = harness.FreePort()
	n.TLSPort, tlsErr = harness.FreePort()
	if options.ACL != "" {
		options.Config += "\naclfile users.acl"
	}
	return errors.Join(plainErr, tlsErr, busErr, os.Mkdir(n.Dir, 0o700),
		n.WriteFile("tls.pem", certificateAndKey),
		n.WriteFile("users.acl", options.ACL),
		n.WriteFile("valkey.conf", fmt.Sprintf(configText, Host, n.Port, n.TLSPort, options.Config)))
}

// WriteFile replaces a file in the node's folder.
func (n *Node) WriteFile(name, text string) error {
	return os.WriteFile(filepath.Join(n.Dir, name), []byte(text), 0o600)
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	if n.process != nil {
		n.process.Kill()
	}
}

// Restart kills the node, and starts it again from its files, with any further options.
func (n *Node) Restart(ctx context.Context, options ...string) error {
	return n.run(ctx, append([]string{filepath.Join(n.Dir, "valkey.conf")}, options...))
}

// RestartWithNoFile kills the node, and starts it on its plain port with nothing but those options.
func (n *Node) RestartWithNoFile(ctx context.Context, options ...string) error {
	return n.run(ctx, append([]string{"--bind", Host, "--port", strconv.Itoa(n.Port), "--save", ""}, options...))
}

func (n *Node) run(ctx context.Context, args []string) (err error) {
	n.Kill()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), n.program, args...)
	cmd.Dir, cmd.Env = n.Dir, []string{"LC_ALL=C"}
	if n.process, err = harness.StartProcess(cmd); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for {
		if _, err := n.Accepts(ctx, "no-such-user", "any"); err == nil {
			return nil
		}
		select {
		case <-n.process.Done():
			return fmt.Errorf("the node ended:\n%s", n.log())
		case <-ctx.Done():
			return fmt.Errorf("the node is not ready: %w\n%s", ctx.Err(), n.log())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (n *Node) log() string {
	text, _ := os.ReadFile(filepath.Join(n.Dir, "log")) // A node that fails early has none.
	return string(text) + n.process.Stderr()
}

// Log returns what both nodes have logged so far.
func (s *Server) Log() string { return s.Primary.log() + s.Replica.log() }

// Stop ends both nodes and deletes their data.
func (s *Server) Stop() {
	for _, node := range s.Nodes() {
		node.Kill()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "clean up Valkey:", err)
	}
}
