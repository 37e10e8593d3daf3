package specs

import (
	"strings"
	"unicode"
)

func accountRules() keyRules {
	return keyRules{
		name: TypeAccount, class: classSupplied,
		fields: []string{"accounts"},
		read:   mapping.readAccounts,
		sample: func(key *Key, _ *Samples) Sample { return sampleOf(key.Accounts[0]) },
	}
}

func (m mapping) readAccounts() {
	m.require(keyFields, "accounts")
	items, ok := m.list("accounts")
	if !ok {
		return
	}
	if len(items) != 2 {
		m.errorf(m.get("accounts"), `"accounts" must list the two accounts that take turns, as in accounts: [app_a, app_b]`)
		return
	}
	var names []string
	for _, item := range items {
		name, ok := m.scalar(item, "accounts")
		if !ok {
			return
		}
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, "{{") {
			m.errorf(item, "an account is a name: it is not empty or a template, and has no control character and no space at either end")
			return
		}
		names = append(names, name)
	}
	if names[0] == names[1] {
		m.errorf(items[1], "the account %s is listed twice: create a second one on the service, and name it here", quote(names[0]))
		return
	}
	m.key.Accounts = names
}
