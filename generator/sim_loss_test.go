package generator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// This simulation draws specs with no protective line: no rotation, target or irreplaceable.
// People delete things, restore backups, and apply old manifests again.

func TestSimulationLosesNothingWithTheShortestSpec(t *testing.T) { forSeeds(t, 4, simulateLosses) }

// homes are the Secrets that have values of their own, each under the key "password".
var homes = []string{"app", "other"}

type losses struct {
	*world
	dice
	text    string
	backups []func(overwrite bool) command
	// manifests are the Secrets as they have been.
	manifests []*corev1.Secret

	// born numbers every value in the order in which it first appeared.
	born map[string]int
	// retired has, by Secret, the values that a run has replaced, for as long as the cluster can know that.
	retired map[string][]string
	// told has those that were retired before an undisturbed pass.
	told map[string]bool
	// blocked names the Secrets that a pass has reported as lost, for as long as the cluster can know that.
	blocked    map[string]bool
	rolledBack bool
}

func simulateLosses(w *world, rng *rand.Rand) {
	l := &losses{world: w, dice: dice{rng, rng.IntN(10)}, born: map[string]int{}, retired: map[string][]string{}, blocked: map[string]bool{}, told: map[string]bool{}}
	l.drawSpec()
	if l.chance(50) {
		w.write("app", "password", l.typed())
		w.write("app", "undeclared", l.typed())
	}
	w.store.onWrite = l.sawWrite
	w.apply(l.text)
	for _, name := range homes {
		switch l.IntN(3) {
		case 0:
			w.addConsumer(name, name, "password")
		case 1:
			w.startedWith = append(w.startedWith, name)
		}
	}
	l.remember()
	for range stepsPerSeed {
		l.step()
	}
	l.checkClean()
}

func (l *losses) drawSpec() {
	maybe := func(text string) string { return []string{"", text}[l.IntN(2)] }
	l.text = fmt.Sprintf(`[{name: app, data: [{key: password}%s%s]}, {name: other, data: [{key: password%s}]}%s]`,
		maybe(", {key: token, type: external}"), maybe(`, {key: url, template: "db://{{ .password }}"}`), maybe(", type: external"),
		maybe(`, {name: client, data: [{key: dsn, template: '{{ key "app/password" }}'}]}`))
	l.logf("the spec is %s", l.text)
	if l.spec().Secret("other").Keys[0].Type == specs.TypeExternal {
		l.set(l.text, "other", "password", l.typed())
	}
}

func (l *losses) spec() *specs.Spec { return loadSpec(l.text) }

func (l *losses) typed() string {
	v := fmt.Sprint("typed-by-a-person-", len(l.born))
	l.born[v] = len(l.born) + 1
	return v
}

func (l *losses) step() {
	switch calls := l.waiting(); {
	case l.chance(8):
		l.slip()
	case l.chance(2):
		l.checkClean()
	case l.alive() == 0 && len(calls) == 0, l.alive() < maxRuns && l.chance(5):
		l.startRun()
	case len(calls) == 0:
		l.pause(l.world)
	default:
		l.settleOne(l.world, calls)
	}
}

func (l *losses) startRun() {
	name := homes[l.IntN(len(homes))]
	switch l.IntN(12) {
	case 0, 1, 2:
		l.start("rotate", calling((*Generator).Rotate, l.spec(), RotateOptions{Name: name}))
	case 3:
		l.start("set", setting(l.text, name, "password", l.typed()))
	case 4, 5:
		// A backup is restored by a person who sees to it that nothing else is under way.
		l.finish()
		l.start("restore", l.backups[l.IntN(len(l.backups))](l.chance(20)))
	case 6:
		l.finish()
		l.start("restore from copies", calling((*Generator).RestoreFromConsumers, l.spec(), RestoreFromConsumersOptions{}))
	case 7:
		if c := l.store.companion(name); c != nil && len(c.History) > 0 && l.chance(30) {
			l.finish()
			l.rolledBack = true
			l.do("rollback", rollingBack(l.text, name, c.History[0].Number))
		}
	default:
		l.start("apply", applying(l.spec()))
	}
}

// slip is a person with kubectl, or ESO. A create has no version to be conditional on, so no run is under way.
func (l *losses) slip() {
	l.finish()
	time.Sleep(3 * time.Second)
	switch name := homes[l.IntN(len(homes))]; l.IntN(12) {
	case 0:
		l.remove(name)
	case 1:
		l.remove(state.CompanionName(name))
	case 2:
		l.remove(name, state.CompanionName(name))
	case 3:
		l.remove(slices.Sorted(maps.Keys(l.store.secrets))...)
		clear(l.blocked)
		clear(l.told)
	case 4, 5, 6:
		l.applyOldManifest()
	case 7:
		l.logf("the pods are evicted, and the new ones wait")
		l.startedWith = nil
	case 8:
		l.remember()
	default:
		for i := 0; l.downstream != nil && i < len(l.downstream.consumers); i++ {
			l.downstream.sync(l.downstream.consumers[i])
		}
	}
	for _, name := range homes {
		if l.store.companion(name) == nil {
			// A run that was killed may not have told the roster.
			l.retired[name] = slices.DeleteFunc(l.retired[name], func(v string) bool { return !l.told[v] })
		}
	}
	time.Sleep(3 * time.Second)
}

func (l *losses) remove(names ...string) {
	l.logf("deleted: %v", names)
	for _, name := range names {
		delete(l.store.secrets, name)
	}
}

// remember takes a backup and a copy of each manifest, if all is well.
func (l *losses) remember() {
	if !l.do("apply", applying(l.spec())).succeeded() || l.store.secrets["other"] == nil {
		return
	}
	l.backups = append(l.backups, l.backup(l.text))
	for _, name := range homes {
		l.manifests = append(l.manifests, l.store.secrets[name].DeepCopy())
	}
}

// applyOldManifest is `helm upgrade`, or `kubectl replace`, which also drops our label and annotation.
func (l *losses) applyOldManifest() {
	old, replace := l.manifests[l.IntN(len(l.manifests))], l.chance(30)
	if !slices.Contains(l.retired[old.Name], valueOf(old, "password")) {
		return
	}
	l.logf("an old manifest of %s is applied again (replaced: %t)", old.Name, replace)
	l.store.edit(old.Name, func(s *corev1.Secret) {
		if maps.Copy(s.Data, old.Data); replace {
			s.Labels, s.Annotations = nil, nil
		}
	})
}

func (l *losses) sawWrite(old, next *corev1.Secret) {
	for _, name := range homes {
		switch next.Name {
		case name:
			l.sawPublish(name, valueOf(old, "password"), valueOf(next, "password"))
		case state.CompanionName(name):
			l.sawSave(name, valueOf(old, "current.password"), valueOf(next, "current.password"))
		}
	}
}

func (l *losses) sawSave(name, was, is string) {
	if _, known := l.born[is]; !known && is != "" {
		l.born[is] = len(l.born) + 1
		if trace := l.traceOf(name); was == "" && trace != "" {
			l.failf("promise 10: %s got a new value, although %s", name, trace)
		}
	}
	if is != "" {
		delete(l.blocked, name)
	}
	if l.acting.verb == "rollback" {
		l.retired[name] = slices.DeleteFunc(l.retired[name], func(v string) bool { return v == is })
		delete(l.told, is)
	}
	if was != is && slices.Contains(l.retired[name], is) {
		l.failf("promise 13: a retired value of %s is current again", name)
	}
}

func (l *losses) traceOf(name string) string {
	switch {
	case l.copyOf(name) != "":
		return "a consumer has a copy"
	case slices.Contains(l.startedWith, name) && l.store.secrets[name] == nil:
		return "a pod has started with it"
	case name == "app" && l.store.value("client", "dsn") != "":
		return "another Secret was derived from it"
	case l.blocked[name]:
		return "it has been reported as lost"
	}
	return ""
}

func (l *losses) copyOf(name string) string {
	for i := 0; l.downstream != nil && i < len(l.downstream.consumers); i++ {
		if c := l.downstream.consumers[i]; c.secret == name {
			return c.copied["password"]
		}
	}
	return ""
}

func (l *losses) sawPublish(name, was, is string) {
	switch {
	case is == was || is == "":
		return
	case l.born[is] == 0 || l.store.companion(name) == nil:
		l.failf("promise 2: %s was published before its companion was written", name)
	case slices.Contains(l.retired[name], is):
		l.failf("promise 13: a retired value of %s was published again", name)
	case l.acting.verb == "restore" && !l.rolledBack && l.born[l.copyOf(name)] > max(l.born[is], l.born[was]) && !l.store.holds(l.copyOf(name)):
		// A copy that is older than what was published had been given up before the restore.
		l.failf("promise 13: the restore of %s would have ESO overwrite the only copy of a newer value", name)
	}
	// What a restore displaces was never known to be older, and another restore may bring it back.
	if c := l.store.companion(name); was != "" && l.born[was] < l.born[is] && !c.WasRestored() || l.acting.verb == "rotate" && c.Current.Cause == state.ByRotation && c.Newest()["password"].Reveal() == was {
		l.retired[name] = append(l.retired[name], was)
	}
}

// checkClean holds what one undisturbed pass leaves to the three rules.
func (l *losses) checkClean() {
	l.finish()
	r := l.do("apply", applying(l.spec()))
	for _, s := range r.report.Secrets {
		lost := func(e report.Entry) bool { return e.Key == "password" && strings.HasPrefix(e.Why, "is lost") }
		if slices.ContainsFunc(s.Entries, lost) {
			l.blocked[s.Name] = true
		}
		for _, v := range l.retired[s.Name] {
			l.told[v] = true
		}
		secret := l.store.secrets[s.Name]
		if s.State == report.StateBlocked || secret == nil {
			continue
		}
		if slices.Contains(l.retired[s.Name], valueOf(secret, "password")) {
			l.failf("promise 13: %s is left with a retired value", s.Name)
		}
		if slices.Contains(homes, s.Name) && l.chance(50) {
			l.checkComesBack(secret)
		}
	}
}

func (l *losses) checkComesBack(secret *corev1.Secret) {
	l.remove(secret.Name)
	l.do("apply", applying(l.spec()))
	back := l.store.secrets[secret.Name]
	if back == nil || !maps.EqualFunc(back.Data, secret.Data, slices.Equal) {
		l.failf("promise 2: %s did not come back as it was", secret.Name)
	}
}
