package faults_test

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

// fate is what becomes of the write that a run is waiting for when it dies.
type fate int

const (
	dropped fate = iota
	landed
	// late lands while the next run is under way.
	late
	fates
)

// killer kills runs at random moments. A run is always waiting for the reply to
// a write when it dies, so each kill is mid-run; its other requests are anywhere.
type killer struct {
	*fleet

	roll    *rand.Rand
	proxies []*harness.Proxy
	// kills counts by phase, and unfinished those after which `plan` found work.
	kills, unfinished map[string]int
}

// strike kills the command at one of its first writes, and returns false if it
// made too few and ended well.
func (k *killer) strike(phase string, command *harness.Command, among int) bool {
	k.t.Helper()
	// Fates take turns, so that even the quick test meets each.
	n, fate := 1+k.roll.Int64N(int64(among)), fate(k.kills[phase])%fates
	linger, delay := time.Duration(k.roll.Int64N(int64(10*time.Millisecond))), time.Duration(k.roll.Int64N(int64(300*time.Millisecond)))
	var writes atomic.Int64
	gate := newGate(k.t)
	proxy := k.Proxy(func(x *harness.Exchange) {
		if !writesSecret(x) || writes.Add(1) != n {
			x.Forward() // To its end, so that closing the proxy leaves nothing in flight.
			return
		}
		if fate == landed {
			x.Forward()
		}
		time.Sleep(linger)
		gate.hold()
		if fate == late {
			time.Sleep(delay)
			x.Forward()
		}
		x.Reset()
	})
	k.proxies = append(k.proxies, proxy)
	run := command.Via(proxy).Start()
	select {
	case <-run.Done():
		run.Wait().Expect(0)
		return false
	case <-gate.reached:
	}
	run.Kill()
	gate.open()
	run.Wait().Expect(-1)
	k.kills[phase]++
	if fate != late && k.Try("plan", "--exit-code").Code == 3 {
		k.unfinished[phase]++
	}
	return true
}

// harry kills apply after apply, each on what the last left, and then lets one finish.
func (k *killer) harry(phase string, writes int) {
	k.t.Helper()
	for among := writes; among > 0 && k.strike(phase, k.apply(), among); among /= 4 {
		k.ledger()
	}
	k.drain()
	k.settle()
}

func (k *killer) drain() {
	for _, proxy := range k.proxies {
		proxy.Close()
	}
	k.proxies = nil
}

// interruptRotate kills `rotate --all`. An app has rotated if its companion says
// so, and the next apply must finish exactly those.
func (k *killer) interruptRotate() {
	k.t.Helper()
	if !k.strike("rotate", k.rotateAll(), len(k.rotations)*writesToRotate) {
		k.t.Fatal("rotate made fewer writes than a rotation needs")
	}
	k.drain()
	l := k.ledger()
	for i, before := range k.rotations {
		k.rotations[i] = len(l.committed[app(i)]) - 1
		if k.rotations[i] > before+1 {
			k.t.Fatalf("one command rotated %s %d times", app(i), k.rotations[i]-before)
		}
	}
	k.settle()
}

func TestKilledRunsLoseNothingAndRotateOnce(t *testing.T) {
	t.Parallel()
	groups := harness.Amount(4, 12)
	kills, unfinished := map[string]int{}, map[string]int{}
	total := func() int { return kills["seed"] + kills["generation"] + kills["annotation"] + kills["rotate"] }
	for round := 0; total() < harness.Amount(1, 100) && !t.Failed(); round++ {
		before := total()
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			k := &killer{fleet: newFleet(t, harness.Shared(t), groups), roll: dice(t.Name()), kills: kills, unfinished: unfinished}
			k.harry("seed", groups*writesToSeed)
			k.raiseGeneration()
			k.harry("generation", groups*writesToRotate)
			k.interruptRotate()
			k.annotate()
			k.harry("annotation", groups*writesToRotate)
		})
		if total() == before {
			return // -run left this round out.
		}
	}
	t.Logf("%d kills: %v; known to have left work: %v", total(), kills, unfinished)
	for _, phase := range []string{"seed", "generation", "annotation"} {
		if unfinished[phase] == 0 {
			t.Errorf("no kill in the phase %q left work undone", phase)
		}
	}
}
