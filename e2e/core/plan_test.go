package core_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// outcomes lists a report's entries without their wording.
func outcomes(pass harness.Pass) []string {
	var lines []string
	for _, s := range pass.Secrets {
		for _, e := range s.Entries {
			lines = append(lines, s.Name+"/"+e.Key+" "+e.Action)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestPlanForetellsApplyAndWritesNothing(t *testing.T) {
	f := setUp(t)
	f.Apply(`
- {name: settled, data: [{key: password}]}
- {name: deleted, rotation: {every: 90d}, data: [{key: password}]}
- {name: raised, rotation: {generation: 1}, data: [{key: password}]}
- {name: follower, data: [{key: url, template: '{{ key "raised/password" }}@db'}]}
- {name: edited, data: [{key: user, value: old}, {key: password, length: 16}]}
- {name: left, data: [{key: password}]}`)
	f.Delete("deleted")
	f.Create(harness.NewSecret("theirs", map[string]string{"password": "theirs"}))
	f.Declare(`
- {name: settled, data: [{key: password}]}
- {name: deleted, rotation: {every: 90d}, data: [{key: password}]}
- {name: raised, rotation: {generation: 2}, data: [{key: password}]}
- {name: follower, data: [{key: url, template: '{{ key "raised/password" }}@db'}]}
- {name: edited, data: [{key: user, value: new}, {key: password, length: 64}]}
- {name: theirs, data: [{key: password, length: 6}]}
- {name: renamed, data: [{key: password, movedFrom: left/password}]}
- {name: new, data: [{key: password}, {key: token, type: external}]}`)

	var plan harness.Pass
	f.ExpectNoWrites(func() {
		plan = f.Do("plan", "-o", "json").Pass()
		f.Try("plan", "--exit-code").Expect(3)
		f.Do("status")
	})
	applied := apply(f)

	harness.Equal(t, "apply's outcomes against plan's", outcomes(applied), outcomes(plan))
	harness.Equal(t, "dryRun", []bool{plan.DryRun, applied.DryRun}, []bool{true, false})
	for name, action := range map[string]string{
		"deleted": "restored", "raised": "rotated", "follower": "updated", "edited": "kept",
		"theirs": "adopted", "renamed": "moved", "new": "waiting", "left": "undeclared",
	} {
		reports(t, plan, name, action)
	}
	harness.Equal(t, "entries of the settled Secret", len(plan.Secret("settled").Entries), 0)
	f.Do("plan", "--exit-code")
}

func TestStatusNeedsOnlyTheRightToRead(t *testing.T) {
	f := setUp(t)
	f.Apply(`
- {name: ready, rotation: {every: 90d}, data: [{key: password}]}
- {name: missing, data: [{key: password}]}
- {name: outdated, data: [{key: password}, {key: user, value: u}]}
- {name: waiting, data: [{key: password}, {key: token, type: external}]}
- {name: due, rotation: {every: 90d}, data: [{key: password}]}`)
	f.Delete("missing")
	f.Edit("outdated", func(s *corev1.Secret) { delete(s.Data, "user") })
	f.RequestRotation("due", "now")
	f.User = f.NewUser(harness.Rule("", "secrets", "get", "list"))

	pass := f.Do("status", "-o", "json").Pass()

	harness.Equal(t, "Secrets", len(pass.Secrets), 5)
	for _, s := range pass.Secrets {
		harness.Equal(t, "state", s.State, s.Name)
	}
	ready := pass.Secret("ready")
	harness.Equal(t, "days to the next rotation", int(ready.NextRotation.Sub(ready.Changed).Hours()+12)/24, 90)
}
