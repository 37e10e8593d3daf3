package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const externalSecret = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: app, namespace: app}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}
  data:
    - {secretKey: password, remoteRef: {key: rotated, property: %s}}
`

// None of these commands changes a value, so both builds answer about the same Secrets: the
// release as it stored them, and today's build once its first apply has upgraded them.
func TestExitStatusesAndAnswersAreKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, release)
	s.Create(harness.NewSecret("opaque", map[string]string{"password": "made-by-hand"}))
	files := strings.NewReplacer(
		"SPEC", s.SpecFile,
		"NEW", s.Spec(`{owner: other, secrets: [{name: new, data: [{key: password}]}]}`),
		"BLOCKED", s.Spec(`{owner: other, secrets: [{name: opaque, type: kubernetes.io/basic-auth, data: [{key: password}]}]}`),
		"SHORTER", s.Spec(`[{name: moved, data: [{key: password}]}]`),
		"INVALID", s.Spec(`[{name: app, data: [{key: password, noSuchField: 3}]}]`),
		"RESOLVES", s.WriteFile("resolves.yaml", fmt.Sprintf(externalSecret, "password")),
		"MISSPELT", s.WriteFile("misspelt.yaml", fmt.Sprintf(externalSecret, "pasword")),
	)
	byStatus := map[int][]string{
		0: {
			"validate -f SPEC",
			"plan -f NEW",
			"status -f NEW",
			"status -f SPEC --tree",
			"get rotated password",
			"get rotated password --previous",
			"history rotated",
			"history abandoned",
			"rotate -f SPEC web --dry-run",
			"rollback -f SPEC rotated --to 2 --dry-run",
			"prune -f SHORTER moved",
			"check -f SPEC RESOLVES",
		},
		1: {
			"plan -f BLOCKED --exit-code",
			"status -f BLOCKED",
			"apply -f BLOCKED",
			"apply -f NEW --no-create",
		},
		2: {
			"no-such-command",
			"apply --no-such-flag",
			"validate -f INVALID",
			"apply -f INVALID",
			"get no-such-secret password",
			"get rotated no-such-key",
			"rotate -f SPEC no-such-secret",
			"rollback -f SPEC rotated",
			"rollback -f SPEC rotated --to 99",
			"restore --identity INVALID INVALID",
		},
		3: {
			"plan -f NEW --exit-code",
			"check -f SPEC MISSPELT",
		},
	}
	var questions []func()
	for status, lines := range byStatus {
		for _, line := range lines {
			args := strings.Fields(line)
			for i := range args {
				args[i] = files.Replace(args[i])
			}
			questions = append(questions, askRelease(t, status, s.Command(args...)))
		}
	}
	s.Do("apply")
	s.ExpectOnlyRosterWrites(func() {
		for _, askToday := range questions {
			askToday()
		}
	})
}
