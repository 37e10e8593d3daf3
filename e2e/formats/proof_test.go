package formats_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// proofOf spells out the stored format of the proof that a hash follows its input.
func proofOf(hash, input string) string {
	mac := hmac.New(sha256.New, []byte(hash))
	mac.Write([]byte(input))
	return "1:" + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:16])
}

func TestAHashWithAProofIsNotVerifiedAgain(t *testing.T) {
	t.Parallel()
	f := applied(t, chain)
	password := f.Value("own", "password")
	for _, name := range []string{"own", "other"} {
		// No verification could pass this hash, so only its proof can keep it.
		f.Edit(name, func(s *corev1.Secret) {
			hash, state := string(s.Data["hash"]), s.Annotations[harness.StateAnnotation]
			if !strings.Contains(state, proofOf(hash, password)) {
				t.Fatalf("%s has no proof in %s", name, state)
			}
			forged := strings.Replace(hash, "$04$", "$05$", 1)
			s.Data["hash"] = []byte(forged)
			s.Annotations[harness.StateAnnotation] = strings.Replace(state, proofOf(hash, password), proofOf(forged, password), 1)
		})
	}
	f.ExpectSettled()
}

func TestAnAdoptedHashGetsItsProof(t *testing.T) {
	t.Parallel()
	// Written by Apache's htpasswd.
	const password, hash = "password", "$2y$04$/Xjtu8XL.w3eyUw64j9m6O5da7hJ1HSsE8qyltHtCY02zo/IQXeVK"
	f := harness.NewSite(t)
	f.Create(harness.NewSecret("app", map[string]string{"password": password, "hash": hash}))
	f.OK("apply", "-f", f.Spec(`[{name: app, data: [{key: password}, {key: hash, type: hash, from: password}]}]`))
	harness.Equal(t, "hash", f.Value("app", "hash"), hash)
	if state := f.Secret("app").Annotations[harness.StateAnnotation]; !strings.Contains(state, proofOf(hash, password)) {
		t.Errorf("no proof in %s", state)
	}
}
