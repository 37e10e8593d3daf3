package generator

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/specs"
)

// The resources that the readers' simulation looks into.
const (
	roles           = "roles"
	stores          = "clustersecretstores"
	copiers         = "clusterexternalsecrets"
	externalSecrets = "externalsecrets"
	copiedSecrets   = "secrets"
	pods            = "pods"
)

var (
	readingNamespaces = []string{"shop", "wiki"}
	ownersHash        = fmt.Sprintf("%.4x", sha256.Sum256([]byte(specs.DefaultOwner)))
	sharedRole        = address{roles, simNamespace, "secretseed-shared-" + ownersHash}
)

// cluster has every object but our namespace's Secrets, and an ESO that goes by the
// Roles and stores among them. ESO moves only when the test calls sync.
type cluster struct {
	world    *world
	objects  map[address]*simObject
	revision int
	// onWrite sees each write that a request has made. old or next is nil for a create or a delete.
	onWrite func(at address, old, next *simObject)
}

type address struct{ resource, namespace, name string }

// simObject has the fields of every kind.
type simObject struct {
	metav1.TypeMeta
	Metadata  metav1.ObjectMeta          `json:"metadata"`
	Automount *bool                      `json:"automountServiceAccountToken,omitempty"`
	Rules     []rbacv1.PolicyRule        `json:"rules,omitempty"`
	RoleRef   json.RawMessage            `json:"roleRef,omitempty"`
	Subjects  json.RawMessage            `json:"subjects,omitempty"`
	Data      json.RawMessage            `json:"data,omitempty"`
	Spec      map[string]json.RawMessage `json:"spec,omitempty"`
	Status    map[string]json.RawMessage `json:"status,omitempty"`
}

func decode[T any](text []byte) (into T) {
	if err := json.Unmarshal(text, &into); err != nil && text != nil {
		panic(err)
	}
	return into
}

func encode[T any](from T) json.RawMessage {
	text, err := json.Marshal(from)
	if err != nil {
		panic(err)
	}
	return text
}

func (w *world) addCluster() *cluster {
	w.cluster = &cluster{world: w, objects: map[address]*simObject{}, onWrite: func(address, *simObject, *simObject) {}}
	for _, name := range readingNamespaces {
		w.cluster.create(address{"namespaces", "", name}, "{}")
	}
	w.cluster.installChart()
	return w.cluster
}

func (c *cluster) installChart() {
	settings := fmt.Sprintf(`{"store": "store", "namespaces": %s}`, encode(readingNamespaces))
	c.create(address{"configmaps", simNamespace, "secretseed-readers-" + ownersHash}, fmt.Sprintf(`{"data": {"store.json": %q}}`, settings))
	c.create(sharedRole, "{}")
}

func (c *cluster) create(at address, text string) { c.put(at, decode[*simObject]([]byte(text))) }

func (c *cluster) put(at address, o *simObject) {
	c.revision++
	m := &o.Metadata
	m.Namespace, m.Name, m.ResourceVersion = at.namespace, at.name, strconv.Itoa(c.revision)
	if m.UID == "" {
		m.UID, m.CreationTimestamp, m.Generation = types.UID(m.ResourceVersion), metav1.Now(), 1
	}
	c.objects[at] = o
}

// all returns the addresses of one resource, in order.
func (c *cluster) all(resource string) (found []address) {
	for at := range c.objects {
		if at.resource == resource {
			found = append(found, at)
		}
	}
	slices.SortFunc(found, func(a, b address) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return found
}

// roundTrip parks only the writes. To be killed at a read is to be killed before the next write.
func (c *cluster) roundTrip(r *simRun, req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(req.URL.Path, "/v1/")
	var at address
	parts := strings.Split(rest, "/")
	if len(parts) > 2 {
		at.namespace, parts = parts[1], parts[2:]
	}
	at.resource, at.name = parts[0], strings.Join(parts[1:], "")
	switch {
	case req.Method == http.MethodGet:
		return c.read(at, req), nil
	case at.resource == "events", at.resource == "selfsubjectreviews":
		return jsonResponse(http.StatusForbidden, nil), nil
	}
	body, _ := io.ReadAll(req.Body)
	sent := decode[*simObject](body)
	at.name = cmp.Or(at.name, sent.Metadata.Name)
	return r.exchange(req.Context(), req.Method+" "+at.resource+" "+at.name, func() *http.Response { return c.write(req.Method, at, sent) })
}

func jsonResponse(code int, body []byte) *http.Response {
	return response(code, "application/json", body)
}

func (c *cluster) read(of address, req *http.Request) *http.Response {
	switch {
	case of.resource == "":
		return jsonResponse(http.StatusOK, []byte(`{"versions": [{"version": "v1"}]}`))
	case of.name != "" && c.objects[of] == nil:
		return jsonResponse(http.StatusNotFound, nil)
	case of.name != "":
		return jsonResponse(http.StatusOK, encode(c.objects[of]))
	}
	selector, err := labels.Parse(req.URL.Query().Get("labelSelector"))
	if err != nil {
		panic(err)
	}
	name, named := strings.CutPrefix(req.URL.Query().Get("fieldSelector"), "metadata.name=")
	var items []*simObject
	for _, at := range c.all(of.resource) {
		if o := c.objects[at]; (of.namespace == "" || of.namespace == at.namespace) && (!named || name == at.name) && selector.Matches(labels.Set(o.Metadata.Labels)) {
			items = append(items, o)
		}
	}
	return jsonResponse(http.StatusOK, fmt.Appendf(nil, `{"items": %s}`, encode(items)))
}

func (c *cluster) write(method string, at address, next *simObject) *http.Response {
	old := c.objects[at]
	switch {
	case method != http.MethodPost && old == nil:
		return jsonResponse(http.StatusNotFound, nil)
	case method == http.MethodPost && old != nil, method == http.MethodPut && next.Metadata.ResourceVersion != old.Metadata.ResourceVersion:
		return jsonResponse(http.StatusConflict, nil)
	case method == http.MethodDelete:
		delete(c.objects, at)
		next = nil
	case method == http.MethodPatch:
		patch := next
		next = decode[*simObject](encode(old))
		maps.Copy(next.Spec, patch.Spec)
		next.Metadata.Annotations = labels.Merge(next.Metadata.Annotations, patch.Metadata.Annotations)
		fallthrough
	default:
		if at.resource == stores {
			next.Status = map[string]json.RawMessage{"conditions": readiness(true)}
		}
		c.put(at, next)
	}
	if at.resource == copiers {
		c.handDown(cmp.Or(next, old), next == nil)
	}
	c.onWrite(at, old, next)
	return jsonResponse(http.StatusOK, encode(cmp.Or(next, old)))
}

func readiness(ready bool) json.RawMessage {
	if ready {
		return json.RawMessage(`[{"type": "Ready", "status": "True", "reason": "SecretSynced"}]`)
	}
	return json.RawMessage(`[{"type": "Ready", "status": "False", "reason": "SecretSyncedError"}]`)
}

// handDown gives a ClusterExternalSecret's spec to its ExternalSecret, or deletes that and the copy.
func (c *cluster) handDown(parent *simObject, deleted bool) {
	at := address{externalSecrets, parent.Metadata.Labels[api.ReaderLabel], decode[string](parent.Spec["externalSecretName"])}
	child := cmp.Or(c.objects[at], &simObject{})
	if deleted {
		delete(c.objects, address{copiedSecrets, at.namespace, c.consumer(at).CopyName()})
		delete(c.objects, at)
		return
	}
	if spec := decode[map[string]json.RawMessage](parent.Spec["externalSecretSpec"]); !slices.Equal(encode(spec), encode(child.Spec)) {
		child.Spec = spec
		child.Metadata.Generation++
	}
	child.Metadata.Annotations = decode[metav1.ObjectMeta](parent.Spec["externalSecretMetadata"]).Annotations
	child.Metadata.OwnerReferences = []metav1.OwnerReference{{Kind: api.KindClusterExternalSecret, Name: parent.Metadata.Name, Controller: new(true)}}
	c.put(at, child)
}

func (c *cluster) consumer(at address) *api.ExternalSecret {
	return decode[*api.ExternalSecret](encode(c.objects[at]))
}

// sourceOf returns what a consumer reads. keys is nil for the whole Secret.
func sourceOf(spec api.Spec) (secret string, keys []string) {
	for _, entry := range spec.Data {
		secret, keys = entry.RemoteRef.Key, append(keys, entry.SecretKey)
	}
	for _, entry := range spec.DataFrom {
		secret = entry.Extract.Key
	}
	return secret, keys
}

func grantsOf(role *simObject) []string {
	if role == nil || len(role.Rules) == 0 {
		return nil
	}
	return role.Rules[0].ResourceNames
}

// readable names the Secrets that a namespace can get through its store.
func (c *cluster) readable(namespace string) []string {
	account := "reader.store." + namespace
	for _, at := range []address{{stores, "", "store-" + namespace}, {"serviceaccounts", simNamespace, account}, {"rolebindings", simNamespace, account}} {
		if c.objects[at] == nil {
			return nil
		}
	}
	return grantsOf(c.objects[address{roles, simNamespace, account}])
}

// sync has every consumer try once. One that fails leaves its copy as it is.
func (c *cluster) sync() {
	for _, at := range c.all(externalSecrets) {
		e, o := c.consumer(at), c.objects[at]
		name, keys := sourceOf(e.Spec)
		values := map[string][]byte{}
		if secret := c.world.store.secrets[name]; secret != nil && slices.Contains(c.readable(at.namespace), name) {
			maps.Copy(values, secret.Data)
			maps.DeleteFunc(values, func(key string, _ []byte) bool { return keys != nil && !slices.Contains(keys, key) })
		}
		synced := len(values) >= max(1, len(keys))
		status := map[string]json.RawMessage{}
		maps.Copy(status, o.Status)
		if o.Status, status["conditions"] = status, readiness(synced); synced {
			status["refreshTime"], status["binding"] = encode(seconds(time.Now())), encode(map[string]string{"name": e.CopyName()})
			status["syncedResourceVersion"] = encode(fmt.Sprintf("%d-%056d", o.Metadata.Generation, 0))
			c.objects[address{copiedSecrets, at.namespace, e.CopyName()}] = &simObject{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: encode(values)}
		}
	}
}

// copied is nil if there is no such copy.
func (c *cluster) copied(namespace, name string) map[string][]byte {
	return decode[map[string][]byte](cmp.Or(c.objects[address{copiedSecrets, namespace, name}], &simObject{}).Data)
}
