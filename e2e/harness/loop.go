package harness

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var (
	listenAddress = regexp.MustCompile(`address=(\S+)\s`)
	metricLine    = regexp.MustCompile(`(?m)^([^#\s]\S*) (\S+)$`)
)

// Await is [Eventually], but ends the test at once if the command has ended.
func (r *Running) Await(check func() error) {
	r.t.Helper()
	Eventually(r.t, func() error {
		if r.Exited() {
			r.t.Fatalf("the command ended: %s", r.Wait())
		}
		return check()
	})
}

// AwaitThat waits until holds is true. what names that for a failure.
func (r *Running) AwaitThat(what string, holds func() bool) {
	r.t.Helper()
	r.Await(func() error {
		if !holds() {
			return fmt.Errorf("want %s", what)
		}
		return nil
	})
}

// AwaitLog waits until standard error has the text.
func (r *Running) AwaitLog(text string) {
	r.t.Helper()
	r.AwaitThat(text+" in the log", func() bool { return strings.Contains(r.Stderr(), text) })
}

// Loop is a `secretseed run` that serves its probes and metrics.
type Loop struct {
	*Running

	url string
}

// StartLoop starts a `run` command on a free port, and returns once it serves. If the test fails, it shows the loop's output.
func (c *Command) StartLoop() *Loop {
	c.t.Helper()
	c.Args = append(c.Args, "--listen", "127.0.0.1:0")
	l := &Loop{Running: c.Start()}
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the loop's output:\n%s\n%s", l.Stdout(), l.Stderr())
		}
	})
	l.AwaitThat("its address in the log", func() bool { return listenAddress.MatchString(l.Stderr()) })
	l.url = "http://" + listenAddress.FindStringSubmatch(l.Stderr())[1]
	return l
}

// Get requests a path such as /metrics.
func (l *Loop) Get(path string) (status int, body string) {
	l.t.Helper()
	request, err := http.NewRequestWithContext(l.t.Context(), http.MethodGet, l.url+path, nil)
	Must(l.t, err)
	response, err := http.DefaultClient.Do(request)
	Must(l.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(l.t, err)
	return response.StatusCode, string(text)
}

// AwaitReadiness waits until /readyz answers with that status. It is 200 once the first pass has ended.
func (l *Loop) AwaitReadiness(want int) {
	l.t.Helper()
	l.AwaitThat(fmt.Sprint("/readyz to answer ", want), func() bool {
		status, _ := l.Get("/readyz")
		return status == want
	})
}

// Metrics returns the value of each series.
func (l *Loop) Metrics() map[string]float64 {
	l.t.Helper()
	_, text := l.Get("/metrics")
	values := map[string]float64{}
	for _, match := range metricLine.FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(match[2], 64)
		Must(l.t, err)
		values[match[1]] = value
	}
	return values
}

// AwaitMetric waits until a series has that value.
func (l *Loop) AwaitMetric(series string, want float64) {
	l.t.Helper()
	l.Await(func() error {
		if got, ok := l.Metrics()[series]; !ok || got != want {
			return fmt.Errorf("%s is %v (present: %t), want %v", series, got, ok, want)
		}
		return nil
	})
}
