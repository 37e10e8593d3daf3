// Package esotest is a small API server for tests of the code that reads consumers
// and pods. It serves lists, and records patches without applying them.
package esotest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// Now is the server's time until a test sets another.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Cluster holds objects by resource, such as "pods". It is safe for concurrent use.
type Cluster struct {
	Config *rest.Config

	t        *testing.T
	mutex    sync.Mutex
	now      time.Time
	objects  map[string][]object
	statuses map[string]int
	granted  map[string]bool
	requests []Request
	onPatch  func(Request)
}

type object struct {
	namespace, name string
	json            json.RawMessage
}

// Request is one that the server got. Resource is "external-secrets.io" for discovery.
type Request struct {
	Method, Resource, Namespace, Name string
	Query, Body                       string
}

// String gives "GET pods shop" or "PATCH deployments shop/web".
func (r Request) String() string {
	return strings.TrimSpace(r.Method + " " + r.Resource + " " + path.Join(r.Namespace, r.Name))
}

// New starts a server that has the operator, and the chart's store for the namespace global-secrets.
func New(t *testing.T) *Cluster {
	c := &Cluster{t: t, now: Now, objects: map[string][]object{}, statuses: map[string]int{}, granted: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.Config = &rest.Config{Host: server.URL, QPS: -1}
	c.Put("clustersecretstores", `{metadata: {name: global-secrets}, spec: {provider: {kubernetes: {remoteNamespace: global-secrets}}},
		status: {conditions: [{type: Ready, status: "True"}]}}`)
	return c
}

// Put adds an object, given as YAML, or replaces the one that has its name.
func (c *Cluster) Put(resource, manifest string) {
	c.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(manifest, "\t", " ")))
	var header struct {
		Metadata struct{ Namespace, Name string }
	}
	if err != nil || json.Unmarshal(text, &header) != nil {
		c.t.Errorf("%v: %s", err, manifest)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	added := object{header.Metadata.Namespace, header.Metadata.Name, text}
	c.remove(resource, added.namespace, added.name)
	c.objects[resource] = append(c.objects[resource], added)
}

// Delete removes an object.
func (c *Cluster) Delete(resource, namespace, name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.remove(resource, namespace, name)
}

func (c *Cluster) remove(resource, namespace, name string) {
	c.objects[resource] = slices.DeleteFunc(c.objects[resource], func(o object) bool { return o.namespace == namespace && o.name == name })
}

// Answer makes the server give that status to a kind of request, such as "GET pods". Zero undoes it.
func (c *Cluster) Answer(request string, status int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.statuses[request] = status
}

// Grant exempts the list of the objects of one name from Answer, as a rule with resourceNames does.
func (c *Cluster) Grant(resource, name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.granted[resource+"/"+name] = true
}

// SetTime sets the server's clock, which stands still.
func (c *Cluster) SetTime(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.now = now
}

// OnPatch has react called for each patch, before it is answered.
func (c *Cluster) OnPatch(react func(Request)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.onPatch = react
}

// Requests returns the requests so far whose String starts with the prefix.
func (c *Cluster) Requests(prefix string) []Request {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(c.requests), func(r Request) bool { return !strings.HasPrefix(r.String(), prefix) })
}

// AwaitRequests returns once there are n requests with the prefix.
func (c *Cluster) AwaitRequests(prefix string, n int) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); len(c.Requests(prefix)) < n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("fewer than %d of %q among %v", n, prefix, c.Requests(""))
		}
	}
}

func parse(r *http.Request) Request {
	body, _ := io.ReadAll(r.Body)
	request := Request{Method: r.Method, Query: r.URL.RawQuery, Body: string(body)}
	parts := strings.Split(r.URL.Path, "/")
	if r.Method == http.MethodPatch {
		request.Name, parts = parts[len(parts)-1], parts[:len(parts)-1]
	}
	request.Resource = parts[len(parts)-1]
	if i := slices.Index(parts[:len(parts)-1], "namespaces"); i >= 0 {
		request.Namespace = parts[i+1]
	}
	return request
}

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request) {
	request := parse(r)
	c.mutex.Lock()
	c.requests = append(c.requests, request)
	name, named := strings.CutPrefix(r.FormValue("fieldSelector"), "metadata.name=")
	status, react := c.statuses[request.Method+" "+request.Resource], c.onPatch
	if named && c.granted[request.Resource+"/"+name] {
		status = 0
	}
	objects := slices.Clone(c.objects[request.Resource])
	w.Header().Set("Date", c.now.Format(http.TimeFormat))
	c.mutex.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch {
	case status != 0:
		w.WriteHeader(status)
	case r.FormValue("watch") != "":
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.Method == http.MethodPatch:
		if react != nil {
			react(request)
		}
		_, _ = io.WriteString(w, "{}")
	case request.Resource == "external-secrets.io":
		_, _ = io.WriteString(w, `{"versions": [{"version": "v1"}, {"version": "v1alpha1"}]}`)
	default:
		writePage(w, r, slices.DeleteFunc(objects, func(o object) bool {
			return request.Namespace != "" && o.namespace != request.Namespace || named && o.name != name
		}))
	}
}

func writePage(w io.Writer, r *http.Request, objects []object) {
	var page struct {
		Metadata struct {
			Continue string `json:"continue"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}
	start, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	objects = objects[min(start, len(objects)):]
	if limit > 0 && len(objects) > limit {
		objects, page.Metadata.Continue = objects[:limit], strconv.Itoa(start+limit)
	}
	for _, o := range objects {
		page.Items = append(page.Items, o.json)
	}
	_ = json.NewEncoder(w).Encode(page)
}

// Consumer returns the ExternalSecret of that name in the namespace shop. It has the
// fields, reads the chart's store, and last synced at that time.
func Consumer(name, fields string, synced time.Time) string {
	return fmt.Sprintf(`{metadata: {namespace: shop, name: %s, generation: 2},
		spec: {secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}, %s},
		status: {binding: {name: %[1]s}, syncedResourceVersion: 2-abc, refreshTime: %[3]q, conditions: [{type: Ready, status: "True", reason: SecretSynced}]}}`,
		name, fields, synced.Format(time.RFC3339))
}
