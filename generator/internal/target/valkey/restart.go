package valkey

import (
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/specs"
)

// CONFIG REWRITE writes every user and module into the config file. If a flag or an
// included file declares one of them too, the server refuses to start. No command shows the flags
// or the file, so only the spec can say whether the file may be rewritten, or has to be.

var errUnknownSource = errors.New("it has a config file, which CONFIG REWRITE may have to update or may break. Add to the target " +
	"`restartsFrom: secret` if the node gets its passwords from the Secret when it starts, as under a Helm chart, " +
	"or `restartsFrom: configFile` if that file alone declares its users and modules")

// checkSource refuses a node whose config file may hold the password, unless the spec says what to do.
func (s settings) checkSource(user string, wanted passwords, source specs.RestartSource) error {
	if source == "" && s.hasConfigFile && (!s.hasACLFile || s.linksAs(user, wanted)) {
		return errUnknownSource
	}
	return nil
}

// whyForgotten is nil if the node will have a change after a restart. failed are the change's commands that did.
func (s settings) whyForgotten(failed []command, source specs.RestartSource) error {
	const advice = "so it forgets the change when it restarts. Have it read the Secret then, and add `restartsFrom: secret` to the target"
	switch {
	case source == specs.FromSecret:
		return nil
	case len(failed) > 0:
		return fmt.Errorf("%s %s failed, as on a read-only file, %s", failed[0][0], failed[0][1], advice)
	case !s.hasACLFile && !s.hasConfigFile:
		return errors.New("it has no ACL file and no config file, " + advice)
	}
	return nil
}
