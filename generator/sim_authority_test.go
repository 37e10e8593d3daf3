package generator

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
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

func (a authority) startRun() {
	switch c, n := a.store.companion("ca"), a.IntN(10); {
	case n == 0 && len(c.History) > 0:
		to := c.History[len(c.History)-1].Number
		a.start(fmt.Sprint("rollback to ", to), calling((*Generator).Rollback, a.spec(), RollbackOptions{Name: "ca", To: to}))
	case n < 3:
		a.start("revoke", calling((*Generator).Revoke, a.spec(), RevokeOptions{Name: "ca"}))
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
