package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

// Proxy stands between the product and the API server, on loopback.
type Proxy struct {
	URL string
	// Kubeconfig is the path of a file that sends the fixture's user through the proxy.
	Kubeconfig string

	server *httptest.Server
}

// Close ends the proxy before the test does. Another server may then get its port.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Proxy starts a proxy that calls hook for every request, until the test ends.
// A request passes unless the hook answers it:
//
//	proxy := f.Proxy(func(x *harness.Exchange) {
//		if x.IsWrite() && first.CompareAndSwap(false, true) {
//			x.Forward() // the write lands,
//			x.Reset()   // and its reply is lost
//		}
//	})
//	f.Command("apply", "-f", spec).Via(proxy).Run()
//
// The hook may do anything else first: sleep, edit a Secret, kill the process.
// Hooks run concurrently and off the test's goroutine, so they report with
// t.Error and use [Fixture.Secrets], not the methods that end the test. The proxy
// speaks HTTP/1.1, so that a reset hits one request only.
func (f *Fixture) Proxy(hook func(*Exchange)) *Proxy {
	f.t.Helper()
	upstream, err := f.Cluster.reverseProxy()
	Must(f.t, err)
	certificate, err := tls.LoadX509KeyPair(f.Cluster.path("tls.crt"), f.Cluster.path("tls.key"))
	Must(f.t, err)

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x, err := newExchange(w, r, upstream)
		if err != nil {
			return // The client went away while sending.
		}
		hook(x)
		x.finish()
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = upstream.ErrorLog
	server.StartTLS()
	proxy := &Proxy{URL: server.URL, server: server}
	f.t.Cleanup(proxy.Close)

	proxy.Kubeconfig, err = f.Cluster.WriteKubeconfig(server.URL, f.User.Token)
	Must(f.t, err)
	return proxy
}

// reverseProxy passes requests on with the caller's own credentials.
func (c *Cluster) reverseProxy() (*httputil.ReverseProxy, error) {
	target, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,                         // a watch must not be buffered
		ErrorLog:      log.New(io.Discard, "", 0), // broken connections are the point
	}, nil
}
