// Package generator makes a namespace's Secrets match a spec. There is one method
// per command, each in its own file; the work is done by the internal packages.
//
// A method that returns a Pass may return an error with it, when it stopped
// half-way. Trouble with a single Secret is no error: see [report.Pass.Failed].
package generator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/target/calls"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/specs"
)

// Options are for every command. The zero value is silent.
type Options struct {
	Logger logr.Logger
	// Progress is called, from many goroutines, each time a pass is done with a Secret.
	Progress func(done, total int)
	// AllowExec lets `exec` targets run the programs that the spec names. Without it, a change to such a Secret is blocked.
	AllowExec bool
}

// Generator works on one cluster. It is safe for concurrent use.
type Generator struct {
	secrets    *kube.Client
	consumers  *delivery.Client
	maker      *value.Maker
	newService calls.Connect
	log        logr.Logger
	progress   func(done, total int)
	allowExec  bool
}

// New makes no request. It lifts config's client-side rate limit: a pass bounds
// its own parallelism, and backs off when the server asks it to.
func New(config *rest.Config, options Options) (*Generator, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	if config.UserAgent == "" {
		config.UserAgent = "secretseed"
	}
	secrets, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	return &Generator{
		secrets: secrets, consumers: delivery.New(secrets, options.Logger), maker: value.NewMaker(), newService: drivers.New,
		log: options.Logger, progress: options.Progress, allowExec: options.AllowExec,
	}, nil
}

// UsageError is a request that cannot be right, such as an unknown name. Nothing was written.
type UsageError struct {
	Message string
}

func (e *UsageError) Error() string { return e.Message }

func declaredSecret(spec *specs.Spec, name string) (*specs.Secret, error) {
	if secret := spec.Secret(name); secret != nil {
		return secret, nil
	}
	return nil, &UsageError{fmt.Sprintf("the spec declares no Secret %q%s", name, nearest.Hint(name, plan.Names(spec.Secrets)))}
}

// declaredSecrets returns the named Secrets in the spec's order, or all if none is named.
func declaredSecrets(spec *specs.Spec, names []string) ([]*specs.Secret, error) {
	for _, name := range names {
		if _, err := declaredSecret(spec, name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(spec.Secrets), func(s *specs.Secret) bool { return len(names) > 0 && !slices.Contains(names, s.Name) }), nil
}

func declaredKey(secret *specs.Secret, name string) (*specs.Key, error) {
	if key := secret.Key(name); key != nil {
		return key, nil
	}
	names := make([]string, len(secret.Keys))
	for i, key := range secret.Keys {
		names[i] = key.Name
	}
	return nil, unknownKey(secret.Name, name, names)
}

func unknownKey(secret, key string, keys []string) error {
	hint := nearest.Hint(key, keys)
	if hint == "" {
		hint = "; it has " + listOf(keys)
	}
	return &UsageError{fmt.Sprintf("%s has no key %q%s", secret, key, hint)}
}

func listOf(words []string) string {
	if len(words) == 0 {
		return "none"
	}
	return strings.Join(words, ", ")
}
