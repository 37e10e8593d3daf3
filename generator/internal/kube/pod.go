package kube

import (
	"context"
	"slices"
	"strings"
	"time"
)

// OnChangeAnnotation says what should happen to the pod that has it when a key that it reads changes.
const OnChangeAnnotation = "secretseed.dev/on-change"

// The values of the OnChangeAnnotation.
const (
	OnChangeRestart = "restart"
	OnChangeIgnore  = "ignore"
)

// Pod has what tells which Secrets a pod reads, and since when.
type Pod struct {
	Metadata struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		UID               string            `json:"uid"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
		OwnerReferences   []Owner           `json:"ownerReferences"`
		CreationTimestamp time.Time         `json:"creationTimestamp"`
		DeletionTimestamp time.Time         `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec   PodSpec `json:"spec"`
	Status struct {
		Phase                      string            `json:"phase"`
		Conditions                 []podCondition    `json:"conditions"`
		ContainerStatuses          []containerStatus `json:"containerStatuses"`
		InitContainerStatuses      []containerStatus `json:"initContainerStatuses"`
		EphemeralContainerStatuses []containerStatus `json:"ephemeralContainerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name         string         `json:"name"`
	RestartCount int            `json:"restartCount"`
	State        containerState `json:"state"`
	LastState    containerState `json:"lastState"`
}

type containerState struct {
	Running    struct{ StartedAt time.Time } `json:"running"`
	Terminated struct{ StartedAt time.Time } `json:"terminated"`
}

// started is false for a container that was given up while it waited, whose end has no start.
func (c containerStatus) started() bool {
	return c.RestartCount > 0 || !c.State.Running.StartedAt.IsZero() ||
		!c.State.Terminated.StartedAt.IsZero() || !c.LastState.Terminated.StartedAt.IsZero()
}

// Received returns the uses without which the pod could not have come as far as it has.
// A container needs its own environment to start, and every volume of the pod.
func (p *Pod) Received() []SecretUse {
	// A pod has either phase only once each of its containers has been started.
	all := p.Status.Phase == "Running" || p.Status.Phase == "Succeeded"
	started := map[string]bool{}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses, p.Status.EphemeralContainerStatuses) {
		if c.started() {
			started[c.Name] = true
		}
	}
	waits := func(c container) bool { return !started[c.Name] }
	reached := p.Spec
	reached.EphemeralContainers = slices.DeleteFunc(slices.Clone(reached.EphemeralContainers), waits)
	if !all {
		if len(started) == 0 {
			return nil
		}
		reached.Containers = slices.DeleteFunc(slices.Clone(reached.Containers), waits)
		reached.InitContainers = slices.DeleteFunc(slices.Clone(reached.InitContainers), waits)
	}
	return slices.DeleteFunc(reached.Uses(), func(use SecretUse) bool { return use.Optional })
}

// Ended reports whether all of the pod's containers have stopped for good.
func (p *Pod) Ended() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// FirstStart is the earliest start of a container, on the node's clock. It is zero if none has started.
func (p *Pod) FirstStart() time.Time {
	var first time.Time
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		for _, start := range []time.Time{c.State.Running.StartedAt, c.State.Terminated.StartedAt} {
			if !start.IsZero() && (first.IsZero() || start.Before(first)) {
				first = start
			}
		}
	}
	return first
}

// Ready reports whether the pod serves.
func (p *Pod) Ready() bool {
	return slices.Contains(p.Status.Conditions, podCondition{"Ready", "True"})
}

type podCondition struct{ Type, Status string }

// Controller names what made the pod, and is zero if nothing did. A Deployment or a Rollout
// names its ReplicaSet after itself and a label of the pod, so it is found with no request.
func (p *Pod) Controller() TypedName {
	owner := controllerAmong(p.Metadata.OwnerReferences)
	for _, maker := range [][2]string{{KindRollout, "rollouts-pod-template-hash"}, {KindDeployment, "pod-template-hash"}} {
		if name, ok := strings.CutSuffix(owner.Name, "-"+p.Metadata.Labels[maker[1]]); ok && owner.Kind == KindReplicaSet {
			return TypedName{Kind: maker[0], Name: name}
		}
	}
	return owner
}

// PodSpec has the places where a pod can name a Secret.
type PodSpec struct {
	Containers          []container `json:"containers"`
	InitContainers      []container `json:"initContainers"`
	EphemeralContainers []container `json:"ephemeralContainers"`
	Volumes             []volume    `json:"volumes"`
}

// volume has every kind of volume that can name a Secret.
type volume struct {
	Secret, AzureFile secretVolume
	Projected         struct {
		Sources []struct{ Secret secretVolume }
	}
	CSI                                                        struct{ NodePublishSecretRef secretRef }
	CephFS, Cinder, FlexVolume, ISCSI, RBD, ScaleIO, StorageOS struct{ SecretRef secretRef }
}

func (v *volume) uses() []SecretUse {
	uses := slices.Concat(v.Secret.uses(), v.AzureFile.uses())
	for _, source := range v.Projected.Sources {
		uses = append(uses, source.Secret.uses()...)
	}
	for _, ref := range []secretRef{
		v.CSI.NodePublishSecretRef, v.CephFS.SecretRef, v.Cinder.SecretRef, v.FlexVolume.SecretRef,
		v.ISCSI.SecretRef, v.RBD.SecretRef, v.ScaleIO.SecretRef, v.StorageOS.SecretRef,
	} {
		if ref.Name != "" {
			uses = append(uses, ref.use(true))
		}
	}
	return uses
}

type container struct {
	Name string `json:"name"`
	Env  []struct {
		Name      string `json:"name"`
		ValueFrom struct {
			SecretKeyRef secretRef `json:"secretKeyRef"`
		} `json:"valueFrom"`
	} `json:"env"`
	EnvFrom []struct {
		SecretRef secretRef `json:"secretRef"`
	} `json:"envFrom"`
}

type secretRef struct {
	Name, Key string
	Optional  bool
}

func (r secretRef) use(mounted bool) SecretUse {
	return SecretUse{Secret: r.Name, Key: r.Key, Mounted: mounted, Optional: r.Optional}
}

// secretVolume has SecretName in a volume of its own, and Name in a projected one.
type secretVolume struct {
	SecretName string                 `json:"secretName"`
	Name       string                 `json:"name"`
	Items      []struct{ Key string } `json:"items"`
	Optional   bool                   `json:"optional"`
}

// SecretUse is one place where a pod takes from a Secret.
type SecretUse struct {
	Secret string
	// Key is empty for every key.
	Key string
	// Mounted is true for a volume, and false for the environment.
	Mounted bool
	// Optional is true if the pod starts without it too.
	Optional bool
}

// Uses returns all that the pod takes from Secrets. It leaves out imagePullSecrets:
// the kubelet reads those anew for each pull, and a pod starts without them.
func (p *PodSpec) Uses() []SecretUse {
	var uses []SecretUse
	for _, c := range slices.Concat(p.Containers, p.InitContainers, p.EphemeralContainers) {
		for _, env := range c.Env {
			uses = append(uses, env.ValueFrom.SecretKeyRef.use(false))
		}
		for _, from := range c.EnvFrom {
			uses = append(uses, from.SecretRef.use(false))
		}
	}
	for i := range p.Volumes {
		uses = append(uses, p.Volumes[i].uses()...)
	}
	return slices.DeleteFunc(uses, func(use SecretUse) bool { return use.Secret == "" })
}

func (v secretVolume) uses() []SecretUse {
	name := v.SecretName + v.Name
	if name == "" {
		return nil
	}
	if len(v.Items) == 0 {
		return []SecretUse{{Secret: name, Mounted: true, Optional: v.Optional}}
	}
	var uses []SecretUse
	for _, item := range v.Items {
		uses = append(uses, SecretUse{Secret: name, Key: item.Key, Mounted: true, Optional: v.Optional})
	}
	return uses
}

// Secrets names, once each, the Secrets that the pod's containers see.
func (p *PodSpec) Secrets() []string {
	var names []string
	for _, use := range p.Uses() {
		names = append(names, use.Secret)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// HasVariable reports whether match accepts the name of a variable that a container sets.
func (p *PodSpec) HasVariable(match func(name string) bool) bool {
	for _, c := range slices.Concat(p.Containers, p.InitContainers) {
		for _, env := range c.Env {
			if match(env.Name) {
				return true
			}
		}
	}
	return false
}

func podsIn(namespace string) Collection {
	return Collection{Path: CorePath, Namespace: namespace, Resource: "pods"}
}

// EachPod shows visit each pod of a namespace that has not ended. It may show one twice.
func (c *Client) EachPod(ctx context.Context, namespace string, visit func(*Pod)) error {
	pods := podsIn(namespace)
	pods.Fields = "status.phase!=Succeeded,status.phase!=Failed"
	_, _, err := ListObjects(ctx, c, pods, func(p *Pod) bool {
		if !p.Ended() {
			visit(p)
		}
		return false
	})
	return err
}

// EachPodEver is EachPod with the pods that have ended too.
func (c *Client) EachPodEver(ctx context.Context, namespace string, visit func(*Pod)) error {
	_, _, err := ListObjects(ctx, c, podsIn(namespace), func(p *Pod) bool {
		visit(p)
		return false
	})
	return err
}

// Pod returns nil if there is no pod of that name. It needs only the right to list pods.
func (c *Client) Pod(ctx context.Context, namespace, name string) (*Pod, error) {
	return FindObject[Pod](ctx, c, podsIn(namespace), name)
}
