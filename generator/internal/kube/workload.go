package kube

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// The kinds of Workload.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	KindReplicaSet  = "ReplicaSet"
	// KindRollout is that of Argo Rollouts.
	KindRollout = "Rollout"
	// KindCronJob is the one that has no lasting pods.
	KindCronJob = "CronJob"
)

// workloadVersions has the group and version of each kind.
var workloadVersions = map[string]string{
	KindDeployment: "apps/v1", KindStatefulSet: "apps/v1", KindDaemonSet: "apps/v1", KindReplicaSet: "apps/v1",
	KindRollout: "argoproj.io/v1alpha1", KindCronJob: "batch/v1",
}

// Workload is an object that makes pods from a template.
type Workload struct {
	Kind     string `json:"-"`
	Metadata Meta   `json:"metadata"`
	Spec     struct {
		Replicas       int  `json:"replicas"`
		Paused         bool `json:"paused"`
		UpdateStrategy struct {
			Type          string `json:"type"`
			RollingUpdate struct {
				Partition int `json:"partition"`
			} `json:"rollingUpdate"`
		} `json:"updateStrategy"`
		Template    PodTemplate `json:"template"`
		JobTemplate struct {
			Spec struct {
				Template PodTemplate `json:"template"`
			} `json:"spec"`
		} `json:"jobTemplate"`
		// These are a Rollout's. It replaces the pods that are older than RestartAt, and with a WorkloadRef it has no Template.
		RestartAt   time.Time  `json:"restartAt"`
		WorkloadRef *TypedName `json:"workloadRef"`
	} `json:"spec"`
	Status struct {
		ReadyReplicas          int `json:"readyReplicas"`
		NumberReady            int `json:"numberReady"`
		DesiredNumberScheduled int `json:"desiredNumberScheduled"`
	} `json:"status"`
}

// PodTemplate is what a workload makes its pods from.
type PodTemplate struct {
	Metadata Meta    `json:"metadata"`
	Spec     PodSpec `json:"spec"`
}

// Pod returns the template of the workload's pods.
func (w *Workload) Pod() *PodTemplate {
	if w.Kind == KindCronJob {
		return &w.Spec.JobTemplate.Spec.Template
	}
	return &w.Spec.Template
}

// KeepsOldPods says why a restart would not replace every pod. It is empty if it would.
func (w *Workload) KeepsOldPods() string {
	switch {
	case w.Spec.Paused && w.Kind != KindRollout:
		return "it is paused"
	case w.Spec.UpdateStrategy.Type == "OnDelete":
		return "its updateStrategy is OnDelete"
	case w.Spec.UpdateStrategy.RollingUpdate.Partition > 0:
		return "its updateStrategy has a partition"
	}
	return ""
}

func workloadsOf(kind, namespace string) Collection {
	return Collection{Path: "/apis/" + workloadVersions[kind], Namespace: namespace, Resource: strings.ToLower(kind) + "s"}
}

// Workloads lists the Deployments, StatefulSets, DaemonSets and CronJobs that keep accepts. An empty
// namespace stands for all. With an error it returns those of the kinds that it could read.
func (c *Client) Workloads(ctx context.Context, namespace string, keep func(*Workload) bool) ([]*Workload, error) {
	var all []*Workload
	for _, kind := range []string{KindDeployment, KindStatefulSet, KindDaemonSet, KindCronJob} {
		found, _, err := ListObjects(ctx, c, workloadsOf(kind, namespace), func(w *Workload) bool {
			w.Kind = kind
			return keep(w)
		})
		if err != nil {
			return all, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Workload returns nil if there is none of that name. It needs only the right to list its kind.
func (c *Client) Workload(ctx context.Context, kind, namespace, name string) (*Workload, error) {
	w, err := FindObject[Workload](ctx, c, workloadsOf(kind, namespace), name)
	if w != nil {
		w.Kind = kind
	}
	return w, err
}

// AnnotatePods sets one annotation of a workload's pod template, which replaces
// its pods. It fails with a conflict if the workload has changed since it was read.
func (c *Client) AnnotatePods(ctx context.Context, w *Workload, name, text string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Spec struct {
			Template struct {
				Metadata struct {
					Annotations map[string]string `json:"annotations"`
				} `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	patch.Metadata.ResourceVersion = w.Metadata.ResourceVersion
	patch.Spec.Template.Metadata.Annotations = map[string]string{name: text}
	body, _ := json.Marshal(patch) // Strings always can be.
	return c.Patch(ctx, workloadsOf(w.Kind, w.Metadata.Namespace), w.Metadata.Name, body)
}

// RestartRollout has a Rollout replace its pods that are older than that time. Unlike a change
// to its template, that needs no promotion. It fails with a conflict if the Rollout has changed since it was read.
func (c *Client) RestartRollout(ctx context.Context, w *Workload, at time.Time) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Spec struct {
			RestartAt time.Time `json:"restartAt"`
		} `json:"spec"`
	}
	patch.Metadata.ResourceVersion, patch.Spec.RestartAt = w.Metadata.ResourceVersion, at.UTC()
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Patch(ctx, workloadsOf(w.Kind, w.Metadata.Namespace), w.Metadata.Name, body)
}
