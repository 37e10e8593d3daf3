package generator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const simNamespace = specs.DefaultNamespace

// world runs real Generators inside a synctest bubble, so time is its own. Each
// request to the store or the service is parked until the test says what becomes of it.
type world struct {
	t       *testing.T
	store   *apiServer
	service *service
	// accounts, if not nil, is the service in its place, and downstream is nil in a cluster with no ESO.
	accounts   *accounts
	downstream *downstream
	// cluster, if not nil, is in the place of downstream, and has the readers' objects.
	cluster *cluster
	// server, if not nil, has the accounts, and can also create them.
	server *loginServer
	// startedWith names the Secrets that a pod of our own namespace has started with.
	startedWith []string
	runs        []*simRun
	// acting is the run whose request is landing.
	acting *simRun
	trace  []string

	mu     sync.Mutex
	parked []*call
}

// simRun is one process.
type simRun struct {
	world *world
	// store is that of its cluster, which is the world's unless a test has a second one.
	store *apiServer
	id    int
	verb  string
	kill  context.CancelFunc
	done  chan struct{}
	// requests are those it made about Secrets.
	requests []string
	report   *report.Pass
	err      error
}

// call is a request on its way. It can land after its sender has died or given up.
type call struct {
	run   *simRun
	what  string
	land  func()
	drop  func()
	reply chan error
}

// fate is what becomes of a call.
type fate string

const (
	served      fate = "served"
	neverLands  fate = "reset before"
	replyLost   fate = "reply lost"
	killedEarly fate = "killed before"
	killedLate  fate = "killed after"
)

var (
	faults   = []fate{neverLands, replyLost, killedEarly, killedLate}
	errReset = errors.New("connection reset")
)

type command func(context.Context, *Generator) (*report.Pass, error)

// inWorld runs test in a new, empty world.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, store: newAPIServer(), service: &service{}}
		defer w.killAll()
		test(w)
	})
}

func (w *world) logf(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\nafter:\n  %s", fmt.Sprintf(format, args...), strings.Join(w.trace, "\n  "))
}

func (w *world) start(verb string, do command) *simRun { return w.startIn(w.store, verb, do) }

func (w *world) startIn(cluster *apiServer, verb string, do command) *simRun {
	ctx, kill := context.WithTimeout(context.Background(), 5*time.Minute)
	r := &simRun{world: w, store: cluster, id: len(w.runs) + 1, verb: verb, kill: kill, done: make(chan struct{})}
	g, err := New(&rest.Config{Host: "http://127.0.0.1:1", Transport: r}, Options{})
	if err != nil {
		w.t.Fatal(err)
	}
	g.newService = func(spec *specs.Target, published target.Values) (target.Service, error) {
		if w.server != nil {
			return &loginClient{run: r, server: w.server, spec: target.Login{Login: spec.Login, Published: published}}, nil
		}
		if w.accounts != nil {
			return &accountsClient{run: r, spec: spec}, nil
		}
		client := &serviceClient{run: r, published: published, key: passwordRef}
		if spec.Login != nil {
			client.key = spec.Login.Password
		}
		return client, nil
	}
	w.runs = append(w.runs, r)
	w.logf("run %d starts: %s", r.id, verb)
	go func() {
		defer close(r.done)
		defer kill()
		r.report, r.err = do(ctx, g)
	}()
	return r
}

func (r *simRun) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *simRun) succeeded() bool { return r.ended() && r.err == nil && !r.report.Failed() }

func (w *world) alive() int {
	return len(slices.DeleteFunc(slices.Clone(w.runs), (*simRun).ended))
}

// RoundTrip parks a request until the test settles it.
func (r *simRun) RoundTrip(req *http.Request) (*http.Response, error) {
	w := r.world
	parsed := r.store.parse(req)
	if parsed == nil {
		return r.askDownstream(req)
	}
	what := req.Method + " " + cmp.Or(parsed.name, "list")
	if req.URL.Query().Has("dryRun") {
		what = "try " + what
	}
	w.mu.Lock()
	r.requests = append(r.requests, what)
	w.mu.Unlock()
	return r.exchange(req.Context(), what, func() *http.Response { return r.store.serve(parsed) })
}

func (r *simRun) askDownstream(req *http.Request) (*http.Response, error) {
	if c := r.world.cluster; c != nil {
		return c.roundTrip(r, req)
	}
	d, parsed := r.world.downstream, parseDownstream(req)
	switch {
	case parsed.resource == "pods" && parsed.namespace == simNamespace:
		return r.world.ownPods(), nil
	case d == nil || r.store != r.world.store:
		return response(http.StatusNotFound, "text/plain", []byte("404 page not found")), nil
	case !parsed.changesOverTime():
		return d.serve(parsed), nil
	}
	return r.exchange(req.Context(), parsed.method+" "+parsed.resource+" "+parsed.name, func() *http.Response { return d.serve(parsed) })
}

func (r *simRun) exchange(ctx context.Context, what string, serve func() *http.Response) (*http.Response, error) {
	responses := make(chan *http.Response, 1)
	if err := r.send(ctx, &call{what: what, land: func() { responses <- serve() }}); err != nil { //nolint:bodyclose // The client closes it.
		return nil, err
	}
	return <-responses, nil
}

func (r *simRun) send(ctx context.Context, c *call) error {
	if err := ctx.Err(); err != nil {
		c.neverLanded()
		return err
	}
	c.run, c.reply = r, make(chan error, 1)
	r.world.mu.Lock()
	r.world.parked = append(r.world.parked, c)
	r.world.mu.Unlock()
	select {
	case err := <-c.reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *call) neverLanded() {
	if c.drop != nil {
		c.drop()
	}
}

// waiting lets every run go as far as it can, and returns the calls in a repeatable order.
func (w *world) waiting() []*call {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	slices.SortStableFunc(w.parked, func(a, b *call) int { return cmp.Or(a.run.id-b.run.id, strings.Compare(a.what, b.what)) })
	return slices.Clone(w.parked)
}

func (w *world) settle(c *call, f fate) {
	w.mu.Lock()
	w.parked = slices.DeleteFunc(w.parked, func(other *call) bool { return other == c })
	w.mu.Unlock()
	w.logf("run %d: %s: %s", c.run.id, c.what, f)
	if f == neverLands || f == killedEarly {
		c.neverLanded()
	} else {
		w.acting = c.run
		c.land()
	}
	switch f {
	case served:
		c.reply <- nil
	case neverLands, replyLost:
		c.reply <- errReset
	default:
		c.run.kill()
	}
}

// finish serves every call until all runs have ended.
func (w *world) finish() {
	for calls := w.waiting(); len(calls) > 0 || w.alive() > 0; calls = w.waiting() {
		if len(calls) == 0 {
			time.Sleep(5 * time.Second)
			continue
		}
		w.settle(calls[0], served)
	}
}

// failAt serves calls until number at, and reports whether the run got that far.
func (w *world) failAt(at int, f fate, check func()) bool {
	for i := 0; ; i++ {
		calls := w.waiting()
		check()
		if len(calls) == 0 {
			return false
		}
		if i == at {
			w.settle(calls[0], f)
			return true
		}
		w.settle(calls[0], served)
	}
}

// do runs a command alone, with no fault.
func (w *world) do(verb string, do command) *simRun {
	r := w.start(verb, do)
	w.finish()
	return r
}

// must is do for a command that has to succeed.
func (w *world) must(verb string, do command) *simRun {
	w.t.Helper()
	r := w.do(verb, do)
	if !r.succeeded() {
		w.failf("%s failed: %v %+v", verb, r.err, r.report)
	}
	return r
}

func (w *world) killAll() {
	for _, r := range w.runs {
		r.kill()
		<-r.done
	}
}

var simSpecs sync.Map

func loadSpec(text string) *specs.Spec {
	if cached, ok := simSpecs.Load(text); ok {
		spec, _ := cached.(*specs.Spec)
		return spec
	}
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		panic(err)
	}
	simSpecs.Store(text, spec)
	return spec
}

func applying(spec *specs.Spec) command {
	return func(ctx context.Context, g *Generator) (*report.Pass, error) {
		return g.Apply(ctx, spec, ApplyOptions{})
	}
}

// calling makes a command of one of a Generator's methods.
func calling[O any](method func(*Generator, context.Context, *specs.Spec, O) (*report.Pass, error), spec *specs.Spec, options O) command {
	return func(ctx context.Context, g *Generator) (*report.Pass, error) { return method(g, ctx, spec, options) }
}
