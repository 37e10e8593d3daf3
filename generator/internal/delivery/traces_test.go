package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/specs"
)

const (
	running  = "phase: Running"
	began    = "{startedAt: '2026-01-01T11:00:00Z'}"
	takesKey = "containers: [{name: c, env: [{valueFrom: {secretKeyRef: {name: db, key: password}}}]}]"
)

func (w *world) podWith(namespace, spec, status string) {
	w.Put("pods", fmt.Sprintf("{metadata: {namespace: %s, name: web-0}, spec: {%s}, status: {%s}}", namespace, spec, status))
}

func (w *world) traces() (string, error) {
	traces, err := w.client.Begin(w.scope.Namespace, w.scope.Spec, Options{DryRun: true}).Traces(w.t.Context())
	var lines []string
	for _, trace := range traces {
		lines = append(lines, fmt.Sprintf("%s/%s %t", trace.Secret, trace.Key, trace.Ours))
	}
	return strings.Join(lines, ", "), err
}

func TestAPodOfOurNamespaceIsATraceOnceItHasStarted(t *testing.T) {
	const key, whole = "db/password true", "db/ true"
	initStarted := "phase: Pending, initContainerStatuses: [{name: i, state: {running: " + began + "}}]"
	for name, c := range map[string]struct{ spec, status, want string }{
		"env":                 {takesKey, running, key},
		"envFrom":             {"containers: [{envFrom: [{secretRef: {name: db}}]}]", running, whole},
		"a volume":            {"volumes: [{secret: {secretName: db}}]", running, whole},
		"projected":           {"volumes: [{projected: {sources: [{secret: {name: db, items: [{key: password}]}}]}}]", running, key},
		"CSI":                 {"volumes: [{csi: {nodePublishSecretRef: {name: db}}}]", running, whole},
		"another Secret":      {"volumes: [{secret: {secretName: other}}]", running, ""},
		"an optional key":     {"containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: password, optional: true}}}]}]", running, ""},
		"an optional envFrom": {"containers: [{envFrom: [{secretRef: {name: db, optional: true}}]}]", running, ""},
		"an optional volume":  {"volumes: [{secret: {secretName: db, optional: true}}]", running, ""},
		"waiting":             {takesKey, "phase: Pending, containerStatuses: [{name: c, state: {waiting: {}}}]", ""},
		"a finished Job's":    {takesKey, "phase: Succeeded", key},
		"failed":              {takesKey, "phase: Failed, containerStatuses: [{name: c, state: {terminated: " + began + "}}]", key},
		"given up waiting":    {takesKey, "phase: Failed, containerStatuses: [{name: c, state: {terminated: {startedAt: null}}}]", ""},
		"crashing":            {takesKey, "phase: Pending, containerStatuses: [{name: c, state: {waiting: {}}, lastState: {terminated: " + began + "}}]", key},
		"only init started":   {"initContainers: [{name: i}], " + takesKey, initStarted, ""},
		"init needs volumes":  {"initContainers: [{name: i}], volumes: [{secret: {secretName: db}}]", initStarted, whole},
		"a waiting debugger":  {"ephemeralContainers: [{name: e, envFrom: [{secretRef: {name: db}}]}]", running, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Answer("GET external-secrets.io", http.StatusNotFound)
			w.podWith("global-secrets", c.spec, c.status)
			got, err := w.traces()
			expect(t, "traces", got, c.want)
			expect(t, "error", err, "<nil>")
		})
	}
}

func TestAPodShowsThatAConsumerWithNoRecordHasSynced(t *testing.T) {
	const (
		password = "{secretKey: p, remoteRef: {key: db, property: password}}"
		url      = "{secretKey: u, remoteRef: {key: app, property: url}}"
		all      = "containers: [{envFrom: [{secretRef: {name: login}}]}]"
	)
	one := func(key string) string {
		return "containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: " + key + "}}}]}]"
	}
	for name, c := range map[string]struct{ consumer, pod, status, want string }{
		"that very key":        {"data: [" + password + ", " + url + "]", one("p"), running, "db/password false"},
		"a key added later":    {"data: [" + password + ", " + url + "]", all, running, ""},
		"nothing else":         {"data: [" + password + "]", all, running, "db/password false"},
		"no other Secret":      {readsPassword, all, running, "db/ false"},
		"an extract":           {"dataFrom: [{extract: {key: db}}]", all, running, "db/ false"},
		"a key of an extract":  {"dataFrom: [{extract: {key: db}}, {extract: {key: app}}]", one("url"), running, "app/url false"},
		"merged into another":  {"data: [" + password + "], target: {creationPolicy: Merge}", all, running, ""},
		"the pod still waits":  {"data: [" + password + "]", all, "phase: Pending", ""},
		"another store's copy": {"dataFrom: [{extract: {key: db}, sourceRef: {storeRef: {name: vault}}}]", all, running, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Put("externalsecrets", "{metadata: {namespace: shop, name: login}, spec: {secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}, "+c.consumer+"}}")
			w.podWith("shop", c.pod, c.status)
			got, err := w.traces()
			expect(t, "traces", got, c.want)
			expect(t, "error", err, "<nil>")
		})
	}
}

func TestTheOriginOfAMovedKeyLeavesTracesToo(t *testing.T) {
	w := newWorld(t)
	var err error
	if w.scope.Spec, err = specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader("[{name: new, data: [{key: k, movedFrom: db/password}]}]")}); err != nil {
		t.Fatal(err)
	}
	w.podWith("global-secrets", takesKey, running)
	traces, err := w.client.Begin(w.scope.Namespace, w.scope.Spec, Options{DryRun: true}).Traces(t.Context())
	expect(t, "traces", traces, "[{db password the Secret shop/login has a copy true} {db host the Secret shop/login has a copy true} "+
		"{db password the pod global-secrets/web-0 started with it true}]")
	expect(t, "error", err, "<nil>")
}

func TestASearchIsDeniedOnlyIfNothingElseFailed(t *testing.T) {
	w := newWorld(t)
	w.Answer("GET pods", http.StatusForbidden)
	got, err := w.traces()
	expect(t, "traces", got, "db/password true, db/host true")
	if !Denied(err) || !strings.Contains(err.Error(), "grant the right to list pods in the namespace global-secrets") {
		t.Errorf("got %v", err)
	}
	for _, statuses := range [][2]int{{http.StatusForbidden, http.StatusBadRequest}, {http.StatusBadRequest, http.StatusForbidden}} {
		w.Answer("GET pods", statuses[0])
		w.Answer("GET externalsecrets", statuses[1])
		if _, err := w.traces(); err == nil || Denied(err) {
			t.Errorf("%v: got %v", statuses, err)
		}
	}
}

func TestCopiesAreFoundByNameWithNoSpec(t *testing.T) {
	w := newWorld(t)
	w.consumer("whole", "dataFrom: [{extract: {key: db}}]", 2)
	w.consumer("other", "dataFrom: [{extract: {key: app}}]", 2)
	copies, err := w.client.Begin(w.scope.Namespace, nil, Options{DryRun: true}).Copies(t.Context(), "db")
	var got []string
	for _, c := range copies {
		got = append(got, fmt.Sprintf("%s:%s:%s:%t:%d", c.Name, c.Key, c.KeyInCopy, c.Plain, c.LastSync.Second()))
	}
	expect(t, "copies", got, "[login:password:p:true:1 login:host:h:true:1 whole:::true:2]")
	expect(t, "error", err, "<nil>")
}
