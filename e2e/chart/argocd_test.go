package chart_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/secretseed/secretseed/e2e/harness"
)

const argo = "argocd.argoproj.io/"

// forArgoCD runs a check on each set of objects that Argo CD may be given.
func forArgoCD(t *testing.T, check func(*testing.T, manifest)) {
	t.Helper()
	t.Run("CronJob", func(t *testing.T) { check(t, render(t, oneSecret, withStore)) })
	t.Run("loop", func(t *testing.T) {
		check(t, render(t, oneSecret, withStore, withLoop, withBackup, withJobAlerts))
	})
	t.Run("kustomize", func(t *testing.T) {
		check(t, kustomize(t, overlay(t, oneSecret, "components: [manifests/argocd/hook]")))
	})
}

func wave(t *testing.T, object *unstructured.Unstructured) int {
	t.Helper()
	n, err := strconv.Atoi(object.GetAnnotations()[argo+"sync-wave"])
	if err != nil {
		t.Fatalf("%s has no wave: %v", object.GetKind(), err)
	}
	return n
}

func TestTheJobIsASyncHookThatCannotBlockALaterSync(t *testing.T) {
	t.Parallel()
	forArgoCD(t, func(t *testing.T, m manifest) {
		job := typed[batchv1.Job](t, m, "Job/secretseed-seed")
		if hook := job.Annotations[argo+"hook"]; hook != "Sync" {
			t.Errorf("the hook is %q: only Sync follows the account and the ConfigMap", hook)
		}
		// Argo CD adds up its own delete policies and Helm's.
		ours, helms := job.Annotations[argo+"hook-delete-policy"], job.Annotations["helm.sh/hook-delete-policy"]
		if ours != "BeforeHookCreation" || helms != "" && helms != "before-hook-creation" {
			t.Errorf("the delete policies are %q and %q", ours, helms)
		}
		if job.Spec.TTLSecondsAfterFinished != nil {
			t.Error("a TTL on a hook can hang a sync")
		}
		if job.Spec.ActiveDeadlineSeconds == nil {
			t.Error("with no deadline, a pod that never starts hangs a sync")
		}
	})
}

func TestOnlyTheJobIsAHook(t *testing.T) {
	t.Parallel()
	forArgoCD(t, func(t *testing.T, m manifest) {
		for id, object := range m {
			if marks := object.GetAnnotations(); object.GetKind() != "Job" && marks[argo+"hook"]+marks["helm.sh/hook"] != "" {
				t.Errorf("%s is a hook, so an edit to it would start no sync", id)
			}
		}
	})
}

func TestWavesPutWhatTheJobNeedsBeforeItAndTheRestAfter(t *testing.T) {
	t.Parallel()
	after := []string{"ClusterSecretStore", "CronJob", "Deployment", "Service", "ServiceMonitor", "PrometheusRule"}
	forArgoCD(t, func(t *testing.T, m manifest) {
		job := wave(t, m["Job/secretseed-seed"])
		if job >= 0 {
			t.Errorf("the Job is in wave %d, not before a parent chart's objects", job)
		}
		for id, object := range m {
			kind, n := object.GetKind(), wave(t, object)
			// The released chart's Role serves until the Job has filled in the new one.
			later := slices.Contains(after, kind) || strings.HasPrefix(kind, "Role") && object.GetName() == "secretseed-store"
			if kind != "Job" && (n == job || n > job != later) {
				t.Errorf("%s is in wave %d, and the Job in %d", id, n, job)
			}
		}
	})
}

func TestNothingSharesOrFollowsTheWaveOfTheCronJob(t *testing.T) {
	t.Parallel()
	m := render(t, oneSecret, withStore)
	last := wave(t, m["CronJob/secretseed"])
	for id, object := range m {
		if object.GetKind() != "CronJob" && wave(t, object) >= last {
			t.Errorf("a failed run of the CronJob would hold up %s", id)
		}
	}
}

func TestObjectsOfOtherOperatorsSkipTheDryRun(t *testing.T) {
	t.Parallel()
	m := render(t, oneSecret, withStore, withLoop, withBackup, withJobAlerts)
	for _, id := range []string{"ClusterSecretStore/global-secrets", "PrometheusRule/secretseed-cronjobs", "ServiceMonitor/secretseed", "PrometheusRule/secretseed"} {
		if !strings.Contains(m[id].GetAnnotations()[argo+"sync-options"], "SkipDryRunOnMissingResource=true") {
			t.Errorf("a missing CRD of %s would stop the whole sync, the Job included", id)
		}
	}
}

func TestNothingAsksReloaderForExtraRuns(t *testing.T) {
	t.Parallel()
	forArgoCD(t, func(t *testing.T, m manifest) {
		text, err := json.Marshal(m)
		harness.Must(t, err)
		if strings.Contains(string(text), "reloader.stakater.com") {
			t.Error("an object has an annotation of Reloader's")
		}
	})
}

func TestTheExampleApplicationRendersAndTracksItsOwnConfigMap(t *testing.T) {
	t.Parallel()
	var app struct {
		Metadata struct{ Name string }
		Spec     struct {
			Destination struct{ Namespace string }
			Source      struct {
				Helm struct {
					FileParameters []struct{ Name string }
					ValuesObject   json.RawMessage
				}
			}
		}
	}
	harness.Must(t, json.Unmarshal(toJSON(t, harness.ReadFile(t, inCheckout(t, "manifests/argocd/application.yaml"))), &app))
	helm, namespace := app.Spec.Source.Helm, app.Spec.Destination.Namespace
	m := parse(t, tool(t, "helm", "template", app.Metadata.Name, inCheckout(t, "manifests/chart"), "--namespace", namespace,
		"-f", tempFile(t, string(helm.ValuesObject)), "--set-file", helm.FileParameters[0].Name+"="+tempFile(t, oneSecret)).Run().Expect(0).Stdout)

	want := "--argocd-tracking-id=" + app.Metadata.Name + ":/ConfigMap:" + namespace + "/" + m["ConfigMap/secretseed"].GetName()
	if args := typed[batchv1.Job](t, m, "Job/secretseed-seed").Spec.Template.Spec.Containers[0].Args; !slices.Contains(args, want) {
		t.Errorf("the Job runs %q, want %s", args, want)
	}
}
