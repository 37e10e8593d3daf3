package specs

import "slices"

// findAdmins fills in each key's AdminOf, and warns of a schedule that would
// lock a target out by rotating the password that it logs in with.
func (l *loader) findAdmins() {
	reads := map[*Secret][]Ref{}
	for _, u := range l.uses {
		if u.key == nil && u.purpose != asCertificates {
			reads[u.secret] = append(reads[u.secret], u.ref)
		}
		if u.purpose == asAdminPassword {
			l.checkAdminIsOneAccount(u)
		}
	}
	for _, secret := range l.spec.Secrets {
		l.markAdminsOf(secret, reads[secret])
	}
	for _, secret := range l.spec.Secrets {
		l.warnOfScheduledAdmins(secret)
	}
	l.withholdPowerfulKeys()
}

// checkAdminIsOneAccount refuses a password that belongs to the admin only after every other rotation.
func (l *loader) checkAdminIsOneAccount(u use) {
	source := l.spec.byName[u.ref.Secret]
	if key := l.keys[keyOf{source, u.ref.Key}]; key != nil && source != u.secret && source.targetChanges(key) && source.Rotation.Target.AccountKey != "" {
		l.scopeOf(u.secret, nil).errorAt(u.at, `%s belongs to two accounts in turn, and an admin has one name: use an admin with one account`, u.ref)
	}
}

// markAdminsOf marks the keys behind refs, which the Secret's target reads,
// other than those that the target changes.
func (l *loader) markAdminsOf(secret *Secret, refs []Ref) {
	reached := map[Ref]bool{}
	for ; len(refs) > 0; refs = refs[1:] {
		ref := refs[0]
		key := l.keys[keyOf{l.spec.byName[ref.Secret], ref.Key}]
		if key == nil || reached[ref] || ref.Secret == secret.Name && secret.targetChanges(key) {
			continue
		}
		reached[ref] = true
		refs = append(refs, key.Inputs...)
		if key.Type.Random() || key.Type == TypeExternal {
			key.AdminOf = append(key.AdminOf, secret.Name)
		}
	}
}

func (s *Secret) targetChanges(key *Key) bool {
	return s.Target() != nil && slices.Contains(s.Target().Keys, key.Name)
}

// warnOfScheduledAdmins leaves a key that only its own Secret's target uses to warnUnlearned.
func (l *loader) warnOfScheduledAdmins(secret *Secret) {
	if r := secret.Rotation; r == nil || r.Schedule == nil || r.NoTarget {
		return
	}
	for _, key := range secret.Keys {
		other := slices.IndexFunc(key.AdminOf, func(name string) bool { return name != secret.Name })
		if other >= 0 && key.Rotate && !secret.targetChanges(key) {
			l.scopeOf(secret, key).warnAt(key.Position, `the target of %s logs in with this key, and the schedule cannot change it without telling the service: `+
				`give this Secret a target, or this key "rotate: false" (if the service applies the Secret itself, write "target: none")`, key.AdminOf[other])
		}
	}
}
