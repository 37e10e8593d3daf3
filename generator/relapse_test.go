package generator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// drained begins an overlap, and leaves it with no holder and some time to run.
func (o *overlaps) drained() {
	o.generation++
	for range 3 {
		o.must("apply", applying(o.spec()))
		o.converge()
	}
	time.Sleep(time.Minute)
}

// putBack applies an old manifest, and has the app's pod replaced while the Secret and its copy have that.
func (o *overlaps) putBack(old *corev1.Secret, withState bool, app *simApp) {
	o.store.edit(old.Name, func(s *corev1.Secret) {
		if s.Data = old.Data; withState {
			s.Annotations = old.Annotations
		}
	})
	time.Sleep(3 * time.Second)
	o.downstream.sync(app.reads)
	time.Sleep(3 * time.Second)
	o.downstream.roll(app, true)
	o.downstream.roll(app, false)
	time.Sleep(3 * time.Second)
}

// outwait lets several overlaps' time pass, in which only the pods that ask for it are replaced.
func (o *overlaps) outwait(check func()) {
	for range 4 {
		o.must("apply", applying(o.spec()))
		check()
		time.Sleep(time.Second)
		for _, app := range o.downstream.apps {
			o.downstream.sync(app.reads)
			o.downstream.roll(app, false)
			o.downstream.roll(app, false)
		}
		time.Sleep(specs.DefaultOverlap)
	}
}

func TestAPodThatStartedOnAnOldManifestOfAURLKeepsItsPassword(t *testing.T) {
	for _, onChange := range []string{"", "restart"} {
		for _, withState := range []bool{false, true} {
			inWorld(t, func(w *world) {
				o := newOverlaps(w, twoAccountsSpec)
				old, batch := w.store.secrets["client"].DeepCopy(), w.downstream.apps[1]
				o.drained()
				batch.onChange = onChange
				o.putBack(old, withState, batch)
				o.outwait(o.checkLogins)
				if held := w.store.companion("db").Overlap != nil; held != (onChange == "") {
					w.failf("with on-change %q, the overlap is still on: %t", onChange, held)
				}
				o.checkEnd()
			})
		}
	}
}

func TestAnOldManifestOfAURLHoldsUpRevokeUnlessItIsForced(t *testing.T) {
	inWorld(t, func(w *world) {
		o := newOverlaps(w, twoPasswordsSpec)
		old, first := w.store.secrets["client"].DeepCopy(), o.published()
		o.drained()
		o.putBack(old, false, w.downstream.apps[1])
		w.do("revoke", calling((*Generator).Revoke, o.spec(), RevokeOptions{Name: "db"})).says(report.Blocked, "may be in use")
		o.checkLogins()
		o.putBack(old, false, w.downstream.apps[1])
		w.must("revoke", calling((*Generator).Revoke, o.spec(), RevokeOptions{Name: "db", Force: true}))
		if w.accounts.accepts(first) {
			w.failf("the old password still logs in")
		}
	})
}

func TestAPodThatStartedOnAnOldManifestOfABundleHoldsUpTheNewRoot(t *testing.T) {
	inWorld(t, func(w *world) {
		a := authority{&overlaps{world: w, text: authoritySpec}}
		w.must("apply", applying(a.spec()))
		web := w.addConsumer("web", "web", "tls.crt", "ca.crt")
		w.downstream.addApp("web", "restart", web)
		old, batch := w.store.secrets["batch"].DeepCopy(), w.downstream.addApp("batch", "", w.addConsumer("batch", "batch", "tls.crt", "ca.crt"))
		time.Sleep(time.Minute)
		a.drained()
		a.putBack(old, false, batch)
		a.outwait(a.checkHandshakes)
		a.settleDown("ca", a.checkHandshakes)
	})
}

func TestAnOverlapGoesOnThroughChangesThatTheSpecMakesToAURL(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("client", "url", "made by hand")
		o := newOverlaps(w, twoAccountsSpec)
		o.drained()
		began := w.store.companion("db").Overlap.Seq
		for i := range 3 {
			o.edit = func(text string) string { return strings.Replace(text, `}}'}]}`, fmt.Sprintf(`}}@%d'}]}`, i), 1) }
			w.must("apply", applying(o.spec())).says(report.Updated, "follows")
			time.Sleep(time.Minute)
			delete(w.store.secrets, "client")
			w.must("apply", applying(o.spec()))
			time.Sleep(time.Minute)
		}
		if w.store.companion("db").Overlap.Seq != began {
			w.failf("the overlap has started again")
		}
	})
}

func TestAManifestThatKeepsComingBackPutsOffNeitherMaxOverlapNorTheAlarm(t *testing.T) {
	for _, name := range []string{"db", "client"} {
		for _, limited := range []bool{true, false} {
			inWorld(t, func(w *world) {
				o := newOverlaps(w, twoPasswordsSpec)
				if limited {
					o.edit = func(text string) string { return strings.Replace(text, "keep: 2", "maxOverlap: 20h", 1) }
				}
				old, first := w.store.secrets[name].DeepCopy(), o.published()
				o.drained()
				var last *simRun
				for range 5 {
					o.putBack(old, false, w.downstream.apps[1])
					last = w.do("apply", applying(o.spec()))
					o.converge()
					w.do("apply", applying(o.spec()))
					time.Sleep(7 * time.Hour)
				}
				if w.accounts.accepts(first) == limited {
					w.failf("with %s put back and maxOverlap %t, the old password logs in: %t", name, limited, !limited)
				}
				if !limited {
					last.says(report.Failed, "stuck")
				}
			})
		}
	}
}
