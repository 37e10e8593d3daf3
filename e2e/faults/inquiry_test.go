package faults_test

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// inquiry gathers values, and everything in which they must not appear.
type inquiry struct {
	*harness.Site

	t       *testing.T
	witness *witness
	// proxy records the address and headers of each request, which audit logs keep, and what is written to other objects than Secrets.
	proxy *harness.Proxy
	// planted gives each known value's name.
	planted map[string]string

	mu       sync.Mutex
	exhibits []exhibit
}

func newInquiry(t *testing.T) *inquiry {
	t.Helper()
	return inquireInto(t, harness.NewSite(t))
}

func inquireInto(t *testing.T, f *harness.Site) *inquiry {
	t.Helper()
	q := &inquiry{Site: f, t: t, witness: newWitness(t, f.Fixture), planted: map[string]string{}}
	q.proxy = f.Proxy(func(x *harness.Exchange) {
		headers := x.HTTP.Header.Clone()
		headers.Del("Authorization")
		q.keepJSON("a request", struct {
			URI     string
			Headers map[string][]string
		}{x.URI, headers})
		if x.IsWrite() && x.Resource != "secrets" {
			q.keep("a write to "+x.Resource, string(x.Body))
		}
	})
	return q
}

// plant returns a new value that each encoding changes in its own way.
func (q *inquiry) plant(name string) string {
	value := rand.Text()[:16] + ` "/<&>+~~~???\é` + rand.Text()[:16]
	q.planted[value] = name
	return value
}

func (q *inquiry) keep(source, text string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.exhibits = append(q.exhibits, exhibit{source, text})
}

func (q *inquiry) keepJSON(source string, object any) {
	text, err := json.Marshal(object)
	if err != nil {
		q.t.Error(err)
	}
	q.keep(source, string(text))
}

// verbose returns a copy of a command, with more arguments, that logs all it can.
func (q *inquiry) verbose(command *harness.Command, more ...string) *harness.Command {
	c := *command
	c.Args = slices.Concat([]string{"-v"}, c.Args, more, []string{"--allow-exec"})
	return c.Via(q.proxy)
}

// record runs a command, and keeps its output. The exit status shows that it took the path meant.
func (q *inquiry) record(code int, command *harness.Command) harness.Result {
	q.t.Helper()
	result := command.Run()
	q.keep("the output of "+command.Args[1], result.Output())
	return result.Expect(code)
}

// both runs a command that can be repeated, once for each form of report.
func (q *inquiry) both(code int, command *harness.Command) harness.Result {
	q.t.Helper()
	result := q.record(code, q.verbose(command))
	q.record(code, q.verbose(command, "-o", "json"))
	return result
}

// leaks searches all that was kept, every Event, and all metadata that there ever
// was, for the planted values and all that were ever stored.
func (q *inquiry) leaks() []string {
	q.t.Helper()
	names := map[string]string{q.User.Token: "the user's token"}
	note := func(value, name string) {
		for _, part := range partsOf(value) {
			names[part] = "a part of " + name
		}
		names[value] = name
	}
	for _, c := range q.witness.testimony() {
		q.keepJSON("the metadata of "+c.Name, c.ObjectMeta)
		for key, value := range c.Data {
			switch {
			case key == "index.json" && json.Valid(value):
				// It has the log of changes and the last errors, which `history` and `status` show.
				q.keep("the index of "+c.Name, string(value))
			case len(value) >= 16:
				note(string(value), c.Name+"/"+key)
			}
		}
	}
	events, err := q.Admin.CoreV1().Events(q.Namespace).List(q.t.Context(), metav1.ListOptions{})
	harness.Must(q.t, err)
	for _, event := range events.Items {
		q.keepJSON("an Event", event)
	}
	for value, name := range q.planted {
		// An error often quotes just the start or the end of what it could not read.
		names[value[:16]], names[value[len(value)-16:]] = "the start of "+name, "the end of "+name
		note(value, name)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.t.Logf("searched %d texts for %d values", len(q.exhibits), len(names))
	return search(names, q.exhibits)
}

// conclude fails the test on any leak, or if nothing came from one of the sources.
func (q *inquiry) conclude(sources ...string) {
	q.t.Helper()
	for _, leak := range q.leaks() {
		q.t.Error(leak)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, source := range sources {
		if !slices.ContainsFunc(q.exhibits, func(e exhibit) bool { return strings.HasPrefix(e.source, source) && e.text != "" }) {
			q.t.Errorf("nothing from %s was searched", source)
		}
	}
}
