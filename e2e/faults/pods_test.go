package faults_test

import (
	"fmt"
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// pods does the work of a controller and a kubelet. Its pods are only objects, so it keeps
// what each was given. The pod of a StatefulSet asks for restarts. The bare ones read the
// Secret "derived", and stay until the test replaces them.
type pods struct {
	t *testing.T
	f *harness.Fixture
	// reads is the Secret that the StatefulSet reads.
	reads   string
	running map[string]pod
	started int
}

type pod struct {
	*corev1.Pod

	number int
	holds  values
}

func (p pod) bare() bool { return len(p.OwnerReferences) == 0 }

func reading(secret string) corev1.PodSpec {
	from := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}}
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", EnvFrom: []corev1.EnvFromSource{from}}}}
}

// startPods starts one of each kind.
func startPods(t *testing.T, f *harness.Fixture, reads string) *pods {
	t.Helper()
	f.Grant(harness.Rule("", "pods", "list"), harness.Rule("apps", "statefulsets", "list", "patch"))
	_, err := f.Admin.CoreV1().ServiceAccounts(f.Namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	harness.Must(t, err)
	meta := metav1.ObjectMeta{Labels: map[string]string{"app": "web"}, Annotations: map[string]string{"secretseed.dev/on-change": "restart"}}
	_, err = f.Admin.AppsV1().StatefulSets(f.Namespace).Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: reading(reads)}},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	p := &pods{t: t, f: f, reads: reads, running: map[string]pod{}}
	p.startFromTemplate(p.workload())
	p.startBare()
	return p
}

func (p *pods) workload() *appsv1.StatefulSet {
	p.t.Helper()
	workload, err := p.f.Admin.AppsV1().StatefulSets(p.f.Namespace).Get(p.t.Context(), "web", metav1.GetOptions{})
	harness.Must(p.t, err)
	return workload
}

func (p *pods) restarts() int { return int(p.workload().Generation) - 1 }

func (p *pods) start(meta metav1.ObjectMeta, secret string) {
	p.t.Helper()
	p.started++
	meta.Name = fmt.Sprint("reader-of-", secret, "-", p.started)
	created, err := p.f.Admin.CoreV1().Pods(p.f.Namespace).Create(p.t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: reading(secret)}, metav1.CreateOptions{})
	harness.Must(p.t, err)
	p.running[created.Name] = pod{created, p.started, p.f.Values(secret)}
}

func (p *pods) startBare() { p.start(metav1.ObjectMeta{}, "derived") }

func (p *pods) startFromTemplate(workload *appsv1.StatefulSet) {
	meta := workload.Spec.Template.ObjectMeta
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(workload, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	p.start(meta, p.reads)
}

// end reports whether any pod matched.
func (p *pods) end(matches func(pod) bool) (found bool) {
	p.t.Helper()
	for name, running := range p.running {
		if matches(running) {
			harness.Must(p.t, p.f.Admin.CoreV1().Pods(p.f.Namespace).Delete(p.t.Context(), name, metav1.DeleteOptions{}))
			delete(p.running, name)
			found = true
		}
	}
	return found
}

// roll replaces the StatefulSet's pod if its template has changed.
func (p *pods) roll() {
	p.t.Helper()
	workload := p.workload()
	if p.end(func(old pod) bool {
		return !old.bare() && !maps.Equal(old.Annotations, workload.Spec.Template.Annotations)
	}) {
		p.startFromTemplate(workload)
	}
}

// keepLastHolder ends every bare pod but the newest of those that lack the published values.
func (p *pods) keepLastHolder() {
	p.t.Helper()
	published, last := p.f.Values("derived"), 0
	for _, running := range p.running {
		if running.bare() && !maps.Equal(running.holds, published) {
			last = max(last, running.number)
		}
	}
	p.end(func(other pod) bool { return other.bare() && other.number != last })
}

// replaceBare leaves one bare pod, which is plainly newer than every change so far.
func (p *pods) replaceBare() {
	p.t.Helper()
	p.end(pod.bare)
	harness.NextSecond()
	p.startBare()
}
