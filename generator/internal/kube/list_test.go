package kube

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"pgregory.net/rapid"
)

func inProtobuf(object runtime.Object) []byte {
	return []byte(runtime.EncodeOrDie(protobuf.NewSerializer(nil, nil), object))
}

func pageOf(next string, items ...corev1.Secret) []byte {
	return inProtobuf(&corev1.SecretList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}, ListMeta: metav1.ListMeta{Continue: next}, Items: items})
}

func anySecret(t *rapid.T) corev1.Secret {
	texts := rapid.MapOf(rapid.String(), rapid.String())
	at := rapid.Map(rapid.Int64Range(1, 1<<32), func(s int64) metav1.Time { return metav1.Unix(s, 0) })
	return corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: rapid.String().Draw(t, "name"), ResourceVersion: rapid.String().Draw(t, "version"), UID: "uid",
			Labels: texts.Draw(t, "labels"), Annotations: texts.Draw(t, "annotations"), CreationTimestamp: at.Draw(t, "created"),
			Finalizers:      rapid.SliceOfN(rapid.String(), 0, 1).Draw(t, "finalizers"),
			OwnerReferences: rapid.SliceOfN(rapid.Just(metav1.OwnerReference{Kind: "Job"}), 0, 1).Draw(t, "owners"),
			ManagedFields:   []metav1.ManagedFieldsEntry{{Time: new(at.Draw(t, "changed")), FieldsV1: metav1.NewFieldsV1(`{"f:data":{}}`)}},
		},
		Type: corev1.SecretType(rapid.String().Draw(t, "type")), Immutable: rapid.Ptr(rapid.Bool(), true).Draw(t, "immutable"),
		Data: rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.Byte())).Draw(t, "data"),
	}
}

func TestAListedSecretIsAsAGetWouldReturnIt(t *testing.T) {
	var decoder pageDecoder
	var packer packer
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.Custom(anySecret), 0, 3).Draw(t, "items")
		var packed []*Packed
		meta, err := decoder.decode(bytes.NewReader(pageOf("next", items...)), func(s *corev1.Secret) { packed = append(packed, packer.pack(s)) })
		if err != nil || meta.Continue != "next" || len(packed) != len(items) {
			t.Fatal(meta, len(packed), err)
		}
		for i, p := range packed {
			if diff := cmp.Diff(fromStored(&items[i]), p.Unpack(), cmp.AllowUnexported(Secret{}), cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestOnlyAWholeListOfSecretsIsTakenForOne(t *testing.T) {
	secret := corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: map[string][]byte{"k": []byte("hunter2")}}
	bodies := [][]byte{[]byte("<h1>Sign in</h1>"), []byte(`{}`), []byte(stored("hunter2").body), inProtobuf(&secret)}
	// What follows the last Secret is only the envelope's two empty fields.
	whole := pageOf("", secret, secret)
	for size := range len(whole) - 4 {
		bodies = append(bodies, whole[:size])
	}
	for _, body := range bodies {
		if _, err := new(pageDecoder).decode(bytes.NewReader(body), func(*corev1.Secret) {}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestOnlySmallSecretsComeInLongPages(t *testing.T) {
	page := func(next string, size int) answer {
		return answer{http.StatusOK, string(pageOf(next, corev1.Secret{Data: map[string][]byte{"k": make([]byte, size)}}))}
	}
	for long, want := range map[bool]string{true: "[500 2000 500 2000]", false: "[500 500 500 500]"} {
		s := &script{answers: []answer{page("1", 100), page("2", 100_000), page("3", 100), page("", 100)}}
		if _, err := s.client(t).List(t.Context(), Query{Namespace: "ns", PageSize: PageSize, LongPages: long}); err != nil || fmt.Sprint(s.limits) != want {
			t.Errorf("asked for %v, want %s: %v", s.limits, want, err)
		}
	}
}

func TestAnEarlyListServesOnlyTheNextListOfTheSameSecrets(t *testing.T) {
	page := func(name string) answer {
		return answer{http.StatusOK, string(pageOf("", corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}))}
	}
	early := Query{Namespace: "ns", Selector: "owner=a"}
	for _, test := range []struct {
		next Query
		want []string
	}{
		{early, []string{"early", "second"}},
		{Query{Namespace: "ns", Selector: "owner=b"}, []string{"second", "third"}},
		{Query{Namespace: "other", Selector: "owner=a"}, []string{"second", "third"}},
	} {
		against(t, []answer{page("early"), page("second"), page("third")}, func(ctx context.Context, c *Client) {
			c.ListEarly(ctx, early)
			synctest.Wait()
			for i, q := range []Query{test.next, early} {
				if list, err := c.List(ctx, q); err != nil || list.Secrets[test.want[i]] == nil {
					t.Errorf("list %d after %v: got %v, %v, want %s", i, test.next, list, err, test.want[i])
				}
			}
		})
	}
}

func TestAnEarlyListEndsWithTheContextOfWhoeverWaitsForIt(t *testing.T) {
	_, took := against(t, []answer{status(http.StatusServiceUnavailable, "", "", "")}, func(ctx context.Context, c *Client) {
		c.ListEarly(ctx, Query{Namespace: "ns"})
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := c.List(ctx, Query{Namespace: "ns"}); err == nil {
			t.Error("it got a list")
		}
	})
	if took != time.Second {
		t.Errorf("it waited for %v", took)
	}
}
