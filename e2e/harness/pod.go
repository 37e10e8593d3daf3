package harness

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddPod makes a pod that has a Secret in its environment. With no kubelet it is only an object, and never runs.
func (c *Cluster) AddPod(ctx context.Context, namespace, name, secret string) error {
	core, account := c.Admin.CoreV1(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := core.ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	from := []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}}}
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", EnvFrom: from}}}
	_, err := core.Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	return err
}

// RemovePod ends such a pod at once.
func (c *Cluster) RemovePod(ctx context.Context, namespace, name string) error {
	return c.Admin.CoreV1().Pods(namespace).Delete(ctx, name, metav1.DeleteOptions{})
}
