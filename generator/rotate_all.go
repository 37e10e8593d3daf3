package generator

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// rotateAll is for when someone who knew the values has left, so it ends by listing what they still know.
func (g *Generator) rotateAll(ctx context.Context, spec *specs.Spec, m mode, options RotateOptions) (*report.Pass, error) {
	selector := options.Selector
	chosen, err := labels.Parse(selector)
	if err != nil {
		return nil, &UsageError{fmt.Sprintf("the selector is not valid: %v", err)}
	}
	m.keys = true
	p, err := g.startPass(ctx, spec, m)
	if err != nil {
		return nil, err
	}
	// The listing alone lacks the Secrets that are wholly external, which have no owner's label.
	pairs, err := g.readDeclared(ctx, p.Listing(), spec)
	if err != nil {
		return nil, err
	}
	selected := map[string]bool{}
	var undeclared []report.Exposure
	for i, secret := range spec.Secrets {
		has := labels.Set(secret.Labels)
		if stored := pairs[i].Secret; stored != nil {
			has = labels.Merge(stored.Labels, has)
		}
		if selected[secret.Name] = chosen.Matches(has); selected[secret.Name] {
			p.Add(secret, plan.Request{Verb: plan.RotateAll, Force: options.Force}, nil)
			undeclared = append(undeclared, undeclaredExposed(secret, pairs[i].Published())...)
		} else {
			p.AddIfDependent(secret)
		}
	}
	if selector != "" && !slices.ContainsFunc(spec.Secrets, func(s *specs.Secret) bool { return selected[s.Name] }) {
		return nil, &UsageError{fmt.Sprintf("no declared Secret has the labels %s", chosen)}
	}
	r, err := p.Run(ctx)
	for i := range r.Secrets {
		s := &r.Secrets[i]
		r.Exposed = append(r.Exposed, exposed(spec.Secret(s.Name), s, selected)...)
		s.Keys = nil
	}
	r.Exposed = append(r.Exposed, undeclared...)
	for _, name := range p.Undeclared() {
		if stored := p.Listing().Owned[name].Unpack(); chosen.Matches(labels.Set(stored.Labels)) {
			r.Exposed = append(r.Exposed, undeclaredExposed(&specs.Secret{Name: name}, stored.Values)...)
		}
	}
	return r, err
}

func undeclaredExposed(secret *specs.Secret, published state.Values) []report.Exposure {
	var all []report.Exposure
	for _, key := range published.Keys() {
		if secret.Key(key) == nil && published.Has(key) {
			all = append(all, report.Exposure{Secret: secret.Name, Key: key, Why: "is not in the spec; declare it to rotate it, or remove it"})
		}
	}
	return all
}

func exposed(secret *specs.Secret, s *report.Secret, selected map[string]bool) []report.Exposure {
	var all []report.Exposure
	for _, status := range s.Keys {
		key := secret.Key(status.Name)
		rotated := slices.ContainsFunc(s.Entries, func(e report.Entry) bool { return isRotation(e) && (e.Key == key.Name || e.Key == "") })
		concerned := selected[s.Name] || key.Type == specs.TypePrevious && selected[key.Inputs[0].Secret]
		if why := whyExposed(key, rotated && key.Rotate); why != "" && concerned {
			all = append(all, report.Exposure{Secret: s.Name, Key: key.Name, Why: why})
		}
	}
	if selected[s.Name] && (s.Overlap != nil || secret.Overlaps() && slices.ContainsFunc(s.Entries, isRotation)) {
		all = append(all, report.Exposure{Secret: s.Name, Why: "its old value stays valid until no pod holds it; to end it now: secretseed revoke -f SPEC " + s.Name + " --force"})
	}
	return all
}

func whyExposed(key *specs.Key, rotated bool) string {
	switch {
	case key.Type == specs.TypeExternal:
		return "another system issues it; replace it there, and `set` the new one"
	case key.Type == specs.TypePrevious:
		return fmt.Sprintf("holds the old value of %s, until that is rotated again or its overlap ends", key.Inputs[0])
	case key.Irreplaceable:
		return "is irreplaceable; whatever it encrypts must be encrypted anew before it can change"
	case key.Type.Random() && !rotated:
		return "was not rotated; its row in the report says why"
	}
	return ""
}

func isRotation(e report.Entry) bool { return e.Action == report.Rotated }
