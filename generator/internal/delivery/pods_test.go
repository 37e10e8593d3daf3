package delivery

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// second counts from the change, which was a minute before the server's present.
func second(n int) time.Time { return esotest.Now.Add(time.Duration(n-60) * time.Second) }

func TestAPodHoldsUnlessItIsShownToBeNew(t *testing.T) {
	change := &Change{Secret: "db", Seq: 5, LatestSeq: 7, At: second(0)}
	mounted := []kube.SecretUse{{Secret: "login", Mounted: true}}
	for name, c := range map[string]struct {
		pod      pod
		unsynced bool
		holds    bool
	}{
		"made before the change":              {pod: pod{created: second(-9)}, holds: true},
		"made before the sync":                {pod: pod{created: second(9), started: second(30)}, holds: true},
		"made after the sync":                 {pod: pod{created: second(11)}},
		"made from a copy that is behind":     {pod: pod{created: second(50)}, unsynced: true, holds: true},
		"made in the second of the sync":      {pod: pod{created: second(10), started: second(11)}, holds: true},
		"made then, and not yet started":      {pod: pod{created: second(10)}, holds: true},
		"made then by Reloader":               {pod: pod{created: second(10), reloaded: true}},
		"made earlier by Reloader":            {pod: pod{created: second(9), reloaded: true}, holds: true},
		"made then, and started later":        {pod: pod{created: second(10), started: second(12)}},
		"made then, with a volume":            {pod: pod{created: second(10), started: second(12), uses: mounted}, holds: true},
		"marked ignore":                       {pod: pod{created: second(-9), onChange: "ignore"}, unsynced: true},
		"marked with a misspelling":           {pod: pod{created: second(-9), onChange: "ignored"}, holds: true},
		"stamped":                             {pod: pod{created: second(3), stamp: parseStamp("a/b=1, us/db=5")}},
		"stamped for a later change":          {pod: pod{created: second(3), stamp: parseStamp("us/db=7")}},
		"stamped for an earlier change":       {pod: pod{created: second(3), stamp: parseStamp("us/db=4")}, holds: true},
		"stamped with a number not yet given": {pod: pod{created: second(3), stamp: parseStamp("us/db=8")}, holds: true},
		"stamped before the change":           {pod: pod{created: second(-1), stamp: parseStamp("us/db=5")}, holds: true},
		"stamped by another owner":            {pod: pod{created: second(3), stamp: parseStamp("them/db=5")}, holds: true},
		"stamped, from a copy that is behind": {pod: pod{created: second(3), stamp: parseStamp("us/db=5")}, unsynced: true, holds: true},
	} {
		copied := &trackedCopy{Copy: state.Copy{Name: "login", Synced: second(10)}}
		if c.unsynced {
			copied.Synced = time.Time{}
		}
		if got := c.pod.mayHold("us", change, copied); got != c.holds {
			t.Errorf("%s: holds is %v", name, got)
		}
	}
}

func decode[T any](t *testing.T, manifest string) *T {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(manifest))
	out := new(T)
	if err == nil {
		err = json.Unmarshal(text, out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestAPodReadsOnlyTheKeysThatItNames(t *testing.T) {
	copied := &trackedCopy{Copy: state.Copy{Name: "login", Keys: []string{"password"}}}
	for spec, reads := range map[string]bool{
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: password}}}]}]":       true,
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: host}}}]}]":           false,
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: other, key: password}}}]}]":       false,
		"containers: [{env: [{valueFrom: {configMapKeyRef: {name: login, key: password}}}]}]":    false,
		"initContainers: [{envFrom: [{secretRef: {name: login}}]}]":                              true,
		"ephemeralContainers: [{envFrom: [{secretRef: {name: login}}]}]":                         true,
		"volumes: [{csi: {nodePublishSecretRef: {name: login}}}]":                                true,
		"volumes: [{azureFile: {secretName: login}}]":                                            true,
		"volumes: [{cephfs: {secretRef: {name: login}}}]":                                        true,
		"volumes: [{cinder: {secretRef: {name: login}}}]":                                        true,
		"volumes: [{flexVolume: {secretRef: {name: login}}}]":                                    true,
		"volumes: [{iscsi: {secretRef: {name: login}}}]":                                         true,
		"volumes: [{rbd: {secretRef: {name: login}}}]":                                           true,
		"volumes: [{scaleIO: {secretRef: {name: login}}}]":                                       true,
		"volumes: [{storageos: {secretRef: {name: login}}}]":                                     true,
		"imagePullSecrets: [{name: login}]":                                                      false,
		"volumes: [{secret: {secretName: login}}]":                                               true,
		"volumes: [{secret: {secretName: login, items: [{key: host}]}}]":                         false,
		"volumes: [{projected: {sources: [{secret: {name: login, items: [{key: password}]}}]}}]": true,
	} {
		listed := decode[kube.Pod](t, "spec: {"+spec+"}")
		if got := newPod(listed, listed.Spec.Uses()).reads(copied); got != reads {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestARecordedCopyKeepsItsFirstSyncAndOutlivesItsConsumer(t *testing.T) {
	login := func(consumer string, synced time.Time, keys ...string) state.Copy {
		return state.Copy{Consumer: consumer, Namespace: "shop", Name: "login", Synced: synced, Keys: keys}
	}
	var never time.Time
	type copies = []state.Copy
	type deliveries = []Copy
	seen := func(consumer string, synced time.Time, key string, createdLater bool) deliveries {
		sync := &eso.Sync{At: synced, CreatedLater: createdLater}
		return deliveries{{Consumer: report.Object{Name: consumer}, Namespace: "shop", Name: "login", KeyInCopy: key, Sync: sync}}
	}
	for name, c := range map[string]struct {
		recorded   copies
		deliveries deliveries
		rewritten  time.Time
		want       copies
		delivered  time.Time
	}{
		"no consumer":              {delivered: second(0)},
		"not synced":               {deliveries: seen("a", never, "", false), want: copies{login("a", never)}},
		"synced":                   {copies{login("a", never)}, seen("a", second(2), "", false), never, copies{login("a", second(2))}, second(2)},
		"synced again":             {copies{login("a", second(2))}, seen("a", second(9), "", false), never, copies{login("a", second(2))}, second(2)},
		"failing since":            {copies{login("a", second(2))}, seen("a", never, "", false), never, copies{login("a", second(2))}, second(2)},
		"edited":                   {copies{login("a", never, "p")}, seen("a", never, "q", false), never, copies{login("a", never, "p", "q")}, never},
		"templated now":            {copies{login("a", never, "p")}, seen("a", never, "", false), never, copies{login("a", never)}, never},
		"deleted":                  {copies{login("a", never)}, nil, never, copies{login("a", never)}, second(0)},
		"repointed":                {copies{login("a", never)}, nil, second(5), copies{login("a", second(5))}, second(5)},
		"a new application":        {nil, seen("a", second(9), "", true), never, copies{login("a", second(0))}, second(0)},
		"one that has yet to sync": {nil, seen("a", never, "", true), never, nil, never},
		"replaced by another": {
			copies{login("a", never)}, seen("b", second(9), "", true), second(9),
			copies{login("a", second(9)), login("b", second(9))}, second(9),
		},
	} {
		p := &progress{Change: Change{Seq: 2, At: second(0), Copies: c.recorded}}
		p.copies = trackCopies(&p.Change, "global-secrets", c.deliveries, func(state.Copy) time.Time { return c.rewritten })
		if got, at := p.recordedCopies(), deliveredAt(&p.Change, p.copies); fmt.Sprint(got) != fmt.Sprint(c.want) || !at.Equal(c.delivered) {
			t.Errorf("%s: got %v, delivered at %s", name, got, at)
		}
	}
}
