package mongodb

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// errorCode is the server's answer to a command that it did not carry out. It stands
// in for the server's own message, which can quote the command.
type errorCode int32

const (
	badValue             errorCode = 2
	userNotFound         errorCode = 11
	unauthorized         errorCode = 13
	authenticationFailed errorCode = 18
	mechanismUnavailable errorCode = 334
	notPrimary           errorCode = 10107
	roleExists           errorCode = 51002
)

var meanings = map[errorCode]string{
	badValue:             "the server does not take one of the values",
	unauthorized:         "permission denied",
	mechanismUnavailable: "the server or the user does not have " + scramSHA256,
	notPrimary:           errNotPrimary.Error(),
}

func (c errorCode) Error() string {
	if meaning, known := meanings[c]; known {
		return fmt.Sprintf("%s (code %d)", meaning, int32(c))
	}
	return fmt.Sprintf("code %d (the server's log has the details)", int32(c))
}

var errNoUser = fmt.Errorf("%w (create the user first, or correct `database`)", target.ErrNoAccount)

// dialError carries our own words through the client's errors.
type dialError struct{ error }

func mongoError(ctx context.Context, err error) error {
	if dial, ok := errors.AsType[dialError](err); ok {
		return dial.error
	}
	if write, ok := errors.AsType[mongo.WriteException](err); ok && write.WriteConcernError != nil {
		return errNoMajority
	}
	switch command, _ := errors.AsType[mongo.CommandError](err); errorCode(command.Code) {
	case 0:
		return target.NetworkError(ctx, err)
	case authenticationFailed:
		return fmt.Errorf("%w (the password is wrong, or the user is not in that database)", target.ErrRefused)
	case userNotFound:
		return errNoUser
	default:
		return errorCode(command.Code)
	}
}

// changedNothing is true of an answer that the server gives only before it writes.
func changedNothing(err error) bool {
	code, _ := errors.AsType[errorCode](err)
	return meanings[code] != "" || errors.Is(err, target.ErrNoAccount)
}
