// Package traffic plays an application that logs in to its service all the time,
// and counts the logins that fail.
package traffic

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// PerSecond is how many connections a client opens, on a machine that can keep up.
	PerSecond = 20
	// maxOpen makes a client slow down on a loaded machine, and not starve the cluster.
	maxOpen = 2
	// schemaEvery is how many visits to PostgreSQL it takes for one to change the schema.
	schemaEvery = 10
	// visitTimeout is long so that a loaded machine fails no login.
	visitTimeout = 2 * time.Minute
)

// Tally counts a client's visits. One that fails after its login is a failure too.
type Tally struct {
	Logins, Failures int
	FirstFailure     string
	// Running is for how long the client has been opening connections.
	Running time.Duration
}

// Add returns the sum of two tallies.
func (t Tally) Add(other Tally) Tally {
	if t.FirstFailure == "" {
		t.FirstFailure = other.FirstFailure
	}
	return Tally{t.Logins + other.Logins, t.Failures + other.Failures, t.FirstFailure, t.Running + other.Running}
}

// Client keeps the credential that it was started with, as a pod keeps its environment.
type Client struct {
	url    string
	stop   context.CancelFunc
	visits sync.WaitGroup

	mutex sync.Mutex
	tally Tally
}

// Start begins to log in at a postgres:// or redis:// URL. The caller must Stop it.
func Start(url string) *Client { return StartAt(url, PerSecond) }

// StartAt is [Start] with another number of connections a second.
func StartAt(url string, perSecond int) *Client {
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{url: url, stop: stop}
	c.visits.Go(func() { c.run(ctx, time.Second/time.Duration(perSecond)) })
	return c
}

// Tally returns the counts so far.
func (c *Client) Tally() Tally {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.tally
}

// Stop lets the visits that have begun end, and returns the final counts.
func (c *Client) Stop() Tally {
	c.stop()
	c.visits.Wait()
	return c.Tally()
}

func (c *Client) run(ctx context.Context, interval time.Duration) {
	ticker, open, start := time.NewTicker(interval), make(chan struct{}, maxOpen), time.Now()
	defer ticker.Stop()
	for number := 0; ctx.Err() == nil; number++ {
		open <- struct{}{}
		c.visits.Go(func() {
			c.count(c.visit(context.WithoutCancel(ctx), number), time.Since(start))
			<-open
		})
		<-ticker.C
	}
}

func (c *Client) count(err error, running time.Duration) {
	visit := Tally{Logins: 1}
	if err != nil {
		visit = Tally{Failures: 1, FirstFailure: time.Now().UTC().Format("15:04:05.000 ") + err.Error()}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tally = c.tally.Add(visit)
	c.tally.Running = running
}

func (c *Client) visit(ctx context.Context, number int) error {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	switch {
	case strings.HasPrefix(c.url, "redis://"):
		return visitValkey(ctx, c.url)
	case number%schemaEvery == 0:
		return Query(ctx, c.url, changeSchema())
	}
	return Query(ctx, c.url, "SELECT 1")
}

// changeSchema makes a table, and alters and drops the oldest one, which the
// other account may have made. Only a table's owner can do that.
func changeSchema() string {
	return fmt.Sprintf(`DO $$
DECLARE oldest regclass;
BEGIN
  PERFORM pg_advisory_xact_lock(1);
  SELECT min(oid) INTO oldest FROM pg_class
    WHERE relkind = 'r' AND relname LIKE 'visit\_%%' AND relnamespace = current_schema()::regnamespace;
  CREATE TABLE visit_%s (id int);
  IF oldest IS NOT NULL THEN
    EXECUTE format('ALTER TABLE %%1$s ADD COLUMN seen int; INSERT INTO %%1$s VALUES (1, 1); DROP TABLE %%1$s', oldest);
  END IF;
END $$`, rand.Text())
}

// Query logs in to PostgreSQL, runs the statements and leaves.
func Query(ctx context.Context, url, sql string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}

func visitValkey(ctx context.Context, url string) error {
	conn, err := redis.DialURLContext(ctx, url)
	if err != nil {
		return err
	}
	_, err = redis.DoContext(conn, ctx, "INCR", "visits")
	return errors.Join(err, conn.Close())
}

// CheckRefused returns an error unless PostgreSQL says that the URL's password is wrong.
func CheckRefused(ctx context.Context, url string) error {
	err := Query(ctx, url, "SELECT 1")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "28P01" {
		return nil
	}
	return cmp.Or(err, errors.New("the old password still logs in"))
}
