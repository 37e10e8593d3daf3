package access

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/specs"
)

// This file keeps account of the values that a namespace may know. It makes no request.

// ledger has the Secrets whose values a namespace could read, under whatever name. A Secret is
// entered before the namespace gets access, and leaves once that has ended and the values have changed.
type ledger map[string]sighting

// sighting is one Secret's entry.
type sighting struct {
	// Via names the Secrets that the namespace could read, and that this one takes values from.
	Via []string `json:"via,omitempty"`
	// Indirect is true if the namespace could read only those.
	Indirect bool `json:"indirect,omitempty"`
	// Request stands for the rotation that is owed. It is empty until that is due.
	Request string `json:"request,omitempty"`
	// Closed is true once nothing is owed.
	Closed bool `json:"closed,omitempty"`
}

// readAs names the Secrets through which the namespace could read the values of the entry with that name.
func (s sighting) readAs(name string) []string {
	if s.Indirect {
		return s.Via
	}
	return append([]string{name}, s.Via...)
}

// parseLedger takes a damaged annotation for an empty one. The Role's rules then give most of it back.
func parseLedger(o *object) ledger {
	var l ledger
	if o == nil || json.Unmarshal([]byte(o.Metadata.Annotations[ledgerAnnotation]), &l) != nil || l == nil {
		return ledger{}
	}
	return l
}

// annotation is nil for an empty ledger.
func (l ledger) annotation() map[string]string {
	text, err := json.Marshal(l)
	if err != nil || len(l) == 0 {
		return nil
	}
	return map[string]string{ledgerAnnotation: string(text)}
}

func (l ledger) names() []string { return slices.Sorted(maps.Keys(l)) }

// open names the entries that are not closed.
func (l ledger) open() []string {
	return slices.DeleteFunc(l.names(), func(name string) bool { return l[name].Closed })
}

// enter adds Secrets that the namespace can read, and the heirs of every open entry. It drops a closed entry, unless that would add it again.
func (l ledger) enter(spec *specs.Spec, readable []string) ledger {
	for _, name := range readable {
		l[name] = sighting{Via: l[name].Via}
	}
	inherits := map[string]bool{}
	for queue := l.open(); len(queue) > 0; queue = queue[1:] {
		for _, heir := range spec.Heirs(queue[0]) {
			s, entered := l[heir.Name]
			via := set(slices.Concat(s.Via, l[queue[0]].readAs(queue[0])))
			if !s.Closed && len(via) > len(s.Via) {
				queue = append(queue, heir.Name)
			}
			s.Via, s.Indirect = via, s.Indirect || !entered
			l[heir.Name], inherits[heir.Name] = s, true
		}
	}
	maps.DeleteFunc(l, func(name string, s sighting) bool { return s.Closed && !inherits[name] })
	for name, s := range l {
		s.Via = slices.DeleteFunc(s.Via, func(origin string) bool { _, entered := l[origin]; return !entered })
		l[name] = s
	}
	return l
}

// beyond leaves out the entries that a Role's own rules imply.
func (l ledger) beyond(granted []string) ledger {
	rest := maps.Clone(l)
	for _, name := range granted {
		if len(rest[name].Via) == 0 {
			delete(rest, name)
		}
	}
	return rest
}

// reopened is the ledger as it stands once the Secrets are lost, since a restore may bring back values from before a rotation.
func (l ledger) reopened() ledger {
	all := ledger{}
	for name, s := range l {
		all[name] = sighting{Via: s.Via, Indirect: s.Indirect}
	}
	return all
}
