package restore

import (
	"context"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// CopyReader reads values back from the Secrets that ESO made, with the caller's own rights.
type CopyReader struct {
	Client *kube.Client
	Copies []delivery.Copy
}

// Missing returns a value for each random and external key that the pair lacks and
// whose plain copies all agree. The entries say why it has none for the others that have copies.
func (r CopyReader) Missing(ctx context.Context, secret *specs.Secret, pair *store.Pair) (state.Values, []report.Entry, error) {
	values := state.Values{}
	var entries []report.Entry
	for _, key := range secret.Keys {
		if !plan.Kept(key) || !pair.Key(key.Name).Latest().Empty() {
			continue
		}
		v, problem, err := r.read(ctx, specs.Ref{Secret: secret.Name, Key: key.Name}, key.MovedFrom)
		switch {
		case err != nil:
			return nil, nil, err
		case problem != "":
			entries = append(entries, report.Entry{Key: key.Name, Action: report.Blocked, Why: problem})
		case !v.Empty():
			values[key.Name] = v
		}
	}
	return values, entries, nil
}

// read falls back on the copies of the key's former name, which may be nil.
func (r CopyReader) read(ctx context.Context, ref specs.Ref, former *specs.Ref) (v state.Value, problem string, err error) {
	var first string
	for _, c := range r.Copies {
		if !c.Plain || c.Secret != ref.Secret || c.Key != "" && c.Key != ref.Key {
			continue
		}
		where, key := c.Namespace+"/"+c.Name, c.KeyInCopy
		if c.Key == "" {
			key = ref.Key
		}
		copied, err := r.Client.Get(ctx, c.Namespace, c.Name)
		switch {
		case err != nil && ctx.Err() != nil:
			return state.Value{}, "", err
		case err != nil:
			return state.Value{}, fmt.Sprintf("its copy in %s cannot be read, so it may disagree with the others: %v", where, err), nil
		case copied == nil || !copied.Values.Has(key):
		case v.Empty():
			v, first = copied.Values[key], where
		case !v.Equal(copied.Values[key]):
			return state.Value{}, fmt.Sprintf("its copies in %s and %s differ; find out which is right, and `set` that", first, where), nil
		}
	}
	if v.Empty() && former != nil {
		return r.read(ctx, *former, nil)
	}
	return v, "", nil
}
