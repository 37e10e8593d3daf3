package specs

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Target is the service that must learn a new value. One of Login, HTTP and Exec is set.
type Target struct {
	Kind TargetKind
	// Login is set for every kind of database.
	Login *Login
	HTTP  *HTTPTarget
	Exec  *ExecTarget
	// Keys names the Secret's own random keys that the service learns, directly
	// or through a derived key. It is never empty.
	Keys []string
	// Verified names those of Keys that a login uses, and so proves. It is never empty.
	Verified []string
	// AccountKey names the Secret's account key, which the target reads. It is empty with one account.
	AccountKey string
	// HasAdmin is true if a change does not need the published value of any of
	// Keys, and so works even when the service refuses that value.
	HasAdmin bool
}

// TargetKind says what sort of service a target is.
type TargetKind string

// The kinds of target, as a spec spells them.
const (
	KindPostgres TargetKind = "postgres"
	KindMySQL    TargetKind = "mysql"
	KindValkey   TargetKind = "valkey"
	KindMongoDB  TargetKind = "mongodb"
	KindRabbitMQ TargetKind = "rabbitmq"
	KindHTTP     TargetKind = "http"
	KindExec     TargetKind = "exec"
)

// targetKinds has a row for each kind, in the order in which messages list them.
var targetKinds = []targetRules{
	{name: KindPostgres, read: mapping.readPostgres, useAccount: useAccountAsUser, server: &postgresServer},
	{name: KindMySQL, read: mapping.readMySQL, useAccount: useAccountAsUser, twoPasswords: true, server: &mysqlServer},
	{name: KindValkey, read: mapping.readValkey, twoPasswords: true},
	{name: KindMongoDB, read: mapping.readMongoDB, useAccount: useAccountAsUser, server: &mongodbServer},
	{name: KindRabbitMQ, read: mapping.readRabbitMQ, useAccount: useAccountAsUser, server: &rabbitmqServer},
	{name: KindHTTP, read: mapping.readHTTP, useAccount: useAccountInTemplates},
	{name: KindExec, read: mapping.readExec, useAccount: useAccountInTemplates},
}

// targetRules is all that the parser knows about one kind of target.
type targetRules struct {
	name TargetKind
	// read is given the "target" mapping, and fills in the Target from the field of this name.
	read func(mapping, *Target)
	// twoPasswords is true if the service can keep two passwords on one account.
	twoPasswords bool
	// useAccount says how to make the target read an account key. It is nil if the kind takes none.
	useAccount func(key string) string
	// server is nil unless the kind can be one of the spec's `servers`, and so have logins.
	server *serverRules
}

func (k TargetKind) rules() targetRules {
	return targetKinds[slices.Index(targetFields, string(k))]
}

var targetFields = namesOf(targetKinds, func(kind targetRules) string { return string(kind.name) })

// noTarget is the value of "target" that says that no service needs telling.
const noTarget = "none"

func (m mapping) target() *Target {
	if n := m.get("target"); n != nil && n.Kind == yaml.ScalarNode {
		if m.peek("target") != noTarget {
			m.errorf(n, `"target" must be the word none, or a mapping with one of %s`, listOf(targetFields))
		}
		return nil
	}
	if n := m.get("target"); n != nil && (mapping{m.scope, n}).has("server") {
		return mapping{m.scope, n}.serverTarget()
	}
	t, ok := m.child("target", targetFields)
	if !ok {
		return nil
	}
	target, given := &Target{}, 0
	for _, kind := range targetKinds {
		if t.has(string(kind.name)) {
			target.Kind = kind.name
			kind.read(t, target)
			given++
		}
	}
	if given > 1 || len(t.node.Content) == 0 {
		t.errorf(t.node, "a target has one of %s", listOf(targetFields))
	}
	return target
}

// ownKeysBehind returns, in declared order, the Secret's own keys that are among
// refs or that those derive from. It does not look behind a `previous` key,
// which passes on no new value.
func (s scope) ownKeysBehind(refs []Ref) []*Key {
	reached := map[string]bool{}
	for refs = slices.Clone(refs); len(refs) > 0; refs = refs[1:] {
		if ref := refs[0]; ref.Secret == s.secret.Name && !reached[ref.Key] {
			reached[ref.Key] = true
			if key := s.ownKey(ref.Key); key != nil && key.Type != TypePrevious {
				refs = append(refs, key.Inputs...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.secret.Keys), func(key *Key) bool { return !reached[key.Name] })
}

// randomKeysBehind names the Secret's own random keys whose new values reach refs.
func (s scope) randomKeysBehind(refs []Ref) []string {
	var names []string
	for _, key := range s.ownKeysBehind(refs) {
		if key.Type.Random() {
			names = append(names, key.Name)
		}
	}
	return names
}

// warnUnlearned finds a credential that the first rotation would make useless.
func (s scope) warnUnlearned(at Position, used, learned []string) {
	for _, name := range used {
		if key := s.ownKey(name); key.Rotate && key.SaysRotate && !slices.Contains(learned, name) {
			s.warnAt(at, `the target uses %s, which rotates with this Secret though the service never learns it: take "rotate: true" off that key`, quote(name))
		}
	}
}
