package eso

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// Versions tells a caller that polls whether an ExternalSecret has changed. It looks for the operator only until it is found.
type Versions struct {
	Finder   *Finder
	operator *api.Operator
}

// Of returns an ExternalSecret's resourceVersion, which is empty if it does not exist.
func (v *Versions) Of(ctx context.Context, namespace, name string) (version string, err error) {
	if v.operator == nil {
		if v.operator, err = v.Finder.Discover(ctx); err != nil {
			return "", err
		}
	}
	e, err := v.operator.ExternalSecret(ctx, namespace, name)
	if e == nil {
		return "", err
	}
	return e.Metadata.ResourceVersion, nil
}
