package specs

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// DefaultOverlap is the overlap of a Secret that can have two valid credentials, and names none.
const DefaultOverlap = 10 * time.Minute

func (m mapping) readOverlap(into *Rotation) {
	switch text, given := m.text("overlap"); {
	case strings.EqualFold(text, "none"):
		into.NoOverlap = true
	case given:
		into.Overlap = m.duration("overlap", 0)
	}
	into.MaxOverlap = m.duration("maxOverlap", 0)
}

// settleOverlap turns overlap on wherever two credentials can be valid at once. It is given a Secret that has no error so far.
func (m mapping) settleOverlap() {
	s := m.secret
	target := s.Target()
	if slices.ContainsFunc(s.Keys, (*Key).isRootCA) || target != nil && (target.Kind.rules().twoPasswords || target.AccountKey != "") {
		s.overlapByDefault()
	}
	if r := s.Rotation; r != nil && r.MaxOverlap > 0 {
		switch n := (mapping{m.scope, m.get("rotation")}).get("maxOverlap"); {
		case r.Overlap == 0:
			m.errorf(n, `"maxOverlap" needs "overlap": add the least time for which both values must work, such as overlap: 10m`)
		case r.MaxOverlap < r.Overlap:
			m.errorf(n, `"maxOverlap" is shorter than "overlap": write maxOverlap: %s or more, or remove it`, formatInterval(r.Overlap))
		}
	}
	for _, key := range s.Keys {
		if key.isRootCA() {
			key.Certificate.KeepsSubject = s.Overlaps()
		}
	}
}

func (s *Secret) overlapByDefault() {
	s.Rotation = cmp.Or(s.Rotation, &Rotation{Keep: DefaultKeep, VerifyEvery: defaultVerifyEvery})
	if r := s.Rotation; r.Overlap == 0 && !r.NoOverlap {
		r.Overlap, r.OverlapByDefault = DefaultOverlap, true
	}
}

// pin is given a key that a trust bundle holds. A Secret has one overlap at a time, which covers only its
// own keys. So that of a pinned certificate must have its private key, and no other kind of overlap.
func (s scope) pin() {
	c := s.key.Certificate
	if c == nil || c.IsCA || c.Issuer != nil || s.secret.SaysNoOverlap() {
		return
	}
	const (
		why    = "a self-signed certificate must reach its bundles before it is served, so "
		orNone = `, or write "overlap: none" under "rotation" to accept failed handshakes`
	)
	from := s.key.Inputs[0]
	switch private := s.declaredKey(from); {
	case from.Secret != s.secret.Name || private != nil && private.Type == TypeConvertedKey:
		s.errorAt(s.key.Position, why+`"from" must name a key of the same Secret, and not a converted one: change that`+orNone)
	case s.secret.Target() != nil || slices.ContainsFunc(s.secret.Keys, (*Key).isRootCA):
		s.errorAt(s.key.Position, why+`it cannot share a Secret with a target or a root CA: move it and its key with "movedFrom"`+orNone)
	default:
		c.Pinned = true
		s.secret.overlapByDefault()
	}
}

// isRootCA leaves out intermediates: one travels with its leaves, so no client needs to learn of a new one.
func (k *Key) isRootCA() bool {
	return k.Certificate != nil && k.Certificate.IsCA && k.Certificate.Issuer == nil
}

// checkOverlap makes sure that a Secret's "overlap", its account key and its
// target fit together. It is given a Secret that has no other error so far.
func (m mapping) checkOverlap() {
	var rotation Rotation
	if m.secret.Rotation != nil {
		rotation = *m.secret.Rotation
	}
	target := rotation.Target
	if target != nil && len(target.Keys) == 0 {
		// It reads a key that is not declared, which is reported later.
		return
	}
	accounts := slices.DeleteFunc(slices.Clone(m.secret.Keys), func(key *Key) bool { return key.Type != TypeAccount })
	switch {
	case len(accounts) > 1:
		m.scopeOf(m.secret, accounts[1]).errorAt(accounts[1].Position,
			"a Secret has one account key, and %s is the first: build this one from it with a template", quote(accounts[0].Name))
	case len(accounts) == 1:
		m.scopeOf(m.secret, accounts[0]).checkAccountKey(rotation)
	case rotation.Overlap > 0 && target != nil && !target.Kind.rules().twoPasswords:
		m.errorf(mapping{m.scope, m.get("rotation")}.get("overlap"),
			`"overlap" needs two accounts on a target of kind %s: add {key: username, type: account, accounts: [app_a, app_b]}, and %s`,
			target.Kind, target.Kind.rules().useAccount("username"))
	}
}

// checkAccountKey lets the key outlive its target under `target: none`, where it keeps its value.
func (s scope) checkAccountKey(rotation Rotation) {
	switch at, target := s.key.Position, rotation.Target; {
	case rotation.NoTarget:
	case target == nil:
		s.errorAt(at, `an account key changes when a target rotates its password: add "target" to "rotation", or give one name with "value"`)
	case target.Kind.rules().useAccount == nil:
		s.errorAt(at, `a target of kind %s keeps two passwords on one user, so it takes no account key: give the user's name with "value"`, target.Kind)
	case target.AccountKey != s.key.Name:
		s.errorAt(at, "the target does not read this account key: %s", target.Kind.rules().useAccount(s.key.Name))
	case rotation.Overlap == 0:
		s.errorAt(at, `two accounts take turns so that both work for a while: remove "overlap: none", or give one name with "value"`)
	}
}

func useAccountAsUser(key string) string {
	return `write userKey: ` + clip(key, maxNameLength) + ` in place of "user"`
}

func useAccountInTemplates(key string) string {
	return `use {{ key ` + quote(key) + ` }} in both "set" and "verify"`
}
