package harness

import "testing"

func TestAPortIsGivenOutOnceEvenBeforeItsServerStarts(t *testing.T) {
	t.Parallel()
	port, err := FreePort()
	Must(t, err)
	if reserve(port) == nil {
		t.Errorf("%d could be given out again", port)
	}
	listener, err := listenOn(port)
	Must(t, err)
	Must(t, listener.Close())
}
