package eso

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// copiesInTree finds each consumer's copy and the workloads that use it. With an
// error it still returns what it could read.
func (inv *Inventory) copiesInTree(ctx context.Context) (map[*LiveConsumer]*report.Target, error) {
	if len(inv.Consumers) == 0 {
		return nil, nil
	}
	users, listErr := inv.workloadsBySecret(ctx)
	copies := map[*LiveConsumer]*report.Target{}
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, l := range inv.Consumers {
		if l.Spec.Copy.CreationPolicy == "None" {
			continue
		}
		copied := &report.Target{Name: l.CopyName()}
		copies[l] = copied
		if manifest := l.Spec.Copy.Manifest; manifest != nil {
			// Only the consumer's status tells of an object of another kind.
			if copied.Kind, copied.State = manifest.Kind, report.TargetUnknown; l.Healthy {
				copied.State = report.TargetPresent
			}
			continue
		}
		workloads := users[report.Object{Namespace: l.Object.Namespace, Name: copied.Name}]
		group.Go(func() error { return inv.describeCopy(ctx, l.Object.Namespace, copied, workloads) })
	}
	return copies, cmp.Or(listErr, group.Wait())
}

func (inv *Inventory) workloadsBySecret(ctx context.Context) (map[report.Object][]*kube.Workload, error) {
	namespaces := map[string]bool{}
	for _, l := range inv.Consumers {
		namespaces[l.Object.Namespace] = true
	}
	workloads, err := inv.Operator.Workloads(ctx, func(w *kube.Workload) bool { return namespaces[w.Metadata.Namespace] })
	users := map[report.Object][]*kube.Workload{}
	for _, w := range workloads {
		for _, name := range w.Pod().Spec.Secrets() {
			secret := report.Object{Namespace: w.Metadata.Namespace, Name: name}
			users[secret] = append(users[secret], w)
		}
	}
	return users, err
}

func (inv *Inventory) describeCopy(ctx context.Context, namespace string, copied *report.Target, workloads []*kube.Workload) error {
	annotations, err := inv.Operator.SecretAnnotations(ctx, namespace, copied.Name)
	for _, w := range workloads {
		copied.Workloads = append(copied.Workloads, report.Workload{
			Kind:         w.Kind,
			Name:         w.Metadata.Name,
			Ready:        w.Status.ReadyReplicas + w.Status.NumberReady,
			Desired:      w.Spec.Replicas + w.Status.DesiredNumberScheduled,
			Reload:       reload(w, copied.Name, annotations),
			KeepsOldPods: w.KeepsOldPods(),
		})
	}
	switch {
	case err == nil:
		copied.State = report.TargetPresent
	case apierrors.IsNotFound(err):
		copied.State = report.TargetMissing
	default:
		copied.State = report.TargetUnknown
		return fmt.Errorf("reading Secret %s/%s: %w", namespace, copied.Name, err)
	}
	return nil
}

// The annotations of Reloader. It looks for them on a workload, and if there are none, on its pod template.
const (
	reloadAuto        = "reloader.stakater.com/auto"
	reloadAutoSecrets = "secret.reloader.stakater.com/auto"
	reloadNamed       = "secret.reloader.stakater.com/reload"
	reloadSearch      = "reloader.stakater.com/search"
	reloadExcluded    = "secrets.exclude.reloader.stakater.com/reload"
	reloadMatch       = "reloader.stakater.com/match"
	reloadIgnore      = "reloader.stakater.com/ignore"
)

// reload says how a workload comes to use a new value of the Secret with that name and those annotations.
func reload(w *kube.Workload, secret string, secretAnnotations map[string]string) report.Reload {
	own := w.Metadata.Annotations
	asks := own
	if own[reloadAuto]+own[reloadAutoSecrets]+own[reloadNamed]+own[reloadSearch] == "" {
		asks = w.Pod().Metadata.Annotations
	}
	named := func(pattern string) bool {
		matched, _ := regexp.MatchString("^"+pattern+"$", secret) // A broken pattern matches nothing.
		return matched
	}
	switch onChange := w.Pod().Metadata.Annotations[kube.OnChangeAnnotation]; {
	case w.Kind == kube.KindCronJob:
		return report.ReloadAtNextRun
	case onChange == kube.OnChangeRestart:
		return report.ReloadBySecretseed
	case onChange == kube.OnChangeIgnore:
		return report.ReloadNotNeeded
	case secretAnnotations[reloadIgnore] == "true", slices.Contains(commaList(own[reloadExcluded]), secret):
		return report.ReloadManual
	case isTrue(asks[reloadAuto]), isTrue(asks[reloadAutoSecrets]),
		slices.ContainsFunc(commaList(asks[reloadNamed]), named),
		asks[reloadSearch] == "true" && secretAnnotations[reloadMatch] == "true":
		return report.ReloadByReloader
	}
	return report.ReloadManual
}

func commaList(text string) []string { return strings.Split(strings.ReplaceAll(text, " ", ""), ",") }

func isTrue(text string) bool {
	yes, _ := strconv.ParseBool(text)
	return yes
}
