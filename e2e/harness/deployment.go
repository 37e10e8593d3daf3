package harness

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Deployment has one Secret in its environment, and asks to be restarted when that changes. The
// control plane has no controllers and no kubelet, so the test starts and ends its pods, which are only objects.
type Deployment struct {
	f    *Fixture
	name string
}

// Deploy creates a Deployment with no pod, and lets the fixture's user restart it.
func (f *Fixture) Deploy(name, secret string) *Deployment {
	f.t.Helper()
	f.Grant(Rule("apps", "deployments", "get", "list", "patch"))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := f.Admin.CoreV1().ServiceAccounts(f.Namespace).Create(f.t.Context(), account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		Must(f.t, err)
	}
	from := []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}}}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}, Annotations: map[string]string{"secretseed.dev/on-change": "restart"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", EnvFrom: from}}},
	}
	_, err := f.Admin.AppsV1().Deployments(f.Namespace).Create(f.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, metav1.CreateOptions{})
	Must(f.t, err)
	return &Deployment{f, name}
}

func (d *Deployment) read() *appsv1.Deployment {
	d.f.t.Helper()
	object, err := d.f.Admin.AppsV1().Deployments(d.f.Namespace).Get(d.f.t.Context(), d.name, metav1.GetOptions{})
	Must(d.f.t, err)
	return object
}

// Restarts counts the changes to the Deployment's pod template.
func (d *Deployment) Restarts() int {
	d.f.t.Helper()
	return int(d.read().Generation - 1)
}

// StartPod makes a running pod from the template as it is now.
func (d *Deployment) StartPod(name string) {
	d.f.t.Helper()
	owner, pods := d.read(), d.f.Admin.CoreV1().Pods(d.f.Namespace)
	pod := &corev1.Pod{ObjectMeta: owner.Spec.Template.ObjectMeta, Spec: owner.Spec.Template.Spec}
	replicaSet := &metav1.ObjectMeta{Name: d.name + "-hash", UID: owner.UID}
	pod.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = name, "hash"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	pod, err := pods.Create(d.f.t.Context(), pod, metav1.CreateOptions{})
	Must(d.f.t, err)

	now := metav1.Now()
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Image: "app", Ready: true, Started: new(true), State: running}}
	_, err = pods.UpdateStatus(d.f.t.Context(), pod, metav1.UpdateOptions{})
	Must(d.f.t, err)
}

// EndPod removes a pod at once.
func (d *Deployment) EndPod(name string) {
	d.f.t.Helper()
	Must(d.f.t, d.f.Admin.CoreV1().Pods(d.f.Namespace).Delete(d.f.t.Context(), name, metav1.DeleteOptions{}))
}
