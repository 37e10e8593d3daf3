// Package rabbitmq runs a real RabbitMQ on loopback, with its management plugin.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const (
	// Host is the broker's address, and the only name in its certificate.
	Host = postgres.Host
	// Root is an administrator, with every permission in the vhost "/".
	Root = "root"
	// RootPassword is that of Root.
	RootPassword = "password-of-the-tests"
)

// Server is one broker.
type Server struct {
	// Port and TLSPort speak AMQP, and the other two HTTP.
	Port, TLSPort, ManagementPort, ManagementTLSPort int
	// CA is the PEM certificate that verifies it.
	CA string

	prefix, dir          string
	mapperPort, nodePort int
	mapper, broker       *harness.Process
	// gate is asked about each login that the broker's own users do not explain. It admits those in trusted.
	gate    *httptest.Server
	trusted sync.Map
}

// Start returns a broker that is ready for logins. The caller must Stop it.
func Start(ctx context.Context) (*Server, error) {
	s := &Server{}
	s.gate = httptest.NewServer(http.HandlerFunc(s.admit))
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start RabbitMQ: %w", err)
	}
	return s, nil
}

// Trust lets any password log in as that user.
func (s *Server) Trust(user string) { s.trusted.Store(user, true) }

func (s *Server) admit(w http.ResponseWriter, r *http.Request) {
	verdict := "deny"
	if _, ok := s.trusted.Load(r.PostFormValue("username")); ok {
		verdict = "allow"
	}
	fmt.Fprint(w, verdict)
}

const configText = `
distribution.listener.interface = %[1]s
listeners.tcp.1 = %[1]s:%[2]d
listeners.ssl.1 = %[1]s:%[3]d
ssl_options.certfile = %[6]s
ssl_options.keyfile = %[6]s
ssl_options.verify = verify_none
management.tcp.ip = %[1]s
management.tcp.port = %[4]d
management.ssl.ip = %[1]s
management.ssl.port = %[5]d
management.ssl.certfile = %[6]s
management.ssl.keyfile = %[6]s
auth_backends.1 = internal
auth_backends.2 = http
auth_http.http_method = post
auth_http.user_path = %[7]s
auth_http.vhost_path = %[7]s
auth_http.resource_path = %[7]s
auth_http.topic_path = %[7]s
default_user = ` + Root + `
default_pass = ` + RootPassword + `
`

func (s *Server) start(ctx context.Context) (err error) {
	if s.prefix, err = harness.Install(ctx, "rabbitmq-server"); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "secretseed-rabbitmq-"); err != nil {
		return err
	}
	for _, port := range []*int{&s.Port, &s.TLSPort, &s.ManagementPort, &s.ManagementTLSPort, &s.mapperPort, &s.nodePort} {
		if *port, err = harness.FreePort(); err != nil {
			return err
		}
	}
	certificate, key, err := postgres.NewCertificate()
	s.CA = certificate
	config := fmt.Sprintf(configText, Host, s.Port, s.TLSPort, s.ManagementPort, s.ManagementTLSPort, filepath.Join(s.dir, "tls.pem"), s.gate.URL)
	if err := errors.Join(err, s.writeFile("tls.pem", certificate+key), s.writeFile("rabbitmq.conf", config)); err != nil {
		return err
	}
	// The broker would otherwise start this as a daemon.
	if s.mapper, err = s.run(ctx, "bin/epmd"); err != nil {
		return err
	}
	return s.Restart(ctx)
}

func (s *Server) writeFile(name, text string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)
}

func (s *Server) run(ctx context.Context, program string) (*harness.Process, error) {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(s.prefix, program))
	cmd.Dir, cmd.Env = s.dir, []string{
		"PATH=" + s.prefix + "/bin:" + os.Getenv("PATH"), "HOME=" + s.dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=" + Host, "ERL_EPMD_PORT=" + strconv.Itoa(s.mapperPort),
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + strconv.Itoa(s.nodePort),
		"RABBITMQ_CONFIG_FILE=" + s.dir + "/rabbitmq.conf", "RABBITMQ_ENABLED_PLUGINS_FILE=" + s.dir + "/plugins",
		"RABBITMQ_MNESIA_BASE=" + s.dir + "/data", "RABBITMQ_LOG_BASE=" + s.dir + "/log", "RABBITMQ_LOGS=-",
		// An idle scheduler would spin, and take the processor from other tests.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// The script then becomes the broker, and leaves no child behind when it is killed.
		"RUNNING_UNDER_SYSTEMD=true",
	}
	return harness.StartProcess(cmd)
}

// Kill ends the broker as a crash would.
func (s *Server) Kill() {
	if s.broker != nil {
		s.broker.Kill()
	}
}

// Restart kills the broker, and starts it again from its files.
func (s *Server) Restart(ctx context.Context) error {
	return s.restart(ctx, "[rabbitmq_auth_backend_http,rabbitmq_management].")
}

// RestartWithoutManagement is Restart with that plugin off.
func (s *Server) RestartWithoutManagement(ctx context.Context) error {
	return s.restart(ctx, "[rabbitmq_auth_backend_http].")
}

// restart waits for AMQP, which the broker opens after its plugins have started.
func (s *Server) restart(ctx context.Context, plugins string) (err error) {
	s.Kill()
	if err := s.writeFile("plugins", plugins); err != nil {
		return err
	}
	if s.broker, err = s.run(ctx, "lib/rabbitmq/sbin/rabbitmq-server"); err != nil {
		return err
	}
	err = harness.Poll(ctx, func() error {
		if s.broker.Exited() {
			return nil
		}
		_, err := s.Accepts(Root, RootPassword)
		return err
	})
	if err != nil || s.broker.Exited() {
		return errors.Join(err, fmt.Errorf("the broker is not ready:\n%s", s.Log()))
	}
	return nil
}

// Log returns what the broker has logged since it last started.
func (s *Server) Log() string { return s.broker.Stdout() + s.broker.Stderr() }

// Stop ends the broker and deletes its data.
func (s *Server) Stop() {
	if s.Kill(); s.mapper != nil {
		s.mapper.Kill()
	}
	s.gate.Close()
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "clean up RabbitMQ:", err)
	}
}
