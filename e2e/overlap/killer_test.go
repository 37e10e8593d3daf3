//go:build node

package overlap

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

// killer runs secretseed again and again, one run at a time, and kills runs at random.
//
// Writes come in short bursts, which a kill at a random time would nearly always miss. So it
// lets a run take a random number of steps, and then waits for between 1 ms and 2 s.
type killer struct {
	*site
	random *rand.Rand
	kills  int

	running *harness.Running
	// steps is how many the run may take, and doom is when it dies once it has.
	steps int
	doom  time.Time
}

func newKiller(s *site) *killer {
	seed := rand.Uint64()
	s.t.Logf("the kills have the seed %d", seed)
	return &killer{site: s, random: rand.New(rand.NewPCG(seed, 0))}
}

const (
	watchPause = 2 * time.Millisecond
	checkPause = 250 * time.Millisecond
)

// repeat keeps a command running until done. A run that is not killed must succeed.
func (k *killer) repeat(what string, done func() bool, args ...string) {
	k.t.Helper()
	for deadline := time.Now().Add(harness.Patience); !done(); {
		if time.Now().After(deadline) {
			k.stop()
			k.status()
			k.fatalf("gave up waiting until %s", what)
		}
		if k.running == nil {
			k.running, k.steps, k.doom = k.start(k.command(args...)), 1+k.random.IntN(6), time.Time{}
		}
		k.watch(time.Now().Add(checkPause))
	}
}

func (k *killer) watch(until time.Time) {
	k.t.Helper()
	for ; time.Now().Before(until); time.Sleep(watchPause) {
		switch {
		case k.running == nil:
		case k.running.Exited():
			k.running.Wait().Expect(0)
			k.running = nil
		case k.doom.IsZero() && strings.Count(k.running.Stderr(), "took a step") >= k.steps:
			k.doom = time.Now().Add(time.Millisecond << k.random.IntN(12))
		case !k.doom.IsZero() && time.Now().After(k.doom):
			k.stop()
		}
	}
}

// stop kills the run, if there is one. It then moves the end of the dead run's claim
// into the past, which stands in for waiting a minute.
func (k *killer) stop() {
	k.t.Helper()
	if k.running == nil {
		return
	}
	if k.running.Kill(); k.running.State().ExitCode() == -1 {
		k.kills++
	}
	k.running = nil
	k.Expire(k.name, "until")
}
