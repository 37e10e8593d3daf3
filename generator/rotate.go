package generator

import (
	"context"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// RotateOptions are for Rotate. Give either Name or All.
type RotateOptions struct {
	Name string
	// Keys is empty for all the keys that rotate by default.
	Keys []string
	// All rotates the default keys of every Secret, and so no irreplaceable one.
	All bool
	// Selector limits All to the Secrets whose labels match, as kubectl's -l does.
	Selector string
	DryRun   bool
	// Wait returns only once the consumers have synced.
	Wait bool
	// Force allows Keys to name an irreplaceable key.
	Force bool
	// Abandon rotates nothing, and retires the Secret's pending value to history.
	Abandon bool
}

// Rotate replaces random values now, once, whatever their schedule.
func (g *Generator) Rotate(ctx context.Context, spec *specs.Spec, options RotateOptions) (*report.Pass, error) {
	m := mode{dryRun: options.DryRun, wait: options.Wait}
	switch {
	case options.All == (options.Name != ""), options.All && len(options.Keys) > 0:
		return nil, &UsageError{"name one Secret to rotate, or give --all"}
	case options.Abandon && (options.All || len(options.Keys) > 0):
		return nil, &UsageError{"--abandon takes the name of one Secret, and no keys"}
	case options.All:
		return g.rotateAll(ctx, spec, m, options)
	case options.Selector != "":
		return nil, &UsageError{"a selector chooses among all the Secrets, so it takes --all"}
	}
	secret, err := declaredSecret(spec, options.Name)
	if err != nil {
		return nil, err
	}
	if err := checkRandom(secret, options.Keys); err != nil {
		return nil, err
	}
	request := plan.Request{Verb: plan.Rotate, Keys: options.Keys, Force: options.Force}
	if options.Abandon {
		request.Verb = plan.Abandon
	}
	return g.passOn(ctx, spec, m, secret, request, nil)
}

func checkRandom(secret *specs.Secret, keys []string) error {
	for _, name := range keys {
		key, err := declaredKey(secret, name)
		if err != nil {
			return err
		}
		if !key.Type.Random() {
			return &UsageError{fmt.Sprintf("%s/%s is not random, so it cannot be rotated: %s", secret.Name, name, howToChange(key))}
		}
	}
	return nil
}

// howToChange is for a key that is not random.
func howToChange(key *specs.Key) string {
	switch {
	case key.Type == specs.TypeExternal:
		return "another system issues it, and `set` supplies it"
	case key.Type == specs.TypeAccount:
		return "it changes with each rotation of the password"
	case len(key.Inputs) == 0:
		return "its value is in the spec; change it there"
	}
	return fmt.Sprintf("it is derived from %s; change that", key.Inputs[0])
}
