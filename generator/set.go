package generator

import (
	"context"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// SetOptions are for Set.
type SetOptions struct {
	Name, Key string
	Value     []byte
	// Force allows replacing the value of an irreplaceable key.
	Force bool
	// Wait returns only once the consumers have synced.
	Wait bool
}

// Set supplies the value of an external or random key. What it replaces goes to history.
// For a certificate or its private key, a PEM text that holds both sets both.
func (g *Generator) Set(ctx context.Context, spec *specs.Spec, options SetOptions) (*report.Pass, error) {
	secret, err := declaredSecret(spec, options.Name)
	if err != nil {
		return nil, err
	}
	key, err := declaredKey(secret, options.Key)
	if err != nil {
		return nil, err
	}
	if !plan.Kept(key) {
		return nil, &UsageError{fmt.Sprintf("%s/%s cannot be set: %s", secret.Name, key.Name, howToChange(key))}
	}
	return g.set(ctx, spec, secret, state.Values{key.Name: state.NewValue(options.Value)}, options.Force, options.Wait)
}

// SetFromSecretOptions are for SetFromSecret.
type SetFromSecretOptions struct {
	Name string
	// FromNamespace and FromName are those of the Secret to take the values from.
	FromNamespace, FromName string
	// Force and Wait are as in [SetOptions].
	Force, Wait bool
}

// SetFromSecret is Set for each random and external key that another Secret has under the same name.
func (g *Generator) SetFromSecret(ctx context.Context, spec *specs.Spec, options SetFromSecretOptions) (*report.Pass, error) {
	secret, err := declaredSecret(spec, options.Name)
	if err != nil {
		return nil, err
	}
	from := options.FromNamespace + "/" + options.FromName
	if !validName(options.FromNamespace) || !validName(options.FromName) {
		return nil, &UsageError{fmt.Sprintf("%q does not name a Secret; the form is NAMESPACE/NAME", from)}
	}
	source, err := g.secrets.Get(ctx, options.FromNamespace, options.FromName)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, &UsageError{"there is no Secret " + from}
	}
	var wanted []string
	for _, key := range secret.Keys {
		if plan.Kept(key) {
			wanted = append(wanted, key.Name)
		}
	}
	values := source.Values.Only(wanted)
	if len(values) == 0 {
		return nil, &UsageError{fmt.Sprintf("%s has none of the random and external keys of %s (%s); it has %s", from, secret.Name, listOf(wanted), listOf(source.Values.Keys()))}
	}
	return g.set(ctx, spec, secret, values, options.Force, options.Wait)
}

func (g *Generator) set(ctx context.Context, spec *specs.Spec, secret *specs.Secret, values state.Values, force, wait bool) (*report.Pass, error) {
	for _, name := range values.Keys() {
		if err := checkSupplied(secret, secret.Key(name), values[name]); err != nil {
			return nil, err
		}
	}
	if err := g.settlePairs(ctx, supply{spec, secret, values}); err != nil {
		return nil, err
	}
	return g.passOn(ctx, spec, mode{wait: wait}, secret, plan.Request{Verb: plan.Set, Keys: values.Keys(), Force: force}, values)
}

func checkSupplied(secret *specs.Secret, key *specs.Key, v state.Value) error {
	ref := specs.Ref{Secret: secret.Name, Key: key.Name}
	if v.Empty() {
		return &UsageError{fmt.Sprintf("%s cannot be set to an empty value", ref)}
	}
	if key.Type == specs.TypeAccount && !slices.Contains(key.Accounts, v.Reveal()) {
		return &UsageError{fmt.Sprintf("%s can only be set to one of its accounts: %s", ref, listOf(key.Accounts))}
	}
	if err := value.Usable(key, v); err != nil {
		return &UsageError{fmt.Sprintf("%s cannot be set: %v", ref, err)}
	}
	if err := drivers.Accepts(secret.Target(), ref, v); err != nil {
		return &UsageError{fmt.Sprintf("its target cannot take this value: %v", err)}
	}
	return nil
}
