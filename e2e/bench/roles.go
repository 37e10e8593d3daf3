package main

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// What secretseed makes of one role's rotation, and the baseline likewise.
const (
	writesPerRole = 5
	loginsPerRole = 3
	// perServer is how many roles are changed at once.
	perServer = 4
)

// roles times the rotation of 1,000 passwords that one PostgreSQL must learn.
func (b *bench) roles(ctx context.Context) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		return withDatabase(ctx, func(d database) ([]row, error) {
			ours, _, err := d.seed(ctx, p, rotated, defaultIterations)
			if err != nil {
				return nil, err
			}
			baseline, err := newRoleRotator(ctx, d, ours)
			if err != nil {
				return nil, err
			}
			results, err := interleave(ctx, b.repeats, contender{"rotate 1,000 roles", ours.rotateAll}, contender{"the same requests", baseline.run})
			if err != nil {
				return nil, err
			}
			return []row{atMost(1.5, "Rotate 1,000 roles of one PostgreSQL", results[0], results[1], "the same requests and statements")}, nil
		})
	})
}

// roleRotator is the baseline. It has a namespace and roles of its own.
type roleRotator struct {
	*site
	database database
	// model is secretseed's site, whose bodies and Event it sends.
	model *site
	event *corev1.Event
	// passwords has each role's present one, by the Secret's name.
	passwords map[string]*string
	turns     chan struct{}
}

// newRoleRotator has secretseed rotate once, to check that the baseline asks no less of the servers.
func newRoleRotator(ctx context.Context, d database, model *site) (*roleRotator, error) {
	before := d.logins()
	if err := model.rotateCounted(ctx, writesPerRole); err != nil {
		return nil, err
	}
	if logins := d.logins() - before; logins != loginsPerRole*rotated {
		return nil, fmt.Errorf("secretseed made %d logins and the baseline makes %d: bring them in line", logins, loginsPerRole*rotated)
	}
	event, eventErr := model.anyEvent(ctx)
	bodies, bodiesErr := model.stored(ctx)
	passwords, passwordsErr := model.passwords(ctx, rotated)
	if err := errors.Join(eventErr, bodiesErr, passwordsErr); err != nil {
		return nil, err
	}
	s, err := model.plane.siteWith(ctx, bodies)
	if err != nil {
		return nil, err
	}
	r := &roleRotator{site: s, database: d, model: model, event: event, passwords: map[string]*string{}, turns: make(chan struct{}, perServer)}
	for i := range passwords {
		r.passwords[secretName(i)] = &passwords[i]
	}
	return r, d.createRoles(ctx, s.namespace, passwords, defaultIterations)
}

func (r *roleRotator) run(ctx context.Context) (sample, error) {
	bodies, err := r.model.stored(ctx)
	if err != nil {
		return sample{}, err
	}
	return r.timeBare(unlimited, func(c *bare) error {
		listed, err := c.list(ctx)
		if err != nil {
			return err
		}
		return inParallel(ctx, secretNames(rotated), func(ctx context.Context, name string) error {
			companion := harness.CompanionName(name)
			return r.rotate(ctx, c, replacing(listed[name], bodies[name]), replacing(listed[companion], bodies[companion]))
		})
	})
}

// rotate saves, changes the role, commits, publishes and posts an Event.
func (r *roleRotator) rotate(ctx context.Context, c *bare, secret, companion *corev1.Secret) error {
	next := rand.Text()
	secret.Data["password"], companion.Data["baseline"] = []byte(next), []byte("pending "+next)
	companion, err := c.put(ctx, companion)
	if err != nil {
		return err
	}
	if err := r.changeRole(ctx, c, secret, next); err != nil {
		return err
	}
	companion.ManagedFields, companion.Data["baseline"] = nil, []byte(next)
	if _, err := c.put(ctx, companion); err != nil {
		return err
	}
	if secret, err = c.put(ctx, secret); err != nil {
		return err
	}
	return c.postEvent(ctx, r.event, secret)
}

func (r *roleRotator) changeRole(ctx context.Context, c *bare, secret *corev1.Secret, next string) error {
	r.turns <- struct{}{}
	defer func() { <-r.turns }()
	role, password := roleOf(r.namespace, secret.Name), r.passwords[secret.Name]
	if accepted, err := r.database.Accepts(ctx, role, next); accepted || err != nil {
		return errors.Join(err, fmt.Errorf("%s should have refused a new password", role))
	}
	if _, err := c.secrets.Update(ctx, secret, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return err
	}
	conn, err := r.database.Connect(ctx, role, *password)
	if err != nil {
		return err
	}
	confirm := func() error {
		_, err := c.secrets.Get(ctx, harness.CompanionName(secret.Name), metav1.GetOptions{})
		return err
	}
	if err := errors.Join(alterRole(ctx, conn, role, next, confirm), conn.Close(ctx)); err != nil {
		return err
	}
	*password = next
	if conn, err = r.database.Connect(ctx, role, next); err != nil {
		return fmt.Errorf("%s did not take its new password: %w", role, err)
	}
	return conn.Close(ctx)
}

func alterRole(ctx context.Context, conn *pgconn.PgConn, role, password string, confirm func() error) error {
	verifier, err := scramVerifier(password)
	if err != nil {
		return err
	}
	const begin = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = 10000; SET LOCAL statement_timeout = 10000;
		SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off';
		SELECT pg_advisory_xact_lock(hashtext(current_user)); SET LOCAL ROLE NONE`
	alter := "ALTER ROLE " + postgres.Name(role) + " PASSWORD '" + verifier + "'"
	return errors.Join(conn.Exec(ctx, begin).Close(), confirm(), conn.Exec(ctx, alter).Close(), conn.Exec(ctx, "COMMIT").Close())
}

// scramVerifier is what PostgreSQL stores of a password (RFC 5803).
func scramVerifier(password string) (string, error) {
	salt := []byte(rand.Text()[:16])
	salted, err := pbkdf2.Key(sha256.New, password, salt, defaultIterations, sha256.Size)
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, text := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", defaultIterations, text(salt), text(stored[:]), text(key("Server Key"))), err
}
