package access

import (
	"context"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

const rbacPath = "/apis/" + kube.RBACGroup + "/v1"

// keptKinds are those of a reading namespace's objects.
var keptKinds = []string{kindRole, api.KindClusterSecretStore, kindAccount, kindBinding, api.KindClusterExternalSecret}

// externalSecret is one that we made, or one that may read the shared store.
type externalSecret struct {
	Metadata kube.Meta          `json:"metadata"`
	Spec     externalSecretSpec `json:"spec"`
	Status   api.Status         `json:"status"`
}

// survey reads the cluster, and returns each namespace that is a reader or has been one.
func (k *keeper) survey(ctx context.Context, operators *api.Finder) (map[string]*namespace, error) {
	var err error
	if k.operator, err = operators.Discover(ctx); err != nil {
		return nil, err
	}
	if k.settings, err = readSettings(ctx, k.operator.Client, k.spec); err != nil {
		return nil, err
	}
	all := map[string]*namespace{}
	named := func(name string) *namespace {
		if all[name] == nil {
			all[name] = &namespace{keeper: k, name: name, found: map[objectID]*object{}, children: map[string]*externalSecret{}}
		}
		return all[name]
	}
	for _, secret := range k.spec.Secrets {
		for _, reader := range secret.Readers {
			n := named(reader.Namespace)
			n.grants = append(n.grants, grant{reader, secret})
		}
	}
	for _, kind := range keptKinds {
		found, err := k.listKept(ctx, kind, "")
		if err != nil {
			return nil, err
		}
		for _, o := range found {
			named(o.Metadata.Labels[readerLabel]).found[o.id()] = o
		}
		// A Role is the first object to be made, and the last to go. But a store outlasts the deletion of the spec's namespace.
		if len(all) == 0 && kind != kindRole {
			return all, nil
		}
	}
	if err := k.findForeign(ctx); err != nil {
		return nil, err
	}
	if err := k.surveyNamespaces(ctx, all); err != nil {
		return nil, err
	}
	return all, k.surveyExternalSecrets(ctx, all)
}

// surveyAgain reads one namespace's objects.
func (n *namespace) surveyAgain(ctx context.Context) error {
	clear(n.found)
	for _, kind := range keptKinds {
		found, err := n.listKept(ctx, kind, n.name)
		if err != nil {
			return err
		}
		for _, o := range found {
			n.found[o.id()] = o
		}
	}
	return nil
}

// listKept lists the release's objects of one kind: those of one reading namespace or, if reader is empty, of all.
func (k *keeper) listKept(ctx context.Context, kind, reader string) ([]*object, error) {
	of := k.collection(kind)
	if reader != "" {
		of.Labels += "," + readerLabel + "=" + reader
	}
	found, err := kube.ListAll[object](ctx, k.client, of)
	for _, o := range found {
		o.Kind = kind
	}
	return found, err
}

func (k *keeper) surveyNamespaces(ctx context.Context, all map[string]*namespace) error {
	existing, err := k.operator.Namespaces(ctx)
	for _, one := range existing {
		if n := all[one.Metadata.Name]; n != nil {
			n.stored = one
		}
	}
	return err
}

func (k *keeper) surveyExternalSecrets(ctx context.Context, all map[string]*namespace) error {
	err := k.listConsumers(ctx)
	for _, e := range k.consumers {
		if n := all[e.Metadata.Namespace]; n != nil {
			n.children[e.Metadata.Name] = e
		}
	}
	return err
}

func (k *keeper) listConsumers(ctx context.Context) (err error) {
	if k.consumers == nil {
		k.consumers, err = kube.ListAll[externalSecret](ctx, k.client, k.operator.Collection("externalsecrets"))
	}
	return err
}

// findForeign looks for Secrets of other owners, which declaring them must not give anyone. The pass itself reports them.
func (k *keeper) findForeign(ctx context.Context) (err error) {
	if k.foreign == nil && !k.prune && slices.ContainsFunc(k.spec.Secrets, func(s *specs.Secret) bool { return !k.isPublished(s.Name) }) {
		others := state.OwnerLabel + "," + state.OwnerLabel + "!=" + k.spec.Owner
		k.foreign, err = k.client.Names(ctx, kube.Query{Namespace: k.spec.Namespace, Selector: others, PageSize: kube.PageSize})
	}
	return err
}

// collection is the release's objects of one kind.
func (k *keeper) collection(kind string) kube.Collection {
	of := k.operator.Collection(strings.ToLower(kind) + "s")
	switch kind {
	case kindAccount:
		of.Path, of.Namespace = kube.CorePath, k.spec.Namespace
	case kindRole, kindBinding:
		of.Path, of.Namespace = rbacPath, k.spec.Namespace
	}
	of.Labels = readerLabel + "," + storeLabel + "=" + k.settings.Store
	return of
}
