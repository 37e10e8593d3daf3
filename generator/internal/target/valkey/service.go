package valkey

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// service deals with each node on its own, because a change to a user is not replicated.
type service struct{ spec target.Login }

// Login succeeds only if every node takes the password. It is refused if all answer, and any of them refuses.
func (s *service) Login(ctx context.Context, tried target.Values) error {
	who, err := s.spec.As(tried)
	if err != nil {
		return err
	}
	return s.loginEverywhere(ctx, who)
}

func (s *service) LoginAsAdmin(ctx context.Context) error {
	admin, err := s.spec.Changer()
	if err != nil {
		return err
	}
	return s.loginEverywhere(ctx, admin)
}

func (s *service) loginEverywhere(ctx context.Context, who target.Credentials) error {
	return target.Call(ctx, "Valkey", func(ctx context.Context) error {
		nodes, err := findNodes(ctx, net.DefaultResolver.LookupNetIP, s.spec.Hosts)
		if err != nil {
			return err
		}
		var refusal error
		for _, node := range nodes {
			switch conn, err := s.connect(ctx, node, who); {
			case err == nil:
				conn.close()
			case errors.Is(err, target.ErrRefused):
				refusal = node.failed(err)
			default:
				return node.failed(err)
			}
		}
		return refusal
	})
}

func (s *service) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	return target.Call(ctx, "Valkey", func(ctx context.Context) error { return s.set(ctx, change, confirm) })
}

// set changes no node until it has reached and read all of them.
func (s *service) set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	wanted, err := s.passwordsOf(change)
	if err != nil {
		return err
	}
	nodes, err := findNodes(ctx, net.DefaultResolver.LookupNetIP, s.spec.Hosts)
	if err != nil {
		return err
	}
	var updates []update
	attempt := rand.Text()
	for _, node := range nodes {
		conn, err := s.connectToChange(ctx, node, change.Next)
		if err != nil {
			return node.failed(err)
		}
		defer conn.close()
		if err := fence(ctx, conn, s.spec.User, attempt); err != nil {
			return node.failed(err)
		}
		settings, err := readSettings(ctx, conn, s.spec.User, wanted)
		if err != nil {
			return node.failed(err)
		}
		// One node can have two addresses.
		if !slices.ContainsFunc(updates, func(u update) bool { return u.settings.runID == settings.runID }) {
			updates = append(updates, update{node, conn, settings})
		}
	}
	if err := s.check(updates, wanted); err != nil {
		return fmt.Errorf("password not changed: %w", err)
	}
	if err := confirm(ctx); err != nil {
		return fmt.Errorf("password not sent: %w", err)
	}
	return s.send(ctx, updates, wanted, change.Warn)
}

// update is a node that has been read and is about to be changed.
type update struct {
	node     node
	conn     *conn
	settings settings
}

// check makes sure that the change would reach every node, and harm none.
func (s *service) check(updates []update, wanted passwords) error {
	var positions []position
	for _, u := range updates {
		positions = append(positions, u.settings.position)
	}
	if err := checkAllReached(positions); err != nil {
		return err
	}
	for _, u := range updates {
		if err := u.settings.checkSource(s.spec.User, wanted, s.spec.RestartsFrom); err != nil {
			return u.node.failed(err)
		}
	}
	return nil
}

// send warns of the first node that would forget the change.
func (s *service) send(ctx context.Context, updates []update, wanted passwords, warn func(string)) error {
	// Primaries go first, so that a replica is never given a password that its primary lacks.
	byRole := map[bool][]update{}
	for _, u := range updates {
		byRole[u.settings.isReplica] = append(byRole[u.settings.isReplica], u)
	}
	for changed, u := range slices.Concat(byRole[false], byRole[true]) {
		failed, err := u.conn.transaction(ctx, u.settings.commands(s.spec.User, wanted, s.spec.RestartsFrom))
		if err != nil && changed > 0 && !errors.Is(err, target.ErrInDoubt) {
			err = fmt.Errorf("%w; %w on other nodes", err, target.ErrInDoubt)
		}
		if err != nil {
			return u.node.failed(fmt.Errorf("changing user %q: %w", s.spec.User, err))
		}
		if why := u.settings.whyForgotten(failed, s.spec.RestartsFrom); why != nil && warn != nil {
			warn("Valkey: " + u.node.failed(why).Error())
			warn = nil
		}
	}
	return nil
}

// connectToChange logs in as the admin, or else as the user. An earlier attempt
// may have reached only some nodes, and on those the new password is the one that works.
func (s *service) connectToChange(ctx context.Context, node node, next target.Values) (*conn, error) {
	who, err := s.spec.Changer()
	if err != nil {
		return nil, err
	}
	conn, err := s.connect(ctx, node, who)
	if errors.Is(err, target.ErrRefused) && !s.spec.HasAdmin() {
		who.Password = next(s.spec.Password)
		return s.connect(ctx, node, who)
	}
	return conn, err
}
