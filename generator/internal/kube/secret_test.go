package kube

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyTheValuesThatOthersWroteCountAsTheirs(t *testing.T) {
	for _, test := range []struct {
		manager, fields string
		want            []string
	}{
		{"kubectl", `{"f:data":{".":{},"f:url":{},"f:tls.crt":{}},"f:type":{}}`, []string{"tls.crt", "url"}},
		{"kubectl", `{"f:stringData":{"f:url":{}}}`, []string{"url"}},
		{"kubectl", `{"f:data":{"f:url":{}},"f:metadata":{"f:labels":{"f:app":{}}},"f:type":{}}`, []string{"url"}},
		{"kubectl", `{"f:metadata":{"f:labels":{"f:app":{}}}}`, nil},
		{patchManager, `{"f:data":{"f:url":{}}}`, nil},
	} {
		secret := corev1.Secret{Data: map[string][]byte{"url": nil, "tls.crt": nil, "app": nil, "type": nil}}
		secret.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: test.manager, FieldsV1: metav1.NewFieldsV1(test.fields)}}
		if got := fromStored(&secret).WrittenByOthers; !slices.Equal(got, test.want) {
			t.Errorf("%s with %s: got %q, want %q", test.manager, test.fields, got, test.want)
		}
	}
}
