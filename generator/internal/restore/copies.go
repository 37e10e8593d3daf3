package restore

import (
	"context"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// Copies reads the Secrets that ESO has made of ours, with the caller's own rights. It is safe for concurrent use.
type Copies struct {
	bySecret map[string][]delivery.Copy
	// read gets each copy once, by its place.
	read map[string]func() (*kube.Secret, error)
	// original gets one of our own Secrets.
	original func(namespace, name string) (*store.Pair, error)
}

// NewCopies makes no request yet. The later ones end with ctx.
func NewCopies(ctx context.Context, client *kube.Client, all []delivery.Copy) *Copies {
	copies := &Copies{bySecret: map[string][]delivery.Copy{}, read: map[string]func() (*kube.Secret, error){}}
	copies.original = func(namespace, name string) (*store.Pair, error) {
		return store.Cluster{Client: client, Namespace: namespace}.Read(ctx, name)
	}
	for _, c := range all {
		copies.bySecret[c.Secret] = append(copies.bySecret[c.Secret], c)
		copies.read[place(c)] = sync.OnceValues(func() (*kube.Secret, error) { return client.Get(ctx, c.Namespace, c.Name) })
	}
	return copies
}

func place(c delivery.Copy) string { return c.Namespace + "/" + c.Name }

// copied is a copy with what it has now, or the reason why that is not known.
type copied struct {
	delivery.Copy
	values state.Values
	err    error
}

// of returns the copies of a Secret that still exist.
func (c *Copies) of(secret string) []copied {
	var all []copied
	for _, one := range c.bySecret[secret] {
		switch stored, err := c.read[place(one)](); {
		case err != nil:
			all = append(all, copied{Copy: one, err: err})
		case stored != nil:
			all = append(all, copied{Copy: one, values: stored.Values})
		}
	}
	return all
}

func (c copied) reads(key string) bool { return c.Key == "" || c.Key == key }

// plain returns the key's value if the copy has it unchanged.
func (c copied) plain(key string) state.Value {
	switch {
	case !c.Plain || !c.reads(key):
		return state.Value{}
	case c.Key == "":
		return c.values[key]
	}
	return c.values[c.KeyInCopy]
}
