package access

import (
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/specs"
)

// Pruning only takes access away, and does so even while a pod uses the copy.
type Pruning struct{ keeper *keeper }

// StartPruning reads the cluster, and writes nothing.
func StartPruning(ctx context.Context, operators *api.Finder, spec *specs.Spec, options Options) Pruning {
	k := newKeeper(operators, spec, options)
	k.prune = true
	k.start(ctx, operators)
	return Pruning{k}
}

// Leaving names the ClusterExternalSecrets that Finish deletes if no Secret is spared.
func (p Pruning) Leaving(ctx context.Context) (names []string) {
	for _, n := range p.keeper.namespaces {
		for _, copier := range n.unwantedCopiers() {
			if !n.keepsCopy(ctx, copier) {
				names = append(names, copier.Metadata.Name)
			}
		}
	}
	return names
}

// Finish does the work. The spared Secrets could not be removed, and their readers stay with them.
func (p Pruning) Finish(ctx context.Context, spared map[string]bool) *Result {
	p.keeper.spared = spared
	inParallel(p.keeper.namespaces, func(n *namespace) { n.keep(ctx) })
	return p.keeper.result
}

// skips reports whether prune is to leave the readers of a Secret alone.
func (k *keeper) skips(name string) bool {
	return k.spared[name] || len(k.Names) > 0 && !slices.Contains(k.Names, name)
}
