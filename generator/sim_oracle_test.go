package generator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// simSpec has rotating keys, an irreplaceable one, an external one, derived keys
// here and in another Secret, and a Secret that never changes.
const simSpec = `
- name: db
  rotation: {schedule: "@daily", keep: %d, generation: %d%s}
  data:
    - {key: password}
    - {key: master, irreplaceable: true}
    - {key: token, type: external}
    - {key: url, template: "db://{{ .password }}"}
    - {key: last, type: previous, from: password}
%s
- name: client
  data:
    - {key: dsn, template: '{{ key "db/password" }}+{{ key "db/master" }}'}
- name: plain
  data:
    - {key: password}
`

const (
	simTarget = ", " + pgTarget
	simSecond = "    - {key: second}"
)

// oracle watches every write that a run makes, and holds it to the promises.
type oracle struct {
	*world
	keep, generation int
	targeted         bool

	began time.Time
	// asks counts raised generations and annotations, and spent the rotations that `apply` made.
	asks, spent int
	rotatedBy   map[*simRun]int
	// known has every value that has been in the companion, or that a person typed.
	known map[string]bool
	// until has the runs that had started when a value stopped being current.
	until   map[string][]*simRun
	masters []string
	meddled bool
	typed   int
	// trimmedAndBack has the values that had left the history when a stalled run made the Secret anew with them.
	trimmedAndBack []string
}

func newOracle(w *world, keep int, targeted bool) *oracle {
	o := &oracle{
		world: w, keep: keep, targeted: targeted, began: time.Now(),
		rotatedBy: map[*simRun]int{}, known: map[string]bool{}, until: map[string][]*simRun{},
	}
	w.store.onWrite = o.sawWrite
	return o
}

// spec with older set lacks the key "second", and is a generation behind.
func (o *oracle) spec(older bool) *specs.Spec {
	target := ""
	if o.targeted {
		target = simTarget
	}
	if older {
		return loadSpec(fmt.Sprintf(simSpec, o.keep, max(o.generation-1, 0), target, ""))
	}
	return loadSpec(fmt.Sprintf(simSpec, o.keep, o.generation, target, simSecond))
}

// typedValue is a value that a person comes up with.
func (o *oracle) typedValue() string {
	o.typed++
	v := fmt.Sprintf("typed-%d", o.typed)
	o.known[v] = true
	return v
}

func (o *oracle) sawWrite(old, next *corev1.Secret) {
	if next == nil {
		o.failf("promise 3: %s was deleted", old.Name)
		return
	}
	for key, v := range next.Data {
		if len(v) == 0 {
			o.failf("promise 3: %s/%s is empty", next.Name, key)
		}
	}
	switch next.Name {
	case "db":
		o.sawPublish(old, next)
	case state.CompanionName("db"):
		o.sawCompanion(old, next)
	case "plain":
		if was := valueOf(old, "password"); was != "" && was != valueOf(next, "password") {
			o.failf("promise 1: plain/password changed")
		}
	}
}

func seqOf(secret *corev1.Secret) int64 {
	record, err := state.ParseRecord(secret.Annotations[state.RecordAnnotation])
	if err != nil {
		return 0
	}
	return record.Seq
}

func (o *oracle) sawPublish(old, next *corev1.Secret) {
	for _, key := range []string{"password", "second", "master", "token"} {
		was, is := valueOf(old, key), valueOf(next, key)
		if old == nil && len(o.until[is]) > 0 && !o.store.inCompanion("db", is) {
			o.trimmedAndBack = append(o.trimmedAndBack, is)
		}
		switch {
		case was == is:
		case was != "" && !o.store.inCompanion("db", was) && !slices.Contains(o.trimmedAndBack, was):
			o.failf("promise 2: %s lost a value that is not saved", key)
		case is == "" && o.acting.verb != "prune":
			o.failf("promise 3: %s was removed", key)
		case is == "":
		case !o.currentDuring(key, is):
			o.failf("promise 1: %s got a value that was not current at any time during run %d", key, o.acting.id)
		case len(o.until[was]) > 0:
			// A commit has replaced it, whatever has become of the Secret's state since.
		case was != "" && (key == "master" || seqOf(old) == 0 || seqOf(next) <= seqOf(old)):
			o.failf("promise 1: %s was overwritten, and no commit asked for that", key)
		}
	}
	from := strings.TrimPrefix(valueOf(next, "url"), "db://")
	if from != valueOf(next, "password") && (!o.targeted || !o.meddled || !o.currentDuring("password", from)) {
		o.failf("promise 3: url does not match password")
	}
}

// currentDuring reports whether the acting run can have seen v as the key's current value.
func (o *oracle) currentDuring(key, v string) bool {
	companion := state.CompanionName("db")
	return o.store.value(companion, "current."+key) == v || o.store.value(companion, "undeclared."+key) == v || slices.Contains(o.until[v], o.acting)
}

func (o *oracle) sawCompanion(old, next *corev1.Secret) {
	c := o.store.companion("db")
	if old == nil {
		o.service.password = valueOf(next, "current.password")
	}
	for _, key := range []string{"password", "second", "master", "token"} {
		// A run whose spec lacks the key keeps it as an undeclared one.
		for _, slot := range []string{"current." + key, "undeclared." + key} {
			if was := valueOf(old, slot); was != valueOf(next, slot) {
				o.until[was] = append(o.until[was], o.runs...)
			}
		}
	}
	rotated := false
	for slot, v := range next.Data {
		_, key, _ := strings.Cut(slot, ".")
		if key == "master" && !slices.Contains(o.masters, string(v)) {
			o.masters = append(o.masters, string(v))
		}
		if slot != "index.json" && !o.known[string(v)] && valueOf(old, "current."+key) != "" && key != "url" && key != "last" {
			rotated = true
			if key == "master" {
				o.failf("promise 1: a second master was made")
			}
		}
		o.known[string(v)] = true
	}
	if rotated {
		o.sawRotation()
	}
	if c.Current.Cause == state.ByEdit && !o.meddled {
		o.failf("promise 1: a value was taken for a hand edit, and nobody made one")
	}
	for _, master := range o.masters {
		if !o.store.inCompanion("db", master) {
			o.failf("promise 2: an irreplaceable value was dropped")
		}
	}
}

func (o *oracle) sawRotation() {
	if o.rotatedBy[o.acting]++; o.rotatedBy[o.acting] > 1 && o.acting.verb == "rotate" {
		o.failf("promise 1: run %d rotated twice", o.acting.id)
	}
	if o.acting.verb == "rotate" {
		return
	}
	// The bubble's clock starts at midnight.
	slots := int(time.Since(o.began) / (24 * time.Hour))
	if o.spent++; o.acting.verb != "apply" || o.spent > o.asks+slots {
		o.failf("promise 1: run %d made a rotation that nothing asked for", o.acting.id)
	}
}

// checkService holds at every moment: whatever the service's password is, the companion has it.
func (o *oracle) checkService() {
	c := o.store.companion("db")
	if !o.targeted || c == nil {
		return
	}
	password := o.service.password
	pending := c.Pending != nil && c.Pending.Values["password"].Reveal() == password
	doubted := slices.ContainsFunc(c.History, func(v state.Version) bool { return v.InDoubt && v.Values["password"].Reveal() == password })
	if c.Current.Values["password"].Reveal() != password && !pending && !doubted {
		o.failf("promise 4: the service's password is neither current, pending nor abandoned")
	}
}

// checkRecovery is promises 4 and 5: one clean run finishes the work, and the next only lists.
func (o *oracle) checkRecovery() {
	o.finish()
	o.checkService()
	o.logf("the faults end")
	if c := o.store.companion("db"); c != nil && c.Pending != nil && !c.Pending.RetryAt.IsZero() {
		time.Sleep(time.Until(c.Pending.RetryAt))
	}
	o.undoHastyAbandon()
	o.must("apply", applying(o.spec(false)))
	password, master := o.store.value("db", "password"), o.store.value("db", "master")
	switch c := o.store.companion("db"); {
	case password == "" || master == "" || o.store.value("db", "second") == "" || o.store.value("plain", "password") == "":
		o.failf("promise 4: a key is missing")
	case o.store.value("db", "url") != "db://"+password || o.store.value("client", "dsn") != password+"+"+master:
		o.failf("promise 4: a derived key is stale")
	case c.Pending != nil || c.Current.Values["password"].Reveal() != password || c.Generation != int64(o.generation):
		o.failf("promise 4: the companion has work left")
	case o.targeted && o.service.password != password:
		o.failf("promise 4: the published password does not log in")
	}
	if r := o.must("apply", applying(o.spec(false))); !slices.Equal(r.requests, []string{"GET list"}) || r.report.Changes() {
		o.failf("promise 5: a run with nothing to do made the requests %v", r.requests)
	}
}

// undoHastyAbandon does what the manual says to do if the target has a value that was abandoned.
func (o *oracle) undoHastyAbandon() {
	c := o.store.companion("db")
	if !o.targeted || c == nil {
		return
	}
	for _, v := range c.History {
		if v.InDoubt && v.Values["password"].Reveal() == o.service.password && !v.Values["password"].Equal(c.Current.Values["password"]) {
			o.recoverBySet()
			return
		}
	}
}

func (o *oracle) recoverBySet() {
	for range 2 { // Retiring one pending value can make room for a hand edit to become the next.
		o.must("abandon", calling((*Generator).Rotate, o.spec(false), RotateOptions{Name: "db", Abandon: true}))
		if o.do("set", calling((*Generator).Set, o.spec(false), SetOptions{Name: "db", Key: "password", Value: []byte(o.service.password), Force: true})).succeeded() {
			return
		}
	}
	o.failf("promise 4: abandon and set did not bring back the service's password")
}
