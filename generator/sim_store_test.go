package generator

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// apiServer is one namespace's Secrets behind the API server's wire format and its
// rules for resourceVersion, which e2e/core holds the real server to.
type apiServer struct {
	secrets  map[string]*corev1.Secret
	parsed   map[*corev1.Secret]*state.Companion
	revision int
	codec    *protobuf.Serializer
	// onWrite sees each write that a request makes. old or next is nil for a create or a delete.
	onWrite func(old, next *corev1.Secret)
}

var secretsResource = schema.GroupResource{Resource: "secrets"}

func newAPIServer() *apiServer {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{}, &corev1.SecretList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return &apiServer{
		secrets: map[string]*corev1.Secret{}, parsed: map[*corev1.Secret]*state.Companion{},
		codec: protobuf.NewSerializer(scheme, scheme), onWrite: func(_, _ *corev1.Secret) {},
	}
}

// put stores a Secret unconditionally, as a person would.
func (s *apiServer) put(secret *corev1.Secret) {
	s.revision++
	secret.ResourceVersion = strconv.Itoa(s.revision)
	if secret.UID == "" {
		secret.UID, secret.CreationTimestamp = types.UID(secret.ResourceVersion), metav1.Now()
	}
	fields := `".":{}`
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		if valueOf(secret, key) != s.value(secret.Name, key) {
			fields += `,"f:` + key + `":{}`
		}
	}
	secret.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.Now()), FieldsV1: metav1.NewFieldsV1(`{"f:data":{` + fields + `}}`)}}
	if secret.Type == "" {
		secret.Type = corev1.SecretTypeOpaque
	}
	secret.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
	s.secrets[secret.Name] = secret
}

// edit changes a Secret if it exists.
func (s *apiServer) edit(name string, change func(*corev1.Secret)) {
	if s.secrets[name] == nil {
		return
	}
	secret := s.secrets[name].DeepCopy()
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	if secret.Annotations == nil {
		secret.Annotations = map[string]string{}
	}
	change(secret)
	s.put(secret)
}

func (s *apiServer) value(name, key string) string { return valueOf(s.secrets[name], key) }

func valueOf(secret *corev1.Secret, key string) string {
	if secret == nil {
		return ""
	}
	return string(secret.Data[key])
}

// inCompanion reports whether the companion holds the value anywhere, judging by its raw data.
func (s *apiServer) inCompanion(name, value string) bool {
	return hasValue(s.secrets[state.CompanionName(name)], value)
}

// holds reports whether any Secret or companion has the value.
func (s *apiServer) holds(value string) bool {
	for _, secret := range s.secrets {
		if hasValue(secret, value) {
			return true
		}
	}
	return false
}

func hasValue(secret *corev1.Secret, value string) bool {
	return secret != nil && slices.ContainsFunc(slices.Collect(maps.Values(secret.Data)), func(v []byte) bool { return string(v) == value })
}

func (s *apiServer) companion(name string) *state.Companion {
	stored := s.secrets[state.CompanionName(name)]
	if stored == nil {
		return nil
	}
	if c := s.parsed[stored]; c != nil {
		return c
	}
	c, err := state.ParseCompanion(stored.Name, kube.FromManifest(stored).Values, stored.Annotations[state.IndexAnnotation])
	if err != nil {
		panic(fmt.Sprintf("the companion of %s is damaged: %v", name, err))
	}
	s.parsed[stored] = c
	return c
}

// wireRequest is a request whose body has been read.
type wireRequest struct {
	*http.Request
	name   string
	secret *corev1.Secret
}

// parse returns nil for a request that is not about Secrets.
func (s *apiServer) parse(r *http.Request) *wireRequest {
	_, rest, ok := strings.Cut(r.URL.Path, "/namespaces/"+simNamespace+"/secrets")
	if !ok {
		return nil
	}
	w := &wireRequest{Request: r, name: strings.TrimPrefix(rest, "/")}
	if r.Method == http.MethodPost || r.Method == http.MethodPut {
		body, _ := io.ReadAll(r.Body)
		w.secret = &corev1.Secret{}
		if _, _, err := s.codec.Decode(body, nil, w.secret); err != nil {
			panic(err)
		}
		w.name = w.secret.Name
	}
	return w
}

func (s *apiServer) serve(r *wireRequest) *http.Response {
	old := s.secrets[r.name]
	switch {
	case r.name == "":
		return s.list(r.Request)
	case r.Method == http.MethodPost && old != nil:
		return s.refuse(apierrors.NewAlreadyExists(secretsResource, r.name))
	case r.Method != http.MethodPost && old == nil:
		return s.refuse(apierrors.NewNotFound(secretsResource, r.name))
	case r.Method == http.MethodGet:
		return s.reply(http.StatusOK, old)
	case r.Method == http.MethodDelete:
		delete(s.secrets, r.name)
		s.onWrite(old, nil)
		return s.reply(http.StatusOK, old)
	case r.Method == http.MethodPut && r.secret.ResourceVersion != "" && r.secret.ResourceVersion != old.ResourceVersion:
		return s.refuse(apierrors.NewConflict(secretsResource, r.name, io.EOF))
	}
	if r.URL.Query().Has("dryRun") {
		return s.reply(http.StatusOK, r.secret)
	}
	next := r.secret.DeepCopy()
	if old != nil {
		next.CreationTimestamp = old.CreationTimestamp
	}
	s.put(next)
	next.ManagedFields[0].Manager = "secretseed"
	s.onWrite(old, next)
	return s.reply(http.StatusOK, next)
}

func (s *apiServer) list(r *http.Request) *http.Response {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		panic(err)
	}
	list := &corev1.SecretList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	var rows []string
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		if secret := s.secrets[name]; selector.Matches(labels.Set(secret.Labels)) {
			list.Items, rows = append(list.Items, *secret), append(rows, fmt.Sprintf(`{"cells":[%q,"Opaque",1]}`, name))
		}
	}
	if strings.Contains(r.Header.Get("Accept"), "as=Table") {
		return response(http.StatusOK, runtime.ContentTypeJSON, []byte(`{"kind":"Table","rows":[`+strings.Join(rows, ",")+`]}`))
	}
	return s.reply(http.StatusOK, list)
}

func (s *apiServer) refuse(err *apierrors.StatusError) *http.Response {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return s.reply(int(status.Code), &status)
}

func (s *apiServer) reply(code int, object runtime.Object) *http.Response {
	body, err := runtime.Encode(s.codec, object)
	if err != nil {
		panic(err)
	}
	return response(code, runtime.ContentTypeProtobuf, body)
}

func response(code int, contentType string, body []byte) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(bytes.NewReader(body))}
}
