package compat_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/web"
)

const consumer = `
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: %[1]s}
spec:
  provider:
    kubernetes:
      remoteNamespace: %[1]s
      server: {caProvider: {type: ConfigMap, name: kube-root-ca.crt, key: ca.crt, namespace: %[1]s}}
      auth: {serviceAccount: {name: reader, namespace: %[1]s}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: copy}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: %[1]s}
  dataFrom: [{extract: {key: app}}]
`

// In these lists a line with "+" is made only today, and one with "-" only by the release.
const (
	listConsumers = `
		list clustersecretstores
		list secretstores
		list externalsecrets`
	start = `
		list secrets
		get /apis/external-secrets.io` + listConsumers
	// Who may read a Secret is seen to even if the spec has no readers, since one may just have been taken away.
	findReaders = `
		+ list configmaps secretseed-readers
		+ list roles secretseed-shared`
	// The roster remembers each retired value, in case the companion is lost.
	rotateAndFollow = `
		create selfsubjectreviews
		update secrets companion
		update secrets app
		create events
		+ update secrets roster
		list pushsecrets
		list pods secretseed
		get /apis/external-secrets.io` + listConsumers + `
		list pods`
)

// passes each start from the Secret "app", seeded with that rotation and read by one ExternalSecret.
var passes = []struct {
	name, rotation string
	due            bool
	command        []string
	requests       string
}{
	{name: "nothing to do", rotation: "{every: 90d}", command: []string{"apply"}, requests: start + findReaders},
	// Discovery is made once for the readers, and again after the write, for the server's clock.
	{name: "a scheduled rotation", rotation: "{every: 90d}", due: true, command: []string{"apply"}, requests: start + findReaders + rotateAndFollow + `
		+ get /apis/external-secrets.io
		patch externalsecrets copy`},
	// The release gave such a Secret its companion only now.
	{name: "the first rotation with no schedule", command: []string{"rotate", "app"}, requests: start + rotateAndFollow + `
		- create secrets companion
		- update secrets app
		patch externalsecrets copy`},
	// A password that a pod holds is not changed, so the consumers are looked at beforehand too.
	{name: "a rotation with a target", rotation: "{target: TARGET}", command: []string{"rotate", "app"}, requests: start + rotateAndFollow + `
		+ get /apis/external-secrets.io
		+ list clustersecretstores
		+ list secretstores
		+ list externalsecrets
		+ list pushsecrets
		+ list pods
		update secrets app (dry run)
		get secrets companion
		update secrets companion
		patch externalsecrets copy`},
}

func TestAPassMakesTheRequestsOfTheReleaseButForThoseListed(t *testing.T) {
	t.Parallel()
	// The other tests' cluster has no External Secrets Operator.
	cluster := harness.NewCluster(t, harness.Options{})
	harness.Must(t, eso.InstallKinds(t.Context(), cluster))
	for _, pass := range passes {
		for sign, b := range map[string]build{"-": release, "+": today} {
			t.Run(pass.name+sign, func(t *testing.T) {
				t.Parallel()
				s, service := cluster.Fixture(t).Site(), web.Start(t)
				s.GrantEverywhere(harness.Rule("*", "*", "*"))
				spec := "- name: app\n  data: [{key: password}]\n"
				if pass.rotation != "" {
					spec += "  rotation: " + strings.Replace(pass.rotation, "TARGET", service.Target("app"), 1)
				}
				s.Declare(spec)
				b.run(t, s.WithSpec("apply")).Expect(0)
				service.SetPassword("app", s.Value("app", "password"))
				harness.Must(t, (&eso.Operator{Cluster: cluster}).Apply(t.Context(), s.Namespace, fmt.Sprintf(consumer, s.Namespace)))
				b.run(t, s.WithSpec("apply")).Expect(0)
				if pass.due {
					s.SetClock("app", time.Now().Add(-91*24*time.Hour))
				}
				made := s.Audit(func() { b.run(t, s.WithSpec(pass.command[0], pass.command[1:]...)).Expect(0) })
				harness.Equal(t, "requests", describe(made), expected(pass.requests, sign))
			})
		}
	}
}

// expected returns one build's lines of a list. They are sorted, since some requests are made at the same time.
func expected(list, sign string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(list)) {
		if line = strings.TrimPrefix(strings.TrimSpace(line), sign+" "); !strings.ContainsAny(line[:1], "+-") {
			lines = append(lines, line)
		}
	}
	return slices.Sorted(slices.Values(lines))
}

var hash = regexp.MustCompile(`-[0-9a-f]{8,}$`)

// describe gives each request as a line of those lists. How often a run reads the server's clock depends on the moment, so that is left out.
func describe(requests harness.Requests) []string {
	var lines []string
	for i, r := range requests {
		path, _, _ := strings.Cut(r.URI, "?")
		name := r.Name
		switch {
		case readsClock(requests[i:]):
			continue
		case r.Resource == "events":
			name = ""
		case name == harness.CompanionName("app"):
			name = "companion"
		case r.Resource == "secrets" && hash.MatchString(name):
			name = "roster"
		case strings.Contains(r.URI, "dryRun"):
			name += " (dry run)"
		}
		lines = append(lines, strings.TrimSpace(r.Verb+" "+cmp.Or(r.Resource, path)+" "+hash.ReplaceAllString(name, "")))
	}
	return slices.Sorted(slices.Values(lines))
}

// readsClock is true if the first request is only for the time. The release used discovery for that, just before a prompt.
func readsClock(rest harness.Requests) bool {
	next := slices.IndexFunc(rest, func(r harness.Request) bool { return r.Resource != "" })
	return strings.HasPrefix(rest[0].URI, "/version") || next > 0 && rest[next].Verb == "patch"
}
