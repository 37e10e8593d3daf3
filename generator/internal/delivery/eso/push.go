package eso

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// loadPushes adds to the consumers the PushSecrets that read our Secrets.
func (inv *Inventory) loadPushes(ctx context.Context) error {
	pushes, err := inv.Operator.PushSecrets(ctx, inv.Namespace)
	for _, push := range pushes {
		l := &LiveConsumer{Consumer: pushConsumer(push), Readings: inv.Catalog().pushed(push)}
		if len(l.Readings) == 0 || !push.Metadata.DeletionTimestamp.IsZero() {
			continue
		}
		inv.readStatus(l, &push.Metadata, &push.Status, push.Status.Conditions.Ready().True())
		l.Cause = l.loss()
		inv.Consumers = append(inv.Consumers, l)
	}
	return err
}

// pushConsumer treats a PushSecret as an ExternalSecret that makes no copy in the cluster.
func pushConsumer(push *api.PushSecret) *Consumer {
	return &Consumer{
		Object:     report.Object{Kind: api.KindPushSecret, Namespace: push.Metadata.Namespace, Name: push.Metadata.Name},
		Spec:       &api.Spec{RefreshInterval: push.Spec.RefreshInterval, Copy: api.CopySpec{CreationPolicy: "None"}},
		pushesOnce: push.Spec.UpdatePolicy == "IfNotExists",
	}
}

// LoadPushesIfAllowed is for a command that can do without them. Few installations have
// any, and an account that was set up for ExternalSecrets alone should get no warning.
func (inv *Inventory) LoadPushesIfAllowed(ctx context.Context) error {
	if err := inv.loadPushes(ctx); !kube.Denied(err) {
		return err
	}
	return nil
}

func (c *Consumer) pushes() bool { return c.Object.Kind == api.KindPushSecret }

// pushed returns what a PushSecret reads of the Secrets in the catalog.
func (c *Catalog) pushed(push *api.PushSecret) []Reading {
	from := push.Spec.Selector.Secret
	names := []string{from.Name}
	if from.Name == "" && from.Selector != nil {
		names = matching(c.names, func(name string) bool {
			labels := c.labels(c.Secrets[name])
			return Yes == matches(from.Selector, func(key string) (string, Answer) {
				label, has := labels[key]
				return label, answerOf(has)
			})
		})
	}
	var all []Reading
	for _, name := range names {
		for _, key := range push.Keys() {
			if s := c.Secrets[name]; s != nil {
				all = append(all, Reading{Reference: &Reference{Remote: &api.RemoteRef{Key: name, Property: key}}, Secret: s, Key: key})
			}
		}
	}
	return all
}
