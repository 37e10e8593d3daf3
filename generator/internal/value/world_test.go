package value_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

const day = 24 * time.Hour

// world is a spec with its values and a clock. Keys are named as SECRET/KEY.
type world struct {
	t                         fataler
	spec                      *specs.Spec
	now                       time.Time
	values, old, fingerprints map[string]string
	renewAt                   map[string]time.Time
}

func newWorld(t fataler, spec string) *world {
	t.Helper()
	w := &world{t: t, now: now, values: map[string]string{}, old: map[string]string{}, fingerprints: map[string]string{}, renewAt: map[string]time.Time{}}
	w.load(spec)
	return w
}

func (w *world) load(text string) {
	w.t.Helper()
	var err error
	if w.spec, err = specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)}); err != nil {
		w.t.Fatal(err)
	}
}

// pass makes what is missing and derives the rest. It returns the derived keys that changed.
func (w *world) pass(m *value.Maker) (changed []string, err error) {
	input := func(ref specs.Ref) value.Input {
		name := ref.String()
		return value.Input{Key: w.spec.Secret(ref.Secret).Key(ref.Key), Value: state.TextValue(w.values[name]), Old: state.TextValue(w.old[name])}
	}
	for _, secret := range w.spec.Secrets {
		for _, key := range secret.Keys {
			name := secret.Name + "/" + key.Name
			got := holding(w.values[name])
			got.Fingerprint = w.fingerprints[name]
			if key.Type.Derived() {
				got, err = m.Derive(context.Background(), key, input, got, w.now)
			} else if key.Type.Random() && got.Value.Empty() {
				got.Value, err = m.Generate(context.Background(), key)
			}
			if err != nil {
				return changed, err
			}
			if key.Type.Derived() && got.Value.Reveal() != w.values[name] {
				changed = append(changed, name)
			}
			w.values[name], w.renewAt[name], w.fingerprints[name] = got.Value.Reveal(), got.RenewAt, got.Fingerprint
		}
	}
	return changed, nil
}

// try is a real pass, which must agree with the dry run before it and leave nothing to do.
func (w *world) try() ([]string, error) {
	w.t.Helper()
	dry := *w
	dry.values, dry.fingerprints, dry.renewAt = maps.Clone(w.values), maps.Clone(w.fingerprints), map[string]time.Time{}
	planned, planErr := dry.pass(value.NewDryRunMaker())
	changed, err := w.pass(value.NewMaker())
	if !slices.Equal(planned, changed) || fmt.Sprint(planErr) != fmt.Sprint(err) {
		w.t.Fatal("the dry run gave", planned, planErr, "and the real one", changed, err)
	}
	if again, _ := w.pass(value.NewMaker()); len(again) > 0 {
		w.t.Fatal("a second pass changed", again)
	}
	return changed, err
}

func (w *world) apply() []string {
	w.t.Helper()
	changed, err := w.try()
	if err != nil {
		w.t.Fatal(err)
	}
	return changed
}

func (w *world) applyChanges(want ...string) {
	w.t.Helper()
	if changed := w.apply(); !slices.Equal(changed, want) {
		w.t.Fatal("changed", changed, "want", want)
	}
}
