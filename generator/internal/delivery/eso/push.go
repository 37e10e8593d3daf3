package eso

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// loadPushes adds to the consumers the PushSecrets that read our Secrets.
func (inv *inventory) loadPushes(ctx context.Context) error {
	pushes, err := inv.operator.PushSecrets(ctx, inv.Namespace)
	for _, push := range pushes {
		// It is refreshed as an ExternalSecret is that makes no copy in the cluster.
		c := &consumer{
			object: report.Object{Kind: api.KindPushSecret, Namespace: inv.Namespace, Name: push.Metadata.Name},
			spec:   &api.Spec{RefreshInterval: push.Spec.RefreshInterval, Copy: api.CopySpec{CreationPolicy: "None"}},
		}
		l := &liveConsumer{consumer: c, readings: inv.catalog().pushed(push)}
		if len(l.readings) == 0 || !push.Metadata.DeletionTimestamp.IsZero() {
			continue
		}
		inv.readStatus(l, &push.Metadata, &push.Status, push.Status.Conditions.Ready().True())
		l.cause = l.loss()
		inv.consumers = append(inv.consumers, l)
	}
	return err
}

// loadPushesIfAllowed is for a command that can do without them. Few installations have
// any, and an account that was set up for ExternalSecrets alone should get no warning.
func (inv *inventory) loadPushesIfAllowed(ctx context.Context) error {
	if err := inv.loadPushes(ctx); !kube.Denied(err) {
		return err
	}
	return nil
}

func (c *consumer) pushes() bool { return c.object.Kind == api.KindPushSecret }

// pushed returns what a PushSecret reads of the Secrets in the catalog.
func (c *catalog) pushed(push *api.PushSecret) []reading {
	from := push.Spec.Selector.Secret
	names := []string{from.Name}
	if from.Name == "" && from.Selector != nil {
		names = matching(c.names, func(name string) bool {
			labels := c.labels(c.secrets[name])
			return yes == matches(from.Selector, func(key string) (string, answer) {
				label, has := labels[key]
				return label, answerOf(has)
			})
		})
	}
	var all []reading
	for _, name := range names {
		for _, key := range push.Keys() {
			if s := c.secrets[name]; s != nil {
				all = append(all, reading{reference: &reference{remote: &api.RemoteRef{Key: name, Property: key}}, secret: s, key: key})
			}
		}
	}
	return all
}
