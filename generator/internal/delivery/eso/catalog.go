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

// Catalog is what a store would find in our namespace.
type Catalog struct {
	// Spec is nil for a command that has none.
	Spec    *specs.Spec
	Secrets map[string]*Secret
	// names is sorted.
	names []string

	// These cache the results of searches, which keeps the work linear in the number of consumers.
	found   map[string][]*Secret
	nearest map[string]string
	samples *specs.Samples
	byLabel func() map[label][]string
}

// Secret is a Secret that is declared, was observed, or both.
type Secret struct {
	Name     string
	Declared *specs.Secret
	// source is nil when there is only the spec to go by.
	source *Source
	// Waiting names the keys that are absent until an external key arrives.
	Waiting []string
}

// value is a key's value or, with no cluster, a sample of it. It never goes into a message.
type value struct {
	Text  string
	Known bool
}

// NewCatalog joins what is declared with what was read. Either may be nil.
func NewCatalog(spec *specs.Spec, sources []Source) *Catalog {
	c := &Catalog{
		Spec:    spec,
		Secrets: map[string]*Secret{},
		found:   map[string][]*Secret{},
		nearest: map[string]string{},
		samples: specs.NewSamples(spec),
	}
	if spec != nil {
		for _, declared := range spec.Secrets {
			c.Secrets[declared.Name] = &Secret{Name: declared.Name, Declared: declared}
		}
	}
	for i := range sources {
		name := sources[i].Name
		if c.Secrets[name] == nil {
			c.Secrets[name] = &Secret{Name: name}
		}
		c.Secrets[name].source = &sources[i]
	}
	if spec != nil {
		c.markWaiting()
	}
	c.byLabel = sync.OnceValue(c.indexLabels)
	c.names = slices.Sorted(maps.Keys(c.Secrets))
	return c
}

// maxSuggestions bounds the searches for a near name, each of which reads every name.
const maxSuggestions = 100

// suggest returns the known name that is nearest to name, if any is near.
func (c *Catalog) suggest(name string) string {
	match, ok := c.nearest[name]
	if !ok && len(c.nearest) < maxSuggestions {
		match, _ = nearest.Match(name, c.names)
		c.nearest[name] = match
	}
	return match
}

// labels returns those that s has, or will have.
func (c *Catalog) labels(s *Secret) map[string]string {
	if s.Declared == nil || s.source != nil && s.source.Exists {
		return s.source.Labels
	}
	return labels.Merge(s.Declared.Labels, labels.Set{ownerLabel: c.Spec.Owner})
}

func (c *Catalog) value(s *Secret, key string) value {
	if s.source != nil {
		return value{Text: s.source.Values[key].Reveal(), Known: true}
	}
	if !s.Declares(key) {
		return value{}
	}
	sample := c.samples.Of(specs.Ref{Secret: s.Name, Key: key})
	return value{Text: sample.Text, Known: sample.Known}
}

func (s *Secret) exists() bool { return s.source == nil || s.source.Exists }

// Declares reports whether the spec gives s that key.
func (s *Secret) Declares(key string) bool { return s.Declared != nil && s.Declared.Key(key) != nil }

// Has reports whether s has the key or, if s was not read, will have it.
func (s *Secret) Has(key string) bool {
	if s.source == nil {
		return s.Declares(key)
	}
	_, ok := s.source.Values[key]
	return ok
}

// keys names, in order, the keys that s has.
func (s *Secret) keys() []string {
	if s.source != nil {
		return slices.Sorted(maps.Keys(s.source.Values))
	}
	return s.declaredKeys()
}

func (s *Secret) declaredKeys() []string {
	var names []string
	if s.Declared != nil {
		for _, key := range s.Declared.Keys {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}

// markWaiting finds the absent external keys, and the keys that are absent because
// they derive from one. One loop is enough: the spec lists a key after its inputs.
func (c *Catalog) markWaiting() {
	waits := func(ref specs.Ref) bool { return slices.Contains(c.Secrets[ref.Secret].Waiting, ref.Key) }
	for _, declared := range c.Spec.Secrets {
		s := c.Secrets[declared.Name]
		for _, key := range declared.Keys {
			absent := s.source != nil && slices.Contains(s.source.Waiting, key.Name)
			if absent && (key.Type == specs.TypeExternal || slices.ContainsFunc(key.Inputs, waits)) {
				s.Waiting = append(s.Waiting, key.Name)
			}
		}
	}
}
