package generator

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// This simulation replaces a root while two pods that load their files once must trust each other.

func TestSimulationFailsNoHandshakeWhileARootIsReplaced(t *testing.T) {
	forSeeds(t, 50, simulateAuthority)
}

const authoritySpec = `
- name: ca
  rotation: {generation: %d}
  data:
    - {key: tls.key, type: privateKey, algorithm: ed25519}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: mesh}
- name: web
  data: &leaf
    - {key: tls.key, type: privateKey, algorithm: ed25519}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: ca/tls.crt, dnsNames: [shop]}
    - {key: ca.crt, type: trustBundle, from: ca/tls.crt}
- {name: batch, data: *leaf}`

// authority borrows the steps of the overlap simulation, with its own runs and its own oracle.
type authority struct{ *overlaps }

func simulateAuthority(w *world, rng *rand.Rand) {
	a := authority{&overlaps{world: w, dice: dice{rng, rng.IntN(8)}, text: authoritySpec}}
	w.must("apply", applying(a.spec()))
	web, batch := w.addConsumer("web", "web", "tls.crt", "ca.crt"), w.addConsumer("batch", "batch", "tls.crt", "ca.crt")
	w.downstream.addApp("web", "restart", web)
	w.downstream.addApp("batch", "", batch)
	time.Sleep(time.Minute)
	a.generation++
	for range overlapSteps {
		a.step(a.startRun, func() { a.generation++ })
		a.checkHandshakes()
	}
	a.settleDown("ca", a.checkHandshakes)
	if roots := strings.Count(w.store.value("web", "ca.crt"), "BEGIN CERTIFICATE"); roots != 1 {
		w.failf("the bundle ends with %d roots", roots)
	}
	// A renewal restarts the pods that ask, though no kept value changes.
	time.Sleep(61 * 24 * time.Hour)
	a.converge()
	stamp := w.downstream.apps[0].stamp
	if a.settleDown("ca", a.checkHandshakes); w.downstream.apps[0].stamp == stamp {
		w.failf("a renewal did not restart web")
	}
}

func (a authority) startRun() { a.startRunOn("ca") }

func (a authority) startRunOn(name string) {
	switch c, n := a.store.companion(name), a.IntN(10); {
	case n == 0 && len(c.History) > 0:
		to := c.History[len(c.History)-1].Number
		a.start(fmt.Sprint("rollback to ", to), calling((*Generator).Rollback, a.spec(), RollbackOptions{Name: name, To: to}))
	case n < 3:
		a.start("revoke", calling((*Generator).Revoke, a.spec(), RevokeOptions{Name: name}))
	default:
		a.start("apply", applying(a.spec()))
	}
}

func (a authority) checkHandshakes() {
	for _, holder := range a.downstream.pods {
		block, _ := pem.Decode([]byte(holder.environment["tls.crt"]))
		for _, peer := range a.downstream.pods {
			if !signedByOneOf(block.Bytes, peer.environment["ca.crt"]) {
				a.failf("pod %s does not trust pod %s", peer.name, holder.name)
			}
		}
	}
}

// trusted remembers each verdict, since the same few certificates are checked at every step.
var trusted sync.Map

func signedByOneOf(leaf []byte, bundle string) bool {
	id := string(leaf) + bundle
	if _, known := trusted.Load(id); known {
		return true
	}
	roots := x509.NewCertPool()
	certificate, err := x509.ParseCertificate(leaf)
	if err != nil || !roots.AppendCertsFromPEM([]byte(bundle)) {
		return false
	}
	if _, err = certificate.Verify(x509.VerifyOptions{Roots: roots}); err == nil {
		trusted.Store(id, true)
	}
	return err == nil
}

// This one renews and rotates a self-signed certificate, which clients accept only if their bundle has that very one.

func TestSimulationFailsNoHandshakeWhileASelfSignedCertificateIsReplaced(t *testing.T) {
	forSeeds(t, 30, simulatePinned)
}

const pinnedSpec = `
- name: server
  rotation: {generation: %d}
  data:
    - {key: tls.key, type: privateKey, algorithm: ed25519}
    - {key: tls.crt, type: certificate, from: tls.key, dnsNames: [shop, NAME]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
- {name: client, data: [{key: ca.crt, type: trustBundle, from: server/tls.crt}]}`

type pinned struct {
	*overlaps
	// name is the one that the spec has beside shop.
	name string
}

func simulatePinned(w *world, rng *rand.Rand) {
	p := &pinned{overlaps: &overlaps{world: w, dice: dice{rng, rng.IntN(8)}, text: pinnedSpec}, name: "first"}
	p.edit = func(text string) string { return strings.Replace(text, "NAME", p.name, 1) }
	w.must("apply", applying(p.spec()))
	server, client := w.addConsumer("server", "server", "tls.crt", "tls.key"), w.addConsumer("client", "client", "ca.crt")
	onChange := []string{"restart", ""}
	w.downstream.addApp("server", onChange[p.IntN(2)], server)
	w.downstream.addApp("client", onChange[p.IntN(2)], client)
	w.downstream.addApp("probe", "restart", w.addConsumer("probe", "server", "ca.crt"))
	time.Sleep(time.Minute)
	p.slip()
	for range overlapSteps {
		p.step(p.startRun, p.slip)
		p.checkHandshakes()
	}
	p.settle()
	key, certificate := w.store.value("server", "tls.key"), w.store.value("server", "tls.crt")
	time.Sleep(61 * 24 * time.Hour)
	if p.settle(); w.store.value("server", "tls.key") != key || w.store.value("server", "tls.crt") == certificate {
		w.failf("the certificate was not renewed with the same key")
	}
}

func (p *pinned) slip() {
	switch n := p.IntN(6); {
	case n < 2:
		p.name = fmt.Sprint("name", p.IntN(3))
		p.logf("the spec says %s", p.name)
	case n < 4:
		// A create has no version to be conditional on, so one that has stalled could bring anything back.
		p.finish()
		name := []string{"server", "client"}[n-2]
		p.logf("%s is deleted", name)
		delete(p.store.secrets, name)
	default:
		p.logf("the generation is raised")
		p.generation++
	}
}

func (p *pinned) startRun() {
	if p.chance(5) {
		p.start("rotate", calling((*Generator).Rotate, p.spec(), RotateOptions{Name: "server"}))
		return
	}
	authority{p.overlaps}.startRunOn("server")
}

// settle ends all overlaps, of which a rotation and an edit of the spec may each have one to come.
func (p *pinned) settle() {
	p.settleDown("server", p.checkHandshakes)
	certificate := p.store.value("server", "tls.crt")
	if p.store.value("server", "ca.crt") != certificate || p.store.value("client", "ca.crt") != certificate {
		p.failf("a bundle does not end with just the server's certificate")
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(p.store.value("server", "tls.key")))
	if err != nil || pair.Leaf.VerifyHostname(p.name) != nil {
		p.failf("the certificate does not end as the spec says: %v", err)
	}
}

// checkHandshakes counts what a Secret or a copy has too, since a pod may start with that at any moment.
func (p *pinned) checkHandshakes() {
	holders := map[string]map[string]string{"the Secret client": {"ca.crt": p.store.value("client", "ca.crt")}, "the Secret server": {}}
	for _, key := range []string{"tls.key", "tls.crt", "ca.crt"} {
		holders["the Secret server"][key] = p.store.value("server", key)
	}
	for _, c := range p.downstream.consumers {
		holders["the copy "+c.name] = c.copied
	}
	for _, pod := range p.downstream.pods {
		holders["pod "+pod.name] = pod.environment
	}
	for _, server := range slices.Sorted(maps.Keys(holders)) {
		for _, client := range slices.Sorted(maps.Keys(holders)) {
			if bundle := holders[client]["ca.crt"]; bundle != "" && !strings.Contains(bundle, holders[server]["tls.crt"]) {
				p.failf("%s does not trust %s", client, server)
			}
		}
	}
}
