package faults_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

type fault struct {
	name   string
	strike func(*harness.Exchange)
}

func passingFaults() []fault {
	return []fault{
		{"429", func(x *harness.Exchange) { x.Header().Set("Retry-After", "1"); x.Respond(http.StatusTooManyRequests) }},
		{"500", func(x *harness.Exchange) { x.Respond(http.StatusInternalServerError) }},
		{"502", func(x *harness.Exchange) { x.Respond(http.StatusBadGateway) }},
		{"503", func(x *harness.Exchange) { x.Respond(http.StatusServiceUnavailable) }},
		{"reset", (*harness.Exchange).Reset},
		{"reset after the write", func(x *harness.Exchange) { x.Forward(); x.Reset() }},
		{"500 after the write", func(x *harness.Exchange) { x.Forward(); x.Respond(http.StatusInternalServerError) }},
		{"504 after the write", func(x *harness.Exchange) { x.Forward(); x.Respond(http.StatusGatewayTimeout) }},
	}
}

// storm strikes the first read, the first write and half of the other requests,
// but none more than twice, so that a patient run gets through.
type storm struct {
	name   string
	faults []fault

	mu            sync.Mutex
	attempts      map[string]int
	reads, writes int
}

func (s *storm) hook(x *harness.Exchange) {
	if f := s.choose(x); f != nil {
		f.strike(x)
	}
}

func (s *storm) choose(x *harness.Exchange) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := x.Verb + " " + x.Resource + " " + x.Name
	s.attempts[request]++
	roll := dice(fmt.Sprint(s.name, request, s.attempts[request]))
	struck := new(int)
	switch {
	case writesSecret(x):
		struck = &s.writes
	case x.Resource == "secrets":
		struck = &s.reads
	}
	if s.attempts[request] > 2 || *struck > 0 && roll.IntN(2) == 0 {
		return nil
	}
	*struck++
	return &s.faults[roll.IntN(len(s.faults))]
}

// weather runs copies of a command at the same time through one storm.
func (fl *fleet) weather(phase string, faults []fault, command *harness.Command, copies int) {
	fl.t.Helper()
	s := &storm{name: fl.t.Name() + phase, faults: faults, attempts: map[string]int{}}
	proxy := fl.Proxy(s.hook)
	var runs []*harness.Running
	for range copies {
		runs = append(runs, command.Via(proxy).Start())
	}
	for _, run := range runs {
		run.Wait().Expect(0)
	}
	proxy.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads == 0 || s.writes == 0 {
		fl.t.Fatalf("%s: the storm struck %d reads and %d writes, want some of each", phase, s.reads, s.writes)
	}
	fl.t.Logf("%s: struck %d reads and %d writes", phase, s.reads, s.writes)
}

// The quick tests meet these faults mixed, in the next test.
func TestARunGetsThroughEachPassingFault(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	for _, f := range passingFaults() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			fl := newFleet(t, harness.Shared(t), 8)
			fl.live(func(phase string, command *harness.Command) { fl.weather(phase, []fault{f}, command, 1) })
		})
	}
}

func TestOverlappingRunsInAStormRotateOnce(t *testing.T) {
	t.Parallel()
	for round := range harness.Amount(1, 4) {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			fl := newFleet(t, harness.Shared(t), 8)
			fl.live(func(phase string, command *harness.Command) {
				copies := 3
				if phase == "rotate" {
					copies = 1 // Each `rotate` asks for a rotation of its own.
				}
				fl.weather(phase, passingFaults(), command, copies)
			})
		})
	}
}

// The run cannot tell from the stored bytes that its write landed: they are another's by now.
func TestARotationWhoseReplyIsLostAndOvertakenIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, object := range []string{harness.CompanionName(app(0)), app(0)} {
		t.Run(object, func(t *testing.T) {
			t.Parallel()
			fl := newFleet(t, harness.Shared(t), 1)
			fl.settle()
			gate := newGate(t)
			proxy := fl.Proxy(func(x *harness.Exchange) {
				if writesSecret(x) && x.Name == object && gate.first() {
					x.Forward()
					gate.hold()
					x.Reset()
				}
			})
			run := fl.WithSpec("rotate", app(0)).Via(proxy).Start()
			gate.await(run)
			fl.Do("rotate", app(0))
			gate.open()
			run.Wait().Expect(0)
			fl.rotations[0] += 2
			fl.verify()
		})
	}
}

// Each stall lasts until the run gives the request up, so there are few.
func TestARunGetsThroughStalls(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	fl := newFleet(t, harness.Shared(t), 4)
	fl.live(func(phase string, command *harness.Command) {
		var lists, writes, stalls atomic.Int64
		command.Via(fl.Proxy(func(x *harness.Exchange) {
			switch {
			case phase == "rotate" && x.Verb == "list" && lists.Add(1) == 1:
				x.Stall()
			case writesSecret(x) && writes.Add(1) <= 2:
				if stalls.Add(1) == 1 {
					x.Forward()
				}
				x.Stall()
			}
		})).Run().Expect(0)
		if stalls.Load() != 2 {
			t.Fatalf("%s: stalled %d writes, want 2", phase, stalls.Load())
		}
	})
}

func TestARunThatMeetsALastingFaultFailsAndTheNextFinishes(t *testing.T) {
	t.Parallel()
	for _, f := range []fault{
		{"stall", (*harness.Exchange).Stall},
		{"reset", (*harness.Exchange).Reset},
		{"503", func(x *harness.Exchange) { x.Respond(http.StatusServiceUnavailable) }},
	} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			fl := newFleet(t, harness.Shared(t), 4)
			fl.settle()
			fl.raiseGeneration()
			var struck atomic.Bool
			proxy := fl.Proxy(func(x *harness.Exchange) {
				if writesSecret(x) && x.Name == app(0) {
					struck.Store(true)
					f.strike(x)
				}
			})
			// On a slow machine the time can run out before the fault is met.
			for seconds := 2; !struck.Load(); seconds *= 2 {
				fl.WithSpec("apply", fmt.Sprintf("--timeout=%ds", seconds)).Via(proxy).Run().Expect(1).Says("--timeout")
			}
			fl.settle()
		})
	}
}
