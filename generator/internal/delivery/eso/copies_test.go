package eso

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

func clientOf(t *testing.T, cluster *esotest.Cluster) *api.Finder {
	t.Helper()
	client, err := kube.New(cluster.Config)
	if err != nil {
		t.Fatal(err)
	}
	return &api.Finder{Client: client}
}

// evidence gives each copy as SECRET/KEY, followed for a plain one by = and its key in the copy.
func evidence(t *testing.T, cluster *esotest.Cluster) string {
	t.Helper()
	spec := loadSpec(t, testSpec+"- {name: renamed, data: [{key: token, movedFrom: former/token}]}\n")
	copies, _, err := Copies(t.Context(), clientOf(t, cluster), "global-secrets", spec)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, c := range copies {
		if c.Consumer.String() != "ExternalSecret shop/web" || c.Namespace != "shop" || c.Name != "web" {
			t.Errorf("it is in the wrong place: %+v", c)
		}
		text := KeyName(c.Secret, c.Key)
		if c.Plain {
			text += "=" + c.KeyInCopy
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestWhatAConsumerIsEvidenceFor(t *testing.T) {
	password, extract := data("key: app, property: password"), "dataFrom: [{extract: {key: app}}]"
	for fields, want := range map[string]string{
		password:                            "app/password=out",
		data("key: app, property: tls.key"): "app/tls.key=out",
		data("key: app, property: config.db.password"):               "app/config",
		data("key: app, property: password, decodingStrategy: None"): "app/password=out",
		data("key: app, property: password, decodingStrategy: Auto"): "app/password",
		data("key: app, property: labels, metadataPolicy: Fetch"):    "",
		data("key: app"):                                                  "app",
		data("key: former, property: token"):                              "former/token=out",
		data("key: others, property: token"):                              "",
		password + ", target: {template: {type: Opaque}}":                 "app/password=out",
		password + ", target: {template: {data: {a: b}}}":                 "app/password",
		password + ", target: {template: {templateFrom: [{literal: a}]}}": "app/password",
		password + ", target: {manifest: {kind: ConfigMap}}":              "app/password",
		extract: "app=",
		"dataFrom: [{extract: {key: app, property: config}}]":                                                         "app/config",
		"dataFrom: [{extract: {key: app}, rewrite: [{regexp: {source: a, target: b}}]}]":                              "app",
		"dataFrom: [{find: {name: {regexp: app}}}]":                                                                   "",
		"dataFrom: [{extract: {key: app}, sourceRef: {storeRef: {name: vault}}}]":                                     "",
		"dataFrom: [{extract: {key: app}}, {extract: {key: issued}}]":                                                 "app= issued=",
		"dataFrom: [{extract: {key: app}}, {extract: {key: private}}]":                                                "app private",
		"dataFrom: [{extract: {key: app}}, {sourceRef: {generatorRef: {name: made}}}]":                                "app",
		extract + ", " + data("key: issued, property: token"):                                                         "issued/token=out app=",
		extract + ", data: [{secretKey: password, remoteRef: {key: issued, property: token}}]":                        "issued/token=password app",
		"data: [{secretKey: a, remoteRef: {key: app, property: password}}, {secretKey: a, remoteRef: {key: others}}]": "app/password",
	} {
		cluster := esotest.New(t)
		cluster.Put("externalsecrets", esotest.Consumer("web", fields, esotest.Now))
		cluster.Put("secretstores", "{metadata: {namespace: shop, name: vault}, spec: {provider: {vault: {}}}}")
		if got := evidence(t, cluster); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestOnlyAConsumerThatWroteItsPresentSpecIsEvidence(t *testing.T) {
	for _, c := range []struct{ name, old, replacement, want string }{
		{"failing now", `status: "True", reason: SecretSynced`, `status: "False", reason: SecretSyncedError`, "app/password=out"},
		{"never wrote its copy", "binding: {name: web}", "binding: {}", ""},
		{"edited since its last sync", "generation: 2", "generation: 3", ""},
		{"synced a generation that only starts the same", "2-abc", "21-abc", ""},
	} {
		cluster := esotest.New(t)
		cluster.Put("externalsecrets", strings.Replace(esotest.Consumer("web", data("key: app, property: password"), esotest.Now), c.old, c.replacement, 1))
		if got := evidence(t, cluster); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEvidenceOutlivesTheStoreWhateverItsName(t *testing.T) {
	for _, store := range []string{"global-secrets", "shared"} {
		cluster := esotest.New(t)
		consumer := esotest.Consumer("web", data("key: app, property: password"), esotest.Now)
		cluster.Put("externalsecrets", strings.Replace(consumer, "global-secrets", store, 1))
		cluster.Delete("clustersecretstores", "", "global-secrets")
		if got := evidence(t, cluster); got != "app/password=out" {
			t.Errorf("%s: got %q", store, got)
		}
	}
}

func TestAFirstInstallCostsOneList(t *testing.T) {
	cluster := esotest.New(t)
	evidence(t, cluster)
	if got := fmt.Sprint(cluster.Requests("")); got != "[GET external-secrets.io GET externalsecrets]" {
		t.Errorf("got %s", got)
	}
}

func TestCopiesSaysWhyItCannotLook(t *testing.T) {
	cluster, spec := esotest.New(t), loadSpec(t, testSpec)
	client := clientOf(t, cluster)
	cluster.Answer("GET externalsecrets", http.StatusForbidden)
	if _, _, err := Copies(t.Context(), client, "global-secrets", spec); !kube.Denied(err) {
		t.Errorf("got %v", err)
	}
	cluster.Answer("GET external-secrets.io", http.StatusNotFound)
	if _, _, err := Copies(t.Context(), client, "global-secrets", spec); !errors.Is(err, api.ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}
