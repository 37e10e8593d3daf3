package targets

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

type webOptions struct {
	tls bool
	// withAdmin has `set` log in with the admin's token.
	withAdmin bool
	// open lets any password log in.
	open bool
}

// web is an HTTP service with one account. Its refusals echo what it was sent.
type web struct {
	webOptions
	t *testing.T

	mu              sync.Mutex
	password, token string
	// status, unless 0, is the answer to every change of password.
	status            int
	changes, refusals int
}

func newWeb(t *testing.T, options webOptions) *web { return &web{webOptions: options, t: t} }

func (w *web) locked(use func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use()
}

func (w *web) reset(password, token string) {
	w.locked(func() { w.password, w.token = password, token })
}

func (w *web) accepts(password string) (accepted bool) {
	w.locked(func() { accepted = password == w.password })
	return accepted
}

func (w *web) counts() (changes, refusals int) {
	w.locked(func() { changes, refusals = w.changes, w.refusals })
	return changes, refusals
}

// change has the fields of Grafana's request and of Gitea's.
type change struct {
	OldPassword        string `json:"oldPassword"`
	NewPassword        string `json:"newPassword"`
	Password           string `json:"password"`
	LoginName          string `json:"login_name"`
	SourceID           *int   `json:"source_id"`
	MustChangePassword *bool  `json:"must_change_password"`
}

// answer returns the status for a request.
func (w *web) answer(r *http.Request, body []byte) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	user, password, _ := r.BasicAuth()
	if password != w.password && r.Header.Get("Authorization") != "Bearer "+w.token && !w.open {
		w.refusals++
		return http.StatusUnauthorized
	}
	var c change
	isJSON := r.Header.Get("Content-Type") == "application/json" && json.Unmarshal(body, &c) == nil
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /api/user", route == "GET /api/v1/user":
		return http.StatusOK
	case w.status != 0:
		return w.status
	case isJSON && route == "PUT /api/user/password" && c.OldPassword == w.password:
		w.password = c.NewPassword
	case isJSON && route == "PATCH /api/v1/admin/users/"+user && c.LoginName != "" && c.SourceID != nil && c.MustChangePassword != nil,
		isJSON && route == "POST /reset":
		w.password = c.Password
	default:
		return http.StatusBadRequest
	}
	w.changes++
	return http.StatusOK
}

// listen starts a server for the service, until the test ends.
func (w *web) listen(hook func(request)) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, cut := sync.OnceValue(func() int { return w.answer(r, body) }), false
		if hook != nil {
			hook(request{r.Method, func() { status() }, func() { cut = true }})
		}
		if cut {
			panic(http.ErrAbortHandler)
		}
		out.WriteHeader(status())
		_, password, _ := r.BasicAuth()
		_, _ = out.Write(bytes.Join([][]byte{[]byte(responseText), []byte(password), body}, []byte(" ")))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if w.tls {
		server.StartTLS()
	} else {
		server.Start()
	}
	w.t.Cleanup(server.Close)
	return server
}

// Neither may show in any output.
const (
	responseText = "text-of-the-response"
	queryText    = "text-of-the-query"
)

func (w *web) target(hook func(request)) string {
	server, ca := w.listen(hook), ""
	if w.tls {
		ca = ", " + trusting(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	}
	return w.targetAt(server.URL, ca)
}

// targetAt ends the target's fields with more.
func (w *web) targetAt(origin, more string) string {
	set := `method: PUT, url: "%[1]s/api/user/password?%[2]s", headers: {Content-Type: application/json},
   basicAuth: {username: app, password: '{{ current "password" }}'},
   body: '{"oldPassword": {{ current "password" | json }}, "newPassword": {{ .password | json }}}'`
	if w.withAdmin {
		set = `url: "%[1]s/reset?%[2]s", body: '{"password": {{ .password | json }}}',
   headers: {Content-Type: application/json, Authorization: 'Bearer {{ key "admin/password" }}'}`
	}
	return fmt.Sprintf(`{http: {set: {`+set+`},
   verify: {url: "%[1]s/api/user?%[2]s", basicAuth: {username: app, password: "{{ .password }}"}}%[3]s}}`, origin, queryText, more)
}
