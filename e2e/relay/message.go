package relay

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Message is on its way to the service. It passes unless the hook cuts it.
type Message struct {
	Text string

	client, server net.Conn
	// muted keeps the server's answers from the client, and answered tells of the first one.
	muted    *atomic.Bool
	answered <-chan struct{}
	cut      bool
}

// Cut breaks the connection, and the service never sees the message.
func (m *Message) Cut() { m.cut = true }

// AnswerAndCut gives the client an answer in place of the service, which never sees the message.
func (m *Message) AnswerAndCut(answer string) {
	_, _ = m.client.Write([]byte(answer)) // The client may have been killed.
	m.Cut()
}

// DeliverAndCut lets the service act on the message, even if the client has died, and loses the answer.
func (m *Message) DeliverAndCut() {
	m.deliverUnanswered()
	m.Cut()
}

// AwaitHangUp holds the message until the service has closed the connection, and fails if that takes half as long as a claim lasts.
func (m *Message) AwaitHangUp(t testing.TB) {
	t.Helper()
	select {
	case <-m.answered:
	case <-time.After(30 * time.Second):
		t.Fatal("the service keeps a silent connection open")
	}
}

// Repeat has the service act on the message twice. The client gets the second answer.
func (m *Message) Repeat() {
	m.deliverUnanswered()
	m.muted.Store(false)
}

func (m *Message) deliverUnanswered() {
	m.muted.Store(true)
	if _, err := m.server.Write([]byte(m.Text)); err == nil {
		select {
		case <-m.answered:
		case <-time.After(harness.Patience):
		}
	}
}
