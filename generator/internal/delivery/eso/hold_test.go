package eso

import (
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/report"
)

func TestAConsumerThatMustNotBePromptedIsHeld(t *testing.T) {
	t.Parallel()
	// The server's time is noon.
	windows := func(kind, schedule string) string {
		return ", syncWindows: {kind: " + kind + ", windows: [{schedule: '" + schedule + "', duration: 2h}]}"
	}
	for fields, why := range map[string]string{
		", refreshInterval: 24h, dataFrom: [{sourceRef: {generatorRef: {name: g}}}]": "syncs by itself at " + stamp(longAgo.Add(24*time.Hour)),
		windows("deny", "0 11 * * *"):  "syncWindows",
		windows("deny", "0 10 * * *"):  "syncWindows",
		windows("deny", "59 9 * * *"):  "",
		windows("deny", "TZ=UTC"):      "",
		windows("allow", "0 11 * * *"): "",
		windows("allow", "@daily"):     "syncWindows",
	} {
		cluster, r := refreshing(t, map[string]string{"web": data("key: app, property: password") + fields})
		pass, err := finish(t.Context(), r, true, changedSource("app", "password"))
		got, held := pass.Secrets[0].Consumers[0], why != ""
		if err != nil || (got.State == report.ConsumerHeld) != held || !strings.Contains(got.Why, why) ||
			(len(cluster.Requests("PATCH")) == 0) != held || (len(pass.Warnings) == 1) != held {
			t.Errorf("%s: got %+v, %q and %v", fields, got, pass.Warnings, err)
		}
	}
}

func TestAConsumerThatWritesAnotherKindIsSynced(t *testing.T) {
	t.Parallel()
	cluster := esotest.New(t)
	consumer := esotest.Consumer("web", data("key: app, property: password")+", target: {manifest: {kind: ConfigMap}}", esotest.Now)
	cluster.Put("externalsecrets", strings.Replace(consumer, "SecretSynced", "ResourceSynced", 1))
	pass := &report.Pass{Secrets: []report.Secret{{Name: "app"}}}
	scope := Scope{Namespace: "global-secrets", Sources: []Source{changedSource("app", "password")}}
	if err := Describe(t.Context(), clientOf(t, cluster), scope, true, pass); err != nil {
		t.Fatal(err)
	}
	if got := pass.Secrets[0].Consumers[0]; got.State != report.ConsumerSynced || got.Target.Kind != "ConfigMap" || got.Target.State != report.TargetPresent {
		t.Errorf("got %+v with %+v", got, got.Target)
	}
}
