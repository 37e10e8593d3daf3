package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
)

// user is one as the management API reads and writes it. A write replaces the tags and the password together.
type user struct {
	Name string   `json:"name,omitempty"`
	Tags []string `json:"tags"`
	// Hash is the salt, and then the digest of the salt and the password. If it is empty, no password logs in.
	Hash      []byte         `json:"password_hash"`
	Algorithm string         `json:"hashing_algorithm"`
	Limits    map[string]int `json:"limits,omitempty"`
}

const (
	saltBytes  = 4
	withSHA256 = "rabbit_password_hashing_sha256"
	withSHA512 = "rabbit_password_hashing_sha512"
)

// withPassword hashes the password here, so that the management API never sees it.
func (u user) withPassword(password state.Value) user {
	digest := sha512.New()
	if u.Algorithm != withSHA512 {
		digest, u.Algorithm = sha256.New(), withSHA256
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	digest.Write(salt)
	digest.Write(password.Bytes())
	u.Hash = digest.Sum(salt)
	return u
}

func (u user) withNoPassword() user {
	u.Hash, u.Algorithm = []byte{}, cmp.Or(u.Algorithm, withSHA256)
	return u
}

var errNoUser = fmt.Errorf("%w (create the user first)", target.ErrNoAccount)

// user fails with [target.ErrNoAccount] if there is none of that name.
func (a *api) user(ctx context.Context, name string) (user, error) {
	found, err := get[user](ctx, a, "users", name)
	switch {
	case errors.Is(err, notFound):
		return user{}, fmt.Errorf("user %q: %w", name, errNoUser)
	case err != nil:
		return user{}, fmt.Errorf("reading user %q: %w", name, err)
	case found.Name != name:
		return user{}, fmt.Errorf("reading user %q: %w", name, errNotJSON)
	}
	return found, nil
}

// update never creates a user, and leaves its permissions and limits as they are.
func (a *api) update(ctx context.Context, u user) error {
	err := put(ctx, a, ifPresent, u, "users", u.Name)
	// Only a 4xx says that nothing was done. A gateway answers 504 while the server works on.
	switch answer, _ := errors.AsType[status](err); {
	case err == nil:
		return nil
	case answer == preconditionFailed:
		return fmt.Errorf("user %q: %w", u.Name, errNoUser)
	case answer/100 == 4:
		return fmt.Errorf("updating user %q: %w", u.Name, err)
	}
	return fmt.Errorf("updating user %q: %w; %w", u.Name, err, target.ErrInDoubt)
}
