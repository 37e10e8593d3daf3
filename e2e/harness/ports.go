package harness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// reserved holds a UDP socket for each port that this process has been given, until it ends.
// That keeps other tests from the TCP port while its server has yet to start, or is restarting.
var reserved sync.Map

// FreePort returns a loopback port on which nothing listens, and which no other test is given.
// It lies below the range of outgoing connections, so none of those takes it, here or on a node's network.
func FreePort() (int, error) {
	listener, port, err := Listen()
	if err != nil {
		return 0, err
	}
	return port, listener.Close()
}

// Listen listens on a [FreePort]. Listening anew on one could fail: a process that is
// being started holds a copy of each socket for a moment, even after that is closed here.
func Listen() (listener net.Listener, port int, err error) {
	for range 100 {
		port = 15000 + rand.IntN(17000)
		if listener, err = reserve(port); err == nil {
			return listener, port, nil
		}
	}
	return nil, 0, fmt.Errorf("find a free port: %w", err)
}

func reserve(port int) (net.Listener, error) {
	marker, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, err
	}
	listener, err := listenOn(port)
	if err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	reserved.Store(port, marker)
	return listener, nil
}

func listenOn(port int) (net.Listener, error) {
	return net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
}
