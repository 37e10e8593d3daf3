package calls

import (
	"context"
	"errors"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

func (c *caller) provisioner() (target.Provisioner, error) {
	service, err := c.connect(c.Target, c.Seen.Value)
	if p, ok := service.(target.Provisioner); ok || err != nil {
		return p, err
	}
	return nil, errors.New("this kind of server cannot create accounts")
}

// survey changes nothing. It fails if the login's names are taken, or its database is lost.
func (c *caller) survey(ctx context.Context) (found target.Survey, err error) {
	p, err := c.provisioner()
	if err != nil {
		return found, err
	}
	err = c.ask(func() error {
		found, err = p.Survey(ctx)
		return err
	})
	if err != nil {
		return found, err
	}
	if _, err = c.approve(ctx, found); isObstacle(err) {
		// Another run may have made what was found, since this one read the companion.
		if conflict := c.Store.Confirm(ctx, c.Seen.Pair); conflict != nil {
			return found, conflict
		}
	}
	return found, err
}

// provision unlocks the accounts of a login that was pruned, and with unlock those of any.
func (c *caller) provision(ctx context.Context, unlock bool) error {
	p, err := c.provisioner()
	if err != nil {
		return err
	}
	err = p.Provision(target.ForProvisioning(ctx), func(ctx context.Context, found target.Survey) (target.Approval, error) {
		approval, err := c.approve(ctx, found)
		if err != nil {
			return approval, err
		}
		approval.Unlock, c.answer.MadeDatabase = approval.Unlock || unlock, !found.DatabaseExists
		return approval, c.Store.Confirm(ctx, c.Seen.Pair)
	})
	c.checkedAccounts = err == nil
	return err
}

// approve also puts what was found in the answer.
func (c *caller) approve(ctx context.Context, found target.Survey) (approval target.Approval, err error) {
	record, companion := c.Seen.LoginRecord(), c.Seen.Pair.Companion
	c.answer.Mark, err = ownership{
		secret: c.Secret.Name, spec: c.Secret.Provision(), record: record, ownerMade: c.Seen.OwnersLogin().IsMade(),
		rebuilt: companion != nil && companion.Rebuilt, allowNew: c.Seen.AllowsNew(),
		renamed: c.Secret.Key(specs.LoginPasswordKey).MovedFrom != nil, moving: !c.Secret.Provision().Server.IsAt(record.Address),
		logsIn:     func() (bool, error) { return c.provesPassword(ctx) },
		isSiblings: func(marks []string) (bool, error) { return c.isSiblings(ctx, marks) },
	}.judge(found)
	c.answer.Fault = found.Fault
	return target.Approval{Mark: c.answer.Mark, Unlock: record.Pruned, Warn: c.Warn}, err
}

func (c *caller) provesPassword(ctx context.Context) (bool, error) {
	if c.knowsPassword || c.Seen.Value(c.Target.Login.Password).Empty() {
		return c.knowsPassword, nil
	}
	err := c.login(ctx, c.Seen.Value)
	if errors.Is(err, target.ErrRefused) {
		c.answer.CostLogin = true
		return false, nil
	} else if err != nil {
		// The server has just answered the admin, so this is about the account.
		return false, target.Obstacle(err.Error())
	}
	if err := c.loginWithDecoy(ctx, nil); !errors.Is(err, target.ErrRefused) {
		return false, err
	}
	// This also clears the refused login from the count that would lock the account.
	c.knowsPassword = true
	return true, c.login(ctx, c.Seen.Value)
}

// isSiblings reads other companions only while a database is changing hands, or is a stranger's.
func (c *caller) isSiblings(ctx context.Context, marks []string) (bool, error) {
	if owner := c.Seen.OwnersLogin(); owner != nil && slices.Contains(marks, owner.Mark) {
		return true, nil
	}
	for _, sibling := range c.Secret.Provision().Logins[1:] {
		pair, err := c.Store.Read(ctx, sibling.Name)
		if err != nil {
			return false, err
		}
		if its := pair.Companion; its != nil && its.Login != nil && slices.Contains(marks, its.Login.Mark) {
			return true, nil
		}
	}
	return false, nil
}

// checkAccountsAreOurs comes before any change of a login's password, since an account may have been dropped,
// and its name taken. It makes again what is missing, and unlocks what was pruned, so that a rotation finds the idle account.
func (c *caller) checkAccountsAreOurs(ctx context.Context) error {
	p := c.Secret.Provision()
	if p == nil || c.checkedAccounts {
		return nil
	}
	found, err := c.survey(ctx)
	if err == nil && (found.Fault != "" || c.Seen.LoginRecord().Pruned) {
		err = c.provision(ctx, false)
		// Rights that cannot be mended do not hold up a new password, which may be wanted after a leak.
		if isObstacle(err) && found.Fault != "" && !slices.ContainsFunc(p.Accounts(), func(name string) bool { return found.Accounts[name] == "" }) {
			c.Warn(found.Fault + ", and that could not be mended: " + err.Error())
			err = nil
		}
	}
	c.checkedAccounts = err == nil
	return err
}

func (c *caller) lockAccounts(ctx context.Context) error {
	p, err := c.provisioner()
	if err != nil {
		return err
	}
	mark := c.Seen.LoginRecord().Mark
	return p.LockAccounts(target.ForProvisioning(ctx), func(ctx context.Context, found target.Survey) (target.Approval, error) {
		for name, its := range found.Accounts {
			if its != mark {
				return target.Approval{}, obstaclef("the account %q is not one that this login made", name)
			}
		}
		return target.Approval{Mark: mark, Warn: c.Warn}, c.Store.Confirm(ctx, c.Seen.Pair)
	})
}
