package faults_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// hearing is an inquiry into a Secret with a target.
type hearing struct {
	*inquiry

	login *login
}

func TestNoValueLeaksFromAnyTarget(t *testing.T) {
	t.Parallel()
	for _, d := range drivers() {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			h := hearing{inquiry: newInquiry(t), login: newLogin(t, d)}
			h.Declare(h.login.spec("1h"))
			h.login.seed(h.Fixture, func() { h.record(0, h.verbose(h.WithSpec("apply"))) })
			startPods(t, h.Fixture, "app")
			h.insistThroughEchoes("verify")
			h.insistThroughEchoes("rotate", "app")
			if d.mode != onePassword {
				h.both(1, h.WithSpec("revoke", "app")).Says("reader-of-derived")
				h.both(0, h.WithSpec("status", "--tree")).Says("overlapping")
				h.insistThroughEchoes("revoke", "app", "--force")
			}
			h.record(0, h.verbose(h.WithSpec("set", "app", "password")).Input(h.plant("a password that was set")))
			h.both(0, h.WithSpec("status", "--keys"))
			h.both(0, h.Command("history", "app"))
			sources := []string{"the index of", "an Event", "a write to statefulsets"}
			if web, ok := h.login.service.(webService); ok && web.byProgram {
				sources = append(sources, "a program's arguments")
			}
			h.conclude(sources...)
		})
	}
}

var programArguments = regexp.MustCompile(`User-Agent: (\[.*\])`)

// insistThroughEchoes repeats a command until it succeeds. From some point in each run, every message gets
// an error that repeats it, with words of the service's own. That point is later each time.
func (h hearing) insistThroughEchoes(args ...string) {
	h.t.Helper()
	words, failures := h.plant("what the service said"), 0
	// The quick form passes over more of the messages, the later they come.
	for n := 1; n < 200; n += 1 + harness.Amount(n/2, 0) {
		var messages atomic.Int64
		stop := h.login.relay.Watch(func(m *relay.Message) {
			if found := programArguments.FindStringSubmatch(m.Text); found != nil {
				h.keep("a program's arguments", found[1])
			}
			if messages.Add(1) >= int64(n) {
				m.AnswerAndCut(h.login.service.refusal(m, fmt.Sprintf("%s %q", words, m.Text)))
			}
		})
		result := h.verbose(h.WithSpec(args[0], args[1:]...), "-o", []string{"text", "json"}[failures%2]).Run()
		stop()
		h.keep("the output of "+args[0], result.Output())
		switch {
		case result.Code == 0 && failures == 0:
			h.t.Fatalf("no echo stopped the run: %s", result)
		case result.Code == 0:
			h.t.Logf("%s failed %d times", args[0], failures)
			return
		}
		result.Expect(1)
		failures++
		h.SkipWaiting("app")
	}
	h.t.Fatalf("%s never succeeded", args[0])
}

// The bucket's server repeats each request that it refuses.
func TestNoValueOrCredentialLeaksToOrFromS3(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	q.Apply(`[{name: app, data: [{key: password}]}]`)
	var refusing atomic.Bool
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		head, _ := httputil.DumpRequest(r, false)
		body, _ := io.ReadAll(r.Body)
		if q.keep("a request to S3", string(head)+string(body)); refusing.Load() {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", html.EscapeString(string(head)))
		}
	}))
	t.Cleanup(bucket.Close)
	key := q.NewBackupKey()
	secretKey := q.plant("the secret key of S3")
	run := func(code int, endpoint string, args ...string) {
		t.Helper()
		command := q.verbose(q.Command(args...))
		command.Env = append(command.Env, "AWS_ENDPOINT_URL="+endpoint, "AWS_REGION=test", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY="+secretKey)
		q.record(code, command)
	}
	backup := []string{"backup", "-f", q.SpecFile, "--recipient", key.Recipient}
	run(0, bucket.URL, append(backup, "s3://backups/", "-o", "json")...)
	run(2, bucket.URL, append(backup, "s3://id:"+secretKey+"@backups/")...)
	run(2, "http://id:"+secretKey+"@"+bucket.Listener.Addr().String(), append(backup, "s3://backups/")...)
	refusing.Store(true)
	run(1, bucket.URL, append(backup, "s3://backups/")...)
	run(1, bucket.URL, "restore", "--identity", key.Identity, "s3://backups/")
	q.conclude("a request to S3", "the output of restore")
}
