package conformance

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// marathon takes several rotations to their end, killing secretseed at random in each, while a client calls work again and
// again with the numbers from 0. Like a pod, it takes up a new credential before the old one is revoked. It returns the number of calls.
func marathon(s *scene, work func(c credential, n int) error) int {
	seed := rand.Uint64()
	s.t.Logf("the kills have the seed %d", seed)
	k := &killer{scene: s, random: rand.New(rand.NewPCG(seed, 0))}
	app := startApplication(s, work)
	defer app.stop()
	rotations := harness.Amount(4, 50)
	for turn := range rotations {
		old := s.published()
		s.Edit("app", func(secret *corev1.Secret) {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, harness.RotateAnnotation, strconv.Itoa(turn))
		})
		k.repeat(func() bool { return s.published() != old }, "apply")
		app.take(s.published())
		k.repeat(func() bool { return !strings.Contains(s.run("status").Stdout, "overlapping") }, "revoke", "app")
		s.wantRefused(old, "the old credential")
	}
	app.stop()
	s.t.Logf("%d calls over %d rotations and %d kills", app.calls, rotations, k.kills)
	if k.kills < rotations {
		s.t.Error("hardly a run was killed")
	}
	return app.calls
}

type killer struct {
	*scene
	random *rand.Rand
	kills  int
}

// repeat runs a command until done. Each run may get further than the one before it.
func (k *killer) repeat(done func() bool, args ...string) {
	k.t.Helper()
	const maxRuns = 30
	for run := 1; !done(); run++ {
		if run > maxRuns {
			k.t.Fatalf("%s is not done after %d runs%s", args[0], maxRuns, k.transcript())
		}
		k.runAndKill(1+k.random.IntN(12*run), args)
		k.skipWaiting()
	}
}

// runAndKill kills a run once it has taken that many steps and sent that many messages in all. A message may still arrive.
func (k *killer) runAndKill(after int, args []string) {
	var messages atomic.Int64
	defer k.relay.Watch(func(*relay.Message) { messages.Add(1) })()
	run := k.begin(k.command(args...))
	for !run.Exited() && int(messages.Load())+strings.Count(run.Stderr(), "took a step") < after {
		time.Sleep(time.Millisecond)
	}
	if run.Kill(); run.State().ExitCode() == -1 {
		k.kills++
	}
}

// application works all the time, with the credential that it was last given.
type application struct {
	mutex sync.Mutex
	held  credential
	calls int
	// worked is told of each call.
	worked chan struct{}
	stop   func()
}

func startApplication(s *scene, work func(credential, int) error) *application {
	done := make(chan struct{})
	var running sync.WaitGroup
	c := &application{held: s.published(), worked: make(chan struct{}), stop: sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})}
	running.Go(func() {
		for {
			c.mutex.Lock()
			if err := work(c.held, c.calls); err != nil {
				s.t.Errorf("call %d failed: %v", c.calls, err)
			}
			c.calls++
			c.mutex.Unlock()
			select {
			case <-done:
				return
			case c.worked <- struct{}{}:
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
	return c
}

// take gives the application a new credential, once it has used the old one during the overlap.
func (c *application) take(next credential) {
	<-c.worked
	<-c.worked
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.held = next
}
