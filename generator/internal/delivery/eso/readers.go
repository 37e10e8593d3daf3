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
// The ClusterExternalSecrets that are leaving too do not count.
func Readers(ctx context.Context, finder *api.Finder, namespace string, sources []Source, leaving ...string) (map[string][]string, error) {
	inv, err := takeInventory(ctx, finder, Scope{Namespace: namespace, Sources: sources, DryRun: true})
	if err != nil {
		return nil, err
	}
	// A ClusterExternalSecret that selects no namespace today may select one tomorrow.
	parents, err := inv.Operator.ClusterExternalSecrets(ctx)
	if err != nil {
		return nil, err
	}
	if err := inv.loadPushes(ctx); err != nil {
		return nil, err
	}
	consumers := inv.Consumers
	hasChildren := map[string]bool{}
	for _, l := range consumers {
		hasChildren[l.Parent] = true
	}
	for _, parent := range parents {
		if c := inv.Stores.ClusterExternalSecret(parent); c != nil && !hasChildren[parent.Metadata.Name] {
			consumers = append(consumers, &LiveConsumer{Consumer: c, Parent: parent.Metadata.Name, Readings: inv.Catalog().Readings(c)})
		}
	}
	readers := map[string][]string{}
	for _, l := range slices.DeleteFunc(consumers, func(l *LiveConsumer) bool { return slices.Contains(leaving, l.Parent) }) {
		for name, sentence := range losses(l.Consumer, l.Readings) {
			readers[name] = append(readers[name], sentence)
		}
	}
	return readers, nil
}

// losses has a sentence for each Secret of which the consumer would lose something.
func losses(of *Consumer, readings []Reading) map[string]string {
	lost := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return r.Secret.exists() && !r.changed() })
	sentences := map[string]string{}
	if len(lost) == 0 {
		return sentences
	}
	effect := effectOfLosing(of, lost)
	for _, r := range lost {
		if sentences[r.Secret.Name] == "" {
			sentences[r.Secret.Name] = fmt.Sprintf("%s reads %s and %s", of.Object, KeyName(r.Secret.Name, r.Key), effect)
		}
	}
	return sentences
}

// effectOfLosing says what the operator would do to a consumer that lost these readings.
func effectOfLosing(c *Consumer, lost []Reading) string {
	if c.pushes() {
		return "would have nothing to push"
	}
	policy := cmp.Or(c.Spec.Copy.DeletionPolicy, "Retain")
	// emptied are the entries that might be left with nothing.
	emptied := map[*Reference]bool{}
	for _, r := range lost {
		if r.breaks(policy) {
			return fmt.Sprintf("would fail to sync, leaving old values in Secret %s (deletionPolicy: %s)", c.CopyName(), policy)
		}
		if !r.Secret.exists() {
			emptied[r.Reference] = true
		}
	}
	effect := "would drop those keys from Secret " + c.CopyName()
	if len(emptied) == len(c.Spec.Data)+len(c.Spec.DataFrom) {
		finds := slices.ContainsFunc(lost, func(r Reading) bool { return r.Find != nil })
		switch {
		case finds && policy == "Delete":
			effect += ", or delete it if nothing else matches"
		case finds && policy == "Retain":
			effect += ", or leave old values in it if nothing else matches"
		case policy == "Delete":
			effect = "would delete Secret " + c.CopyName()
		}
	}
	return fmt.Sprintf("%s (deletionPolicy: %s)", effect, policy)
}

// breaks reports whether losing what is read is an error. The Kubernetes
// provider reports only one absence as a deletion: that of an extracted Secret.
func (r Reading) breaks(deletionPolicy string) bool {
	switch {
	case r.Find != nil:
		return false
	case r.Secret.exists():
		return r.Key != ""
	}
	return !r.Extract || deletionPolicy == "Retain"
}
