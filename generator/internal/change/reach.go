package change

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// DerivedKeys maps each key of a spec to those that are derived from it directly.
type DerivedKeys map[specs.Ref][]derivedKey

type derivedKey struct {
	specs.Ref
	link link
}

// link is how a key depends on one of its inputs. A set of them is their sum.
type link int

const (
	// follows changes whenever its input does, as a URL with a password in it.
	follows link = 1 << iota
	// isPrevious holds the old value, and changes again when that is revoked.
	isPrevious
	// isBundle holds both roots, and changes again when the old one is revoked.
	isBundle
	// isLeaf changes only when its issuer's key does.
	isLeaf

	anyLink = follows | isPrevious | isBundle | isLeaf
)

func linkOf(key *specs.Key, input specs.Ref) link {
	switch {
	case key.Type == specs.TypePrevious:
		return isPrevious
	case key.Type == specs.TypeTrustBundle:
		return isBundle
	case key.Type == specs.TypeCertificate && input != key.Inputs[0]:
		return isLeaf
	}
	return follows
}

// FindDerivedKeys reads them from the spec.
func FindDerivedKeys(spec *specs.Spec) DerivedKeys {
	derived := DerivedKeys{}
	for _, secret := range spec.Secrets {
		for _, key := range secret.Keys {
			for _, input := range key.Inputs {
				derived[input] = append(derived[input], derivedKey{specs.Ref{Secret: secret.Name, Key: key.Name}, linkOf(key, input)})
			}
		}
	}
	return derived
}

// reach returns, by Secret, those keys of secret and all that derive from them by such
// links, however indirectly: a URL in another Secret is the same password.
func (d DerivedKeys) reach(secret string, keys []string, by link) map[string][]string {
	reached := map[string][]string{}
	for _, key := range keys {
		d.add(reached, specs.Ref{Secret: secret, Key: key}, by)
	}
	return reached
}

// derivedThrough returns the keys that derive from these through a link of that kind.
func (d DerivedKeys) derivedThrough(secret string, keys []string, first link) map[string][]string {
	reached := map[string][]string{}
	for name, keys := range d.reach(secret, keys, follows) {
		for _, key := range keys {
			for _, reader := range d[specs.Ref{Secret: name, Key: key}] {
				if reader.link&first != 0 {
					d.add(reached, reader.Ref, anyLink)
				}
			}
		}
	}
	for _, keys := range reached {
		slices.Sort(keys)
	}
	return reached
}

// Awaited returns the keys whose readers an overlap waits for.
func (d DerivedKeys) Awaited(secret string, changed []string, wait state.Wait) map[string][]string {
	switch wait {
	case state.ForBundles:
		return d.reach(secret, changed, follows|isBundle)
	case state.ForLeaves:
		return d.derivedThrough(secret, changed, isLeaf)
	case state.ForNext:
		return d.derivedThrough(secret, changed, isBundle)
	case state.ForServers:
		return d.reach(secret, changed, follows|isLeaf)
	default:
		return d.reach(secret, changed, anyLink&^isPrevious)
	}
}

func (d DerivedKeys) add(reached map[string][]string, ref specs.Ref, by link) {
	if slices.Contains(reached[ref.Secret], ref.Key) {
		return
	}
	reached[ref.Secret] = append(reached[ref.Secret], ref.Key)
	for _, reader := range d[ref] {
		if reader.link&by != 0 {
			d.add(reached, reader.Ref, by)
		}
	}
}
