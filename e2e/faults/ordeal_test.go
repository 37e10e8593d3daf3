package faults_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// ordeal takes the Secret "app" through its rotations while runs are killed and requests fail.
type ordeal struct {
	*harness.Site

	t       *testing.T
	roll    *rand.Rand
	witness *witness
	proxy   *harness.Proxy
	pods    *pods
	// text is the spec at generation 0, and key is the value of "app" that rotates.
	text, key  string
	generation int
	// holds returns an error if a promise is broken. It must be nil after any run, however that ended.
	holds func() error
	// unlocked keeps messages to the service from landing late, which only the claim's deadline would prevent.
	unlocked bool

	blow atomic.Pointer[blow]
	// inFlight has the blows whose message may yet land.
	inFlight []*blow
	// lengths has the most messages that a run has sent in each phase. They start at leastLengths.
	lengths      map[string]map[side]int
	leastLengths map[side]int
	// struck counts the blows by the stage that they left stored.
	struck map[string]int
	runs   []string
}

func newOrdeal(t *testing.T, text, key string) *ordeal {
	t.Helper()
	f := harness.New(t)
	o := &ordeal{
		Site: f.Site(), t: t, roll: dice(t.Name()), witness: newWitness(t, f), text: text, key: key,
		lengths: map[string]map[side]int{}, leastLengths: map[side]int{apiWrites: 3, apiReads: 2}, struck: map[string]int{},
	}
	o.blow.Store(o.newBlow(unharmed, "", 0))
	o.proxy = f.Proxy(func(x *harness.Exchange) { o.blow.Load().onRequest(x) })
	return o
}

func (o *ordeal) onMessage(m *relay.Message) { o.blow.Load().onMessage(m) }

func (o *ordeal) command(args ...string) *harness.Command {
	o.Declare(strings.Replace(o.text, "generation: 0", fmt.Sprint("generation: ", o.generation), 1))
	return o.WithSpec(args[0], append(args[1:], "--allow-exec")...).Via(o.proxy)
}

func (o *ordeal) newBlow(h harm, to side, n int) *blow {
	delay := time.Duration(o.roll.Int64N(int64(300 * time.Millisecond)))
	return &blow{harm: h, side: to, n: n, delay: delay, gate: newGate(o.t), over: make(chan struct{}), sent: map[side]int{}}
}

// aim picks a blow among as many messages as the phase has been seen to take.
func (o *ordeal) aim(phase string) *blow {
	if o.lengths[phase] == nil {
		o.lengths[phase] = maps.Clone(o.leastLengths)
	}
	lengths := o.lengths[phase]
	// Reads come up less often, since all that lie between two writes leave the same state.
	sides := slices.DeleteFunc([]side{apiWrites, apiWrites, toService, toService, apiReads}, func(to side) bool { return lengths[to] == 0 })
	to, h := sides[o.roll.IntN(len(sides))], harms[o.roll.IntN(len(harms))]
	if h == killedEarly && to == toService && o.unlocked {
		h = killedAfter
	}
	return o.newBlow(h, to, 1+o.roll.IntN(lengths[to]))
}

// strike runs a command under a blow, and reports whether that fell. If not, the run must succeed.
func (o *ordeal) strike(phase string, b *blow, args ...string) (fell bool) {
	o.t.Helper()
	o.blow.Store(b)
	run := o.command(args...).Start()
	select {
	case <-run.Done():
		b.gate.open() // for a goodbye to the service, which the run does not wait for
	case <-b.gate.reached:
		fell = true
		o.release(b, run)
	}
	result := run.Wait()
	o.runs = append(o.runs, fmt.Sprintf("=== %s, with %s (fell: %t): %s", phase, b, fell, result))
	// A run that meets a late message may lose to it.
	if !fell && len(o.inFlight) == 0 && result.Code != 0 {
		o.fatal(fmt.Errorf("an unharmed run exited with %d", result.Code))
	}
	fell = fell || result.Code != 0
	for to, length := range o.lengths[phase] {
		o.lengths[phase][to] = max(length, b.count(to))
	}
	o.awaitLandings(b)
	o.SkipWaiting("app")
	o.pods.roll()
	o.must(o.holds())
	return fell
}

func (o *ordeal) release(b *blow, run *harness.Running) {
	switch {
	case b.harm.kills():
		run.Kill()
	case b.harm == slowed:
		harness.NextSecond()
		o.pods.startBare()
	}
	o.inFlight = append(o.inFlight, b)
	b.gate.open()
}

// awaitLandings waits for every message but one that is meant to land during the next run.
func (o *ordeal) awaitLandings(latest *blow) {
	o.inFlight = slices.DeleteFunc(o.inFlight, func(b *blow) bool {
		if b == latest && b.harm == killedEarly {
			return false
		}
		<-b.over
		return true
	})
}

// harry strikes run after run, each on what the last left, until one gets through. The first
// runs the command; `apply` then has to finish whatever that has begun.
func (o *ordeal) harry(phase string, args ...string) {
	o.t.Helper()
	const mostBlows = 6
	b := o.aim(phase)
	for blows := 1; o.strike(phase, b, args...); blows++ {
		o.struck[o.stage().String()]++
		if b, args = o.aim(phase), []string{"apply"}; blows >= mostBlows {
			b = o.newBlow(unharmed, "", 0)
		}
	}
}

// insist repeats a command until it has had its effect. It may have been killed before it began,
// and the overlap's least time, or a session that is closing, can hold things up for a moment.
func (o *ordeal) insist(phase string, done func() bool, args ...string) {
	o.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; {
		if o.harry(phase, args...); done() {
			return
		}
		if time.Now().After(deadline) {
			o.fatal(fmt.Errorf("the phase %q never ends", phase))
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// stage is what the tests read of the companion.
type stage struct {
	Current struct{ Number int }
	Pending *struct{}
	Overlap *struct {
		Wait       string
		Revocation *struct{}
	}
}

func (s stage) String() string {
	switch {
	case s.Pending != nil:
		return "pending"
	case s.Overlap == nil:
		return "at rest"
	case s.Overlap.Revocation != nil:
		return "revoking"
	case s.Overlap.Wait != "":
		return "waiting for " + s.Overlap.Wait
	}
	return "overlapping"
}

func (o *ordeal) stage() stage {
	o.t.Helper()
	var s stage
	harness.Must(o.t, json.Unmarshal([]byte(o.Value(harness.CompanionName("app"), "index.json")), &s))
	return s
}

func (o *ordeal) expectStage(want string) {
	o.t.Helper()
	if got := o.stage().String(); got != want {
		o.fatal(fmt.Errorf("the Secret is %s, want %s", got, want))
	}
}

// given returns what each pod holds, and what one would get that started now.
func (o *ordeal) given() map[string]values {
	all := map[string]values{"the Secret " + o.pods.reads: o.Values(o.pods.reads), "the Secret derived": o.Values("derived")}
	for name, p := range o.pods.running {
		all["the pod "+name] = p.holds
	}
	return all
}

// outlast lets the overlap's least time pass while a single pod holds old values: the last to get
// them, which is the hardest to tell from a new one. The stage must stay as it is.
func (o *ordeal) outlast(stage string) {
	o.t.Helper()
	o.pods.keepLastHolder()
	harness.NextSecond()
	time.Sleep(time.Second)
	o.harry("held", "apply")
	o.expectStage(stage)
}

// rest checks that no value was lost, that there were that many changes and restarts, and that no work is left.
func (o *ordeal) rest(changes, restarts int) {
	o.t.Helper()
	o.expectStage("at rest")
	published, err := keptValues(o.witness.testimony(), "app", o.key)
	o.must(err)
	if len(published)-1 != changes || o.pods.restarts() != restarts {
		o.fatal(fmt.Errorf("%d changes and %d restarts, want %d and %d", len(published)-1, o.pods.restarts(), changes, restarts))
	}
	if o.strike("rest", o.newBlow(unharmed, "", 0), "apply"); o.blow.Load().count(apiWrites) > 0 {
		o.fatal(fmt.Errorf("work was left after %d changes", changes))
	}
}

// repeat plays that many rounds. A soak then goes on until blows have left each of these stages behind.
func (o *ordeal) repeat(rounds int, stages []string, round func()) {
	o.t.Helper()
	missed := func(stage string) bool { return o.struck[stage] == 0 }
	for played := 0; played < rounds || len(o.struck) == 0 || harness.Soaking() && slices.ContainsFunc(stages, missed); played++ {
		if played == 5*rounds {
			o.t.Fatalf("the blows of %d rounds left only %v, want each of %q", played, o.struck, stages)
		}
		round()
	}
	o.t.Logf("%d runs; the blows left: %v", len(o.runs), o.struck)
}

func (o *ordeal) must(err error) {
	o.t.Helper()
	if err != nil {
		o.fatal(err)
	}
}

// fatal ends the test, and shows the last runs.
func (o *ordeal) fatal(err error) {
	o.t.Helper()
	o.t.Fatalf("%v, after:\n%s", err, strings.Join(o.runs[max(0, len(o.runs)-8):], "\n"))
}
