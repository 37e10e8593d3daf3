package certificates_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	rootKeys = `
    - {key: root.key, type: privateKey, algorithm: ecdsa}
    - {key: root.crt, type: certificate, from: root.key, isCA: true, commonName: first}`
	leafKeys = `
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: ISSUER, dnsNames: [shop]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}`
	withOverlap = "\n  rotation: {overlap: 1s, generation: 0}\n  data:"
)

func leafUnder(issuer string) string { return strings.Replace(leafKeys, "ISSUER", issuer, 1) }

// applyOneStep applies a spec while a new pod reads the Secret leaf. The pod is older than whatever the run
// publishes, and so it keeps a slow run from outlasting `overlap` and taking the next step as well.
func applyOneStep(t *testing.T, f *harness.Site, spec string) {
	t.Helper()
	harness.Must(t, f.Cluster.AddPod(t.Context(), f.Namespace, "reader", "leaf"))
	f.OK("apply", "-f", spec)
	harness.Must(t, f.Cluster.RemovePod(t.Context(), f.Namespace, "reader"))
}

func TestEachStepOfAReplacementWorksWithTheStepBefore(t *testing.T) {
	apart := "- name: root" + withOverlap + rootKeys + "\n- name: leaf\n  data:" + leafUnder("root/root.crt")
	for name, text := range map[string]string{
		"in two Secrets":    apart,
		"all in one Secret": "- name: leaf" + withOverlap + rootKeys + leafUnder("root.crt"),
		"with an intermediate": "- name: root" + withOverlap + rootKeys + `
- name: middle
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, issuer: root/root.crt}
- name: leaf
  data:` + leafUnder("middle/tls.crt"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			f.GrantEverywhere(harness.Rule("", "pods", "list"))
			f.OK("apply", "-f", f.Spec(text))
			first, spec := f.Values("leaf"), f.Spec(strings.NewReplacer("generation: 0", "generation: 1", "first", "second").Replace(text))
			before := first
			harness.Eventually(t, func() error {
				applyOneStep(t, f, spec)
				after := f.Values("leaf")
				verifyChain(t, f, before["tls.crt"], after["ca.crt"]).Expect(0)
				verifyChain(t, f, after["tls.crt"], before["ca.crt"]).Expect(0)
				if before = after; verifyChain(t, f, first["tls.crt"], after["ca.crt"]).Code == 0 {
					return errors.New("the old root is still trusted")
				}
				return nil
			})
			verify(t, f, "leaf").Expect(0)
		})
	}
}

// Only a real API server says who wrote a key.
func TestOnlyABundleThatSomeoneHasOverwrittenStartsTheWaitAgain(t *testing.T) {
	t.Parallel()
	const again = "starts again"
	f := harness.NewSite(t)
	f.Apply(pinnedSpec("", ""))
	old := f.Value("client", "ca.crt")
	f.Do("rotate", "server")
	harness.NextSecond()
	f.Delete("client")
	if said := f.Do("apply").Stdout; strings.Contains(said, again) {
		t.Errorf("a bundle that was only deleted gave: %s", said)
	}
	f.EditValue("client", "ca.crt", old)
	f.Do("plan").Says(again)
	f.Do("apply").Says(again)
	if said := f.Do("apply").Stdout; strings.Contains(said, again) {
		t.Errorf("the next pass gave: %s", said)
	}
}
