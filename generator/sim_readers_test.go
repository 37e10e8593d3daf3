package generator

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// In this simulation people change readers, rename, revert, prune, delete and restore, and a run may be killed at any request.

func TestSimulationKeepsThePromisesToReaders(t *testing.T) { forSeeds(t, 8, simulateReaders) }

const (
	readerStepsPerSeed = 30
	pruneVerb          = "prune"
)

var simKeys = []string{"password", "token"}

// entry is one Secret of a spec.
type entry struct {
	name, movedFrom string
	rotates, absent bool
	// line is written in place of the readers, unless it is "readers".
	line    string
	readers [2]simReader
}

// simReader is for the namespace at its index. as is empty if it gets no copy, and key if that has every key.
type simReader struct {
	reads   bool
	as, key string
}

// draft is a spec.
type draft [2]entry

func (d draft) String() string {
	var secrets []string
	for _, e := range d {
		if !e.absent {
			secrets = append(secrets, e.String())
		}
	}
	return "secrets: [" + strings.Join(secrets, ", ") + "]"
}

func (e entry) String() string {
	var keys, readers []string
	for _, key := range simKeys {
		keys = append(keys, "{key: "+key+unlessEmpty(e.movedFrom, ", movedFrom: %s/"+key)+"}")
	}
	for i, r := range e.readers {
		if r.reads {
			readers = append(readers, "{namespace: "+readingNamespaces[i]+unlessEmpty(r.as, ", as: %s"+unlessEmpty(r.key, ", keys: [%s]"))+"}")
		}
	}
	text := "{name: " + e.name + unlessEmpty(e.line, ", %s")
	if e.line == "readers" {
		text += ": [" + strings.Join(readers, ", ") + "]"
	}
	if e.rotates {
		text += ", rotation: {}"
	}
	return text + ", data: [" + strings.Join(keys, ", ") + "]}"
}

func unlessEmpty(text, format string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}

// readership is one random course of events.
type readership struct {
	*readersOracle
	dice
	// drafts ends with the present one.
	drafts  []draft
	restore command
	// recovered is true from a restore from copies until the next edit.
	recovered bool
}

func simulateReaders(w *world, rng *rand.Rand) {
	h := &readership{readersOracle: newReadersOracle(w), dice: dice{rng, rng.IntN(15)}}
	first := draft{{name: "app", rotates: true, line: "readers"}, {name: "other", rotates: h.chance(50), line: "readers"}}
	for range 4 {
		h.changeReader(&first, h.IntN(2))
	}
	h.declare(first)
	h.converge()
	for range readerStepsPerSeed {
		h.step()
		time.Sleep(2 * time.Second)
		if h.chance(60) {
			h.sync()
		}
	}
	h.checkEnd()
}

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

func (h *readership) declare(d draft) {
	h.drafts = append(h.drafts, d)
	h.readersOracle.declare(d.String())
}

func (h *readership) step() {
	switch n := h.IntN(100); {
	case n < 30:
		h.edit()
	case n < 60:
		h.run("apply", applying(h.spec))
	case n < 67:
		h.run(pruneVerb, h.pruning())
	case n < 70 && len(h.spec.Secrets) > 0:
		h.run("rotate", calling((*Generator).Rotate, h.spec, RotateOptions{Name: pick(h.dice, h.spec.Secrets...).Name}))
	case n < 75:
		h.deleteSecret(pick(h.dice, h.drafts...)[h.IntN(2)].name)
	case n < 79:
		h.loseNamespace()
	case n < 85:
		h.bringBack()
	case n < 88:
		h.converge()
	default:
		h.movePods()
	}
}

// run is killed, or loses requests, at the history's rate. ESO may sync between any two requests.
func (h *readership) run(verb string, do command) {
	h.start(verb, do)
	for calls := h.waiting(); len(calls) > 0 || h.alive() > 0; calls = h.waiting() {
		if len(calls) == 0 {
			time.Sleep(time.Second)
			continue
		}
		if h.chance(10) {
			h.sync()
		}
		h.settleOne(h.world, calls)
	}
}

func (h *readership) edit() {
	if h.recovered {
		// That moves values without seeing to the readers, so a movedFrom that no apply has seen would be forgotten.
		h.do("apply", applying(h.spec))
		h.recovered = false
	}
	d, i := h.drafts[len(h.drafts)-1], h.IntN(2)
	switch e := &d[i]; h.IntN(14) {
	case 0, 1, 2:
		e.name, e.movedFrom = fmt.Sprint(h.drafts[0][i].name, len(h.drafts)), e.name
	case 3, 4:
		d = h.drafts[max(0, len(h.drafts)-2-h.IntN(2))]
	case 5:
		e.movedFrom = ""
	case 6:
		e.absent = !e.absent
	case 7:
		e.line = pick(h.dice, "", "", "export: true")
	default:
		h.changeReader(&d, i)
	}
	if h.declare(d); h.chance(25) {
		h.edit()
	}
}

// changeReader may take a copy away from the other Secret.
func (h *readership) changeReader(d *draft, i int) {
	n := h.IntN(len(readingNamespaces))
	r := simReader{reads: !d[i].readers[n].reads || h.chance(40), as: pick(h.dice, "", "db", "db", "login"), key: pick(h.dice, "", "", "password")}
	if other := &d[1-i].readers[n]; other.as == r.as {
		other.as = ""
	}
	d[i].line, d[i].readers[n] = "readers", r
}

// movePods ends a pod, starts one, or gives a namespace an ExternalSecret of its own.
func (h *readership) movePods() {
	h.sync()
	namespace := pick(h.dice, readingNamespaces...)
	switch running, consumers, readable := h.all(pods), h.all(externalSecrets), h.readable(namespace); {
	case len(running) > 0 && h.chance(30):
		h.endPod(pick(h.dice, running...))
	case len(readable) > 0 && h.chance(25):
		h.addOwnConsumer(namespace, pick(h.dice, readable...))
	case len(consumers) > 0:
		h.startPod(pick(h.dice, consumers...))
	}
}

// converge applies with no fault, and takes a backup if all is well.
func (h *readership) converge() {
	if h.quiesce() && len(h.spec.Secrets) > 0 && len(h.lost) == 0 {
		h.restore = h.backupOf(h.spec)(false)
	}
}

func (h *readership) bringBack() {
	if h.restore != nil && h.chance(50) {
		h.run("restore", h.restore)
	} else {
		h.recovered = true
		h.run("restore from copies", calling((*Generator).RestoreFromConsumers, h.spec, RestoreFromConsumersOptions{}))
	}
}

// checkEnd lets every former reader go, either by ending the pods or by pruning.
func (h *readership) checkEnd() {
	h.do("restore from copies", calling((*Generator).RestoreFromConsumers, h.spec, RestoreFromConsumersOptions{}))
	h.quiesce()
	if h.chance(50) {
		for _, pod := range h.all(pods) {
			h.endPod(pod)
		}
	} else {
		h.do(pruneVerb, h.pruning())
	}
	h.quiesce()
}
