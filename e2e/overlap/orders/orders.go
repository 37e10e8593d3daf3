// Package orders sets up the recipe postgres-overlap.yaml on a real PostgreSQL,
// for its test and the benchmark. The cluster need have no kubelet.
package orders

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// Secret is the name of the recipe's Secret that rotates.
const Secret = "orders.db"

// Site is the recipe's database, and the namespace of its Secrets.
type Site struct {
	Server *postgres.Server
	// Spec is the recipe, with this server in place of its own.
	Spec string

	sql       string
	cluster   *harness.Cluster
	namespace string
}

// Start returns a site whose database has one role, with no password yet. The caller must Stop its Server.
func Start(ctx context.Context, cluster *harness.Cluster, namespace string) (*Site, error) {
	root, err := harness.Root()
	if err != nil {
		return nil, err
	}
	recipe := filepath.Join(root, "specs", "examples", "recipes", "postgres-overlap")
	spec, specErr := os.ReadFile(recipe + ".yaml")
	sql, sqlErr := os.ReadFile(recipe + ".sql")
	if err := errors.Join(specErr, sqlErr); err != nil {
		return nil, err
	}
	s := &Site{sql: string(sql), cluster: cluster, namespace: namespace}
	if s.Server, err = postgres.Start(ctx); err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, string(spec)); err != nil {
		s.Server.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Site) prepare(ctx context.Context, spec string) error {
	s.Spec = strings.NewReplacer(
		"@db.orders.svc/orders", fmt.Sprintf("@%s:%d/orders?sslmode=disable", postgres.Host, s.Server.Port),
		"host: db.orders.svc", fmt.Sprintf("host: %s\n          port: %d\n          ca: %q", postgres.Host, s.Server.Port, s.Server.CA),
	).Replace(spec)
	if strings.Contains(s.Spec, ".svc") {
		return errors.New("the recipe still names its own server")
	}
	return errors.Join(s.Server.Exec(ctx, "CREATE ROLE orders LOGIN"), s.Server.Exec(ctx, "CREATE DATABASE orders OWNER orders"))
}

// Value returns a key of one of the namespace's Secrets.
func (s *Site) Value(ctx context.Context, name, key string) (string, error) {
	secret, err := s.cluster.Admin.CoreV1().Secrets(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(secret.Data[key]), nil
}

// SetFirstPassword gives the one role the password of the Secret, as a database's first start does.
func (s *Site) SetFirstPassword(ctx context.Context) error {
	return s.setPassword(ctx, "orders", Secret)
}

// AddSecondRole runs the recipe's SQL, and gives the admin its password.
func (s *Site) AddSecondRole(ctx context.Context) error {
	if err := s.Server.Exec(ctx, s.sql); err != nil {
		return err
	}
	return s.setPassword(ctx, "rotator", "orders.rotator")
}

func (s *Site) setPassword(ctx context.Context, role, secret string) error {
	password, err := s.Value(ctx, secret, "password")
	if err != nil {
		return err
	}
	return s.Server.SetPassword(ctx, role, password)
}

// AddPod makes a pod that has the Secret in its environment.
func (s *Site) AddPod(ctx context.Context, name string) error {
	return s.cluster.AddPod(ctx, s.namespace, name, Secret)
}

// RemovePod ends a pod at once.
func (s *Site) RemovePod(ctx context.Context, name string) error {
	return s.cluster.RemovePod(ctx, s.namespace, name)
}
