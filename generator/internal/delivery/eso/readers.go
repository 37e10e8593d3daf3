package eso

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// Readers says, by Secret, what would happen to each consumer if the Changed
// keys of the sources were removed, and the sources that do not Exist with them.
func Readers(ctx context.Context, finder *api.Finder, namespace string, sources []Source) (map[string][]string, error) {
	inv, err := takeInventory(ctx, finder, Scope{Namespace: namespace, Sources: sources, DryRun: true})
	if err != nil {
		return nil, err
	}
	// A ClusterExternalSecret that selects no namespace today may select one tomorrow.
	parents, err := inv.operator.ClusterExternalSecrets(ctx)
	if err != nil {
		return nil, err
	}
	if err := inv.loadPushes(ctx); err != nil {
		return nil, err
	}
	consumers := inv.consumers
	hasChildren := map[string]bool{}
	for _, l := range consumers {
		hasChildren[l.parent] = true
	}
	for _, parent := range parents {
		if c := inv.stores.clusterExternalSecret(parent); c != nil && !hasChildren[parent.Metadata.Name] {
			consumers = append(consumers, &liveConsumer{consumer: c, readings: inv.catalog().readings(c)})
		}
	}
	readers := map[string][]string{}
	for _, l := range consumers {
		for name, sentence := range losses(l.consumer, l.readings) {
			readers[name] = append(readers[name], sentence)
		}
	}
	return readers, nil
}

// losses has a sentence for each Secret of which the consumer would lose something.
func losses(of *consumer, readings []reading) map[string]string {
	lost := slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return r.secret.exists() && !r.changed() })
	sentences := map[string]string{}
	if len(lost) == 0 {
		return sentences
	}
	effect := effectOfLosing(of, lost)
	for _, r := range lost {
		if sentences[r.secret.name] == "" {
			sentences[r.secret.name] = fmt.Sprintf("%s reads %s and %s", of.object, sourceName(r.secret.name, r.key), effect)
		}
	}
	return sentences
}

// effectOfLosing says what the operator would do to a consumer that lost these readings.
func effectOfLosing(c *consumer, lost []reading) string {
	if c.pushes() {
		return "would have nothing to push"
	}
	policy := cmp.Or(c.spec.Copy.DeletionPolicy, "Retain")
	// emptied are the entries that might be left with nothing.
	emptied := map[*reference]bool{}
	for _, r := range lost {
		if r.breaks(policy) {
			return fmt.Sprintf("would fail to sync, leaving old values in Secret %s (deletionPolicy: %s)", c.copyName(), policy)
		}
		if !r.secret.exists() {
			emptied[r.reference] = true
		}
	}
	effect := "would drop those keys from Secret " + c.copyName()
	if len(emptied) == len(c.spec.Data)+len(c.spec.DataFrom) {
		finds := slices.ContainsFunc(lost, func(r reading) bool { return r.find != nil })
		switch {
		case finds && policy == "Delete":
			effect += ", or delete it if nothing else matches"
		case finds && policy == "Retain":
			effect += ", or leave old values in it if nothing else matches"
		case policy == "Delete":
			effect = "would delete Secret " + c.copyName()
		}
	}
	return fmt.Sprintf("%s (deletionPolicy: %s)", effect, policy)
}

// breaks reports whether losing what is read is an error. The Kubernetes
// provider reports only one absence as a deletion: that of an extracted Secret.
func (r reading) breaks(deletionPolicy string) bool {
	switch {
	case r.find != nil:
		return false
	case r.secret.exists():
		return r.key != ""
	}
	return !r.extract || deletionPolicy == "Retain"
}
