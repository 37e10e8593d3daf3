package specs

import (
	"strings"
	"testing"
)

func withMongoDB(fields string) string {
	return withTarget("mongodb: {<<: {hosts: [db], user: app, passwordKey: p}, " + fields + "}")
}

func withRabbitMQ(fields string) string {
	return withTarget("rabbitmq: {<<: {host: mq, user: app, passwordKey: p}, " + fields + "}")
}

func TestRabbitMQsAddressesFollowItsTLS(t *testing.T) {
	for fields, want := range map[string]struct {
		port       int
		management string
	}{
		"":                                      {5671, "https://mq:15671"},
		"sslmode: disable":                      {5672, "http://mq:15672"},
		"host: '::1', port: 1":                  {1, "https://[::1]:15671"},
		"managementURL: 'https://ui/#/'":        {5671, "https://ui"},
		"managementURL: https://ui/rabbit/api/": {5671, "https://ui/rabbit"},
		"managementURL: https://api":            {5671, "https://api"},
	} {
		login := mustLoad(t, withRabbitMQ(fields)).Secret("s").Target().Login
		if login.Hosts[0].Port != want.port || login.ManagementURL.String() != want.management {
			t.Errorf("%s: got %v and %s", fields, login.Hosts, login.ManagementURL)
		}
	}
}

func TestAMistakeInAMongoDBOrRabbitMQTargetGivesOneError(t *testing.T) {
	second := func(database string) string {
		return "\n- {name: t, data: [{key: p}], rotation: {target: {mongodb: {hosts: ['db:27017'], user: app, passwordKey: p, database: " + database + "}}}}"
	}
	checkMistakes(t, []mistake{
		{withMongoDB("hosts: ['mongodb://app:hunter2@db']"), "HOST or HOST:PORT"},
		{withMongoDB("database: a.b"), "a MongoDB database's name"},
		{withMongoDB("database: " + strings.Repeat("d", 64)), "at most 63 bytes"},
		{withMongoDB("") + second("admin"), "s already sets the password of this user"},
		{withRabbitMQ("managementURL: 'https://admin:hunter2@mq'"), "cannot hold a user or a password"},
		{withRabbitMQ("managementURL: 'mq:15672'"), "the address of the management plugin"},
		{withRabbitMQ("managementURL: 'amqp://mq'"), "the address of the management plugin"},
		{withRabbitMQ("managementURL: 'https://mq:0'"), "the address of the management plugin"},
		{withRabbitMQ("managementURL: 'https://mq/?token=hunter2'"), "the address of the management plugin"},
		{withRabbitMQ("user: 'a:b'"), `no user with ":"`},
		{strings.Replace(withRabbitMQ(""), "rotation: {", "rotation: {overlap: 1h, ", 1), "needs two accounts on a target of kind rabbitmq"},
	}, false)
	checkMistakes(t, []mistake{{withRabbitMQ("managementURL: http://mq"), "TLS is off or unverified"}}, true)
	mustLoad(t, withMongoDB("")+second("shop"))
}

func TestTheURIOfAMongoDBOrRabbitMQLogin(t *testing.T) {
	const admin = "admin: {user: root, passwordFrom: admin/password}"
	for _, c := range []struct{ server, login, want string }{
		{"mongodb: {hosts: [a, '[::1]:1'], replicaSet: 'r&s', ", "database: 'a?b'", "mongodb://s_a:PASSWORD@a:27017,[::1]:1/a%3Fb?authSource=a%3Fb&replicaSet=r%26s&tls=true"},
		{"mongodb: {hosts: [a], sslmode: disable, ", "database: shop", "mongodb://s_a:PASSWORD@a:27017/shop?authSource=shop"},
		{"rabbitmq: {host: mq, ", "vhost: /", "amqps://s_a:PASSWORD@mq:5671/%2F"},
		{"rabbitmq: {host: mq, sslmode: disable, ", "vhost: shop", "amqp://s_a:PASSWORD@mq:5672/shop"},
	} {
		spec := mustLoad(t, "servers: [{name: main, "+c.server+admin+"}}]\nsecrets: [{name: admin, data: [{key: password}]}, {name: s, login: {server: main, "+c.login+"}}]")
		if got := uriOf(t, spec.Secret("s"), "PASSWORD"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
