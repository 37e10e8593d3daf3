package calls

import (
	"context"
	"errors"
	"sync"
)

// perServer is how many Secrets talk to one server at once. Each holds one connection
// at a time, so many roles that fall due together cannot use up a database's free ones.
const perServer = 4

var errSilent = errors.New("not tried, because its server has not answered other logins in this pass")

// server is one pass's dealings with one server.
type server struct {
	turns chan struct{}

	mutex sync.Mutex
	// timeouts counts, for each endpoint, the logins in a row that got no answer.
	timeouts map[string]int
}

func newServer() *server {
	return &server{turns: make(chan struct{}, perServer), timeouts: map[string]int{}}
}

func (s *server) enter(ctx context.Context) (leave func(), err error) {
	select {
	case s.turns <- struct{}{}:
		return func() { <-s.turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask makes a login, unless that endpoint hangs. Otherwise each of its Secrets would wait out a timeout.
func (s *server) ask(endpoint string, login func() error) error {
	s.mutex.Lock()
	hangs := s.timeouts[endpoint] >= perServer
	s.mutex.Unlock()
	if hangs {
		return errSilent
	}
	err := login()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if errors.Is(err, context.DeadlineExceeded) {
		s.timeouts[endpoint]++
	} else {
		delete(s.timeouts, endpoint)
	}
	return err
}
