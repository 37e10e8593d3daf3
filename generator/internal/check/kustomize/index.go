package kustomize

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// index finds items by any name that they may have.
type index struct {
	items []*item
	// named and renamed are filled when first needed.
	named   map[string][]*item
	renamed []*item
}

// find takes an empty kind or name for any.
func (x *index) find(kind, name string) []*item {
	if x.named == nil {
		x.fill()
	}
	found := slices.Concat(x.named[name], x.renamed)
	if name == "" {
		found = slices.Clone(x.items)
	}
	return slices.DeleteFunc(found, func(it *item) bool { return kind != "" && it.kind != "" && it.kind != kind })
}

func (x *index) fill() {
	x.named, x.renamed = map[string][]*item{}, nil
	for _, it := range x.items {
		if it.renamed {
			x.renamed = append(x.renamed, it)
			continue
		}
		for _, name := range it.names {
			x.named[name] = append(x.named[name], it)
		}
	}
}

// selected returns at least the items that a selector selects.
func (x *index) selected(s *types.Selector) []*item { return x.find(literal(s.Kind), literal(s.Name)) }

// literal returns a selector's pattern if it matches only itself, and otherwise "".
func literal(pattern string) string {
	if regexp.QuoteMeta(pattern) != pattern {
		return ""
	}
	return pattern
}
