package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const (
	databases = 100
	// What secretseed makes of one login, and the baseline likewise.
	writesPerLogin   = 4
	sessionsPerLogin = 3
)

// logins times the creation of 100 databases, each with its accounts and its Secret.
func (b *bench) logins(ctx context.Context) ([]row, error) {
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		return withDatabase(ctx, func(d database) ([]row, error) {
			baseline, err := newLoginMaker(ctx, p, d)
			if err != nil {
				return nil, err
			}
			var last *site
			ours := func(ctx context.Context) (sample, error) {
				if last, err = d.siteWithLogins(ctx, p, databases); err != nil {
					return sample{}, err
				}
				return last.apply(ctx)
			}
			results, err := interleave(ctx, b.repeats, contender{"create 100 databases", ours}, contender{"the same SQL and requests", baseline.run})
			if err != nil {
				return nil, err
			}
			before := d.logins()
			noop, err := last.apply(ctx)
			opened := d.logins() - before
			return []row{
				atMost(1.3, "Create 100 databases with their logins", results[0], results[1], "the same SQL and requests"),
				{work: "No-op over 100 logins", ours: seconds(noop.elapsed), result: fmt.Sprint(opened, " connections"), target: "none", met: opened == 0},
			}, err
		})
	})
}

// loginName is that of a login's database and of its user.
func loginName(namespace, secret string) string {
	return strings.ReplaceAll(roleOf(namespace, secret), "-", "_")
}

// siteWithLogins returns a site that has the admin's password, and a spec with n logins that it has yet to apply.
func (d database) siteWithLogins(ctx context.Context, p *plane, n int) (s *site, err error) {
	if s, err = p.siteWith(ctx, map[string]*corev1.Secret{"admin": harness.NewSecret("admin", map[string]string{"password": d.SuperPassword})}); err != nil {
		return nil, err
	}
	head := fmt.Sprintf("servers: [{name: main, postgres: {host: %s, port: %d, sslmode: disable, admin: {user: postgres, passwordFrom: admin/password}}}]\n"+
		"secrets:\n- {name: admin, data: [{key: password, type: external}]}\n", postgres.Host, d.Port)
	if s.spec, err = p.write(1, func(int) string { return head }); err != nil {
		return nil, err
	}
	if _, err := s.apply(ctx); err != nil {
		return nil, err
	}
	s.spec, err = p.write(n, func(i int) string {
		before := map[bool]string{true: head}[i == 0]
		return fmt.Sprintf("%s- {name: %s, login: {server: main, database: %s, user: %[3]s}}\n", before, secretName(i), loginName(s.namespace, secretName(i)))
	})
	return s, err
}

// loginMaker is the baseline. It sends what the server logged of one login that secretseed made, under other names.
type loginMaker struct {
	database database
	model    *site
	bodies   map[string]*corev1.Secret
	// survey and provision are the statements of the admin's two sessions.
	survey, provision []string
	turns             chan struct{}
}

var (
	loggedStatement = regexp.MustCompile(`(?m)^postgres: LOG:  statement: (.*(?:\n\t.*)*)`)
	verifierText    = regexp.MustCompile(`SCRAM-SHA-256\$[^']+`)
)

func newLoginMaker(ctx context.Context, p *plane, d database) (*loginMaker, error) {
	model, err := d.siteWithLogins(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	logged := len(d.Log())
	seen, err := model.count(ctx, "apply")
	if err != nil {
		return nil, err
	}
	sessions := strings.Split(d.Log()[logged:], "connection received")[1:]
	// One more write notes, in the admin's companion, what its password is for.
	if writes := seen.writes.Load() - writesPerPass - 1; writes != writesPerLogin || len(sessions) != sessionsPerLogin {
		return nil, fmt.Errorf("secretseed made %d writes and %d sessions, and the baseline makes %d and %d: bring them in line", writes, len(sessions), writesPerLogin, sessionsPerLogin)
	}
	statements := func(session string) (all []string) {
		for _, found := range loggedStatement.FindAllStringSubmatch(session, -1) {
			all = append(all, found[1])
		}
		return all
	}
	bodies, err := model.stored(ctx)
	return &loginMaker{d, model, bodies, statements(sessions[0]), statements(sessions[1]), make(chan struct{}, perServer)}, err
}

func (m *loginMaker) run(ctx context.Context) (sample, error) {
	s, err := m.model.plane.newSite(ctx)
	if err != nil {
		return sample{}, err
	}
	return s.timeBare(unlimited, func(c *bare) error {
		if _, err := c.list(ctx); err != nil {
			return err
		}
		return inParallel(ctx, secretNames(databases), func(ctx context.Context, name string) error {
			m.turns <- struct{}{}
			defer func() { <-m.turns }()
			return m.create(ctx, c, name, loginName(s.namespace, name))
		})
	})
}

// create surveys, saves, publishes, claims, makes the roles and the database, logs in, and stores the outcome.
func (m *loginMaker) create(ctx context.Context, c *bare, name, login string) error {
	password := rand.Text()
	secret, companion := m.bodies[secretName(0)].DeepCopy(), m.bodies[harness.CompanionName(secretName(0))].DeepCopy()
	secret.Name, companion.Name = name, harness.CompanionName(name)
	if err := m.send(ctx, m.survey, login, ""); err != nil {
		return err
	}
	companion, err := c.secrets.Create(ctx, companion, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	update := func(note string) (err error) {
		companion.ManagedFields, companion.Data["baseline"] = nil, []byte(note)
		companion, err = c.put(ctx, companion)
		return err
	}
	verifier, err := scramVerifier(password)
	if err := errors.Join(err, c.post(ctx, secret), update("claimed")); err != nil {
		return err
	}
	_, err = c.secrets.Get(ctx, companion.Name, metav1.GetOptions{})
	if err := errors.Join(err, m.send(ctx, m.provision, login, verifier)); err != nil {
		return err
	}
	conn, err := pgconn.Connect(ctx, fmt.Sprintf("postgres://%s_a:%s@%s:%d/%[1]s?sslmode=disable", login, password, postgres.Host, m.database.Port))
	if err != nil {
		return err
	}
	return errors.Join(conn.Close(ctx), update("made"))
}

var lockNumber = regexp.MustCompile(`pg_advisory_lock\(\d+\)`)

func (m *loginMaker) send(ctx context.Context, statements []string, login, verifier string) error {
	conn, err := m.database.Connect(ctx, "postgres", m.database.SuperPassword)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		statement = strings.ReplaceAll(statement, loginName(m.model.namespace, secretName(0)), login)
		statement = lockNumber.ReplaceAllLiteralString(statement, "pg_advisory_lock(hashtext('"+login+"'))")
		err = errors.Join(err, conn.Exec(ctx, verifierText.ReplaceAllLiteralString(statement, verifier)).Close())
	}
	return errors.Join(err, conn.Close(ctx))
}
