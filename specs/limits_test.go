package specs

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// repeated joins n copies of format, each with its own number and the next.
func repeated(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#next", fmt.Sprint(i+1), "#", fmt.Sprint(i)).Replace(format))
	}
	return b.String()
}

const smallSecret = "- {name: s#, data: [{key: k}]}\n"

func TestEachLimitIsRefusedByName(t *testing.T) {
	checkMistakes(t, []mistake{
		{repeated(maxSecrets+1, smallSecret), ":50001:3: the spec is over the limit of 50,000 Secrets"},
		{"servers: [" + repeated(maxServers+1, "{name: s#, mysql: {"+adminFieldsOfServer+"}},") + "]\nsecrets: [{name: admin, data: [{key: password}]}]", "limit of 1,000 servers"},
		{withLogins(repeated(maxOnServers+5, "{name: s#, login: {server: my, database: d#}},")), "limit of 10,000 Secrets that name a server"},
		{withServer("name: pg, mongodb: {admin: {user: root, passwordFrom: admin/password}, hosts: [" + repeated(maxHosts+1, "h#,") + "]}"), "limit of 50 hosts"},
		{withKeys(repeated(maxKeys+1, "{key: k#},")), "limit of 1,000 keys"},
		{withSecretFields("annotations: {a: " + strings.Repeat("x", maxAnnotationBytes) + "}"), "limit of 256 KiB"},
		{withKeys("{key: k, value: " + strings.Repeat("x", maxValueBytes+1) + "}"), "limit of 1 MiB"},
		{withKeys(repeated(257, "{key: k#, length: 4096},")), "limit of 1 MiB"},
		{withKeys(repeated(99, "{key: k#, template: '{{ .k#next }}{{ .k#next }}'},") + "{key: k99}"), "limit of 1 MiB"},
		{withKeyK("template: '" + strings.Repeat("{{ if 1 }}", maxActions+1) + "'"), "limit of 10,000 {{ }} actions"},
		{withRotation("schedule: '" + strings.Repeat("1,", maxCronBytes) + "1 1 1 1 1'"), "limit of 500 characters"},
		{"- &a0 [x]\n" + repeated(40, "- &a#next [*a#, *a#]\n"), "aliases expand to over the limit"},
		{strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "the nesting is over the limit"},
	}, false)
	if _, err := loadText(strings.Repeat(" ", maxSpecBytes+1)); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestASpecAtTheLimitsLoads(t *testing.T) {
	chain := repeated(maxSecrets-2, "- {name: s#, data: [{key: k, type: hash, from: s#next/k}]}\n")
	spec := mustLoad(t, chain+"- {name: s49998, data: ["+repeated(maxKeys-1, "{key: k#},")+"{key: k}]}\n"+
		withKeys("{key: k, value: "+strings.Repeat("x", maxValueBytes)+"}"))
	if len(spec.Secrets) != maxSecrets || spec.Secrets[0].Name != "s49998" {
		t.Errorf("%d Secrets, starting with %s", len(spec.Secrets), spec.Secrets[0].Name)
	}
}

func TestAFloodOfProblemsIsCutShort(t *testing.T) {
	got := problemsOf(loadText(repeated(5000, "- {name: s#, data: [{key: k, type: hash, from: t#/k}]}\n")))
	if len(got) != maxErrors+1 || got[maxErrors].String() != "stopped after 1000 errors" {
		t.Errorf("%d problems, ending with %v", len(got), got[len(got)-1])
	}
	cycle := problemsOf(loadText(repeated(500, "- {name: s#, data: [{key: k, type: hash, from: s#next/k}]}\n") +
		"- {name: s500, data: [{key: k, type: hash, from: s0/k}]}"))
	if !strings.HasSuffix(cycle.Error(), "s10 -> s11 -> (489 more) -> s0") || len(cycle) != 1 {
		t.Errorf("got %v", cycle)
	}
}

// typicalSpec has n Secrets, a tenth of them with a schedule and a template.
func typicalSpec(n int) string {
	return repeated(n-n/10, "- name: app-#.admin\n  data:\n    - {key: password, length: 32, special: true}\n") +
		repeated(n/10, "- name: db-#\n  rotation: {schedule: '0 3 1 * *', timeZone: Europe/Berlin}\n"+
			"  data:\n    - {key: password}\n    - {key: url, template: 'postgres://app:{{ .password | urlescape }}@db-#/app'}\n")
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALoadedSpecKeepsNoYAMLAlive(t *testing.T) {
	const n = 10_000
	text := typicalSpec(n)
	before := liveBytes()
	spec := mustLoad(t, text)
	// One Secret's YAML nodes take over 2,000 bytes.
	if each := (liveBytes() - before) / n; each > 1000 {
		t.Errorf("%d bytes stay alive for each Secret", each)
	}
	runtime.KeepAlive(spec)
	runtime.KeepAlive(text)
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{100, 1_000, 10_000, 50_000} {
		text := typicalSpec(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustLoad(b, text)
			}
		})
	}
}
