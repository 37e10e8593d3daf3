// Package delivery follows a value from its Secret to those who use it: the copies
// in other namespaces, and the pods. It says who has which value, asks for
// refreshes, and restarts the workloads that ask for that.
//
// It keeps no state. The caller stores the copies that a [Finding] returns, and
// passes them in with the next look at that [Change]. Secrets come first: trouble
// here fails only a command that depends on delivery.
package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

// Client reaches the consumers of one cluster. It is safe for concurrent use.
type Client struct {
	cluster   *kube.Client
	operators *eso.Finder
	// syncWait is how long a fresh change waits for its copies.
	syncWait time.Duration
	log      logr.Logger
	denials  denials
}

// New makes no request.
func New(cluster *kube.Client, log logr.Logger) *Client {
	return &Client{cluster: cluster, operators: &eso.Finder{Client: cluster}, syncWait: usualSyncTime, log: log}
}

// Readers says, by Secret, what would happen to each consumer if the Changed
// keys of the sources were removed, and the sources that do not Exist with them.
// The ClusterExternalSecrets that are leaving too do not count.
func (c *Client) Readers(ctx context.Context, namespace string, sources []Source, leaving ...string) (map[string][]string, error) {
	readers, err := eso.Readers(ctx, c.operators, namespace, sources, leaving...)
	return readers, unlessAbsent(err)
}

// warn reports an error. A nil one means that the consequence is over.
func (c *Client) warn(warnings *[]string, consequence string, err error) {
	if err == nil {
		c.denials.forget(consequence)
	} else if !Denied(err) || c.denials.add(consequence, err) {
		*warnings = append(*warnings, consequence+": "+err.Error())
	}
}

func unlessAbsent(err error) error {
	if errors.Is(err, eso.ErrNotInstalled) {
		return nil
	}
	return err
}

// Denied reports whether err is only a lack of rights, which another attempt would meet too.
func Denied(err error) bool { return kube.Denied(err) }
