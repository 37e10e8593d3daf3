package rabbitmq

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/target/targettest"
)

const spec = `{rabbitmq: {host: 127.0.0.1, port: %d, managementURL: "%s/private", user: a, passwordKey: password, sslmode: disable}}`

func TestOnlyA4xxSaysThatAnUpdateChangedNothing(t *testing.T) {
	for _, c := range []struct {
		status int
		want   targettest.Outcome
		says   string
	}{
		{http.StatusNoContent, targettest.Done, ""},
		{http.StatusBadRequest, targettest.Failed, "status 400"},
		{http.StatusPreconditionFailed, targettest.Failed, "does not exist"},
		{http.StatusFound, targettest.InDoubt, "redirects are not followed"},
		{http.StatusGatewayTimeout, targettest.InDoubt, "status 504"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				w.WriteHeader(c.status)
			}
			fmt.Fprint(w, `{"name": "a", "tags": ["administrator"], "reason": "hunter2"}`)
		}))
		err := targettest.Service(t, Driver{}, spec, 1, server.URL).Set(t.Context(), targettest.To(targettest.NewPassword), targettest.Confirmed)
		targettest.Expect(t, err, c.want, c.says)
		server.Close()
	}
}

// connectionStart is the broker's first frame, which offers PLAIN.
const connectionStart = "\x01\x00\x00\x00\x00\x00\x1c" + "\x00\x0a\x00\x0a\x00\x09\x00\x00\x00\x00" + "\x00\x00\x00\x05PLAIN\x00\x00\x00\x05en_US" + "\xce"

// A revocation would otherwise count as proved when the broker went down.
func TestAConnectionThatBreaksIsNoRefusal(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	answered := make(chan bool, 1)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		buffer := make([]byte, 1<<10)
		_, _ = conn.Read(buffer)
		_, _ = io.WriteString(conn, connectionStart)
		n, _ := conn.Read(buffer)
		answered <- n > 0
	}()
	address, _ := listener.Addr().(*net.TCPAddr)
	err = targettest.Service(t, Driver{}, spec, address.Port, "http://127.0.0.1").Login(t.Context(), targettest.Password(targettest.OldPassword))
	targettest.Expect(t, err, targettest.Failed, "the connection broke")
	if !<-answered {
		t.Error("the client never sent its password")
	}
}
