// Package web is an HTTP service with accounts, for the `http` target, and a client
// of it, for the `exec` target. Both repeat the passwords that they are sent.
package web

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Server checks the basic authentication of every request. A PUT of {"user": …, "password": …}
// then sets the account's own password, or any account's if the caller's name starts with "admin".
type Server struct {
	// Port speaks plain text, and TLSPort speaks TLS.
	Port, TLSPort int
	// CA is the PEM certificate that verifies the server.
	CA string

	mu        sync.Mutex
	passwords map[string]string
	// open has the accounts that take any password.
	open map[string]bool
	// down and frozen are what SetDown and SetFrozen were last given.
	down, frozen bool
	// plain is kept for DropConnections.
	plain *httptest.Server
}

// Start returns a server with no accounts, which stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{passwords: map[string]string{}, open: map[string]bool{}}
	s.plain = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(s.plain.Close)
	secure := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	s.Port, s.TLSPort = portOf(s.plain), portOf(secure)
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	return s
}

func portOf(server *httptest.Server) int {
	address, _ := server.Listener.Addr().(*net.TCPAddr)
	return address.Port
}

func (s *Server) serve(out http.ResponseWriter, r *http.Request) {
	var change struct{ User, Password string }
	decodeErr := json.NewDecoder(r.Body).Decode(&change)
	user, password, _ := r.BasicAuth()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, exists := s.passwords[change.User]
	switch {
	case s.down:
		http.Error(out, "down", http.StatusServiceUnavailable)
	case !s.accepts(user, password):
		http.Error(out, "wrong password "+password, http.StatusUnauthorized)
	case r.Method != http.MethodPut:
	case s.frozen || decodeErr != nil || !exists || change.User != user && !strings.HasPrefix(user, "admin"):
		http.Error(out, "cannot set "+change.Password, http.StatusBadRequest)
	default:
		s.passwords[change.User] = change.Password
	}
}

func (s *Server) accepts(user, password string) bool {
	return s.open[user] || password != "" && s.passwords[user] == password
}

// Accepts reports whether a password logs in.
func (s *Server) Accepts(user, password string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepts(user, password)
}

// SetPassword makes the account if need be. With an empty password, it cannot log in.
func (s *Server) SetPassword(user, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passwords[user] = password
}

// AcceptAnything lets any password log in as the user.
func (s *Server) AcceptAnything(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[user] = true
}

// SetDown makes the server answer every request with 503, or ends that.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// SetFrozen makes the server turn down every change of a password, or ends that.
func (s *Server) SetFrozen(frozen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = frozen
}

// Target returns a spec's `target`, in YAML, with which a user changes its own password. That is in the key "password".
func (s *Server) Target(user string) string {
	return fmt.Sprintf(`{http: {
      set: {method: PUT, url: %[1]q, basicAuth: {username: %[2]s, password: '{{ current "password" }}'}, body: '{"user": %[2]q, "password": {{ .password | json }}}'},
      verify: {url: %[1]q, basicAuth: {username: %[2]s, password: "{{ .password }}"}}}}`, s.plain.URL+"/", user)
}

// DropConnections closes those that are open on Port.
func (s *Server) DropConnections() { s.plain.CloseClientConnections() }
