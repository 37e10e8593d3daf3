package chart_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestABadValueFailsTheRenderAndSaysWhatToSet(t *testing.T) {
	t.Parallel()
	for set, says := range map[string]string{
		"image.repository=":                                 "Set image.repository",
		"image.repository=example.com/secretseed:v1":        "belongs in image.tag",
		"image.tag=sha256:abc":                              "Set image.tag",
		"cronJob.schedule=":                                 "Set cronJob.schedule",
		"cronJob.schedule=daily":                            "five fields",
		"cronJob.schedule=61 * * * *":                       `"61" is no minute`,
		"cronJob.schedule=0 0 30 2 *":                       "never comes",
		"cronJob.schedule=TZ=UTC 0 * * * *":                 "cronJob.timeZone",
		"cronJob.timeZone=Local":                            "Set cronJob.timeZone",
		"cronJob.timeZone=+02:00":                           "Set cronJob.timeZone",
		"argocd.application=app:/Secret:ns/name":            "Set argocd.application",
		"loop.monitoring.enabled=true":                      "Set loop.enabled",
		"store.enabled=true":                                "Set store.namespaces",
		"store.enabled=true,store.namespaces={*}":           "Set store.namespaces",
		"store.enabled=true,store.namespaces={}":            "Set store.namespaces",
		"store.apiVersion=v2":                               "apiVersion",
		"store.namespace=gitea":                             "namespace",
		"timeoutSeconds=0":                                  "timeoutSeconds",
		"enabled=false":                                     "condition: secretseed.enabled",
		"argocd.installationID=prod":                        "Set argocd.application",
		"loop.enabled=true,cronJob.monitoring.enabled=true": "there is no CronJob",
		"extraEnv[0].value=nameless":                        "extraEnv",
		"nocreate=true":                                     "nocreate",
		"store.enabled=true,store.namespaces={a},store.server.caBundle=LS0t": "PEM text",
	} {
		t.Run(strings.ReplaceAll(set, ",", " "), func(t *testing.T) {
			t.Parallel()
			template(t, oneSecret, "--set="+set).Expect(1).Says(says)
		})
	}
}

func TestASpecMustBeGivenAsText(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"{}", "spec: null", "spec: [{name: app}]"} {
		tool(t, "helm", "template", inCheckout(t, "manifests/chart"), "--set=image.repository=x", "-f", tempFile(t, values)).
			Run().Expect(1).Says("Set spec", "--set-file spec=")
	}
}

func TestAnEmptySelectorDoesNotOpenTheStoreToEveryNamespace(t *testing.T) {
	t.Parallel()
	values := tempFile(t, "store: {enabled: true, namespaceSelector: {matchLabels: {}, matchExpressions: []}}")
	template(t, oneSecret, "-f", values).Expect(1).Says("Set store.namespaces")
}

func TestGoIsToldSomewhatLessThanTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for values, want := range map[string][]string{
		"{}":                                          {"307MiB"},
		"resources: {limits: {memory: 1.5Gi}}":        {"1228MiB"},
		"resources: {limits: {memory: 500M}}":         {"381MiB"},
		"resources: {limits: {memory: 1073741824}}":   {"819MiB"},
		"resources: {limits: {memory: '129e6'}}":      {"98MiB"},
		"resources: {limits: null}":                   nil,
		"resources: null":                             nil,
		"extraEnv: [{name: GOMEMLIMIT, value: 1GiB}]": {"1GiB"},
	} {
		var got []string
		job := typed[batchv1.Job](t, render(t, oneSecret, "-f", tempFile(t, values)), "Job/secretseed-seed")
		for _, variable := range job.Spec.Template.Spec.Containers[0].Env {
			got = append(got, variable.Value)
		}
		harness.Equal(t, "GOMEMLIMIT for "+values, got, want)
	}
}

func TestTheChartAndTheAPIServerAgreeOnSchedules(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	cronJob := typed[batchv1.CronJob](t, render(t, oneSecret), "CronJob/secretseed")
	cronJob.Namespace = f.Namespace
	for _, schedule := range []string{
		"* * * * *", "@hourly", "0,30 8-18/2 ? JAN-jun Mon-FRI", "5/10 09 1,15 12 0", "59  23\t31 1 sat", "0 0 29 2 *",
		"@Hourly", "@often", "* * * *", "* * * * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * 32 * *", "* * * 13 *", "* * * * 7",
		"*/0 * * * *", "5-1 * * * *", "1-2-3 * * * *", "mon * * * *", "* * * mon *", "* * * * sunday", "* * L * *", "*/x * * * *", "-1 * * * *",
	} {
		cronJob.Spec.Schedule = schedule
		_, err := f.Admin.BatchV1().CronJobs(f.Namespace).Create(t.Context(), cronJob, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		out := template(t, oneSecret, "--set-file=cronJob.schedule="+tempFile(t, schedule))
		if (err == nil) != (out.Code == 0) {
			t.Errorf("for %q the server says %v, and the chart %q", schedule, err, out.Stderr)
		}
	}
}

func TestAnyReleaseNameGivesValidAndDistinctNames(t *testing.T) {
	t.Parallel()
	f := withESOKinds(t)
	long := strings.Repeat("a", 52)
	owners := map[string]string{}
	for i, release := range []string{long + "1", long + "2", "secretseed" + long[:42], "1", "a.b", "a-b", long[:31] + "." + long[:20]} {
		for _, loop := range []string{"false", "true"} {
			out := template(t, "namespace: "+f.Namespace+"\nowner: "+strings.Repeat("o", i+1), "--name-template="+release, "--namespace="+f.Namespace,
				"--kube-version="+harness.KubernetesVersion(), withStore, withBackup, "--set=loop.enabled="+loop).Expect(0)
			asAdmin(t, f, "kubectl", "create", "--dry-run=server", "-f", "-").Input(out.Stdout).Run().Expect(0)
			for id := range parse(t, out.Stdout) {
				if other, taken := owners[id]; taken && other != release && id != "ClusterSecretStore/global-secrets" {
					t.Errorf("the releases %s and %s share %s", other, release, id)
				}
				owners[id] = release
			}
		}
	}
}

// pods returns the pod of the Job, of each CronJob and of the loop.
func pods(t *testing.T, flags ...string) map[string]corev1.PodTemplateSpec {
	t.Helper()
	jobs, loop := render(t, oneSecret, flags...), render(t, oneSecret, append(flags, withLoop, withBackup)...)
	return map[string]corev1.PodTemplateSpec{
		"Job":        typed[batchv1.Job](t, jobs, "Job/secretseed-seed").Spec.Template,
		"CronJob":    typed[batchv1.CronJob](t, jobs, "CronJob/secretseed").Spec.JobTemplate.Spec.Template,
		"backup":     typed[batchv1.CronJob](t, loop, "CronJob/secretseed-backup").Spec.JobTemplate.Spec.Template,
		"Deployment": typed[appsv1.Deployment](t, loop, "Deployment/secretseed").Spec.Template,
	}
}

func TestValuesReachEveryPod(t *testing.T) {
	t.Parallel()
	tag := "v2@sha256:" + strings.Repeat("0", 64)
	values := tempFile(t, `
image: {tag: "`+tag+`", pullPolicy: Always, pullSecrets: [pull]}
noCreate: true
allowExec: true
timeoutSeconds: 45
argocd: {application: team_app, installationID: "prod: 1"}
resources: {limits: {memory: 1Gi}}
podLabels: {team: platform, app.kubernetes.io/name: other}
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
podAnnotations: {linkerd.io/inject: disabled}
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
priorityClassName: high
extraEnv: [{name: HTTPS_PROXY, value: proxy}]
extraVolumes: [{name: ca, configMap: {name: private-ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]`)
	for kind, pod := range pods(t, "-f", values) {
		c := pod.Spec.Containers[0]
		got := []string{
			c.Image, string(c.ImagePullPolicy), pod.Spec.ImagePullSecrets[0].Name, strings.Join(c.Args[slices.Index(c.Args, "--timeout=45s")+1:], " "),
			c.Resources.Limits.Memory().String(), pod.Labels["team"], pod.Labels["app.kubernetes.io/name"],
			pod.Spec.NodeSelector["pool"], pod.Spec.Tolerations[0].Key, pod.Annotations["linkerd.io/inject"],
			pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey, pod.Spec.PriorityClassName,
			c.Env[0].Value, pod.Spec.Volumes[len(pod.Spec.Volumes)-1].ConfigMap.Name, c.VolumeMounts[len(c.VolumeMounts)-1].MountPath,
		}
		passFlags := "--no-create --allow-exec --argocd-tracking-id=team_app:/ConfigMap:global-secrets/secretseed --argocd-installation-id=prod: 1"
		if kind == "backup" {
			passFlags = ""
		}
		if !slices.Contains(c.Args, "--timeout=45s") {
			t.Errorf("%s runs %q", kind, c.Args)
		}
		want := []string{
			repository + ":" + tag, "Always", "pull", passFlags,
			"1Gi", "platform", "secretseed", "system", "system", "disabled", "zone", "high", "proxy", "private-ca", "/ca",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", kind, diff)
		}
	}
}

func TestANumericTagIsWrittenInFull(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm3", "helm"} {
		for _, tag := range []string{"0", "7", "20261225", "1.25"} {
			for _, flag := range []string{"--set=image.tag=" + tag, "--values=" + tempFile(t, "image: {tag: "+tag+"}")} {
				args := append([]string{"template", inCheckout(t, "manifests/chart"), flag}, required(t, oneSecret)...)
				tool(t, helm, args...).Run().Expect(0).Says(`"` + repository + ":" + tag + `"`)
			}
		}
	}
}

func TestEachCronJobIsSuspendedOnlyByItsOwnValue(t *testing.T) {
	t.Parallel()
	for value, suspended := range map[string]string{"cronJob.suspend": "CronJob/secretseed", "backup.suspend": "CronJob/secretseed-backup"} {
		m := render(t, oneSecret, withBackup, "--set="+value+"=true")
		for _, id := range []string{"CronJob/secretseed", "CronJob/secretseed-backup"} {
			if suspend := typed[batchv1.CronJob](t, m, id).Spec.Suspend; (suspend != nil && *suspend) != (id == suspended) {
				t.Errorf("%s has the wrong effect on %s", value, id)
			}
		}
	}
}

func TestTheCronJobHasATimeZoneOnlyIfOneIsSet(t *testing.T) {
	t.Parallel()
	if zone := typed[batchv1.CronJob](t, render(t, oneSecret), "CronJob/secretseed").Spec.TimeZone; zone != nil {
		t.Errorf("the time zone is %q by default", *zone)
	}
	const want = "America/Argentina/Buenos_Aires"
	if zone := typed[batchv1.CronJob](t, render(t, oneSecret, "--set=cronJob.timeZone="+want), "CronJob/secretseed").Spec.TimeZone; zone == nil || *zone != want {
		t.Errorf("the time zone is not %s", want)
	}
}

type valueSchema struct {
	Properties map[string]valueSchema `json:"properties"`
}

// defaults adds each value that the schema describes, with its default as JSON.
func (s valueSchema) defaults(t *testing.T, path string, value json.RawMessage, into map[string]string) {
	t.Helper()
	if len(s.Properties) == 0 || string(value) == "{}" {
		into[path] = string(value)
		return
	}
	var fields map[string]json.RawMessage
	harness.Must(t, json.Unmarshal(value, &fields))
	for name, field := range s.Properties {
		field.defaults(t, strings.TrimPrefix(path+"."+name, "."), fields[name], into)
	}
}

// values.yaml is the chart's reference. A value that the schema lacks fails every render, so the schema is the whole list.
func TestTheValuesFileListsEveryValueWithItsDefault(t *testing.T) {
	t.Parallel()
	var schema valueSchema
	harness.Must(t, json.Unmarshal([]byte(harness.ReadFile(t, inCheckout(t, "manifests/chart/values.schema.json"))), &schema))
	delete(schema.Properties, "global")
	defaults := map[string]string{}
	schema.defaults(t, "", toJSON(t, harness.ReadFile(t, inCheckout(t, "manifests/chart/values.yaml"))), defaults)
	for name, value := range defaults {
		if value == "" {
			t.Errorf("values.yaml lacks %s", name)
		}
	}
}

func toJSON(t *testing.T, text string) json.RawMessage {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	harness.Must(t, err)
	return converted
}
