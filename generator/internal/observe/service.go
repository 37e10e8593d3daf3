package observe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// observeService says what is known of the account that the target changes. A proof
// or a refusal that was stored for another account, or for other keys, does not count.
func observeService(o *Observation) {
	c, target := o.Pair.Companion, o.subject.Spec.Target()
	if c == nil || target == nil {
		return
	}
	now := proof(o)
	s := &change.Service{Where: o.subject.Account, Proof: now, Turns: o.accounts}
	for _, k := range o.Facts.Keys {
		if o.subject.Spec.Targets(k.Name) {
			s.Unsettled, s.JustMade = s.Unsettled || !k.Published || !k.Saved || k.Differs, s.JustMade || k.GeneratedNow
		}
	}
	if o.subject.Spec.Provision() != nil {
		s.Login, s.Grant = o.LoginRecord(), wantedGrant(o)
	}
	if target.AccountKey != "" {
		s.Where = o.subject.Server
	}
	if p := c.Current.Proved; p != nil && p.Account == now.Account && slices.Equal(p.Keys, now.Keys) {
		s.ProvedAt, s.OthersChanged, s.Worked = p.At, p.Others != now.Others, true
		if p.Failure != "" {
			s.ProvedAt = time.Time{}
		}
	}
	if r := c.Refusal; r != nil && r.Account == now.Account {
		s.Refusal = r
	}
	s.Worked = s.Worked || c.WasRestored() || slices.ContainsFunc(otherKeys(o, now.Account, target.Keys[0]), func(k accountKey) bool { return k.proved })
	o.Facts.Service = s
}

// proof is the record of a login that works now.
func proof(o *Observation) state.Proof {
	proof := state.Proof{Account: o.subject.Account, Keys: o.subject.Spec.Target().Keys, At: o.Now}
	var others []string
	for _, k := range otherKeys(o, proof.Account, proof.Keys[0]) {
		others = append(others, fmt.Sprint(k.ref, k.since, k.changed, k.pending))
	}
	if others != nil {
		slices.Sort(others)
		proof.Others = state.Fingerprint(strings.Join(others, "\n"))
	}
	return proof
}
