package delivery

import (
	"testing"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

func TestReloaderRestartsOnlyWhatAsksForIt(t *testing.T) {
	type marks = map[string]string
	for name, c := range map[string]struct {
		workload, pod, secret marks
		restarts              bool
	}{
		"no annotation":            {},
		"auto":                     {workload: marks{reloadAuto: "true"}, restarts: true},
		"auto for Secrets":         {workload: marks{reloadAutoSecrets: "true"}, restarts: true},
		"auto on the pod":          {pod: marks{reloadAuto: "true"}, restarts: true},
		"the workload overrules":   {workload: marks{reloadAuto: "false"}, pod: marks{reloadAuto: "true"}},
		"named in a list":          {workload: marks{reloadNamed: "other, log.*"}, restarts: true},
		"another is named":         {workload: marks{reloadNamed: "log"}},
		"excluded":                 {workload: marks{reloadAuto: "true", reloadExcluded: "a,login"}},
		"the Secret opts out":      {workload: marks{reloadAuto: "true"}, secret: marks{reloadIgnore: "true"}},
		"a search with no match":   {workload: marks{reloadSearch: "true"}},
		"a search with that match": {workload: marks{reloadSearch: "true"}, secret: marks{reloadMatch: "true"}, restarts: true},
	} {
		w := &kube.Workload{Kind: "Deployment", Metadata: kube.Meta{Annotations: c.workload}}
		w.Pod().Metadata.Annotations = c.pod
		if got := reload(w, "login", c.secret); (got == report.ReloadByReloader) != c.restarts {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
