package generator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// loginServer is a database server with room for one database. It is PostgreSQL for a login with two
// accounts, and MySQL for a login with one. As there, a statement may land at any later time, but
// keeps its session's lock until it has, and a change of a password does not take the database's lock.
type loginServer struct {
	*accounts
	down  bool
	roles map[string]*simRole
	// database is nil if it does not exist.
	database *simDatabase
	locks    map[string]*session
	// requests lists all that has reached it, and refusals counts the logins that it turned down.
	requests []string
	refusals int
	watcher  serverWatcher
}

// serverWatcher is told of each change that a run is about to make.
type serverWatcher interface {
	sawCreateRole(user, mark string)
	sawAlterRole(name string)
	sawLock(name string)
	sawCreateDatabase()
	sawGrant()
}

// simRole is an account, or PostgreSQL's group. Its maker is a cluster, or nil for a person.
type simRole struct {
	maker *apiServer
	mark  string
	// granted is true if it has its rights to the database.
	granted bool
}

type simDatabase struct {
	maker      *apiServer
	ownersMark string
	empty      bool
}

// session holds a lock until its client has gone, and its last statement has landed or been lost.
type session struct{ ended, sending bool }

// statement is one atomic change.
type statement struct {
	what string
	run  func() error
}

func (w *world) addServer(watcher serverWatcher) {
	w.accounts = &accounts{passwords: map[string][]string{}, barred: map[string]bool{}}
	w.server = &loginServer{accounts: w.accounts, roles: map[string]*simRole{}, locks: map[string]*session{}, watcher: watcher}
}

func (s *loginServer) roleNames() []string { return slices.Sorted(maps.Keys(s.roles)) }

func (s *loginServer) dropRole(name string) {
	delete(s.roles, name)
	delete(s.passwords, name)
	delete(s.barred, name)
}

type loginClient struct {
	run    *simRun
	server *loginServer
	spec   target.Login
}

var _ target.Provisioner = (*loginClient)(nil)

// roleNames starts with the role that has the rights.
func (c *loginClient) roleNames() []string {
	return slices.Compact(append([]string{c.spec.Provision.User}, c.spec.Provision.Accounts()...))
}

func (c *loginClient) isPostgres() bool { return len(c.spec.Provision.Accounts()) == 2 }
func (c *loginClient) isOwner() bool    { return c.spec.Provision.Access == specs.AccessOwner }

func (c *loginClient) credential(values target.Values) credential {
	user, _ := c.spec.UserIn(values)
	return credential{user, values(c.spec.Password).Reveal()}
}

func (c *loginClient) connect(ctx context.Context, what string, answer func() error) error {
	return c.run.ask(ctx, what+" for "+c.spec.Provision.User, func() error {
		if c.server.requests = append(c.server.requests, what); c.server.down {
			return errors.New("connection refused")
		}
		return answer()
	})
}

// change takes a lock, gives what it finds to prepare, and sends the statements one by one.
func (c *loginClient) change(ctx context.Context, what, lock string, prepare func(target.Survey) ([]statement, error)) error {
	s, mine := c.server, &session{}
	defer func() { mine.ended = true }()
	var found target.Survey
	err := c.connect(ctx, what, func() error {
		if holder := s.locks[lock]; holder != nil && (!holder.ended || holder.sending) {
			return errors.New("another session holds the lock")
		}
		s.locks[lock], found = mine, c.survey()
		return nil
	})
	if err != nil {
		return err
	}
	statements, err := prepare(found)
	for i := 0; err == nil && i < len(statements); i++ {
		err = c.execute(ctx, mine, statements[i])
	}
	return err
}

func (c *loginClient) execute(ctx context.Context, in *session, s statement) error {
	var failure error
	in.sending = true
	arrived := func() { in.sending = false }
	if c.run.send(ctx, &call{what: s.what, drop: arrived, land: func() { failure = s.run(); arrived() }}) != nil {
		return target.ErrInDoubt
	}
	return failure
}

// alter is a statement about a role that exists.
func (c *loginClient) alter(what, name string, change func(*simRole)) statement {
	return statement{what + " " + name, func() error {
		if c.server.roles[name] == nil {
			return target.ErrNoAccount
		}
		c.server.watcher.sawAlterRole(name)
		change(c.server.roles[name])
		return nil
	}}
}

// together is a transaction, of statements that can fail only before the first has changed anything.
func together(what string, statements []statement) []statement {
	if statements == nil {
		return nil
	}
	return []statement{{what, func() (err error) {
		for i := 0; err == nil && i < len(statements); i++ {
			err = statements[i].run()
		}
		return err
	}}}
}

func (c *loginClient) Login(ctx context.Context, tried target.Values) error {
	who := c.credential(tried)
	return c.connect(ctx, "login", func() error {
		switch {
		case !slices.Contains(c.server.passwords[who.user], who.password):
			c.server.refusals++
			return target.ErrRefused
		case c.server.barred[who.user]:
			return errors.New("the account is locked")
		}
		return nil
	})
}

func (c *loginClient) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	next := c.credential(change.Next)
	passwords := []string{next.password}
	if change.Keep != nil && c.isPostgres() {
		return target.ErrOnePassword
	} else if change.Keep != nil {
		passwords = append(passwords, c.credential(change.Keep).password)
	}
	return c.change(ctx, "connect to set", next.user, func(target.Survey) ([]statement, error) {
		set := c.alter(fmt.Sprintf("set %d passwords of", len(passwords)), next.user, func(*simRole) { c.server.passwords[next.user] = passwords })
		return []statement{set}, confirm(ctx)
	})
}

func (c *loginClient) Survey(ctx context.Context) (target.Survey, error) {
	surveys := make(chan target.Survey, 1)
	if err := c.connect(ctx, "survey", func() error { surveys <- c.survey(); return nil }); err != nil {
		return target.Survey{}, err
	}
	return <-surveys, nil
}

func (c *loginClient) survey() target.Survey {
	s := c.server
	found := target.Survey{Accounts: map[string]string{}, DatabaseExists: s.database != nil}
	for _, name := range c.roleNames() {
		if role := s.roles[name]; role == nil {
			found.Fault = name + " is missing"
		} else if found.Accounts[name] = role.mark; name == c.spec.Provision.User && !role.granted {
			found.Fault = name + " lacks its rights"
		}
	}
	switch {
	case s.database == nil:
		found.Fault = "the database is missing"
	case c.isPostgres():
		found.DatabaseMarks = []string{s.database.ownersMark}
	default:
		for _, name := range s.roleNames() {
			if role := s.roles[name]; role.mark != "" && (role.granted || s.database.empty && c.isOwner() && name == c.spec.Provision.User) {
				found.DatabaseMarks = append(found.DatabaseMarks, role.mark)
			}
		}
	}
	return found
}

func (c *loginClient) Provision(ctx context.Context, approve target.Approve) error {
	return c.change(ctx, "connect to provision", "the database", func(found target.Survey) ([]statement, error) {
		approval, err := approve(ctx, found)
		statements := together("make the accounts of "+c.spec.Provision.User, c.makeRoles(found, approval))
		if !found.DatabaseExists {
			statements = append(statements, statement{"create the database", func() error { return c.createDatabase(approval.Mark) }})
		}
		if found.Fault != "" {
			statements = append(statements, c.alter("grant rights to", c.spec.Provision.User, func(role *simRole) {
				if d := c.server.database; d != nil {
					c.server.watcher.sawGrant()
					role.granted, d.empty = true, false
				}
			}))
		}
		return statements, err
	})
}

// makeRoles gives the published password to the published account, if it creates that or PostgreSQL unlocks it.
func (c *loginClient) makeRoles(found target.Survey, approval target.Approval) (statements []statement) {
	s, published := c.server, c.credential(c.spec.Published)
	open := func(name string) {
		if delete(s.barred, name); name == published.user {
			s.passwords[name] = []string{published.password}
		} else {
			delete(s.passwords, name)
		}
	}
	for _, name := range c.roleNames() {
		_, exists := found.Accounts[name]
		switch {
		case !exists:
			statements = append(statements, statement{"create " + name, func() error {
				if s.roles[name] != nil {
					return errors.New("the account exists")
				}
				s.watcher.sawCreateRole(c.spec.Provision.User, approval.Mark)
				s.roles[name] = &simRole{maker: c.run.store, mark: approval.Mark}
				open(name)
				return nil
			}})
		case approval.Unlock:
			statements = append(statements, c.alter("unlock", name, func(*simRole) {
				if s.barred[name] && c.isPostgres() {
					open(name)
				}
				delete(s.barred, name)
			}))
		}
	}
	return statements
}

func (c *loginClient) createDatabase(mark string) error {
	if c.server.database != nil {
		return errors.New("the database exists")
	}
	c.server.watcher.sawCreateDatabase()
	c.server.database = &simDatabase{maker: c.run.store, ownersMark: mark, empty: true}
	return nil
}

func (c *loginClient) LockAccounts(ctx context.Context, approve target.Approve) error {
	return c.change(ctx, "connect to lock", "the database", func(found target.Survey) ([]statement, error) {
		_, err := approve(ctx, found)
		var statements []statement
		for _, name := range c.spec.Provision.Accounts() {
			if _, exists := found.Accounts[name]; exists {
				statements = append(statements, c.alter("lock", name, func(*simRole) {
					c.server.watcher.sawLock(name)
					if c.server.barred[name] = true; c.isPostgres() {
						delete(c.server.passwords, name)
					}
				}))
			}
		}
		return together("lock the accounts of "+c.spec.Provision.User, statements), err
	})
}
