package generator

import (
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// Each of these has two pods that nothing restarts, and returns the check that they trust each other.
var replaceable = map[string]func(*world) (o *overlaps, check func()){
	"ca": func(w *world) (*overlaps, func()) {
		a := authority{&overlaps{world: w, text: authoritySpec}}
		w.must("apply", applying(a.spec()))
		for _, name := range []string{"web", "batch"} {
			c := w.addConsumer(name, name, "tls.crt", "ca.crt")
			w.downstream.addApp(name, "", c)
		}
		return a.overlaps, a.checkHandshakes
	},
	"server": func(w *world) (*overlaps, func()) {
		p := &pinned{overlaps: &overlaps{world: w, text: strings.Replace(pinnedSpec, "NAME", "first", 1)}}
		w.must("apply", applying(p.spec()))
		server, client := w.addConsumer("server", "server", "tls.crt"), w.addConsumer("client", "client", "ca.crt")
		w.downstream.addApp("server", "", server)
		w.downstream.addApp("client", "", client)
		return p.overlaps, p.checkHandshakes
	},
}

func TestLosingACompanionWhileItsCertificateIsReplacedFailsNoHandshake(t *testing.T) {
	for name, seed := range replaceable {
		for _, secondWait := range []bool{false, true} {
			inWorld(t, func(w *world) {
				o, check := seed(w)
				time.Sleep(time.Minute)
				if secondWait {
					o.drained()
					time.Sleep(specs.DefaultOverlap)
				} else {
					o.generation++
				}
				w.must("apply", applying(o.spec()))
				delete(w.store.secrets, state.CompanionName(name))
				time.Sleep(time.Minute)
				w.must("apply", applying(o.spec()))
				for _, app := range w.downstream.apps {
					w.downstream.sync(app.reads)
					w.downstream.roll(app, true)
					check()
				}
				o.settleDown(name, check)
				if n := strings.Count(w.store.value(w.downstream.consumers[1].secret, "ca.crt"), "BEGIN CERTIFICATE"); n != 1 {
					w.failf("the bundle of %s ends with %d certificates", name, n)
				}
			})
		}
	}
}

func TestLosingTheCompanionOfASettledCertificateBeginsNoOverlap(t *testing.T) {
	for name, seed := range replaceable {
		inWorld(t, func(w *world) {
			o, _ := seed(w)
			delete(w.store.secrets, state.CompanionName(name))
			if w.must("apply", applying(o.spec())); w.store.companion(name).Overlap != nil {
				w.failf("%s has an overlap", name)
			}
		})
	}
}

func TestACommandOnAnotherSecretDoesNotFollowAnEditThatMustReachTheBundlesFirst(t *testing.T) {
	const key = `{key: tls.key, type: privateKey}`
	for _, fields := range []string{"isCA: true, commonName: mesh", "dnsNames: [shop]"} {
		pair := `data: [` + key + `, {key: tls.crt, type: certificate, from: tls.key, ` + fields + `}]`
		spec := `[{name: trusted, ` + pair + `}, {name: client, data: [{key: token}, {key: ca.crt, type: trustBundle, from: trusted/tls.crt}]}]`
		inWorld(t, func(w *world) {
			w.apply(spec)
			w.apply(`{owner: elsewhere, secrets: [{name: other, ` + pair + `}]}`)
			bundle := w.store.value("client", "ca.crt")
			for _, key := range []string{"tls.key", "tls.crt"} {
				w.write("trusted", key, w.store.value("other", key))
			}
			w.rotate(spec, "client")
			w.expect("client", "ca.crt", bundle)
			if w.apply(spec); strings.Count(w.store.value("client", "ca.crt"), "BEGIN CERTIFICATE") != 2 {
				w.failf("the edit has not reached the bundle beside the old certificate")
			}
		})
	}
}

func TestRestoringASettledCertificateBeginsNoOverlap(t *testing.T) {
	for name, seed := range replaceable {
		inWorld(t, func(w *world) {
			o, _ := seed(w)
			restoring := w.backupOf(o.spec())
			clear(w.store.secrets)
			w.must("restore", restoring(false))
			if w.must("apply", applying(o.spec())); w.store.companion(name).Overlap != nil {
				w.failf("%s has an overlap", name)
			}
		})
	}
}
