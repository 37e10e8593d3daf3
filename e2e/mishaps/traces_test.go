package mishaps

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const shortest = "- {name: app, data: [{key: password}]}\n"

// podWith makes a pod that mounts the Secret, and reports it in that phase.
func podWith(t *testing.T, s *harness.Site, secret string, phase corev1.PodPhase) {
	t.Helper()
	core := s.Admin.CoreV1()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"}}
	account, err := core.ServiceAccounts(s.Namespace).Create(t.Context(), account, metav1.CreateOptions{})
	harness.Must(t, err)
	pod, err := core.Pods(s.Namespace).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: account.Name}, Spec: corev1.PodSpec{
		ServiceAccountName: account.Name, Containers: []corev1.Container{{Name: "c", Image: "none"}},
		Volumes: []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}}},
	}}, metav1.CreateOptions{})
	harness.Must(t, err)
	pod.Status.Phase = phase
	_, err = core.Pods(s.Namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	harness.Must(t, err)
}

func TestWithNoESOAPodIsATraceOnceItHasStarted(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t)
	podWith(t, s, "app", corev1.PodPending)
	s.Apply(shortest + "- {name: unread, data: [{key: password}]}\n")
	podWith(t, s, "app", corev1.PodRunning)
	s.LoseEverything()

	s.Try("apply").Expect(1).Says("is lost", "started with it")
	harness.Equal(t, "a Secret is made", s.Exists("app") || s.Exists("unread"), false)
}

func TestADeniedSearchStopsOnlyASecretThatHasExisted(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t)
	s.User = s.NewUser(harness.Rule("", "secrets", "get", "list", "create", "update"))
	s.Apply(shortest).Says("taken for a first install", "list pods")
	s.Apply(shortest + "- {name: added, data: [{key: password}]}\n").Says("created")
	s.Lose("app")

	s.Try("apply").Expect(1).Says("cannot be looked for", "--allow-new app")
	harness.Equal(t, "it is made", s.Exists("app"), false)
	s.Do("apply", "--allow-new", "app")
}

func TestHelmNeitherLosesAnAdoptedValueNorRevivesARetiredOne(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t)
	const leaked, token = "Zx81kq0PLmn4Rt7vBc2Ws9Ya", "issuedElsewhere0123"
	chart := t.TempDir()
	harness.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, text := range map[string]string{
		"Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/app.yaml":    "apiVersion: v1\nkind: Secret\nmetadata: {name: app}\nstringData: {password: " + leaked + ", user: shop}",
		"templates/stripe.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: stripe}\nstringData: {token: " + token + "}",
	} {
		harness.Must(t, os.WriteFile(filepath.Join(chart, name), []byte(text), 0o600))
	}
	installer := s.NewUser(harness.Rule("", "secrets", "get", "list", "watch", "create", "update", "patch", "delete"))
	helm := func(args ...string) {
		command := s.Command(args...).As(installer)
		command.Path = harness.MustTool(t, "helm")
		command.Run().Expect(0)
	}
	helm("install", "app", chart)
	s.Apply(shortest+"- {name: stripe, data: [{key: token, type: external}]}\n", "--adopt-only")
	s.Do("rotate", "app")
	current := s.Values("app")

	helm("upgrade", "app", chart, "--force-conflicts")
	harness.Equal(t, "what Helm has written", s.Value("app", "password"), leaked)
	s.Do("apply").Says("was retired")
	harness.Equal(t, "after the upgrade", s.Values("app"), current)

	helm("uninstall", "app")
	s.Do("apply")
	harness.Equal(t, "after the uninstall", s.Values("app"), current)
	harness.Equal(t, "the token", s.Value("stripe", "token"), token)
}
