package mongodb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/secretseed/secretseed/generator/internal/target"
)

const (
	// patience is how long a set gets to elect a primary, or to bring a write to a majority.
	patience = 5 * time.Second
	// stragglerWait is how long the other members get to answer, once one has.
	stragglerWait = time.Second
	pollPause     = 100 * time.Millisecond
)

var errNoPrimary = errors.New("the replica set has no primary, or none that can be reached from here")

// primary returns a session with the member that takes writes, or with a server that is in no set.
//
// It asks the spec's hosts themselves, and turns to the name that they give only if none of them is the primary.
// The client's own discovery would use those names alone, which often resolve only inside the cluster.
func (s *service) primary(ctx context.Context, who target.Credentials, authSource string) (*session, error) {
	if err := checkPassword(who.Key, who.Password); err != nil {
		return nil, err
	}
	var addresses []string
	for _, at := range s.spec.Hosts {
		addresses = append(addresses, target.Address(at.Host, at.Port))
	}
	for giveUp := time.Now().Add(patience); ; {
		found := s.survey(ctx, addresses, who, authSource)
		switch {
		case found.primary != nil:
			return found.primary, nil
		case !found.answered:
			return nil, found.failure
		case time.Now().After(giveUp) || !pause(ctx):
			return nil, errNoPrimary
		case found.named != "" && !slices.Contains(addresses, found.named):
			addresses = append(addresses, found.named)
		}
	}
}

// findings are those of asking every address once.
type findings struct {
	primary *session
	// answered is true if any member of the set did. named is the address of the primary, if one gave it.
	answered bool
	named    string
	// failure is that of the first address.
	failure error
}

// survey asks all addresses at once, so that a member that hangs does not hide the others.
func (s *service) survey(ctx context.Context, addresses []string, who target.Credentials, authSource string) findings {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sessions, failures := make([]*session, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			switch sessions[i], failures[i] = s.openMember(ctx, address, who, authSource); {
			case failures[i] != nil:
			case sessions[i].takesWrites():
				stop()
			default:
				time.AfterFunc(stragglerWait, stop)
			}
		})
	}
	asking.Wait()
	found := findings{failure: failures[0]}
	if len(addresses) > 1 {
		found.failure = fmt.Errorf("none of its %d hosts answers, and at the first: %w", len(addresses), failures[0])
	}
	for _, member := range sessions {
		switch {
		case member == nil:
		case member.takesWrites() && found.primary == nil:
			found.primary = member
		default:
			if found.answered = true; member.member.Primary != "" {
				found.named = string(member.member.Primary)
			}
			member.close(ctx)
		}
	}
	return found
}

func (s *service) openMember(ctx context.Context, address string, who target.Credentials, authSource string) (*session, error) {
	host, _, _ := net.SplitHostPort(address) // What is no address fails to connect.
	member, err := open(ctx, address, s.spec.TLS(host), who, authSource)
	if err != nil {
		return nil, err
	}
	// A member that waits for its set to be initiated has no name yet.
	if want := s.spec.ReplicaSet; want != "" && member.member.SetName != want && member.member.Kind != "RSGhost" {
		member.close(ctx)
		return nil, fmt.Errorf("it is no member of the replica set %q (correct replicaSet)", want)
	}
	return member, nil
}

func (s *session) takesWrites() bool {
	return slices.Contains([]string{"RSPrimary", "Standalone", "Mongos"}, s.member.Kind)
}

// pause is false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(pollPause):
		return true
	case <-ctx.Done():
		return false
	}
}
