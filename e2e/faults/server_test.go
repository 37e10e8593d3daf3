package faults_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Without its cache the server watches and lists straight from etcd. So a watch
// resumes after a restart, and a list token expires when etcd is compacted.
const noWatchCache = "--watch-cache=false"

func TestARunGetsThroughARestartOfTheServer(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	const groups = 12
	fl := newFleet(t, harness.NewCluster(t, harness.Options{Flags: []string{noWatchCache}}), groups)
	fl.live(func(phase string, command *harness.Command) {
		fl.restartDuring(command, 1+dice(t.Name()+phase).Int64N(groups*writesToRotate))
	})
}

// restartDuring kills the server just after the command's nth write has landed.
func (fl *fleet) restartDuring(command *harness.Command, n int64) {
	fl.t.Helper()
	var writes, refused atomic.Int64
	var down atomic.Bool
	gate := newGate(fl.t)
	// Like a load balancer, the proxy sends nothing to a server that is not ready.
	run := command.Via(fl.Proxy(func(x *harness.Exchange) {
		switch {
		case down.Load():
			refused.Add(1)
			x.Reset()
		case writesSecret(x) && writes.Add(1) == n:
			x.Forward()
			gate.hold()
			x.Reset()
		}
	})).Start()
	gate.await(run)
	down.Store(true)
	fl.Cluster.StopAPIServer()
	gate.open()
	harness.Must(fl.t, fl.Cluster.StartAPIServer(fl.t.Context()))
	harness.Must(fl.t, fl.Cluster.AwaitAllowed(fl.t.Context(), fl.User, fl.Namespace, harness.DefaultRules()[0]))
	down.Store(false)
	run.Wait().Expect(0)
	if refused.Load() == 0 {
		fl.t.Fatal("the run sent nothing while the server was down")
	}
}

// Apps are on the first page and their companions on the second. The rotation
// in between would make the two disagree, if the run joined pages of two moments.
func TestAListWhoseTokenExpiresStartsAgain(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	fl := newFleet(t, harness.NewCluster(t, harness.Options{Flags: []string{noWatchCache, "--etcd-compaction-interval=5s"}}), 110)
	fl.settle()
	fl.raiseGeneration()

	var token string
	var expired, firstPages atomic.Int64
	gate := newGate(t)
	run := fl.apply().Via(fl.Proxy(func(x *harness.Exchange) {
		switch next := x.HTTP.URL.Query().Get("continue"); {
		case x.Verb != "list" || x.Resource != "secrets":
		case next == "":
			firstPages.Add(1)
		case gate.first():
			token = next
			gate.hold()
			if x.Forward() == http.StatusGone {
				expired.Add(1)
			}
		}
	})).Start()
	gate.await(run)
	fl.Do("rotate", app(0)) // This answers the raised generation too.
	harness.Eventually(t, func() error {
		_, err := fl.Secrets().List(t.Context(), metav1.ListOptions{Limit: 1, Continue: token})
		if apierrors.IsResourceExpired(err) {
			return nil
		}
		return fmt.Errorf("the token has not expired (%w)", err)
	})
	gate.open()
	run.Wait().Expect(0)
	if expired.Load() != 1 || firstPages.Load() < 2 {
		t.Fatalf("%d tokens expired and %d lists began, want 1 and at least 2", expired.Load(), firstPages.Load())
	}
	fl.verify()
}
