package generator

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// These interleavings are too long for the random simulation to come across often.

// stallAt serves calls until one is what, and holds that back.
func (w *world) stallAt(what string) *call {
	for w.waiting()[0].what != what {
		w.settle(w.waiting()[0], served)
	}
	stalled := w.waiting()[0]
	w.parked = w.parked[1:]
	return stalled
}

// meanwhile runs a command to its end with no time passing.
func (w *world) meanwhile(do command) {
	r := w.start("another run", do)
	if w.failAt(-1, served, func() {}); !r.succeeded() {
		w.failf("the other run failed: %v %+v", r.err, r.report)
	}
}

func (w *world) resume(stalled *call) {
	w.settle(stalled, served)
	w.finish()
}

func TestASecretIsNotPutBackFromACompanionReadBeforeAnEditWasSaved(t *testing.T) {
	const spec = `[{name: a, rotation: {keep: 1}, data: [{key: k}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		w.store.edit("a", func(s *corev1.Secret) { s.Labels = nil }) // so that it is read by name
		w.start("apply", applying(loadSpec(spec)))
		stalled := w.stallAt("GET a")
		w.write("a", "k", "typed")
		w.meanwhile(applying(loadSpec(spec)))
		delete(w.store.secrets, "a")
		w.resume(stalled)
		w.expect("a", "k", "typed")
	})
}

func TestALateWriteOfADerivedKeyIsPutRightByItsOwnRun(t *testing.T) {
	const spec = `[{name: a, data: [{key: k}]}, {name: b, data: [{key: copy, template: '{{ key "a/k" }}'}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		w.start("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "a"}))
		stalled := w.stallAt("PUT b")
		w.meanwhile(rollingBack(spec, "a", 1))
		w.resume(stalled)
		w.expect("b", "copy", w.store.value("a", "k"))
	})
}

// With PostgreSQL's lock, safety must not rest on clocks that agree.
func TestARunWhoseClaimWasTakenEarlyDoesNotUndoALaterRotation(t *testing.T) {
	const spec = `[{name: db, rotation: {` + pgTarget + `}, data: [{key: password}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		*w.service = service{password: w.store.value("db", "password"), admin: true, locks: true}
		w.start("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "db"}))
		stalled := w.stallAt("connect")

		c := w.store.companion("db").Clone()
		c.Claim.Until = time.Now() // as a run with a fast clock sees it
		data, _, err := c.Encode()
		if err != nil {
			t.Fatal(err)
		}
		w.store.edit(state.CompanionName("db"), func(s *corev1.Secret) { s.Data["index.json"] = data["index.json"].Bytes() })
		for range 2 {
			w.meanwhile(calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "db"}))
		}
		if n := w.store.companion("db").Current.Number; n != 3 {
			w.failf("the other runs got to version %d, not 3", n)
		}

		w.resume(stalled)
		w.expect("db", "password", w.service.password)
	})
}

// The stalled run holds the service's lock, and its call may land at any time.
func TestARollbackWaitsForARevocationThatHasBeenMarked(t *testing.T) {
	for _, text := range []string{twoAccountsSpec, twoPasswordsSpec} {
		inWorld(t, func(w *world) {
			o := newOverlaps(w, text)
			first := o.published()
			w.must("rotate", calling((*Generator).Rotate, o.spec(), RotateOptions{Name: "db"}))
			o.converge()
			w.must("apply", applying(o.spec()))
			o.converge()
			time.Sleep(time.Minute)
			w.start("revoke", calling((*Generator).Revoke, o.spec(), RevokeOptions{Name: "db"}))
			stalled := w.stallAt(fmt.Sprintf("set 1 passwords of %q", first.user))
			time.Sleep(2 * time.Minute)
			if w.do("rollback", calling((*Generator).Rollback, o.spec(), RollbackOptions{Name: "db", To: 1})).succeeded() {
				w.failf("the rollback went ahead")
			}
			w.resume(stalled)
			o.checkLogins()
			o.checkEnd()
		})
	}
}
