package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// FewerCollections goes in the environment of a server or tool written in Go, to trade memory for less work.
const FewerCollections = "GOGC=400"

var errPortTaken = errors.New("a port was taken")

func (c *Cluster) writeServerFiles(adminToken string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", c.opts.IPs, append([]string{"localhost"}, c.opts.Names...))
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.CA = chain
	for name, content := range map[string][]byte{
		"tls.crt":           chain,
		"tls.key":           key,
		"signing.key":       signingKey,
		"tokens.csv":        []byte(adminToken + ",admin,admin,system:masters\n"),
		"audit-policy.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// EtcdURL is where etcd answers, with no authentication.
func (c *Cluster) EtcdURL() string { return fmt.Sprintf("http://127.0.0.1:%d", c.etcdPort) }

func (c *Cluster) etcdFlags() []string {
	peer := fmt.Sprintf("http://127.0.0.1:%d", c.peerPort)
	return []string{
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + c.EtcdURL(),
		"--advertise-client-urls=" + c.EtcdURL(),
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
		"--unsafe-no-fsync=" + strconv.FormatBool(!c.opts.Benchmark),
	}
}

func (c *Cluster) apiServerFlags() []string {
	flags := []string{
		"--etcd-servers=" + c.EtcdURL(),
		"--bind-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(c.apiPort),
		// A loopback address may be advertised only if no Endpoints are kept.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--cert-dir=" + c.Dir,
		"--tls-cert-file=" + c.path("tls.crt"),
		"--tls-private-key-file=" + c.path("tls.key"),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + c.URL,
		"--service-account-key-file=" + c.path("signing.key"),
		"--service-account-signing-key-file=" + c.path("signing.key"),
	}
	if !c.opts.Benchmark {
		flags = append(flags,
			"--audit-policy-file="+c.path("audit-policy.yaml"),
			"--audit-log-path="+c.path("audit.log"),
			"--audit-log-mode=blocking",
			"--audit-log-maxsize=100000", // megabytes: never rotate it under a reader
		)
	}
	return append(flags, c.opts.Flags...)
}

// launch starts a server, with its output in Dir.
func (c *Cluster) launch(name string, flags []string) (*Process, error) {
	path, err := Tool(name)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(c.path(name + ".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.Background(), path, flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, log, log
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH} // etcd 3.4 asks for it on Arm
	if !c.opts.Benchmark {
		cmd.Env = append(cmd.Env, FewerCollections)
	}
	return StartProcess(cmd)
}

func (c *Cluster) awaitReady(ctx context.Context) error {
	var died error
	err := Poll(ctx, func() error {
		switch {
		case c.etcd.Exited():
			died = c.explain("etcd", errors.New("exited"))
		case c.apiServer.Exited():
			died = c.explain("kube-apiserver", errors.New("exited"))
		default:
			return c.Admin.RESTClient().Get().AbsPath("/readyz").Timeout(20 * time.Second).MaxRetries(0).Do(ctx).Error()
		}
		return nil
	})
	if err != nil {
		return c.explain("kube-apiserver", err)
	}
	return died
}

// explain adds the end of a server's log to what went wrong with it.
func (c *Cluster) explain(name string, cause error) error {
	log, err := os.ReadFile(c.path(name + ".log"))
	if err != nil {
		return errors.Join(cause, err)
	}
	tail := string(log[max(0, len(log)-4000):])
	if strings.Contains(tail, "address already in use") {
		cause = errPortTaken
	}
	return fmt.Errorf("%s: %w; its log ends:\n%s", name, cause, tail)
}
