package eso

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

var longAgo = esotest.Now.Add(-time.Hour)

// changedSource returns a Secret whose key has just changed.
func changedSource(name, key string) Source {
	return Source{
		Name: name, Exists: true, Values: map[string]state.Value{key: state.NewValue([]byte("new"))},
		ChangedAt: esotest.Now.Add(-time.Second), Changed: []string{key},
	}
}

// refreshing returns a cluster with the consumers, by name, each of which syncs when it is prompted.
func refreshing(t *testing.T, consumers map[string]string) (*esotest.Cluster, *Refresher) {
	t.Helper()
	cluster := esotest.New(t)
	for name, fields := range consumers {
		cluster.Put("externalsecrets", esotest.Consumer(name, fields, longAgo))
	}
	cluster.OnPatch(func(r esotest.Request) {
		cluster.Put("externalsecrets", esotest.Consumer(r.Name, consumers[r.Name], esotest.Now))
	})
	return cluster, NewRefresher(clientOf(t, cluster), "global-secrets", loadSpec(t, testSpec))
}

func finish(ctx context.Context, r *Refresher, wait bool, sources ...Source) (*report.Pass, error) {
	pass := &report.Pass{}
	for _, source := range sources {
		pass.Secrets = append(pass.Secrets, report.Secret{Name: source.Name})
	}
	return pass, r.Finish(ctx, sources, wait, pass)
}

func expectPrompts(t *testing.T, cluster *esotest.Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, r := range cluster.Requests("PATCH") {
		got = append(got, r.Name)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("prompted %v, want %v", got, want)
	}
}

func TestAConsumerIsPromptedOnceBeforeThePassEnds(t *testing.T) {
	t.Parallel()
	cluster, r := refreshing(t, map[string]string{"both": "dataFrom: [{extract: {key: app}}, {extract: {key: issued}}]"})
	app, issued := changedSource("app", "password"), changedSource("issued", "token")
	r.Ended(app)
	r.Ended(issued)
	cluster.AwaitRequests("PATCH", 1)
	pass, err := finish(t.Context(), r, true, app, issued)
	if err != nil || !pass.Secrets[0].Consumers[0].Refreshed {
		t.Errorf("got %+v and %v", pass, err)
	}
	expectPrompts(t, cluster, "both")
}

func TestAnEarlyPromptWaitsOnlyForASecretThatIsReadWhole(t *testing.T) {
	t.Parallel()
	password := data("key: app, property: password")
	cluster, r := refreshing(t, map[string]string{
		"whole": password + ", dataFrom: [{extract: {key: issued}}]",
		"named": "data: [{secretKey: a, remoteRef: {key: app, property: password}}, {secretKey: b, remoteRef: {key: issued, property: token}}]",
	})
	app, issued := changedSource("app", "password"), changedSource("issued", "token")
	r.Ended(app)
	cluster.AwaitRequests("PATCH", 1)
	r.stopWorker(t.Context())
	expectPrompts(t, cluster, "named")

	if _, err := finish(t.Context(), NewRefresher(r.finder, "global-secrets", r.scope.Spec), false, app, issued); err != nil {
		t.Fatal(err)
	}
	expectPrompts(t, cluster, "named", "whole")
}

func TestAPassThatChangesNothingListsOnce(t *testing.T) {
	t.Parallel()
	cluster, r := refreshing(t, map[string]string{"web": data("key: app, property: password")})
	app := changedSource("app", "password")
	app.Changed, app.ChangedAt = nil, longAgo.Add(-time.Hour)
	r.Ended(app)
	time.Sleep(2 * batchDelay)
	if _, err := finish(t.Context(), r, false, app); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(cluster.Requests("")); got != "[GET external-secrets.io GET clustersecretstores GET secretstores GET externalsecrets]" {
		t.Errorf("got %s", got)
	}
}

func TestAStoppedPassStillPrompts(t *testing.T) {
	t.Parallel()
	cluster, r := refreshing(t, map[string]string{"web": data("key: app, property: password")})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	app := changedSource("app", "password")
	r.Ended(app)
	if _, err := finish(ctx, r, false, app); err != nil {
		t.Fatal(err)
	}
	expectPrompts(t, cluster, "web")
}

func TestNoReaderOfALostKeyIsPrompted(t *testing.T) {
	t.Parallel()
	cluster, r := refreshing(t, map[string]string{
		"lost":  data("key: app, property: tls.key"),
		"whole": "dataFrom: [{extract: {key: app}}]",
		"found": "dataFrom: [{find: {name: {regexp: app}}}]",
		"other": data("key: app, property: password"),
	})
	app := changedSource("app", "password")
	app.Lost = []string{"tls.key"}
	_, err := finish(t.Context(), r, true, app)
	if err == nil || !strings.Contains(err.Error(), "3 ExternalSecrets cannot sync") || !strings.Contains(err.Error(), "shop/whole: app has lost a key") {
		t.Errorf("got %v", err)
	}
	expectPrompts(t, cluster, "other")
}
