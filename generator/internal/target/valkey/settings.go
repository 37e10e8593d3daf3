package valkey

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// passwords is a [target.Change] with its values looked up.
type passwords struct {
	next state.Value
	// stay has the hashes of Next and Keep.
	stay []string
	// known has the hashes of the other passwords that the user is known to have had.
	known []string
	// revokes is true if the change has a Drop.
	revokes bool
}

func (s *service) passwordsOf(change target.Change) (passwords, error) {
	key := s.spec.Password
	p := passwords{next: change.Next(key), known: []string{hashOf(s.spec.Published(key))}, revokes: change.Drop != nil}
	for _, values := range []target.Values{change.Next, change.Keep} {
		if values == nil {
			continue
		}
		if values(key).Empty() {
			return passwords{}, fmt.Errorf("%s has no value", key)
		}
		p.stay = append(p.stay, hashOf(values(key)))
	}
	if p.revokes {
		p.known = append(p.known, hashOf(change.Drop(key)))
	}
	return p, nil
}

func hashOf(password state.Value) string { return fmt.Sprintf("%x", sha256.Sum256(password.Bytes())) }

// settings is what a change needs to know about one node.
type settings struct {
	position
	// hashes are those of the user's passwords.
	hashes []string
	// linkUser and linkHash say how the node logs in to a primary, now or after a failover.
	linkUser, linkHash string
	// hasACLFile and hasConfigFile say where the node can save a change.
	hasACLFile, hasConfigFile bool
}

func readSettings(ctx context.Context, c *conn, user string, wanted passwords) (settings, error) {
	text, err := c.text(ctx, "INFO")
	if err != nil {
		return settings{}, err
	}
	info, config := parseInfo(text), map[string]string{}
	place, err := readPosition(ctx, c, info)
	if err != nil {
		return settings{}, err
	}
	hashes, err := readUser(ctx, c, user, wanted)
	if err != nil {
		return settings{}, fmt.Errorf("reading user %q: %w", user, err)
	}
	// Redis 6 takes one name at a time.
	for _, name := range []string{"aclfile", "masteruser", "masterauth"} {
		answer, err := redis.StringMap(redis.DoContext(c.client, ctx, "CONFIG", "GET", name))
		if err != nil {
			return settings{}, fmt.Errorf("CONFIG GET: %w", valkeyError(ctx, err))
		}
		config[name] = answer[name]
	}
	return settings{
		position:      place,
		hashes:        hashes,
		linkUser:      cmp.Or(config["masteruser"], "default"),
		linkHash:      hashOf(state.TextValue(config["masterauth"])),
		hasACLFile:    config["aclfile"] != "",
		hasConfigFile: info["config_file"] != "",
	}, nil
}

// readUser returns the hashes of the user's passwords. Without it,
// ACL SETUSER would create a user whose name is misspelt.
func readUser(ctx context.Context, c *conn, user string, wanted passwords) ([]string, error) {
	fields, err := redis.Values(redis.DoContext(c.client, ctx, "ACL", "GETUSER", user))
	if errors.Is(err, redis.ErrNil) {
		return nil, fmt.Errorf("%w (create it on every node first)", target.ErrNoAccount)
	}
	if err != nil {
		return nil, fmt.Errorf("ACL GETUSER: %w", valkeyError(ctx, err))
	}
	lists := map[string][]string{}
	for i := 0; i+1 < len(fields); i += 2 {
		// The fields that are not lists of text are of no interest.
		name, _ := redis.String(fields[i], nil)
		lists[name], _ = redis.Strings(fields[i+1], nil)
	}
	switch flags := lists["flags"]; {
	case slices.Contains(flags, "nopass"):
		return nil, errors.New("it accepts any password, and giving it one would lock out the clients that send none (give it the published password first)")
	case !slices.Contains(flags, "on") && !wanted.revokes:
		return nil, errors.New("it is off, so no password could be proved")
	}
	return lists["passwords"], nil
}

func parseInfo(text string) map[string]string {
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info
}

// commands returns what makes the change on a node, and keeps it over a restart where the node allows that.
func (s settings) commands(user string, wanted passwords, source specs.RestartSource) []command {
	// Removing a hash that is absent fails the whole command. So removing each one
	// that was read keeps this from undoing a change that someone made since.
	setUser := command{"ACL", "SETUSER", user}
	for _, hash := range s.hashes {
		setUser = append(setUser, "!"+hash)
	}
	for _, hash := range wanted.stay {
		setUser = append(setUser, "#"+hash)
	}
	commands := []command{setUser}
	linkBreaks := s.linksAs(user, wanted) && !slices.Contains(wanted.stay, s.linkHash)
	if linkBreaks {
		commands = append(commands, command{"CONFIG", "SET", "masterauth", wanted.next.Reveal()})
	}
	if s.hasACLFile {
		commands = append(commands, command{"ACL", "SAVE"})
	}
	if source == specs.FromConfigFile && s.hasConfigFile && (linkBreaks || !s.hasACLFile) {
		commands = append(commands, command{"CONFIG", "REWRITE"})
	}
	return commands
}

// linksAs reports whether the node logs in to a primary with one of the user's passwords.
func (s settings) linksAs(user string, wanted passwords) bool {
	return s.linkUser == user && slices.Contains(slices.Concat(s.hashes, wanted.known), s.linkHash)
}
