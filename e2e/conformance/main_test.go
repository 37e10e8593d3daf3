// Package conformance holds every target driver to the same behaviour: the real
// binary against a real API server and real services.
//
// The table in drivers_test.go has the ways to set up a target. The one in
// cases_test.go has what each must withstand. What only one service does is
// tested in the file of that service.
package conformance

import (
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/web"
)

func TestMain(m *testing.M) {
	web.RunIfProgram()
	harness.Main(m)
}

func TestConformance(t *testing.T) { conform(t, drivers) }

// The cases of one driver take turns, because some of them restart its server.
func conform(t *testing.T, drivers []driver) {
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			svc := d.start(t)
			for _, c := range cases {
				if (c.applies == nil || c.applies(d)) && (harness.Soaking() || !c.slow || !d.variant) {
					t.Run(c.name, func(t *testing.T) { c.test(newScene(t, d, svc, c.options)) })
				}
			}
			if ending, ok := svc.(failing); ok && !d.variant {
				t.Run("the service fails, and the error says how", func(t *testing.T) { ending.failUntilGone(newScene(t, d, svc, options{})) })
			}
		})
	}
}
