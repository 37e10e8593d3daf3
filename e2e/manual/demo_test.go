package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// The README has the demo's spec, and then parts of its output, with a line "…" between them.
func TestTheReadmeShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	var parts []string
	for _, b := range blocksOf(harness.ReadFile(t, checkout+"README.md")) {
		if b.language == "yaml" || b.name == t.Name() {
			parts = append(parts, strings.Split(b.body, "\n…\n")...)
		}
	}
	if len(parts) < 2 {
		t.Fatalf("want a spec and a transcript, got %q", parts)
	}
	binary, err := harness.Binary()
	harness.Must(t, err)
	printed, err := harness.Exec(t.Context(), "", "env", "SECRETSEED_BINARY="+binary, "go", "run", "../cmd/demo")
	harness.Must(t, err)

	logins := regexp.MustCompile(`\b[1-9]\d* logins`)
	rest := steady(logins.ReplaceAllString(printed, "_ logins"))
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, steady(logins.ReplaceAllString(part, "_ logins"))); !found {
			t.Fatalf("the README has\n%s\nand the demo printed\n%s", part, printed)
		}
	}
}
