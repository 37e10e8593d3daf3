package main

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// writesPerPass are those that no baseline makes: one asks who the actor is, and one is of the roster.
const writesPerPass = 2

// traffic counts requests.
type traffic struct{ reads, writes atomic.Int64 }

// count runs secretseed through a proxy that counts its requests. Such a run is never timed.
func (s *site) count(ctx context.Context, args ...string) (*traffic, error) {
	target, err := url.Parse(s.plane.URL)
	if err != nil {
		return nil, err
	}
	upstream := httputil.NewSingleHostReverseProxy(target)
	if upstream.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(s.user.Config)); err != nil {
		return nil, err
	}
	var seen traffic
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			seen.reads.Add(1)
		} else {
			seen.writes.Add(1)
		}
		upstream.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	kubeconfig, err := redirect(s.user.Kubeconfig, proxy)
	if err != nil {
		return nil, err
	}
	_, err = s.run(ctx, kubeconfig, args...)
	return &seen, err
}

// redirect writes a copy of a kubeconfig that leads to the proxy, and returns its path.
func redirect(kubeconfig string, proxy *httptest.Server) (string, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return "", err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = proxy.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	}
	path := kubeconfig + "-counted"
	return path, clientcmd.WriteToFile(*config, path)
}
