package harness

import "testing"

// Not parallel: a process that another test starts could hold the port for a moment, as [Listen] explains.
func TestAPortIsGivenOutOnceEvenBeforeItsServerStarts(t *testing.T) {
	port, err := FreePort()
	Must(t, err)
	if _, err := reserve(port); err == nil {
		t.Errorf("%d could be given out again", port)
	}
	listener, err := listenOn(port)
	Must(t, err)
	Must(t, listener.Close())
}
