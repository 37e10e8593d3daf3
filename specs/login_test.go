package specs

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

const (
	adminFieldsOfServer = "host: db, admin: {user: root, passwordFrom: admin/password}"
	twoServers          = "servers: [{name: pg, postgres: {" + adminFieldsOfServer + "}}, {name: my, mysql: {" + adminFieldsOfServer + "}}]\n"
)

func withLogins(secrets string) string {
	return twoServers + "secrets: [{name: admin, data: [{key: password}]}, " + secrets + "]"
}

func withServer(fields string) string {
	return "servers: [{" + fields + "}]\nsecrets: [{name: admin, data: [{key: password}]}, {name: a, login: {server: pg, database: a}}, {name: b, login: {server: pg, database: b}}]"
}

func TestALoginStandsForKeysAndATarget(t *testing.T) {
	for _, c := range []struct{ secret, accounts, uri string }{
		{"{name: my-shop.db, login: {server: pg, database: shop}}", "my_shop_db_a my_shop_db_b", "postgresql://my_shop_db_a:PASSWORD@db:5432/shop?sslmode=verify-full"},
		{"{name: my-shop.db, login: {server: pg, database: shop, user: old, adopt: true}}", "old old_b", "postgresql://old:PASSWORD@db:5432/shop?sslmode=verify-full"},
		{"{name: my-shop.db, login: {server: my, database: a/b}}", "my_shop_db", "mysql://my_shop_db:PASSWORD@db:3306/a%2Fb"},
		{"{name: my-shop.db, login: {server: my, database: shop}, data: [{key: uri, template: 'jdbc:{{ .database }}'}]}", "my_shop_db", "jdbc:shop"},
	} {
		spec := mustLoad(t, withLogins(c.secret))
		s := spec.Secret("my-shop.db")
		keys := slices.Sorted(slices.Values(namesOf(s.Keys, keyName)))
		if got := strings.Join(s.Provision().Accounts(), " "); got != c.accounts || fmt.Sprint(keys) != "[database host password port uri username]" {
			t.Errorf("%s has the accounts %s and the keys %v", c.secret, got, keys)
		}
		if got := uriOf(t, s, "PASSWORD"); got != c.uri {
			t.Errorf("%s has the URI %s", c.secret, got)
		}
		if !s.Overlaps() || !s.Targets("password") || spec.Secret("admin").Export || !slices.Equal(s.Sources, []string{"admin"}) {
			t.Errorf("%s has no overlap or no target, or its admin's password is exported or not read", c.secret)
		}
	}
}

func uriOf(t *testing.T, s *Secret, password string) string {
	t.Helper()
	values := map[string]string{"username": s.Provision().Accounts()[0], "password": password, "database": s.Key("database").Value}
	uri, err := s.Key("uri").Template.Render(func(ref Ref) []byte { return []byte(values[ref.Key]) }, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(uri)
}

func TestAnyNameThatIsAcceptedComesOutOfTheURIWhole(t *testing.T) {
	random, alphabet, accepted := rand.New(rand.NewPCG(1, 2)), []rune("ab_ /:@?#%&'\"\\{}.é\t"), 0
	text := func() string {
		name := make([]rune, 1+random.IntN(12))
		for i := range name {
			name[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(name)
	}
	for range 500 {
		user, database, password := text(), text(), text()
		spec, err := loadText(withLogins(fmt.Sprintf("{name: s, login: {server: %s, user: %q, database: %q}}", []string{"pg", "my"}[random.IntN(2)], user, database)))
		if err != nil {
			continue
		}
		accepted++
		s := spec.Secret("s")
		uri, err := url.Parse(uriOf(t, s, password))
		if err != nil || uri.Hostname() != "db" || uri.Path != "/"+database || uri.User.String() != url.UserPassword(s.Provision().Accounts()[0], password).String() {
			t.Fatalf("the user %q, the password %q and the database %q give %v (%v)", user, password, database, uri, err)
		}
	}
	if accepted < 100 {
		t.Errorf("only %d names were accepted", accepted)
	}
}

func TestAServerMayBeInALaterFileAndAReaderComesAfterItsOwner(t *testing.T) {
	spec := mustLoad(t, `[{name: reports, login: {server: pg, database: shop, access: read}}, {name: shop, login: {server: pg, database: shop}},
  {name: admin, data: [{key: password}], rotation: {target: {server: pg, passwordKey: password}}}]`+"\n---\n"+twoServers)
	if got := namesOf(spec.Secrets, secretName); !slices.Equal(got, []string{"admin", "shop", "reports"}) || spec.Secret("reports").Provision().Owner().User != "shop" {
		t.Errorf("the order is %v", got)
	}
	if login := spec.Secret("admin").Target().Login; login.User != "root" || login.AdminUser != "" || login.Database != "postgres" {
		t.Errorf("the admin's own target is %+v", login)
	}
}

func TestOneMistakeInAServerOrALoginGivesOneError(t *testing.T) {
	const shop = "{name: shop, login: {server: pg, database: shop}}, "
	checkMistakes(t, []mistake{
		{withServer("name: pg"), `a server has a name and one of "postgres"`},
		{withServer("name: pg, postgresql: {" + adminFieldsOfServer + "}"), `(did you mean "postgres"?)`},
		{withServer("name: pg, postgres: {host: db}"), `"admin" is missing`},
		{withServer("name: pg, postgres: {port: 0, " + adminFieldsOfServer + "}"), `:1:39: "port" must be a whole number`},
		{withServer("name: pg, postgres: {user: app, " + adminFieldsOfServer + "}"), `unknown field "user"`},
		{withServer("name: pg, postgres: {host: db, admin: {user: root, passwordFrom: password}}"), "as SECRET/password"},
		{withServer("name: pg, postgres: {host: db, admin: {user: root, passwordFrom: admn/password}}"), `:1:77: the spec declares no Secret "admn" (did you mean "admin"?)`},
		{withLogins(shop) + "\n---\nservers: [{name: pg, postgres: {" + adminFieldsOfServer + "}}]", `the server "pg" is declared twice`},
		{"[{name: s, login: {server: main, database: shop}}]", `declares no server "main": add servers:`},
		{withLogins("{name: s, login: {server: PG, database: shop}}"), `(did you mean "pg"?)`},
		{withLogins("{name: s, logins: {server: pg, database: shop}}"), `(did you mean "login"?)`},
		{withLogins("{name: s, login: {server: pg}}"), `"database" is missing`},
		{withLogins("{name: s, login: {server: pg, database: ..}}"), "which no URL can hold"},
		{"[{name: s, rotation: {target: {rabbitmq: {host: mq, vhost: ., user: a, passwordKey: k}}}, data: [{key: k}]}]", "which no URL can hold"},
		{withLogins("{name: s, login: {server: pg, vhost: shop}}"), `has "database", not "vhost"`},
		{withLogins("{name: s, login: {server: pg, database: shop, access: all}}"), "choose from owner, write, read"},
		{withLogins(shop + "{name: s, login: {server: pg, database: shop}}"), "shop owns the database \"shop\", which has one owner: write access: write"},
		{withLogins(shop + "{name: s, login: {server: my, database: shop, access: read}}"), `no login owns the database "shop"`},
		{withLogins(shop + "{name: s, login: {server: pg, database: other, user: shop}}"), "shop already sets the password"},
		{withLogins(shop + "{name: shop.a, login: {server: pg, database: other}}"), "shop already sets the password"},
		{withLogins("{name: " + strings.Repeat("a", 62) + ", login: {server: pg, database: shop}}"), `write a "user" of at most 61 bytes`},
		{withLogins("{name: " + strings.Repeat("a", 33) + ", login: {server: my, database: shop}}"), `write a "user" of at most 32 bytes`},
		{withLogins("{name: s, login: {server: pg, database: " + strings.Repeat("é", 32) + "}}"), `write a "database" of at most 63 bytes`},
		{withLogins("{name: s, login: {server: pg, database: '{{ .x }}'}}"), "it is not a template"},
		{withLogins("{name: root, login: {server: my, database: shop}}"), "is the server's admin"},
		{withLogins("{name: s, login: {server: pg, database: shop}, data: [{key: username, value: app}]}"), `comes from "login"`},
		{withLogins("{name: s, login: {server: pg, database: shop}, data: [{key: password, type: external}]}"), "must name a random key"},
		{withLogins("{name: s, login: {server: pg, database: shop}, rotation: {target: none}}"), "a login is its own target"},
		{withLogins("{name: s, login: {server: pg, database: shop}, rotation: {overlap: none}}"), "always has an overlap"},
		{withLogins("{name: s, data: [{key: p}], rotation: {target: {server: pg, host: other, database: d, user: u, passwordKey: p}}}"), `"host" does not go with "server"`},
		{withLogins("{name: s, data: [{key: p}], rotation: {target: {server: pg, user: u, passwordKey: p}}}"), `"database" is missing`},
	}, false)
}
