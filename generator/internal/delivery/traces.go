package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

// Trace is a sign that one of our Secrets, or one of its keys, has had a value.
type Trace struct {
	// Key is empty for the whole Secret, which says nothing about any one key.
	Secret, Key string
	// What is a clause, such as "the Secret shop/db has a copy".
	What string
	// Ours is true if the value certainly came from our namespace.
	Ours bool
}

// Traces looks for signs that the spec's Secrets, and those that their keys are moved from, have
// existed: copies, and pods that have started with a Secret or its copy. It needs no ESO.
// With an error it still returns what it found. [Denied] says whether only rights were lacking.
func (s *Session) Traces(ctx context.Context) ([]Trace, error) {
	copies, unconfirmed, err := eso.Copies(ctx, s.operators, s.scope.Namespace, s.scope.Spec)
	if Denied(err) {
		err = fmt.Errorf("%w; grant the right to list ExternalSecrets and their stores (the chart's consumers.enabled)", err)
	}
	var traces []Trace
	for _, c := range unconfirmed {
		if c.Written {
			// Its keys may be new, so it stands only for the whole Secret.
			copies = append(copies, Copy{Secret: c.Secret, Namespace: c.Namespace, Name: c.Name})
		}
	}
	for _, c := range copies {
		traces = append(traces, Trace{Secret: c.Secret, Key: c.Key, What: fmt.Sprintf("the Secret %s/%s has a copy", c.Namespace, c.Name), Ours: true})
	}
	ofPods, podsErr := s.newPodSearch(unconfirmed).run(ctx, s.cluster)
	return append(traces, ofPods...), errors.Join(unlessAbsent(err), podsErr)
}

// podSearch looks for the pods that have started with one of our Secrets, or with a copy of one.
type podSearch struct {
	namespace string
	ours      map[string]bool
	// copies are those that no sync is on record for, so that only a pod can show that they exist.
	copies map[secretName][]Copy
}

func (s *Session) newPodSearch(unconfirmed []Copy) *podSearch {
	search := &podSearch{namespace: s.scope.Namespace, ours: map[string]bool{}, copies: map[secretName][]Copy{}}
	if s.scope.Spec != nil {
		for _, secret := range s.scope.Spec.Secrets {
			search.ours[secret.Name] = true
		}
	}
	for _, name := range s.scope.Spec.MoveOrigins() {
		search.ours[name] = true
	}
	for _, c := range unconfirmed {
		name := secretName{c.Namespace, c.Name}
		search.copies[name] = append(search.copies[name], c)
	}
	return search
}

// run lists the pods of our namespace, and of those with a copy. Of its errors it returns one, and prefers one that may pass.
func (s *podSearch) run(ctx context.Context, client *kube.Client) ([]Trace, error) {
	wanted := map[string]bool{s.namespace: true}
	for name := range s.copies {
		wanted[name.namespace] = true
	}
	namespaces := slices.Sorted(maps.Keys(wanted))
	traces, errs := make([][]Trace, len(namespaces)), make([]error, len(namespaces))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, namespace := range namespaces {
		group.Go(func() error {
			traces[i], errs[i] = s.tracesIn(ctx, client, namespace)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	if i := slices.IndexFunc(errs, mayPass); i >= 0 {
		return slices.Concat(traces...), errs[i]
	}
	return slices.Concat(traces...), cmp.Or(errs...)
}

// tracesIn names only the first pod for each key, however many replicas there are.
func (s *podSearch) tracesIn(ctx context.Context, client *kube.Client, namespace string) ([]Trace, error) {
	var traces []Trace
	seen := map[Trace]bool{}
	add := func(t Trace, pod *kube.Pod, with string) {
		if !seen[t] {
			seen[t] = true
			t.What = fmt.Sprintf("the pod %s/%s started with %s", namespace, pod.Metadata.Name, with)
			traces = append(traces, t)
		}
	}
	err := client.EachPodEver(ctx, namespace, func(pod *kube.Pod) {
		for _, use := range pod.Received() {
			if namespace == s.namespace && s.ours[use.Secret] {
				add(Trace{Secret: use.Secret, Key: use.Key, Ours: true}, pod, "it")
			}
			for _, c := range s.copies[secretName{namespace, use.Secret}] {
				if c.KeyInCopy == "" || c.KeyInCopy == use.Key {
					add(Trace{Secret: c.Secret, Key: c.Key}, pod, "its copy "+c.Name)
				}
			}
		}
	})
	switch {
	case Denied(err) && namespace == s.namespace:
		err = fmt.Errorf("%w; grant the right to list pods in the namespace %s", err, namespace)
	case Denied(err):
		err = fmt.Errorf("%w; grant the right to list pods in the namespace %s (the chart's workloads.enabled)", err, namespace)
	}
	return traces, err
}
