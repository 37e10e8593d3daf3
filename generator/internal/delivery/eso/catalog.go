package eso

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/specs"
)

const ownerLabel = "secretseed.dev/owner"

// catalog is what a store would find in our namespace.
type catalog struct {
	// spec is nil for a command that has none.
	spec    *specs.Spec
	secrets map[string]*secret
	// names is sorted.
	names []string

	// These cache the results of searches, which keeps the work linear in the number of consumers.
	found   map[string][]*secret
	nearest map[string]string
	samples *specs.Samples
	byLabel func() map[label][]string
}

// secret is a Secret that is declared, was observed, or both.
type secret struct {
	name     string
	declared *specs.Secret
	// source is nil when there is only the spec to go by.
	source *Source
	// waiting names the keys that are absent until an external key arrives.
	waiting []string
}

// value is a key's value or, with no cluster, a sample of it. It never goes into a message.
type value struct {
	text  string
	known bool
}

func newCatalog(spec *specs.Spec, sources []Source) *catalog {
	c := &catalog{
		spec:    spec,
		secrets: map[string]*secret{},
		found:   map[string][]*secret{},
		nearest: map[string]string{},
		samples: specs.NewSamples(spec),
	}
	if spec != nil {
		for _, declared := range spec.Secrets {
			c.secrets[declared.Name] = &secret{name: declared.Name, declared: declared}
		}
	}
	for i := range sources {
		name := sources[i].Name
		if c.secrets[name] == nil {
			c.secrets[name] = &secret{name: name}
		}
		c.secrets[name].source = &sources[i]
	}
	if spec != nil {
		c.markWaiting()
	}
	c.byLabel = sync.OnceValue(c.indexLabels)
	c.names = slices.Sorted(maps.Keys(c.secrets))
	return c
}

// maxSuggestions bounds the searches for a near name, each of which reads every name.
const maxSuggestions = 100

// suggest returns the known name that is nearest to name, if any is near.
func (c *catalog) suggest(name string) string {
	match, ok := c.nearest[name]
	if !ok && len(c.nearest) < maxSuggestions {
		match, _ = nearest.Match(name, c.names)
		c.nearest[name] = match
	}
	return match
}

// labels returns those that s has, or will have.
func (c *catalog) labels(s *secret) map[string]string {
	if s.declared == nil || s.source != nil && s.source.Exists {
		return s.source.Labels
	}
	return labels.Merge(s.declared.Labels, labels.Set{ownerLabel: c.spec.Owner})
}

func (c *catalog) value(s *secret, key string) value {
	if s.source != nil {
		return value{text: s.source.Values[key].Reveal(), known: true}
	}
	if !s.declares(key) {
		return value{}
	}
	sample := c.samples.Of(specs.Ref{Secret: s.name, Key: key})
	return value{text: sample.Text, known: sample.Known}
}

func (s *secret) exists() bool { return s.source == nil || s.source.Exists }

func (s *secret) declares(key string) bool { return s.declared != nil && s.declared.Key(key) != nil }

func (s *secret) has(key string) bool {
	if s.source == nil {
		return s.declares(key)
	}
	_, ok := s.source.Values[key]
	return ok
}

// keys names, in order, the keys that s has.
func (s *secret) keys() []string {
	if s.source != nil {
		return slices.Sorted(maps.Keys(s.source.Values))
	}
	return s.declaredKeys()
}

func (s *secret) declaredKeys() []string {
	var names []string
	if s.declared != nil {
		for _, key := range s.declared.Keys {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}

// markWaiting finds the absent external keys, and the keys that are absent because
// they derive from one. One loop is enough: the spec lists a key after its inputs.
func (c *catalog) markWaiting() {
	waits := func(ref specs.Ref) bool { return slices.Contains(c.secrets[ref.Secret].waiting, ref.Key) }
	for _, declared := range c.spec.Secrets {
		s := c.secrets[declared.Name]
		for _, key := range declared.Keys {
			absent := s.source != nil && slices.Contains(s.source.Waiting, key.Name)
			if absent && (key.Type == specs.TypeExternal || slices.ContainsFunc(key.Inputs, waits)) {
				s.waiting = append(s.waiting, key.Name)
			}
		}
	}
}
