package faults_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// groupSpec has a Secret that rotates, one derived from it, one without a
// companion, and one that exists before the first run.
const groupSpec = `
- name: app-%[1]d
  rotation: {generation: %[2]d}
  data:
    - {key: password}
    - {key: token, type: bytes}
    - {key: vault, irreplaceable: true}
    - {key: url, template: "postgres://app:{{ .password }}@db/app"}
    - {key: hash, type: hash, from: password, cost: 4}
    - {key: former, type: previous, from: password}
- name: copy-%[1]d
  data: [{key: password, template: '{{ key "app-%[1]d/password" }}'}]
- name: plain-%[1]d
  data: [{key: password, rotate: false}]
- name: adopted-%[1]d
  data: [{key: password, rotate: false}, {key: added, rotate: false}]
`

// The writes to Secrets that one group needs.
const (
	writesToSeed   = 5
	writesToRotate = 3
)

// fleet is a watched namespace, its spec, and how often each app should have rotated.
type fleet struct {
	*harness.Site

	t          *testing.T
	witness    *witness
	generation int
	annotation int
	// rotations has an entry for each group.
	rotations []int
}

func newFleet(t *testing.T, cluster *harness.Cluster, groups int) *fleet {
	t.Helper()
	f := cluster.Fixture(t)
	fl := &fleet{Site: f.Site(), t: t, witness: newWitness(t, f), rotations: make([]int, groups)}
	for i := range groups {
		f.Create(harness.NewSecret(fmt.Sprint("adopted-", i), map[string]string{"password": fmt.Sprintf("%032d", i), "theirs": "kept"}))
	}
	fl.writeSpec()
	return fl
}

func app(group int) string { return "app-" + strconv.Itoa(group) }

func (fl *fleet) writeSpec() {
	var text strings.Builder
	for i := range fl.rotations {
		fmt.Fprintf(&text, groupSpec, i, fl.generation)
	}
	fl.Declare(text.String())
}

func (fl *fleet) apply() *harness.Command     { return fl.WithSpec("apply") }
func (fl *fleet) rotateAll() *harness.Command { return fl.WithSpec("rotate", "--all") }

func (fl *fleet) expectRotation() {
	for i := range fl.rotations {
		fl.rotations[i]++
	}
}

func (fl *fleet) raiseGeneration() {
	fl.generation++
	fl.writeSpec()
	fl.expectRotation()
}

func (fl *fleet) annotate() {
	fl.annotation++
	for i := range fl.rotations {
		fl.RequestRotation(app(i), strconv.Itoa(fl.annotation))
	}
	fl.expectRotation()
}

// live seeds the fleet, and rotates it once in each way that has an exact count.
// run must bring the command to success, and so leave no work.
func (fl *fleet) live(run func(phase string, command *harness.Command)) {
	fl.t.Helper()
	run("seed", fl.apply())
	fl.verify()
	fl.raiseGeneration()
	run("generation", fl.apply())
	fl.verify()
	fl.annotate()
	run("annotation", fl.apply())
	fl.verify()
	fl.expectRotation()
	run("rotate", fl.rotateAll())
	fl.verify()
}

// settle finishes with one clean run whatever was left.
func (fl *fleet) settle() {
	fl.t.Helper()
	fl.apply().Run().Expect(0)
	fl.verify()
}

// verify checks all that the watch saw, and that another run has nothing to write.
func (fl *fleet) verify() {
	fl.t.Helper()
	if writes := fl.Audit(func() { fl.apply().Run().Expect(0) }).Writes(); len(writes) > 0 {
		fl.t.Fatalf("work was left: %v", writes)
	}
	l := fl.ledger()
	for i, rotations := range fl.rotations {
		harness.Must(fl.t, l.settled(app(i), rotations))
		if l.latest[fmt.Sprint("plain-", i)]["password"] == "" || l.latest[fmt.Sprint("adopted-", i)]["added"] == "" {
			fl.t.Fatalf("group %d is incomplete", i)
		}
	}
}

func (fl *fleet) ledger() *ledger {
	fl.t.Helper()
	l, err := replay(fl.witness.testimony())
	harness.Must(fl.t, err)
	return l
}

func writesSecret(x *harness.Exchange) bool { return x.IsWrite() && x.Resource == "secrets" }
