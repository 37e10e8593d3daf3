// Package mongodb runs a real MongoDB replica set on loopback.
package mongodb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const (
	// Host is each member's address, and the only name in its certificate.
	Host = postgres.Host
	// SetName is the replica set's name.
	SetName = "rs0"
)

// Root may do anything.
var Root = User{Database: "admin", Name: "root", Password: "password-of-the-tests"}

// Server is a replica set. The first member starts as its primary.
type Server struct {
	Members []*Member
	// CA is the PEM certificate that verifies every member.
	CA string

	dir string
}

// Member is one process.
type Member struct {
	// Port speaks both plain text and TLS.
	Port int

	program, dir string
	process      *harness.Process
}

// Start returns a set of that many members, which is ready for writes. The caller must Stop it.
func Start(ctx context.Context, members int) (*Server, error) {
	s := &Server{}
	if err := s.start(ctx, members); err != nil {
		log := s.Log()
		s.Stop()
		return nil, fmt.Errorf("start MongoDB: %w\n%s", err, log[max(0, len(log)-4000):])
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, members int) error {
	prefix, err := harness.Install(ctx, "mongodb")
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "secretseed-mongodb-"); err != nil {
		return err
	}
	certificate, key, err := postgres.NewCertificate()
	s.CA = certificate
	if err := errors.Join(err, s.writeFile("tls.pem", certificate+key), s.writeFile("key", rand.Text())); err != nil {
		return err
	}
	var listed []bson.M
	for i := range members {
		m := &Member{program: filepath.Join(prefix, "bin", "mongod"), dir: filepath.Join(s.dir, strconv.Itoa(i))}
		s.Members = append(s.Members, m)
		m.Port, err = harness.FreePort()
		if err := errors.Join(err, os.Mkdir(m.dir, 0o700)); err != nil {
			return err
		}
		if err := m.Restart(ctx); err != nil {
			return err
		}
		listed = append(listed, bson.M{"_id": i, "host": m.Address()})
	}
	return s.initiate(ctx, listed)
}

func (s *Server) writeFile(name, text string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)
}

// initiate needs no login, since it comes from loopback and there is no user yet.
// The set then holds no election by itself, so that a loaded machine cannot cause one.
func (s *Server) initiate(ctx context.Context, members []bson.M) error {
	first := s.Members[0]
	config := bson.M{"_id": SetName, "members": members[:1], "settings": bson.M{"electionTimeoutMillis": 3_600_000, "heartbeatIntervalMillis": 500}}
	if _, err := first.Run(ctx, User{}, "admin", Command("replSetInitiate", config)); err != nil {
		return err
	}
	// A set of one elects its member at once. Others can join only one at a time.
	if err := first.await(ctx, User{}, Command("createUser", Root.Name, bson.M{"pwd": Root.Password, "roles": []string{"root"}})); err != nil {
		return err
	}
	for n := 2; n <= len(members); n++ {
		config["members"], config["version"] = members[:n], 10*n
		if err := first.await(ctx, Root, Command("replSetReconfig", config)); err != nil {
			return err
		}
	}
	// A member votes once it has caught up.
	return harness.Poll(ctx, func() error {
		status, err := first.Run(ctx, Root, "admin", Command("replSetGetStatus", 1))
		if voters, _ := status.Lookup("votingMembersCount").AsInt64OK(); err == nil && int(voters) != len(members) {
			return fmt.Errorf("%d members vote", voters)
		}
		return err
	})
}

// Address returns HOST:PORT.
func (m *Member) Address() string { return Host + ":" + strconv.Itoa(m.Port) }

// Kill ends the member as a crash would.
func (m *Member) Kill() {
	if m.process != nil {
		m.process.Kill()
	}
}

// Restart kills the member, starts it again, and waits until it answers. It may not be the primary then.
func (m *Member) Restart(ctx context.Context) (err error) {
	m.Kill()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), m.program,
		"--dbpath", m.dir, "--logpath", "log", "--logappend", "--bind_ip", Host, "--port", strconv.Itoa(m.Port), "--nounixsocket",
		"--auth", "--keyFile", "../key", "--replSet", SetName, "--oplogSize", "16", "--wiredTigerCacheSizeGB", "0.25",
		"--tlsMode", "allowTLS", "--tlsCertificateKeyFile", "../tls.pem", "--tlsCAFile", "../tls.pem", "--tlsAllowConnectionsWithoutCertificates",
		"--setParameter", "diagnosticDataCollectionEnabled=false", "--setParameter", "writePeriodicNoops=false",
		"--setParameter", "scramSHA256IterationCount=5000", "--setParameter", "enableTestCommands=true")
	cmd.Dir, cmd.Env = m.dir, []string{"LC_ALL=C"}
	if m.process, err = harness.StartProcess(cmd); err != nil {
		return err
	}
	err = harness.Poll(ctx, func() error {
		if m.process.Exited() {
			return nil
		}
		_, err := m.Run(ctx, User{}, "admin", Command("hello", 1))
		return err
	})
	if m.process.Exited() {
		return fmt.Errorf("the member ended:\n%s%s", m.process.Stdout(), m.process.Stderr())
	}
	return err
}

// Log returns what all members have logged so far.
func (s *Server) Log() string {
	var all strings.Builder
	for _, m := range s.Members {
		text, _ := os.ReadFile(filepath.Join(m.dir, "log")) // A member that fails early has none.
		all.Write(text)
	}
	return all.String()
}

// Stop ends every member and deletes its data.
func (s *Server) Stop() {
	for _, m := range s.Members {
		m.Kill()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "clean up MongoDB:", err)
	}
}
