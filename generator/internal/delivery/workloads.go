package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// parallelReads bounds the requests for the metadata of copies, which are small.
const parallelReads = 16

// AddWorkloads adds to a finished report the workloads that read each Secret itself and, in
// a tree, each copy's state and workloads. What cannot be read is left out, with a warning.
func (s *Session) AddWorkloads(ctx context.Context, pass *report.Pass) {
	own, targets := s.scope.Namespace, targetsOf(pass)
	users := newUsers()
	for i := range pass.Secrets {
		users.wanted[secretName{own, pass.Secrets[i].Name}] = true
	}
	for name := range targets {
		users.wanted[name] = true
	}
	var err error
	if len(targets) > 0 {
		err = users.readWorkloads(ctx, s.cluster, "")
	} else if err = users.readWorkloads(ctx, s.cluster, own); Denied(err) {
		err = nil // The pods show what runs, and an account for one namespace need not be able to see more.
	}
	err = cmp.Or(err, users.readPods(ctx, s.cluster))
	for i := range pass.Secrets {
		pass.Secrets[i].Workloads = users.describe(secretName{own, pass.Secrets[i].Name}, nil)
	}
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for name, entries := range targets {
		group.Go(func() error { return s.describeCopy(ctx, name, entries, users) })
	}
	consequence := "workloads are not all shown"
	if s.options.Tree {
		consequence = "the tree is incomplete"
	}
	s.warn(&pass.Warnings, consequence, cmp.Or(err, group.Wait()))
}

// targetsOf returns the places where a tree shows each copy that is a Secret.
func targetsOf(pass *report.Pass) map[secretName][]*report.Target {
	targets := map[secretName][]*report.Target{}
	for i := range pass.Secrets {
		for _, consumer := range pass.Secrets[i].Consumers {
			if t := consumer.Target; t != nil && t.Kind == "" {
				name := secretName{consumer.Namespace, t.Name}
				targets[name] = append(targets[name], t)
			}
		}
	}
	return targets
}

func (s *Session) describeCopy(ctx context.Context, name secretName, targets []*report.Target, users *users) error {
	annotations, err := s.cluster.SecretAnnotations(ctx, name.namespace, name.name)
	state := report.TargetPresent
	if apierrors.IsNotFound(err) {
		state, err = report.TargetMissing, nil
	} else if err != nil {
		state, err = report.TargetUnknown, fmt.Errorf("reading Secret %s/%s: %w", name.namespace, name.name, err)
	}
	for _, t := range targets {
		t.State, t.Workloads = state, users.describe(name, annotations)
	}
	return err
}

// users finds what uses some Secrets. Templates show what has no pod at the moment,
// and pods show the workloads of every other kind.
type users struct {
	wanted    map[secretName]bool
	workloads map[secretName][]*kube.Workload
	pods      map[secretName][]*pod
}

func newUsers() *users {
	return &users{wanted: map[secretName]bool{}, workloads: map[secretName][]*kube.Workload{}}
}

// readWorkloads takes an empty namespace for all.
func (u *users) readWorkloads(ctx context.Context, cluster *kube.Client, namespace string) error {
	wantedBy := func(w *kube.Workload) []string {
		return slices.DeleteFunc(w.Pod().Spec.Secrets(), func(name string) bool { return !u.wanted[secretName{w.Metadata.Namespace, name}] })
	}
	workloads, err := cluster.Workloads(ctx, namespace, func(w *kube.Workload) bool { return len(wantedBy(w)) > 0 })
	for _, w := range workloads {
		for _, name := range wantedBy(w) {
			secret := secretName{w.Metadata.Namespace, name}
			u.workloads[secret] = append(u.workloads[secret], w)
		}
	}
	return err
}

// readPods passes over the namespaces whose pods may not be listed.
func (u *users) readPods(ctx context.Context, cluster *kube.Client) error {
	var errs map[string]error
	u.pods, errs = readersOf(ctx, cluster, u.wanted)
	for _, namespace := range slices.Sorted(maps.Keys(errs)) {
		if mayPass(errs[namespace]) {
			return errs[namespace]
		}
	}
	return nil
}

// describe returns the workloads that use a Secret which has those annotations.
func (u *users) describe(secret secretName, annotations map[string]string) []report.Workload {
	var all []report.Workload
	listed := map[kube.TypedName]bool{}
	for _, w := range u.workloads[secret] {
		listed[kube.TypedName{Kind: w.Kind, Name: w.Metadata.Name}] = true
		all = append(all, report.Workload{
			Kind:         w.Kind,
			Name:         w.Metadata.Name,
			Ready:        w.Status.ReadyReplicas + w.Status.NumberReady,
			Desired:      w.Spec.Replicas + w.Status.DesiredNumberScheduled,
			Reload:       reload(w, secret.name, annotations),
			KeepsOldPods: w.KeepsOldPods(),
		})
	}
	index := map[kube.TypedName]int{}
	for _, p := range u.pods[secret] {
		name := kube.TypedName{Kind: p.workload.Kind, Name: p.workload.Name}
		if listed[name] || p.terminating {
			continue
		}
		if _, known := index[name]; !known {
			index[name], all = len(all), append(all, workloadOf(p))
		}
		w := &all[index[name]]
		if w.Desired++; p.ready {
			w.Ready++
		}
	}
	return all
}

// workloadOf describes a workload as far as one of its pods shows it.
func workloadOf(p *pod) report.Workload {
	w := report.Workload{Kind: p.workload.Kind, Name: p.workload.Name, Reload: report.ReloadUnknown}
	switch {
	case p.asksForRestart():
		w.Reload = report.ReloadBySecretseed
	case p.onChange == kube.OnChangeRestart:
		w.KeepsOldPods = cannotRestart(w.Kind)
	case p.onChange == kube.OnChangeIgnore:
		w.Reload = report.ReloadNotNeeded
	}
	return w
}
