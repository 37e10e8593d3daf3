package backup

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/minio"
)

const (
	bucket = "s3://" + minio.Bucket + "/"
	prefix = bucket + "home lab/"
)

// s3Site is a site with a MinIO of its own.
type s3Site struct {
	*site
	server *minio.Server
}

func newS3Site(t *testing.T) s3Site {
	t.Helper()
	return s3Site{newSite(t), minio.Start(t)}
}

// upload runs backup. Later variables override the server's.
func (s s3Site) upload(location string, env ...string) harness.Result {
	c := s.WithSpec("backup", "--recipient", s.recipient, location)
	c.Env = slices.Concat(c.Env, s.server.Env(), env)
	return c.Run()
}

func (s s3Site) download(into *harness.Fixture, location string, env ...string) harness.Result {
	c := into.Command("restore", "--identity", s.identity, location)
	c.Env = slices.Concat(c.Env, s.server.Env(), env)
	return c.Run()
}

// through returns the variable that sends requests through a proxy, which each hook may break.
func (s s3Site) through(t *testing.T, onRequest func(*http.Request), onResponse func(*http.Response)) string {
	t.Helper()
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.server.Address()})
			r.Out.Host = r.In.Host // which is signed
			onRequest(r.Out)
		},
		ModifyResponse: func(r *http.Response) error {
			onResponse(r)
			return nil
		},
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})
	t.Cleanup(proxy.Close)
	return "AWS_ENDPOINT_URL=" + proxy.URL
}

// cutShort breaks a body after its first kilobyte.
func cutShort(body io.ReadCloser) io.ReadCloser {
	defer body.Close()
	start, _ := io.ReadAll(io.LimitReader(body, 1024))
	return io.NopCloser(io.MultiReader(bytes.NewReader(start), iotest.ErrReader(io.ErrUnexpectedEOF)))
}

func wantSameContents(t *testing.T, want, got *harness.Fixture) {
	t.Helper()
	if diff := cmp.Diff(contents(want), contents(got)); diff != "" {
		t.Error(diff)
	}
}

func TestEachBackupToS3IsANewObjectAndThePrefixStandsForTheNewest(t *testing.T) {
	t.Parallel()
	s := newS3Site(t)
	s.download(s.Fixture, prefix).Expect(2).Says("holds no dated backup")
	s.upload(prefix).Expect(0).Says("Wrote " + prefix + "secretseed-")
	earlier := s.Value("app", "password")
	s.Do("rotate", "app")
	s.upload(prefix).Expect(0)
	objects := s.server.Objects()
	if len(objects) != 2 {
		t.Fatalf("two backups left %v", objects)
	}

	rebuilt := harness.New(t)
	s.download(rebuilt, prefix).Expect(0).Says("from " + bucket + objects[1])
	wantSameContents(t, s.Fixture, rebuilt)

	older := harness.New(t)
	s.download(older, bucket+objects[0]).Expect(0)
	if older.Value("app", "password") != earlier {
		t.Error("the named object did not bring back its own password")
	}
	s.download(older, prefix+"absent.age").Expect(2).Says("no such object")
}

func TestABackupThatLacksAValueDoesNotPassForTheNewest(t *testing.T) {
	t.Parallel()
	s := newS3Site(t)
	s.upload(prefix).Expect(0)
	good := s.server.Objects()[0]
	s.Lose("plain")
	s.upload(prefix).Expect(0).Says("-incomplete.age")
	s.download(s.Fixture, prefix).Expect(2).Says("the newest complete one: " + bucket + good)
}

func TestWrongCredentialsForS3FailAndAreNotRepeated(t *testing.T) {
	t.Parallel()
	s := newS3Site(t)
	for _, wrong := range []string{"AWS_ACCESS_KEY_ID=hunter2", "AWS_SECRET_ACCESS_KEY=hunter2hunter2"} {
		for _, result := range []harness.Result{s.upload(prefix, wrong), s.download(s.Fixture, prefix, wrong), s.download(s.Fixture, prefix+"a.age", wrong)} {
			result.Expect(1).Says("refused the credentials")
			if result.Stdout != "" || strings.Contains(result.Stderr, "hunter2") {
				t.Errorf("a report or a credential in: %s", result)
			}
		}
	}
	s.upload("s3://absent/").Expect(1).Says("the bucket does not exist")
	if objects := s.server.Objects(); len(objects) > 0 {
		t.Errorf("the bucket holds %v", objects)
	}
}

func TestACutConnectionToS3LeavesAWholeBackupOrNone(t *testing.T) {
	t.Parallel()
	s := newS3Site(t)

	cutUploads := s.through(t, func(r *http.Request) {
		if r.Method == http.MethodPut {
			r.Body = cutShort(r.Body)
		}
	}, func(*http.Response) {})
	result := s.upload(prefix, cutUploads).Expect(1).Says("writing the backup")
	if objects := s.server.Objects(); len(objects) > 0 || result.Stdout != "" {
		t.Fatalf("the bucket holds %v after: %s", objects, result)
	}

	var lost atomic.Bool
	loseOneReply := s.through(t, func(*http.Request) {}, func(r *http.Response) {
		if r.Request.Method == http.MethodPut && lost.CompareAndSwap(false, true) {
			panic(http.ErrAbortHandler)
		}
	})
	s.upload(prefix, loseOneReply).Expect(0)
	if objects := s.server.Objects(); len(objects) != 1 || !lost.Load() {
		t.Fatalf("the bucket holds %v; a reply was lost: %t", objects, lost.Load())
	}

	cutDownloads := s.through(t, func(*http.Request) {}, func(r *http.Response) {
		if strings.HasSuffix(r.Request.URL.Path, ".age") {
			r.Body = cutShort(r.Body)
		}
	})
	rebuilt := harness.New(t)
	s.download(rebuilt, prefix, cutDownloads).Expect(1).Says("unexpected EOF")
	if secrets := rebuilt.List(); len(secrets) > 0 {
		t.Fatalf("half a backup restored %d Secrets", len(secrets))
	}
	s.download(rebuilt, prefix).Expect(0)
	wantSameContents(t, s.Fixture, rebuilt)
}

func TestABackupGoesThroughAPipe(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	piped := s.backUp("-").Expect(0)
	if !strings.Contains(piped.Stderr, "saved") {
		t.Errorf("standard error has no report: %q", piped.Stderr)
	}
	rebuilt := harness.New(t)
	rebuilt.Command("restore", "--identity", s.identity, "-").Input(piped.Stdout).Run().Expect(0)
	wantSameContents(t, s.Fixture, rebuilt)
}
