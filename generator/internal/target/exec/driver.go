// Package exec changes a value with one program, and tries it with another.
package exec

import (
	"maps"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "exec".
type Driver struct{}

// New returns the service that the two programs reach. It runs neither.
func (Driver) New(spec *specs.Target, published target.Values) (target.Service, error) {
	certificates, err := target.Certificates(spec.Exec.CA, spec.Exec.CAFrom, published)
	if err != nil {
		return nil, err
	}
	return &service{spec: spec.Exec, published: published, certificates: certificates}, nil
}

// Accepts takes any value. Whether one fits depends on the templates.
func (Driver) Accepts(*specs.Target, specs.Ref, state.Value) error { return nil }

// Account can tell accounts apart only by their Secrets.
func (Driver) Account(secret *specs.Secret) string { return "exec " + secret.Name }

// Server cannot know where a program connects, so it goes by the program.
func (Driver) Server(spec *specs.Target) string { return "exec " + spec.Exec.Verify.Command[0] }

// Endpoint is all that the verify program is given, less the credentials that it tries.
// The program's name alone says nothing of where it connects: it is often sh.
func Endpoint(spec *specs.Target) string {
	placeOf := func(ref specs.Ref) []byte {
		if slices.Contains(spec.Keys, ref.Key) || ref.Key == spec.AccountKey {
			return nil
		}
		return []byte(ref.String())
	}
	verify := spec.Exec.Verify
	given := map[string]*specs.Template{"": verify.Stdin}
	maps.Copy(given, verify.Env)
	parts := slices.Clone(verify.Command)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] != nil {
			text, _ := given[name].Render(placeOf, placeOf) // Only a real value can be too large, or not text.
			parts = append(parts, name+"="+string(text))
		}
	}
	return strings.Join(parts, "\x00")
}
