package generator

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// downstream is ESO and the applications, all in the namespace shop. Nothing in it
// moves by itself: the test says when a consumer syncs and when a pod is replaced.
type downstream struct {
	world     *world
	consumers []*simConsumer
	apps      []*simApp
	pods      []*simPod
	// revision numbers the versions of objects, and the pods.
	revision int
}

// simConsumer is an ExternalSecret with its copy, both of the same name.
type simConsumer struct {
	name, secret string
	keys         []string
	created      time.Time
	version      int
	deleted      bool
	// asked is the refresh annotation.
	asked string

	// reading has what a sync that began at readAt has read, and not yet written.
	reading map[string]string
	readAt  time.Time

	copied                     map[string]string
	refreshTime, statusWritten time.Time
	failing                    bool
}

// simApp is a StatefulSet of one pod, which takes its environment from a copy.
type simApp struct {
	name, onChange, stamp string
	reads                 *simConsumer
	version               int
}

type simPod struct {
	name, stamp string
	app         *simApp
	created     time.Time
	environment map[string]string
}

// addConsumer installs ESO if need be. The consumer has synced when it returns.
func (w *world) addConsumer(name, secret string, keys ...string) *simConsumer {
	if w.downstream == nil {
		w.downstream = &downstream{world: w}
	}
	c := &simConsumer{name: name, secret: secret, keys: keys, created: time.Now()}
	w.downstream.consumers = append(w.downstream.consumers, c)
	time.Sleep(time.Second)
	w.downstream.sync(c)
	return c
}

func (d *downstream) addApp(name, onChange string, reads *simConsumer) *simApp {
	app := &simApp{name: name, onChange: onChange, reads: reads}
	d.apps = append(d.apps, app)
	d.startPod(app)
	return app
}

func (d *downstream) next() int { d.revision++; return d.revision }

// advance takes half of a sync: reading the source, or writing the copy.
func (d *downstream) advance(c *simConsumer) {
	if c.deleted {
		return
	}
	if c.reading == nil {
		d.world.logf("consumer %s reads", c.name)
		c.reading, c.readAt = map[string]string{}, time.Now()
		for _, key := range c.keys {
			c.reading[key] = d.world.store.value(c.secret, key)
		}
		return
	}
	d.world.logf("consumer %s writes", c.name)
	if c.failing = slices.Contains(slices.Collect(maps.Values(c.reading)), ""); !c.failing {
		c.copied, c.refreshTime = c.reading, c.readAt
	}
	c.reading, c.statusWritten, c.version = nil, time.Now(), d.next()
}

// sync takes a whole sync, after any that has begun.
func (d *downstream) sync(c *simConsumer) {
	if c.reading != nil {
		d.advance(c)
	}
	d.advance(c)
	d.advance(c)
}

func (d *downstream) startPod(app *simApp) {
	pod := &simPod{name: fmt.Sprintf("%s-%d", app.name, d.next()), stamp: app.stamp, app: app, created: time.Now(), environment: app.reads.copied}
	d.world.logf("pod %s starts with the stamp %q", pod.name, pod.stamp)
	d.pods = append(d.pods, pod)
}

// roll takes one step of a rolling update: it starts a pod, or ends the oldest. With
// evict it does so even if the pods are up to date, as a drain or a person would.
func (d *downstream) roll(app *simApp, evict bool) {
	pods := slices.DeleteFunc(slices.Clone(d.pods), func(p *simPod) bool { return p.app != app })
	switch {
	case len(pods) > 1:
		d.world.logf("pod %s ends", pods[0].name)
		d.pods = slices.DeleteFunc(d.pods, func(p *simPod) bool { return p == pods[0] })
	case evict || pods[0].stamp != app.stamp:
		d.startPod(app)
	}
}

// downstreamRequest is a request whose body has been read.
type downstreamRequest struct {
	method, resource, name, namespace string
	body                              []byte
}

func parseDownstream(r *http.Request) downstreamRequest {
	request := downstreamRequest{method: r.Method, resource: path.Base(r.URL.Path)}
	if r.Method == http.MethodPatch {
		request.body, _ = io.ReadAll(r.Body)
		request.resource, request.name = path.Base(path.Dir(r.URL.Path)), request.resource
	} else if name, ok := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name="); ok {
		request.name = name
	}
	if path.Base(path.Dir(r.URL.Path)) == "secrets" {
		request.resource, request.name = "secrets", request.resource
	}
	if _, rest, ok := strings.Cut(r.URL.Path, "/namespaces/"); ok {
		request.namespace, _, _ = strings.Cut(rest, "/")
	}
	return request
}

// changesOverTime is true for the requests whose order among all others matters.
func (r downstreamRequest) changesOverTime() bool {
	return r.namespace != simNamespace && slices.Contains([]string{"externalsecrets", "pods", "statefulsets"}, r.resource)
}

func (d *downstream) serve(r downstreamRequest) *http.Response {
	status, body := http.StatusOK, `{"items": [`+strings.Join(d.items(r), ",")+`]}`
	switch {
	case r.resource == "external-secrets.io":
		body = `{"versions": [{"version": "v1"}]}`
	case r.resource == "secrets":
		body = d.copyJSON(r.name)
	case r.resource == "events":
		status = http.StatusForbidden
	case r.method == http.MethodPatch:
		status, body = d.patch(r), "{}"
	}
	reply := response(status, "application/json", []byte(body))
	reply.Header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	return reply
}

func (d *downstream) copyJSON(name string) string {
	data := map[string][]byte{}
	for key, v := range d.consumers[slices.IndexFunc(d.consumers, func(c *simConsumer) bool { return c.name == name })].copied {
		data[key] = []byte(v)
	}
	text, err := json.Marshal(data)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": %q}, "data": %s}`, name, text)
}

// ownPods lists the pods of our own namespace, which need no ESO.
func (w *world) ownPods() *http.Response {
	var pods []string
	for _, name := range w.startedWith {
		pods = append(pods, fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"volumes": [{"secret": {"secretName": %[1]q}}]}, "status": {"phase": "Running"}}`, name))
	}
	return response(http.StatusOK, "application/json", []byte(`{"items": [`+strings.Join(pods, ",")+`]}`))
}

func (d *downstream) patch(r downstreamRequest) int {
	type metadata struct {
		ResourceVersion string
		Annotations     map[string]string
	}
	var patch struct {
		Metadata metadata
		Spec     struct{ Template struct{ Metadata metadata } }
	}
	if err := json.Unmarshal(r.body, &patch); err != nil {
		panic(err)
	}
	for _, c := range d.consumers {
		if r.resource == "externalsecrets" && c.name == r.name {
			c.asked, c.version = patch.Metadata.Annotations[api.RefreshAnnotation], d.next()
		}
	}
	for _, app := range d.apps {
		if r.resource != "statefulsets" || app.name != r.name {
			continue
		}
		if patch.Metadata.ResourceVersion != fmt.Sprint(app.version) {
			return http.StatusConflict
		}
		app.stamp, app.version = patch.Spec.Template.Metadata.Annotations["secretseed.dev/restarted-for"], d.next()
	}
	return http.StatusOK
}

func (d *downstream) items(r downstreamRequest) []string {
	var items []string
	add := func(name, item string) {
		if r.namespace != simNamespace && (r.name == "" || r.name == name) {
			items = append(items, item)
		}
	}
	switch r.resource {
	case "clustersecretstores":
		add("", `{"metadata": {"name": "global-secrets"}, "spec": {"provider": {"kubernetes": {"remoteNamespace": "global-secrets"}}},
			"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
	case "externalsecrets":
		for _, c := range d.consumers {
			if !c.deleted {
				add(c.name, c.json())
			}
		}
	case "statefulsets":
		for _, app := range d.apps {
			add(app.name, fmt.Sprintf(`{"metadata": {"namespace": "shop", "name": %q, "resourceVersion": "%d"}, "spec": {"replicas": 1, "template": {"metadata": {%s}, %s}}}`,
				app.name, app.version, app.annotations(app.stamp), app.podSpec()))
		}
	case "pods":
		for _, p := range d.pods {
			add(p.name, fmt.Sprintf(`{"metadata": {"namespace": "shop", "name": %q, "uid": %[1]q, "creationTimestamp": %q, %s,
				"ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": %q, "controller": true}]}, %s, "status": {"phase": "Running"}}`,
				p.name, seconds(p.created), p.app.annotations(p.stamp), p.app.name, p.app.podSpec()))
		}
	}
	return items
}

func seconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (a *simApp) annotations(stamp string) string {
	return fmt.Sprintf(`"annotations": {"secretseed.dev/on-change": %q, "secretseed.dev/restarted-for": %q}`, a.onChange, stamp)
}

func (a *simApp) podSpec() string {
	return fmt.Sprintf(`"spec": {"containers": [{"envFrom": [{"secretRef": {"name": %q}}]}]}`, a.reads.name)
}

// json gives a hash of its metadata that never matches, so that only its times can show a sync.
func (c *simConsumer) json() string {
	var data []string
	for _, key := range c.keys {
		data = append(data, fmt.Sprintf(`{"secretKey": %q, "remoteRef": {"key": %q, "property": %[1]q}}`, key, c.secret))
	}
	ready := `"status": "True", "reason": "SecretSynced"`
	if c.failing {
		ready = `"status": "False", "reason": "SecretSyncedError"`
	}
	return fmt.Sprintf(`{"metadata": {"namespace": "shop", "name": %q, "generation": 1, "resourceVersion": "%d", "creationTimestamp": %q,
			"annotations": {%q: %q}, "managedFields": [{"subresource": "status", "time": %q}]},
		"spec": {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "global-secrets"}, "data": [%s]},
		"status": {"binding": {"name": %[1]q}, "syncedResourceVersion": "1-%[8]s", "refreshTime": %[9]q, "conditions": [{"type": "Ready", %[10]s}]}}`,
		c.name, c.version, seconds(c.created), api.RefreshAnnotation, c.asked, seconds(c.statusWritten), strings.Join(data, ","),
		strings.Repeat("0", 56), seconds(c.refreshTime), ready)
}
