package main

import (
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/report"
)

func TestTheTreeShowsAnOverlapWithItsHoldersAndRestarts(t *testing.T) {
	pass := &report.Pass{Secrets: []report.Secret{{
		Name: "shop.db", State: report.StateOverlapping,
		Overlap: &report.Overlap{Keys: []string{"password", "username"}, Phase: report.PhaseHeld, Stuck: true, Holders: []report.Holder{
			{Kind: "Pod", Namespace: "shop", Name: "web-0", Why: "delete the pod"},
			{Kind: report.KindList, Namespace: "ci", Name: "pods", Why: "it could not be read"},
		}},
		Restarts:  []report.Restart{{Kind: "Deployment", Namespace: "shop", Name: "api", State: report.RestartStalled, Why: "it is paused"}},
		Consumers: []report.Consumer{{Namespace: "shop", Name: "login", State: report.ConsumerSynced}},
	}}}
	const want = `shop.db  overlapping
├─ overlap of password, username  held, stuck
│  ├─ Pod shop/web-0  delete the pod
│  └─ the list of pods in ci  it could not be read
├─ restart of Deployment shop/api  stalled: it is paused
└─ ExternalSecret shop/login  synced
`
	var got strings.Builder
	if err := printTree(&got, pass); err != nil || got.String() != want {
		t.Errorf("got %v and:\n%s", err, &got)
	}
}

func TestTheWorkloadsThatReadASecretItselfAreInTheTreeAndInTheNotes(t *testing.T) {
	secret := report.Secret{Name: "db", State: report.StateReady}
	for _, name := range []string{"a", "b", "c", "d"} {
		secret.Workloads = append(secret.Workloads, report.Workload{Kind: "Rollout", Name: name, Ready: 1, Desired: 2, Reload: report.ReloadBySecretseed})
	}
	var got strings.Builder
	if err := printTree(&got, &report.Pass{Secrets: []report.Secret{secret}}); err != nil || !strings.HasSuffix(got.String(), "\n└─ Rollout d  1/2 ready, secretseed restarts it\n") {
		t.Errorf("got %v and:\n%s", err, &got)
	}
	if notes := workloadNotes(secret.Workloads); len(notes) != 1 || notes[0] != "read by Rollout a, Rollout b, Rollout c and 1 more" {
		t.Errorf("got %q", notes)
	}
}
