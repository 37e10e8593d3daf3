package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// journal has every command that a fixture has started, and the values that they must not print.
type journal struct {
	mutex   sync.Mutex
	runs    []*Running
	private []string
}

func (j *journal) add(run *Running) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.runs = append(j.runs, run)
}

func (j *journal) read() (runs []*Running, private []string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.Clone(j.runs), slices.Clone(j.private)
}

// Private returns the value, and has the test fail at its end if any command of the fixture but `get` has printed it.
func (f *Fixture) Private(value string) string {
	f.journal.mutex.Lock()
	defer f.journal.mutex.Unlock()
	if value != "" && !slices.Contains(f.journal.private, value) {
		f.journal.private = append(f.journal.private, value)
	}
	return value
}

// ExpectNoLeak fails the test if the text, from that place, holds a value that is [Fixture.Private].
func (f *Fixture) ExpectNoLeak(place, text string) {
	f.t.Helper()
	_, private := f.journal.read()
	for _, value := range private {
		// A value with quotes may have been escaped, so its end is what is looked for.
		if strings.Contains(text, value[max(0, len(value)-16):]) {
			f.t.Errorf("%s holds %q", place, value)
		}
	}
}

// Transcript returns what the fixture's last few commands printed. A test that fails shows it.
func (f *Fixture) Transcript() string {
	runs, _ := f.journal.read()
	var text strings.Builder
	for i := max(0, len(runs)-6); i < len(runs); i++ {
		fmt.Fprintf(&text, "\n--- run %d: %s\n%s%s", i+1, strings.Join(runs[i].args, " "), runs[i].Stdout(), runs[i].Stderr())
	}
	return text.String()
}

func (f *Fixture) conclude() {
	runs, _ := f.journal.read()
	for _, run := range runs {
		if !slices.Contains(run.args, "get") {
			f.ExpectNoLeak("the output of "+strings.Join(run.args, " "), run.Stdout()+run.Stderr())
		}
	}
	if f.t.Failed() && runs != nil {
		f.t.Log("the last commands in", f.Namespace, "printed:", f.Transcript())
	}
}
