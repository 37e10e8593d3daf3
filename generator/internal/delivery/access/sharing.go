package access

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// This file decides what the shared store serves. It makes no request.

// sharing is what the shared store serves.
type sharing struct {
	served map[string]bool
	// withheld are the Secrets that have had readers, a CA's key or an admin's password. Losing a line of the spec does not open them.
	withheld map[string]bool
	// find lets it list, and so read, every Secret of the namespace.
	find bool
}

func newSharing() sharing { return sharing{served: map[string]bool{}, withheld: map[string]bool{}} }

// withholds is also true for a Secret that is not served yet, and takes a value from one that is withheld.
func (s sharing) withholds(secret *specs.Secret) bool {
	return s.withheld[secret.Name] || !s.served[secret.Name] && slices.ContainsFunc(secret.MovedFromSecrets(), func(name string) bool { return s.withheld[name] })
}

func (s sharing) rules() []rbacv1.PolicyRule {
	names := slices.Sorted(maps.Keys(s.served))
	if len(names) == 0 {
		names = []string{noSecret}
	}
	rules := []rbacv1.PolicyRule{secretsRule("get", names)}
	if s.find {
		rules = append(rules, secretsRule("list", nil))
	}
	return rules
}

// note is an entry for the report.
type note struct {
	secret string
	action report.Action
	why    string
}

// share works out what the shared store should serve, and what to report of that.
func (k *keeper) share(before sharing, allowFind bool) (sharing, []note) {
	after := k.shareUndeclared(before)
	var notes []note
	for _, secret := range k.spec.Secrets {
		switch name := secret.Name; {
		case k.foreign[name]:
		case secret.ExportedByDefault() && before.withholds(secret):
			after.withheld[name] = true
			notes = append(notes, note{name, report.Blocked, staysWithheld(secret)})
		case secret.Export:
			if after.served[name] = true; !before.served[name] && k.isPublished(name) {
				notes = append(notes, note{name, report.Updated, "the shared store serves it from now on"})
			}
		default:
			// Deleting `export: false` does open a Secret. It is remembered only to keep `find` off.
			if !secret.SaysExport || len(secret.Readers) > 0 || before.withheld[name] || allowFind {
				after.withheld[name] = true
			}
			if before.served[name] {
				notes = append(notes, note{name, report.Updated, "the shared store no longer serves it, since it " + secret.Withheld})
			}
		}
	}
	if allowFind {
		after.find = len(after.withheld) == 0
		for name := range after.withheld {
			notes = append(notes, note{name, report.Blocked, "store.allowFind would let every consumer read it and its history, so `find` is not served: " +
				`set store.allowFind=false, or declare it with "export: true"`})
		}
	}
	return after, notes
}

// shareUndeclared leaves as they are the Secrets that the spec is silent about, until they are pruned. It may be only a part of the whole.
func (k *keeper) shareUndeclared(before sharing) sharing {
	after := newSharing()
	for name := range before.withheld {
		if k.spec.Secret(name) == nil && (k.isPublished(name) || k.Listed(name).HasCompanion) {
			after.withheld[name] = true
		}
	}
	for name := range before.served {
		if k.spec.Secret(name) == nil && k.isPublished(name) && !after.withheld[name] {
			after.served[name] = true
		}
	}
	return after
}

func staysWithheld(secret *specs.Secret) string {
	return fmt.Sprintf(`%s: it has been kept out of the shared store, and the spec no longer says why: write "readers: []" to keep it out, or "export: true"`, secret.Position)
}
