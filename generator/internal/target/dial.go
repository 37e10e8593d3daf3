package target

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
)

// Dial connects to an address, with TLS unless config is nil. Its errors are fit to be shown.
//
// Once the connection is closed, or the process has died, whatever was not yet delivered is thrown away.
// The kernel would otherwise go on sending a change for minutes, which a service with no lock would take.
func Dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, NetworkError(ctx, err)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It fails only on a connection that has broken, which the first write finds.
	}
	if config == nil {
		return conn, nil
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("starting TLS (if this port has none, turn it on or set sslmode: disable): %w", NetworkError(ctx, err))
	}
	return secured, nil
}
