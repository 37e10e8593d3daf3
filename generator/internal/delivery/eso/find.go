package eso

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// find returns the Secrets that f selects, whether or not they exist yet.
func (c *Catalog) find(f *api.Find) ([]*Secret, error) {
	query := describeFind(f)
	if found, ok := c.found[query]; ok {
		return found, nil
	}
	names, err := c.selected(f)
	if err != nil {
		return nil, err
	}
	var found []*Secret
	for _, name := range names {
		found = append(found, c.Secrets[name])
	}
	c.found[query] = found
	return found, nil
}

// selected names the Secrets that f selects. As in the operator, a find that has
// tags ignores its name, even if the set of tags is empty.
func (c *Catalog) selected(f *api.Find) ([]string, error) {
	switch {
	case f.Tags != nil:
		selector, err := labels.ValidatedSelectorFromSet(f.Tags)
		if err != nil {
			return nil, fmt.Errorf("its tags are not valid labels: %w", err)
		}
		candidates := c.names
		for key, text := range f.Tags {
			if names := c.byLabel()[label{key, text}]; len(names) < len(candidates) {
				candidates = names
			}
		}
		return matching(candidates, func(name string) bool { return selector.Matches(labels.Set(c.labels(c.Secrets[name]))) }), nil
	case f.Name != nil:
		pattern, err := regexp.Compile(f.Name.Regexp)
		if err != nil {
			return nil, fmt.Errorf("its name is not a regular expression: %w", err)
		}
		return matching(c.names, pattern.MatchString), nil
	}
	return nil, errors.New("it needs tags or a name")
}

func matching(names []string, match func(string) bool) []string {
	var kept []string
	for _, name := range names {
		if match(name) {
			kept = append(kept, name)
		}
	}
	return kept
}

type label struct{ key, text string }

func (c *Catalog) indexLabels() map[label][]string {
	index := map[label][]string{}
	for _, name := range c.names {
		for key, text := range c.labels(c.Secrets[name]) {
			index[label{key, text}] = append(index[label{key, text}], name)
		}
	}
	return index
}

func describeFind(f *api.Find) string {
	switch {
	case f.Tags != nil:
		return fmt.Sprintf("find by tags {%s}", labels.Set(f.Tags))
	case f.Name != nil:
		return fmt.Sprintf("find by name %q", f.Name.Regexp)
	}
	return "find"
}
