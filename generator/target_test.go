package generator

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const dbSpec = `[{name: db, rotation: {` + pgTarget + `}, data: [{key: password}]}]`

// seedService gives the service the first value, as its owner would.
func (w *world) seedService(spec string) {
	w.apply(spec)
	w.service.password = w.store.value("db", "password")
}

func setting(spec, name, key, value string) command {
	return calling((*Generator).Set, loadSpec(spec), SetOptions{Name: name, Key: key, Value: []byte(value)})
}

func TestSetRefusesAPasswordThatPostgreSQLCannotHave(t *testing.T) {
	for _, value := range []string{"a\x00b", "\xff"} {
		inWorld(t, func(w *world) {
			w.seedService(dbSpec)
			var usage *UsageError
			if r := w.do("set", setting(dbSpec, "db", "password", value)); !errors.As(r.err, &usage) || r.requests != nil {
				w.failf("%q: %v, after the requests %v", value, r.err, r.requests)
			}
		})
	}
}

func TestSetSaysWhetherItsValueIsTheOneLeftPending(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(dbSpec)
		w.do("set", setting(dbSpec, "db", "password", "first")).says(report.Failed, "the new value stays pending")
		w.do("set", setting(dbSpec, "db", "password", "second")).says(report.Failed, "version 2, which stays pending, and this change was not saved")
	})
}

func TestSayingNoOverlapFinishesAChangeThatWasPendingWithOne(t *testing.T) {
	const spec = `[{name: db, rotation: {%s target: {valkey: {hosts: [db], passwordKey: password}}}, data: [{key: password}]}]`
	inWorld(t, func(w *world) {
		w.accounts = &accounts{locked: true}
		w.apply(fmt.Sprintf(spec, ""))
		old := credential{password: w.store.value("db", "password")}
		w.accounts.passwords = map[string][]string{"": {old.password}}
		w.do("rotate", calling((*Generator).Rotate, loadSpec(fmt.Sprintf(spec, "")), RotateOptions{Name: "db"})).says(report.Failed, "`overlap: none`")
		w.accounts.locked = false
		w.apply(fmt.Sprintf(spec, "overlap: none,")).says(report.Rotated, "")
		if w.accounts.accepts(old) || w.store.companion("db").Overlap != nil {
			w.failf("it has begun an overlap")
		}
	})
}

// A release in which no overlap was the default leaves the same state.
func TestAChangeThatWasPendingWithNoOverlapGetsOneForItsPods(t *testing.T) {
	inWorld(t, func(w *world) {
		o := newOverlaps(w, twoPasswordsSpec)
		old, without := o.published(), loadSpec(strings.Replace(fmt.Sprintf(o.text, 0), "keep: 2", "overlap: none", 1))
		w.accounts.locked = true
		w.do("rotate", calling((*Generator).Rotate, without, RotateOptions{Name: "db"})).says(report.Failed, "stays pending")
		w.accounts.locked = false
		time.Sleep(time.Hour)
		w.must("apply", applying(o.spec())).says(report.Rotated, "")
		o.checkLogins()
		o.issued[old] = true
		o.checkEnd()
	})
}

func TestAHandEditedPasswordGoesToTheIdleAccount(t *testing.T) {
	inWorld(t, func(w *world) {
		o := newOverlaps(w, twoAccountsSpec)
		old := o.published()
		w.write("db", "password", "made-by-hand")
		w.must("apply", applying(o.spec())).says(report.Updated, "the account that was given the edited password")
		if now := o.published(); now != (credential{"b", "made-by-hand"}) || !w.accounts.accepts(now) || !w.accounts.accepts(old) {
			w.failf("the Secret names %q, and the service has %d accounts", now.user, len(w.accounts.passwords))
		}
	})
}

// applyWithNoLogin makes a pass in which the service answers no login.
func (w *world) applyWithNoLogin(spec *specs.Spec) *simRun {
	r := w.start("apply", applying(spec))
	for len(w.waiting()) > 0 {
		next, f := w.waiting()[0], served
		if next.what == "login" {
			f = replyLost
		}
		w.settle(next, f)
	}
	w.finish()
	return r
}

// No pod runs during a database's maintenance, so a rotation that falls due then is not blocked.
func TestAPendingChangeEndsNoPasswordOfPodsThatHaveStartedSince(t *testing.T) {
	for _, c := range []struct {
		name              string
		forced, taken     bool
		then              RotateOptions
		heldFirst, rotate bool
	}{
		{name: "it waits until it is forced", then: RotateOptions{Force: true}, heldFirst: true, rotate: true},
		{name: "it waits until it is abandoned", then: RotateOptions{Abandon: true}, heldFirst: true},
		{name: "it was forced", forced: true, rotate: true},
		{name: "the service has it already", taken: true, rotate: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				o := &overlaps{world: w, text: onePasswordSpec}
				rotating := func(options RotateOptions) command {
					options.Name = "db"
					return calling((*Generator).Rotate, o.spec(), options)
				}
				w.accounts = &accounts{locked: true}
				w.must("apply", applying(o.spec()))
				old := o.published()
				w.accounts.passwords = map[string][]string{"": {old.password}}
				w.do("rotate", rotating(RotateOptions{Force: c.forced})).says(report.Failed, "stays pending")
				if w.accounts.locked = false; c.taken {
					w.accounts.passwords[""] = []string{w.store.companion("db").Pending.Values["password"].Reveal()}
				}
				o.addApps("password")
				time.Sleep(2 * time.Hour)

				if c.heldFirst {
					// With no answer, nothing says which password the service has.
					w.applyWithNoLogin(o.spec()).says(report.Failed, "stays pending")
				}
				if r := w.do("apply", applying(o.spec())); c.heldFirst {
					if r.says(report.Blocked, "only one value can be valid"); !w.accounts.accepts(old) {
						w.failf("the pods' password was ended")
					}
					w.must("rotate", rotating(c.then))
				}
				if now := o.published(); (now != old) != c.rotate || !w.accounts.accepts(now) || w.store.companion("db").Refusal != nil {
					w.failf("the password has changed: %t, and logs in: %t", now != old, w.accounts.accepts(now))
				}
			})
		})
	}
}
