package mongodb

import (
	"fmt"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target/targettest"
)

func TestAnErrorRepeatsNothingThatTheServerSaid(t *testing.T) {
	for _, c := range []struct {
		answer         error
		want           targettest.Outcome
		says           string
		changedNothing bool
	}{
		{mongo.CommandError{Code: 18, Message: "hunter2"}, targettest.Refused, "the password is wrong", false},
		{mongo.CommandError{Code: 11, Message: "hunter2"}, targettest.Failed, "does not exist", true},
		{mongo.CommandError{Code: 13, Message: "hunter2"}, targettest.Failed, "permission denied", true},
		{mongo.CommandError{Code: 10107, Message: "hunter2"}, targettest.Failed, "no longer the primary", true},
		{mongo.CommandError{Code: 11602, Message: "hunter2"}, targettest.Failed, "code 11602", false},
		{mongo.CommandError{Message: "hunter2"}, targettest.Failed, "the connection broke", false},
		{mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: 10107, Message: "hunter2"}}, targettest.Failed, "a majority", false},
	} {
		err := mongoError(t.Context(), fmt.Errorf("hunter2: %w", c.answer))
		if targettest.Expect(t, err, c.want, c.says); changedNothing(err) != c.changedNothing {
			t.Errorf("%v: changedNothing is %t", err, !c.changedNothing)
		}
	}
}

func TestOnlyAPasswordThatCanLogInIsAccepted(t *testing.T) {
	spec := targettest.Secret(t, "{mongodb: {hosts: [db], user: a, passwordKey: password}}").Target()
	for password, want := range map[string]targettest.Outcome{
		"größe 鍵 hunter2": targettest.Done, "hunter2\n": targettest.Failed, "hunter2\x00": targettest.Failed, "hunter2\xff": targettest.Failed, "\u00ad": targettest.Failed,
	} {
		targettest.Expect(t, Driver{}.Accepts(spec, spec.Login.Password, state.TextValue(password)), want, "")
	}
}
