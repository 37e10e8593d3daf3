package generator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This simulation holds promise 12 while people edit the Secret and the spec, in every phase of a change.

func TestSimulationFailsNoLoginOnAnyRoad(t *testing.T) { forSeeds(t, 16, simulateRoads) }

// specEdits are what people do to a spec. Each takes the whole one, so the next also reverts the last.
var specEdits = []struct {
	name string
	edit func(string) string
}{
	{"is reverted", nil},
	{"is reverted", nil},
	{"is split, and loses the client", withoutClient},
	{"renames the URL", func(text string) string { return strings.Replace(text, "key: url", "key: dsn", 1) }},
	{"leaves the URL to a person", func(text string) string {
		return withoutClient(text) + "- {name: client, data: [{key: url, type: external}]}"
	}},
}

func withoutClient(text string) string {
	before, _, _ := strings.Cut(text, "- {name: client")
	return before
}

func simulateRoads(w *world, rng *rand.Rand) {
	text := []string{twoAccountsSpec, twoPasswordsSpec, twoAccountsSpec, twoPasswordsSpec, onePasswordSpec}[rng.IntN(5)]
	o := newOverlaps(w, text)
	o.dice = dice{rng, rng.IntN(8)}
	w.accounts.lies = rng.IntN(3)
	for range overlapSteps {
		if o.step(o.startRun, o.meddle); o.chance(1) {
			o.meddle()
		}
		o.checkLogins()
	}
	o.finish()
	if text == onePasswordSpec {
		// Its pods never go away, so nothing can have changed it.
		return
	}
	// The URL that was renamed is the last holder, so it gets declared too.
	o.edit = func(text string) string {
		at := strings.LastIndex(text, "{key: url")
		return text[:at] + strings.Replace(text[at:len(text)-2], "key: url", "key: dsn", 1) + ", " + text[at:]
	}
	o.checkEnd()
}

func (o *overlaps) meddle() {
	switch n := o.IntN(10); {
	case n < 4:
		e := specEdits[o.IntN(len(specEdits))]
		o.logf("the spec %s", e.name)
		o.edit = e.edit
	case n < 6:
		typed := fmt.Sprint("edited-", o.Int())
		o.logf("the password is edited by hand")
		o.excused[credential{"a", typed}], o.excused[credential{"b", typed}], o.excused[credential{"", typed}] = true, true, true
		o.write("db", "password", typed)
	case n < 7:
		o.logf("the generation is raised")
		o.generation++
	default:
		o.applyOldManifest()
	}
}

// applyOldManifest waits for the runs: nothing can keep a value valid that comes back just as it is being revoked.
func (o *overlaps) applyOldManifest() {
	o.finish()
	c := o.store.companion("db")
	if now := o.store.secrets["db"]; o.published().password == c.Current.Values["password"].Reveal() && o.accounts.accepts(o.published()) {
		o.manifests = append(o.manifests, now.DeepCopy())
	}
	if o.manifests == nil {
		return
	}
	old, whole := o.manifests[o.IntN(len(o.manifests))], o.chance(50)
	had := credential{valueOf(old, "user"), valueOf(old, "password")}
	if c.Overlap == nil || c.Overlap.Revocation != nil || c.Overlap.Old.Values["password"].Reveal() != had.password {
		if had == o.published() {
			return
		}
		o.excused[had] = true
	}
	o.logf("an old manifest is applied (with its state: %t, excused: %t)", whole, o.excused[had])
	o.store.edit("db", func(s *corev1.Secret) {
		if maps.Copy(s.Data, old.Data); whole {
			s.Annotations = maps.Clone(old.Annotations)
		}
	})
	time.Sleep(3 * time.Second)
}
