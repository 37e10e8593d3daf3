// Package kube is the one client of the API server. It lists, reads and conditionally
// writes Secrets, and lists and annotates other objects. It has no unconditional
// write of a Secret, so each is safe to send again.
package kube

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	rest rest.Interface
	host string
	// answered is set once the server has replied. Until then, silence more
	// likely means a wrong address than a restart.
	answered atomic.Bool
	// gaveUp is when a request that is tried only briefly last ran out of patience.
	gaveUp atomic.Pointer[time.Time]
	// date is the Date header of the newest response, in Unix seconds.
	date atomic.Int64
	// early is nil unless [Client.ListEarly] has begun a list that nobody has taken yet.
	early atomic.Pointer[earlyList]

	// actor is the answer to [Client.Actor], which last asked at actorAsked.
	actorMutex sync.Mutex
	actor      string
	actorAsked time.Time
}

// New makes no request. It registers only the types it needs: client-go's full
// scheme costs more memory than a small pass does.
func New(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{}, &corev1.SecretList{}, &corev1.Event{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)

	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c := &Client{host: config.Host}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next, &c.date} })
	var err error
	if c.rest, err = rest.RESTClientFor(config); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return c, nil
}

// secrets turns off client-go's own retries, which would hide a write's first outcome.
// It also turns off gzip, which only slows down random bytes.
func secrets(r *rest.Request, namespace string) *rest.Request {
	return r.Namespace(namespace).Resource("secrets").MaxRetries(0).SetHeader("Accept-Encoding", "identity")
}
