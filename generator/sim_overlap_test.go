package generator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// This simulation holds every kind of change to promise 12: whatever the Secret, a copy
// or a pod has logs in, at every moment. No spec says `overlap`.

func TestSimulationFailsNoLoginDuringOverlaps(t *testing.T) { forSeeds(t, 16, simulateOverlaps) }

// The pods of batch get the password only through a URL in another Secret.
const (
	twoAccountsSpec = `
- {name: root, data: [{key: password}]}
- name: db
  rotation:
    generation: %d
    keep: 2
    target: {postgres: {host: db, database: app, userKey: user, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}
  data: [{key: user, type: account, accounts: [a, b]}, {key: password}]
- {name: client, data: [{key: url, template: '{{ key "db/user" }}:{{ key "db/password" }}'}]}`
	twoPasswordsSpec = `
- {name: root, data: [{key: password}]}
- name: db
  rotation:
    generation: %d
    keep: 2
    target: {valkey: {hosts: [db], passwordKey: password, admin: {user: root, passwordFrom: root/password}}}
  data: [{key: password}]
- {name: client, data: [{key: url, template: ':{{ key "db/password" }}'}]}`
	onePasswordSpec = `
- {name: root, data: [{key: password}]}
- name: db
  rotation:
    generation: %d
    target: {postgres: {host: db, database: app, user: app, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}
  data: [{key: password}]
- {name: client, data: [{key: url, template: ':{{ key "db/password" }}'}]}`

	overlapSteps = 700
)

type overlaps struct {
	*world
	dice
	text       string
	generation int
	// literalUser is the name of the one account, if the Secret has that. No companion saves it.
	literalUser string
	// issued has every credential that has been published.
	issued map[credential]bool
	// edit is what has been done to the text of the spec, if anything.
	edit func(string) string
	// manifests are the Secret as it has been. excused has the credentials that a person has put in it, and that did not work then.
	manifests []*corev1.Secret
	excused   map[credential]bool
}

// newOverlaps returns a seeded world.
func newOverlaps(w *world, text string) *overlaps {
	o := &overlaps{world: w, text: text, issued: map[credential]bool{}, excused: map[credential]bool{}}
	w.accounts = &accounts{locks: true}
	w.must("apply", applying(o.spec()))
	first, keys := o.published(), []string{"password"}
	if first.user != "" {
		keys = append(keys, "user")
	}
	w.accounts.passwords = map[string][]string{first.user: {first.password}}
	o.addApps(keys...)
	time.Sleep(time.Minute)
	return o
}

// addApps starts the pods. Those of web read these keys and ask for restarts, and those of batch do not.
func (o *overlaps) addApps(keys ...string) {
	web, batch := o.addConsumer("web", "db", keys...), o.addConsumer("batch", "client", "url")
	o.downstream.addApp("web", "restart", web)
	o.downstream.addApp("batch", "", batch)
}

func simulateOverlaps(w *world, rng *rand.Rand) {
	o := newOverlaps(w, []string{twoAccountsSpec, twoPasswordsSpec}[rng.IntN(2)])
	o.dice = dice{rng, rng.IntN(8)}
	w.accounts.locks = o.chance(50)
	for range overlapSteps {
		o.step(o.startRun, o.slip)
		o.checkLogins()
	}
	o.checkEnd()
}

func (o *overlaps) spec() *specs.Spec {
	text := fmt.Sprintf(o.text, o.generation)
	if o.edit != nil {
		text = o.edit(text)
	}
	return loadSpec(text)
}

func (o *overlaps) published() credential {
	return credentialFrom(func(key string) string { return o.store.value("db", key) })
}

func (o *overlaps) step(startRun, slip func()) {
	calls, d := o.waiting(), o.downstream
	switch n := o.IntN(100); {
	case o.alive() == 0 && len(calls) == 0, o.alive() < maxRuns && o.chance(4):
		startRun()
	case n < 12 && d != nil:
		d.advance(d.consumers[o.IntN(len(d.consumers))])
	case n < 23 && d != nil:
		d.roll(d.apps[o.IntN(len(d.apps))], o.chance(50))
	case n == 23:
		slip()
	case n == 24:
		o.pause(o.world)
	case n == 25 && o.chance(50):
		o.logf("the default overlap passes")
		time.Sleep(specs.DefaultOverlap)
	case len(calls) == 0 || o.chance(3):
		o.logf("1s passes")
		time.Sleep(time.Second)
	default:
		o.settleOne(o.world, calls)
	}
}

func (o *overlaps) startRun() {
	c, n := o.store.companion("db"), o.IntN(14)
	switch {
	case n < 2:
		o.start("rotate", calling((*Generator).Rotate, o.spec(), RotateOptions{Name: "db"}))
	case n < 5 && c != nil && len(c.History) > 0:
		to := c.History[max(o.IntN(len(c.History)), o.IntN(len(c.History)))].Number
		o.start(fmt.Sprint("rollback to ", to), calling((*Generator).Rollback, o.spec(), RollbackOptions{Name: "db", To: to}))
	case n < 8:
		o.start("revoke", calling((*Generator).Revoke, o.spec(), RevokeOptions{Name: "db"}))
	case n == 8 && o.chance(50):
		o.start("set", calling((*Generator).Set, o.spec(), SetOptions{Name: "db", Key: "password", Value: fmt.Append(nil, "typed-", o.Int())}))
	case n == 8:
		o.start("abandon", calling((*Generator).Rotate, o.spec(), RotateOptions{Name: "db", Abandon: true}))
	default:
		o.start("apply", applying(o.spec()))
	}
}

func (o *overlaps) slip() {
	n := o.IntN(6)
	if n < 3 {
		// A create has no version to be conditional on, so one that has stalled could bring anything back.
		o.finish()
	}
	switch {
	case n == 0 && o.store.companion("db") != nil:
		o.logf("db is deleted")
		delete(o.store.secrets, "db")
	case n == 1:
		o.logf("client is deleted")
		delete(o.store.secrets, "client")
	case n == 2 && o.store.secrets["db"] != nil:
		o.logf("the companion is deleted")
		delete(o.store.secrets, state.CompanionName("db"))
	default:
		o.logf("the generation is raised")
		o.generation++
	}
}

func credentialIn(values map[string]string) credential {
	if user, password, ok := strings.Cut(values["url"], ":"); ok {
		return credential{user, password}
	}
	return credentialFrom(func(key string) string { return values[key] })
}

func (o *overlaps) saved(values state.Values) credential {
	c := credentialFrom(func(key string) string { return values[key].Reveal() })
	return credential{cmp.Or(c.user, o.literalUser), c.password}
}

func credentialFrom(value func(key string) string) credential {
	return credential{cmp.Or(value("user"), value(specs.LoginUserKey)), value("password")}
}

// holders yields all that has a credential which must log in.
func (o *overlaps) holders(yield func(who string, c credential) bool) {
	more := true
	add := func(who string, c credential) { more = more && (c.password == "" || yield(who, c)) }
	if c := o.store.companion("db"); c != nil {
		add("the companion", o.saved(c.Current.Values))
	}
	add("the Secret", o.published())
	add("the URL", credentialIn(map[string]string{"url": o.store.value("client", "url")}))
	if o.downstream == nil {
		return
	}
	for _, c := range o.downstream.consumers {
		add("the copy "+c.name, credentialIn(c.copied))
	}
	for _, p := range o.downstream.pods {
		add("pod "+p.name, credentialIn(p.environment))
	}
}

// checkLogins excuses nothing that has become current.
func (o *overlaps) checkLogins() {
	if c := o.store.companion("db"); c != nil {
		delete(o.excused, o.saved(c.Current.Values))
	}
	o.checkHolders()
}

func (o *overlaps) checkHolders() {
	o.issued[o.published()] = true
	if c := o.store.companion("db"); c != nil && c.Pending != nil {
		o.issued[o.saved(c.Current.Values.With(c.Pending.Values))] = true
	}
	for who, c := range o.holders {
		if !o.excused[c] && !o.accounts.accepts(c) {
			o.failf("promise 12: what %s has does not log in (user %q)", who, c.user)
		}
	}
}

// converge lets ESO and the controllers do their part after a pass. Someone restarts batch, and nobody web.
func (o *overlaps) converge() {
	time.Sleep(time.Second)
	for _, c := range o.downstream.consumers {
		o.downstream.sync(c)
	}
	time.Sleep(time.Second)
	for _, app := range o.downstream.apps {
		o.downstream.roll(app, false)
		o.downstream.roll(app, app.onChange == "")
		o.downstream.roll(app, false)
	}
}

// settleDown makes sure that the Secret's overlap does end.
func (o *overlaps) settleDown(name string, check func()) {
	o.finish()
	o.logf("the faults end")
	var last *simRun
	for range 12 {
		time.Sleep(specs.DefaultOverlap)
		last = o.do("apply", applying(o.spec()))
		if c := o.store.companion(name); last.succeeded() && !last.report.Changes() && c.Overlap == nil && c.Pending == nil {
			break
		}
		o.converge()
		check()
	}
	if !last.succeeded() || o.store.companion(name).Overlap != nil {
		o.failf("the overlap does not end: %v %+v", last.err, last.report)
	}
}

// checkEnd makes sure that no old credential outlives its overlap.
func (o *overlaps) checkEnd() {
	o.settleDown("db", o.checkLogins)
	o.checkOldAreRefused()
}

func (o *overlaps) checkOldAreRefused() {
	for c := range o.issued {
		if c != o.published() && o.accounts.accepts(c) {
			o.failf("an old credential of %q is still valid", c.user)
		}
	}
}
