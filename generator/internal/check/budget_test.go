package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/report"
)

func TestWorkPastALimitStopsTheCheckAndNamesTheLimit(t *testing.T) {
	spec := loadSpec(t, testSpec)
	rewrites := func(count int, source, target string) string {
		return externalSecret("dataFrom: [{extract: {key: app}, rewrite: [" + strings.Repeat("{regexp: {source: '"+source+"', target: '"+target+"'}}, ", count) + "]}]")
	}
	var namespaces strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&namespaces, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: n%d}}\n", i)
	}
	everywhere := "---\n{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, spec: {namespaceSelectors: [" + strings.Repeat("{}, ", 6000) +
		"], externalSecretSpec: {secretStoreRef: {name: global-secrets}, " + data("key: app") + "}}}"
	for name, c := range map[string][2]string{
		"long targets":      {rewrites(3, "", strings.Repeat("x", 1<<20)), "1024 bytes"},
		"many rewrites":     {rewrites(200, "", strings.Repeat("x", 1000)), "400 million steps"},
		"a long pattern":    {externalSecret("dataFrom: [{find: {name: {regexp: " + strings.Repeat("x", 2000) + "}}}]"), "1024 bytes"},
		"a doubling path":   {externalSecret(data("key: app, property: 'config.db" + strings.Repeat("|@tostr", 60) + "'")), "12 modifiers"},
		"a long template":   {externalSecret(data("key: app") + ", target: {template: {data: {a: '" + strings.Repeat("{{if .a}}", 200_000) + "'}}}"), "1 MiB"},
		"selectors by name": {namespaces.String() + everywhere, "400 million steps"},
	} {
		findings := Manifests(spec, readManifests(t, c[0]), nil).Findings
		if len(findings) != 1 || findings[0].Reason != report.ReasonUnjudged || findings[0].Line == 0 || !strings.Contains(findings[0].Message, "over the limit of "+c[1]) {
			t.Errorf("%s: got %.300v", name, findings)
		}
	}
}

func TestInputPastALimitIsRefusedByName(t *testing.T) {
	bomb := "---\nx: {{ .Values.x }}\na: &a [" + strings.Repeat("x, ", 100) + "]\nb: &b [" + strings.Repeat("*a, ", 100) + "]\nc: [" + strings.Repeat("*b, ", 100) + "]\n"
	for text, want := range map[string]string{
		externalSecret("data: [" + strings.Repeat("{}, ", 250_001) + "]"): "250,000 objects and entries",
		strings.Repeat(bomb, 3): "2 million fields and values",
		"a: {{ .Values.a }}\n" + externalSecret("data:\n"+strings.Repeat("{{ a }}\n", 1001)):       "1,000 lines",
		"a: {{ .Values.a }}: b\n" + strings.Repeat("\n", 5<<20) + externalSecret(data("key: app")): "5 MiB",
	} {
		set, err := manifest.Read(manifest.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(set.Unread)
		}
		if !strings.Contains(got, "over the limit of "+want) {
			t.Errorf("got %.300s, want %s", got, want)
		}
	}
}
