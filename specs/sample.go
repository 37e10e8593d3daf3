package specs

// Sample is a value with the shape that a key's own will have, so that a JSON path or a
// decoding can be tried with no cluster. Where the shape varies, it is the one
// most likely to fail, since a check must hold for every rotation.
type Sample struct {
	Text string
	// Known is false if the spec does not settle the shape.
	Known bool
}

// Samples works out each key's Sample once. It is not safe for concurrent use.
type Samples struct {
	spec  *Spec
	found map[Ref]Sample
}

// NewSamples returns the samples of a spec's keys.
func NewSamples(spec *Spec) *Samples { return &Samples{spec: spec, found: map[Ref]Sample{}} }

// Of returns the sample of a declared key.
func (s *Samples) Of(ref Ref) Sample {
	sample, ok := s.found[ref]
	if !ok {
		key := s.key(ref)
		sample = key.Type.rules().sample(key, s)
		s.found[ref] = sample
	}
	return sample
}

func (s *Samples) key(ref Ref) *Key { return s.spec.Secret(ref.Secret).Key(ref.Key) }

func sampleOf(text string) Sample { return Sample{Text: text, Known: true} }

// always is the sample of a type whose values all have one shape.
func always(text string) func(*Key, *Samples) Sample {
	return func(*Key, *Samples) Sample { return sampleOf(text) }
}

func unknownSample(*Key, *Samples) Sample { return Sample{} }
