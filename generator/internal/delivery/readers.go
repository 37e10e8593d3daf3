package delivery

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// readersOf returns the pods that name each of the Secrets, and by namespace the errors of the lists.
func readersOf(ctx context.Context, cluster *kube.Client, secrets map[secretName]bool) (map[secretName][]*pod, map[string]error) {
	namespaces := map[string]bool{}
	for name := range secrets {
		namespaces[name.namespace] = true
	}
	readers, errs := map[secretName][]*pod{}, map[string]error{}
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for namespace := range namespaces {
		group.Go(func() error {
			found, err := readersIn(ctx, cluster, namespace, secrets)
			mutex.Lock()
			defer mutex.Unlock()
			if maps.Copy(readers, found); err != nil {
				errs[namespace] = err
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return readers, errs
}

// readersIn returns, by Secret, the pods of a namespace that read a tracked one.
func readersIn(ctx context.Context, cluster *kube.Client, namespace string, tracked map[secretName]bool) (map[secretName][]*pod, error) {
	// A list that starts again shows its pods twice.
	pods := map[string]*pod{}
	err := cluster.EachPod(ctx, namespace, func(listed *kube.Pod) {
		uses := slices.DeleteFunc(listed.Spec.Uses(), func(use kube.SecretUse) bool { return !tracked[secretName{namespace, use.Secret}] })
		if len(uses) > 0 {
			pods[listed.Metadata.Name] = newPod(listed, slices.Clone(uses))
		}
	})
	findOwners(ctx, cluster, pods)
	readers := map[secretName][]*pod{}
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		for _, use := range pods[name].uses {
			secret := secretName{namespace, use.Secret}
			if known := readers[secret]; len(known) == 0 || known[len(known)-1] != pods[name] {
				readers[secret] = append(known, pods[name])
			}
		}
	}
	return readers, err
}

// findOwners looks up what made the ReplicaSets whose names do not tell. One that cannot be read stays the workload.
func findOwners(ctx context.Context, cluster *kube.Client, pods map[string]*pod) {
	owners := map[report.Object]report.Object{}
	for _, p := range pods {
		set := p.workload
		if set.Kind != kube.KindReplicaSet {
			continue
		}
		if _, asked := owners[set]; !asked {
			owners[set] = set
			if w, _ := cluster.Workload(ctx, set.Kind, set.Namespace, set.Name); w != nil && w.Metadata.Controller().Kind != "" {
				owners[set] = report.Object{Kind: w.Metadata.Controller().Kind, Namespace: set.Namespace, Name: w.Metadata.Controller().Name}
			}
		}
		p.workload = owners[set]
	}
}
