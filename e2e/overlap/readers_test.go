package overlap

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// The mirror is kept by the test, with the annotations that Reflector documents.
func TestAMirrorAndItsPodHoldTheOldValue(t *testing.T) {
	t.Parallel()
	const reflector = "reflector.v1.k8s.emberstack.com/"
	f, shop := harness.New(t), emptyScene(t, harness.New(t), nil)
	f.GrantEverywhere(listPods)
	spec := f.Spec(`[{name: signer, rotation: {overlap: 1h}, data: [{key: current}, {key: before, type: previous, from: current}],
  annotations: {` + reflector + `reflection-allowed: "true", ` + reflector + `reflection-auto-enabled: "true"}}]`)
	f.OK("apply", "-f", spec)
	old := f.Value("signer", "current")
	mirror := harness.NewSecret("signer", f.Values("signer"))
	mirror.Annotations = map[string]string{reflector + "reflects": f.Namespace + "/signer"}
	shop.Create(mirror)
	shop.addPod("web", "signer", "current")
	revoke := func() harness.Result { return f.Run("revoke", "-f", spec, "signer") }

	f.OK("rotate", "-f", spec, "signer")
	revoke().Expect(1).Says("Reflector may mirror it", "resourceNames: [signer]")

	f.GrantEverywhere(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"signer"}, Verbs: []string{"list"}})
	revoke().Expect(1).Says("Secret "+shop.Namespace+"/signer", "Pod "+shop.Namespace+"/web")

	shop.Edit("signer", func(s *corev1.Secret) { s.Data = f.Secret("signer").Data })
	revoke().Expect(1).Says("Pod " + shop.Namespace + "/web")
	if f.Value("signer", "before") != old {
		t.Fatal("the old value was revoked under a pod")
	}

	shop.removePod("web")
	nextSecond()
	shop.addPod("new", "signer", "current")
	f.GrantEverywhere(harness.Rule("", "secrets", "list"))
	revoke().Expect(0)
}

func TestAPodOfAnyControllerHoldsThroughACSIVolumeAndIsShown(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	s, spec := emptyScene(t, f, nil), f.Spec(signingKey)
	f.OK("apply", "-f", spec)
	volume := corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "smb.csi.k8s.io", NodePublishSecretRef: &corev1.LocalObjectReference{Name: "signer"}}}
	s.createPod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "files-0", Annotations: map[string]string{"secretseed.dev/on-change": "restart"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Share", Name: "files", UID: "1", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{{Name: "v", VolumeSource: volume}}},
	})
	f.OK("status", "-f", spec).Says("read by Share files")
	f.OK("status", "-f", spec, "--tree").Says("└─ Share files  0/1 ready, its pods will not restart")

	f.OK("rotate", "-f", spec, "signer", "--wait").Says("Share "+f.Namespace+"/files", "cannot restart the kind Share")
	f.Run("revoke", "-f", spec, "signer").Expect(1).Says("files-0")
	s.removePod("files-0")
	f.OK("revoke", "-f", spec, "signer")
}
