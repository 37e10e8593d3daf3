package specs

import "slices"

// Why the shared store does not serve a Secret. Each continues a sentence that starts with its name.
const (
	withheldAsWritten  = "has export: false"
	withheldForReaders = `is only for its "readers", each through the store STORE-NAMESPACE`
	withheldCAKey      = `holds a CA's private key and does not say "export: true"`
	withheldAdmin      = `holds an admin's password and does not say "export: true"`
)

func (m mapping) readExport() {
	m.secret.SaysExport = m.has("export")
	if m.secret.Export = m.boolean("export", true); !m.secret.Export {
		m.secret.Withheld = withheldAsWritten
	}
}

// withholdPowerfulKeys keeps a CA's private key and an admin's password out of the shared store, in
// whichever Secret they appear.
func (l *loader) withholdPowerfulKeys() {
	powerful := l.powerfulKeys()
	if len(powerful) == 0 {
		return
	}
	for _, secret := range l.spec.Secrets {
		for _, key := range secret.Keys {
			if why := l.reveals(key, powerful); why != "" && secret.ExportedByDefault() {
				secret.Export, secret.Withheld = false, why
			}
		}
	}
}

// powerfulKeys finds the keys that sign certificates or change other keys' passwords, each with its reason.
func (l *loader) powerfulKeys() map[*Key]string {
	powerful, seen := map[*Key]string{}, map[*Key]bool{}
	var mark func(Ref, string)
	mark = func(ref Ref, why string) {
		key := l.declaredKey(ref)
		if key == nil || seen[key] {
			return
		}
		seen[key] = true
		if key.Type.Random() || key.Type == TypeExternal {
			powerful[key] = why
		}
		for _, input := range key.contents() {
			mark(input, why)
		}
	}
	for _, secret := range l.spec.Secrets {
		for _, key := range secret.Keys {
			if c := key.Certificate; c != nil && c.IsCA && len(key.Inputs) > 0 {
				mark(key.Inputs[0], withheldCAKey)
			}
			if c := key.Certificate; c != nil && c.IssuerKey != nil {
				mark(*c.IssuerKey, withheldCAKey)
			}
		}
	}
	for _, ref := range l.adminKeys() {
		mark(ref, withheldAdmin)
	}
	return powerful
}

// adminKeys are those with which a server's admin, or a target's, logs in.
func (l *loader) adminKeys() []Ref {
	var refs []Ref
	for _, u := range l.uses {
		if u.purpose == asAdminPassword || u.key == nil && u.purpose == asValue && u.ref.Secret != u.secret.Name {
			refs = append(refs, u.ref)
		}
	}
	for _, server := range l.spec.servers {
		if server.Login != nil {
			refs = append(refs, server.Login.AdminPassword)
		}
	}
	for _, secret := range l.spec.Secrets {
		for _, key := range l.ownAdminKeys(secret) {
			refs = append(refs, Ref{secret.Name, key.Name})
		}
	}
	return refs
}

// ownAdminKeys are the random and external keys that a Secret's own http or exec target sends, other
// than the login that it changes. Nothing tells an admin's token from an id, so both count.
func (l *loader) ownAdminKeys(secret *Secret) []*Key {
	var sent, user templates
	switch r := secret.Rotation; {
	case r == nil || r.Target == nil:
		return nil
	case r.Target.HTTP != nil:
		sent, user = slices.Concat(r.Target.HTTP.Set.templates(), r.Target.HTTP.Verify.templates()), templates{r.Target.HTTP.Verify.Username}
	case r.Target.Exec != nil:
		sent = slices.Concat(r.Target.Exec.Set.templates(), r.Target.Exec.Verify.templates())
	default:
		return nil
	}
	behind := func(ts templates) []*Key {
		return l.scopeOf(secret, nil).ownKeysBehind(slices.Concat(ts.reads(opKey), ts.reads(opCurrent)))
	}
	names := behind(user)
	return slices.DeleteFunc(behind(sent), func(key *Key) bool {
		return !key.Type.Random() && key.Type != TypeExternal || key.Rotate && secret.targetChanges(key) || slices.Contains(names, key)
	})
}

// reveals returns the reason of a powerful key that can be read out of this one. It notes its answers in known.
func (l *loader) reveals(key *Key, known map[*Key]string) string {
	if why, ok := known[key]; ok || key == nil {
		return why
	}
	known[key] = ""
	for _, input := range key.contents() {
		if why := l.reveals(l.declaredKey(input), known); why != "" {
			known[key] = why
		}
	}
	return known[key]
}

// contents are the Inputs that can be read out of the key's value, as they cannot out of a hash or a signature.
func (k *Key) contents() []Ref {
	if slices.Contains([]KeyType{TypeTemplate, TypePrevious, TypeConvertedKey, TypeKeystore}, k.Type) {
		return k.Inputs
	}
	return nil
}
