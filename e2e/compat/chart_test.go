package compat_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestChartValuesAreKept(t *testing.T) {
	t.Parallel()
	read := func(b build) fields {
		return readFields(t, "values", harness.ReadFile(t, b.chartPath(t, "values.schema.json")))
	}
	expectFieldsKept(t, read(release), read(today), `values.store.apiVersion takes "v1beta1"`)
}

// chartValues maps paths, such as image.tag, to JSON.
type chartValues map[string]string

// samples has a setting other than the default for each released value that is not a switch.
var samples = chartValues{
	"spec":                      `"[{name: app, data: [{key: password}]}]"`,
	"image.repository":          `"registry.example.com/secretseed"`,
	"image.tag":                 `"sample"`,
	"image.pullPolicy":          `"Never"`,
	"image.pullSecrets":         `["sample"]`,
	"timeoutSeconds":            `77`,
	"argocd.application":        `"sample"`,
	"cronJob.schedule":          `"7 * * * *"`,
	"cronJob.timeZone":          `"Europe/Berlin"`,
	"loop.monitoring.labels":    `{"sample":"monitoring"}`,
	"store.name":                `"sample"`,
	"store.apiVersion":          `"v1beta1"`,
	"store.namespaces":          `["sample"]`,
	"store.namespaceSelector":   `{"matchLabels":{"sample":"namespace"}}`,
	"store.server.url":          `"https://127.0.0.1:6443"`,
	"store.server.caBundle":     `"-----BEGIN CERTIFICATE-----"`,
	"resources.requests.cpu":    `"77m"`,
	"resources.requests.memory": `"77Mi"`,
	"resources.limits.memory":   `"777Mi"`,
	"podLabels":                 `{"sample":"pod"}`,
	"nodeSelector":              `{"sample":"node"}`,
	"tolerations":               `[{"key":"sample"}]`,
	"argocd.installationID":     `"sample"`,
	"argocd.runWave":            `77`,
	"cronJob.monitoring.labels": `{"sample":"alerts"}`,
	"backup.schedule":           `"7 7 * * *"`,
	"backup.recipients":         `["age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"]`,
	"backup.volume.claimName":   `"sample"`,
	"backup.volume.fsGroup":     `77`,
	"podAnnotations":            `{"sample":"annotation"}`,
	"affinity":                  `{"nodeAffinity":{}}`,
	"priorityClassName":         `"sample"`,
	"extraEnv":                  `[{"name":"SAMPLE","value":"sample"}]`,
	"extraVolumes":              `[{"name":"sample","emptyDir":{}}]`,
	"extraVolumeMounts":         `[{"name":"sample","mountPath":"/sample"}]`,
}

// toS3 sends the backups to S3, which excludes the volume of the samples.
var toS3 = chartValues{
	"backup.volume.claimName":     `""`,
	"backup.s3.url":               `"s3://sample/"`,
	"backup.s3.endpoint":          `"https://s3.example.com"`,
	"backup.s3.region":            `"sample"`,
	"backup.s3.credentialsSecret": `"sample"`,
}

func (v chartValues) add(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil || len(object) == 0 {
		v[strings.TrimPrefix(path, ".")] = string(value)
	}
	for name, inner := range object {
		v.add(path+"."+name, inner)
	}
}

func (v chartValues) with(other chartValues) chartValues {
	merged := maps.Clone(v)
	maps.Copy(merged, other)
	return merged
}

func chartDefaults(t *testing.T, b build) chartValues {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(harness.ReadFile(t, b.chartPath(t, "values.yaml"))))
	harness.Must(t, err)
	defaults := chartValues{}
	defaults.add("", text)
	return defaults
}

func TestChartDefaultsAreKept(t *testing.T) {
	t.Parallel()
	read := func(b build) facts {
		found := facts{}
		for path, value := range chartDefaults(t, b) {
			// The resources follow what the program needs.
			if !strings.HasPrefix(path, "resources.") {
				found[path+" defaults to "+value] = true
			}
		}
		return found
	}
	expectKept(t, read(release), read(today), `store.name defaults to "global-secrets"`)
}

func render(t *testing.T, b build, values chartValues) harness.Result {
	t.Helper()
	command := harness.Offline(t, "template", "secretseed", b.chartPath(t, "."), "--namespace=global-secrets")
	command.Path = harness.MustTool(t, "helm")
	for path, value := range values {
		command.Args = append(command.Args, "--set-json="+path+"="+value)
	}
	return command.Run()
}

var kindLine = regexp.MustCompile(`(?m)^kind: (\w+)`)

func renderedKinds(manifest string) facts {
	found := facts{}
	for _, match := range kindLine.FindAllStringSubmatch(manifest, -1) {
		found["the chart renders a "+match[1]] = true
	}
	return found
}

// A value could stay in the schema while no template reads it any more.
func TestEveryReleasedChartValueStillHasAnEffect(t *testing.T) {
	t.Parallel()
	defaults := chartDefaults(t, release)
	maps.DeleteFunc(defaults, func(path, _ string) bool { return isAnnounced(path) })
	withLoop := defaults.with(samples)
	for path, value := range defaults {
		if value == "false" {
			withLoop[path] = "true"
		}
	}
	withCronJob := withLoop.with(chartValues{"loop.enabled": "false", "loop.monitoring.enabled": "false"}).with(toS3)

	withoutEffect := maps.Clone(defaults)
	for _, values := range []chartValues{withLoop, withCronJob} {
		manifest := render(t, today, values).Expect(0).Stdout
		expectKept(t, renderedKinds(render(t, release, values).Expect(0).Stdout), renderedKinds(manifest), "the chart renders a Job")
		if render(t, today, values).Stdout != manifest {
			t.Fatal("the same values render differently each time, so a difference would prove nothing")
		}
		// Put one value back to its default, or turn it off, and expect another manifest.
		maps.DeleteFunc(withoutEffect, func(path, other string) bool {
			if other == "true" {
				other = "false"
			}
			return render(t, today, values.with(chartValues{path: other})).Stdout != manifest
		})
	}
	for path := range withoutEffect {
		t.Errorf("changing %s makes no difference to the manifest", path)
	}
}
