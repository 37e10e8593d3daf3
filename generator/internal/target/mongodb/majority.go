package mongodb

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/specs"
)

var (
	errNoMajority = errors.New("a majority of the replica set does not have the primary's latest writes, so a change of primary could undo them")
	errNotPrimary = errors.New("the member is no longer the primary (if one of the hosts is a Service for several members, list each member instead)")
)

// position is a place in the set's log of writes. Each primary has a term of its own.
type position struct {
	Time bson.Timestamp `bson:"ts"`
	Term int64          `bson:"t"`
}

// progress is the reply to "hello". A server that is in no set leaves the positions zero.
type progress struct {
	IsPrimary bool `bson:"isWritablePrimary"`
	LastWrite struct {
		Own      position `bson:"opTime"`
		Majority position `bson:"majorityOpTime"`
	} `bson:"lastWrite"`
}

func (s *session) progress(ctx context.Context) (progress, error) {
	return ask[progress](ctx, s, specs.MongoDBAdminDatabase, bson.D{{Key: "hello", Value: 1}})
}

// awaitMajority returns once a majority has all that the primary had in first. It needs no privilege.
//
// A password works on the primary as soon as it is written. If the run that wrote it
// was killed, only this keeps the next one from publishing a password that the set may lose.
func (s *session) awaitMajority(ctx context.Context, first progress) (err error) {
	wanted := first.LastWrite.Own
	for now, giveUp := first, time.Now().Add(patience); err == nil; now, err = s.progress(ctx) {
		switch {
		case !now.IsPrimary || now.LastWrite.Own.Term != wanted.Term:
			return errNotPrimary
		case now.LastWrite.Majority.Term == wanted.Term && !now.LastWrite.Majority.Time.Before(wanted.Time):
			return nil
		case time.Now().After(giveUp) || !pause(ctx):
			return errNoMajority
		}
	}
	return err
}
