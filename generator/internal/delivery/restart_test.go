package delivery

import (
	"testing"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

func TestWhenAWorkloadIsPatched(t *testing.T) {
	type situation struct {
		workload *kube.Workload
		restart  *restart
		siblings []*restart
	}
	stamped := func(s *situation, text string) { s.workload.Pod().Metadata.Annotations[stampAnnotation] = text }
	owned := func(s *situation) {
		s.workload.Metadata.OwnerReferences = []kube.Owner{{Kind: "Prometheus", Controller: true}}
	}
	behind := func(secret string, seq int64) *restart {
		return &restart{change: &Change{Secret: secret, Seq: seq}, pods: []*oldPod{{copies: []*trackedCopy{{sync: &eso.Sync{}}}}}}
	}
	for _, c := range []struct {
		name string
		edit func(*situation)
		want report.RestartState
	}{
		{"it has an old pod", func(*situation) {}, report.RestartPlanned},
		{"it is gone", func(s *situation) { s.workload = nil }, ""},
		{"it no longer asks", func(s *situation) { clear(s.workload.Pod().Metadata.Annotations) }, ""},
		{"its old pod is going anyway", func(s *situation) { s.restart.pods[0].terminating = true }, ""},
		{"it has the stamp", func(s *situation) { stamped(s, "us/db=5") }, report.RestartRolling},
		{"it has an earlier stamp", func(s *situation) { stamped(s, "us/db=4") }, report.RestartPlanned},
		{"it has a higher stamp from before a restore", func(s *situation) { stamped(s, "us/db=40") }, report.RestartPlanned},
		{"it has the same stamp from before a restore", func(s *situation) { stamped(s, "us/db=5"); s.restart.pods[0].stamp = parseStamp("us/db=5") }, report.RestartStalled},
		{"it has the stamp, and is paused", func(s *situation) { stamped(s, "us/db=5"); s.workload.Spec.Paused = true }, report.RestartStalled},
		{"it has the stamp, and OnDelete", func(s *situation) { stamped(s, "us/db=5"); s.workload.Spec.UpdateStrategy.Type = "OnDelete" }, report.RestartStalled},
		{"its stamp was removed", func(s *situation) { s.restart.change.Copies = []state.Copy{{Restarted: []string{"Deployment/web"}}} }, report.RestartStalled},
		{"an operator owns it", owned, report.RestartStalled},
		{"an operator owns it, and the change is fresh", func(s *situation) { owned(s); s.restart.change.Fresh = true }, report.RestartPlanned},
		{"an operator owns it, in an overlap", func(s *situation) { owned(s); s.restart.change.Overlap = true }, report.RestartPlanned},
		{"its copy is behind", func(s *situation) { s.restart.pods[0].copies = behind("db", 5).pods[0].copies }, report.RestartWaiting},
		{"its copy has no consumer", func(s *situation) { s.restart.pods[0].copies = []*trackedCopy{{}} }, report.RestartStalled},
		{"an earlier change of the Secret is behind", func(s *situation) { s.siblings = append(s.siblings, behind("db", 4)) }, report.RestartWaiting},
		{"another Secret is behind", func(s *situation) { s.siblings = append(s.siblings, behind("api", 4)) }, report.RestartPlanned},
	} {
		s := &situation{
			workload: decode[kube.Workload](t, "spec: {template: {metadata: {annotations: {secretseed.dev/on-change: restart}}}}"),
			restart: &restart{
				Restart: report.Restart{Kind: "Deployment", Name: "web"}, change: &Change{Secret: "db", Seq: 5, LatestSeq: 5},
				pods: []*oldPod{{pod: &pod{}, copies: []*trackedCopy{{Copy: state.Copy{Synced: second(1)}}}}},
			},
		}
		s.siblings = []*restart{s.restart}
		c.edit(s)
		if got, why := s.restart.decide("us", s.workload, s.siblings); got != c.want {
			t.Errorf("%s: got %q (%s), want %q", c.name, got, why, c.want)
		}
	}
}
