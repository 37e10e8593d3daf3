package formats_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

func install(t *testing.T, name string) string {
	t.Helper()
	prefix, err := harness.Install(t.Context(), name)
	harness.Must(t, err)
	return prefix
}

func mosquittoProgram(t *testing.T, path string) string {
	t.Helper()
	return filepath.Join(install(t, "mosquitto"), path)
}

func freePort(t *testing.T) string {
	t.Helper()
	port, err := harness.FreePort()
	harness.Must(t, err)
	return strconv.Itoa(port)
}

// serve runs a server, with only that environment, until the test ends.
func serve(t *testing.T, env []string, program string, args ...string) *harness.Process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Dir = env, t.TempDir()
	process, err := harness.StartProcess(cmd)
	harness.Must(t, err)
	t.Cleanup(process.Kill)
	return process
}

// takesOnly waits until an MQTT broker lets "sensor" in with the password, and has it refuse another.
func takesOnly(t *testing.T, broker *harness.Process, port, password string) {
	t.Helper()
	publish := func(password string) harness.Result {
		c := harness.Offline(t, "-h", "127.0.0.1", "-p", port, "-u", "sensor", "-P", password, "-t", "topic", "-m", "hello")
		c.Path = mosquittoProgram(t, "bin/mosquitto_pub")
		return c.Run()
	}
	harness.Eventually(t, func() error {
		if broker.Exited() {
			t.Fatalf("the broker ended:\n%s%s", broker.Stdout(), broker.Stderr())
		}
		if result := publish(password); result.Code != 0 {
			return fmt.Errorf("%s\n%s%s", result, broker.Stdout(), broker.Stderr())
		}
		return nil
	})
	publish(password + "x").Says("Connection Refused")
}

func TestMosquittoLogsInFromTheRecipesFile(t *testing.T) {
	t.Parallel()
	f := recipe(t, "mosquitto.yaml")
	f.Set("mqtt.sensor", "password", awkward).Expect(0)
	me, err := user.Current()
	harness.Must(t, err)
	port := freePort(t)
	config := fmt.Sprintf("user %s\nlistener %s 127.0.0.1\npassword_file %s\n", me.Username, port, file(t, f.Value("mqtt.broker", "passwords")))
	takesOnly(t, serve(t, []string{}, mosquittoProgram(t, "sbin/mosquitto"), "-c", file(t, config)), port, awkward)
}

func TestAHashThatMosquittoWroteIsAdopted(t *testing.T) {
	t.Parallel()
	path := file(t, "")
	run(t, "", mosquittoProgram(t, "bin/mosquitto_passwd"), "-b", path, "sensor", awkward)
	hash := strings.TrimPrefix(harness.ReadFile(t, path), "sensor:")
	f := harness.NewSite(t)
	f.Create(harness.NewSecret("app", map[string]string{"password": awkward, "hash": hash}))
	f.OK("apply", "-f", f.Spec(hashOf("mosquitto")))
	harness.Equal(t, "hash", f.Value("app", "hash"), hash)
}

func hashOf(algorithm string) string {
	return "- {name: app, data: [{key: password}, {key: hash, type: hash, from: password, algorithm: " + algorithm + "}]}"
}

const rabbitMQDefinitions = `{
  "users": [{"name": "sensor", "password_hash": %q, "hashing_algorithm": "rabbit_password_hashing_sha256", "tags": []}],
  "vhosts": [{"name": "/"}],
  "permissions": [{"user": "sensor", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}]
}`

const rabbitMQConfig = `
listeners.tcp = none
distribution.listener.interface = 127.0.0.1
mqtt.listeners.tcp.1 = 127.0.0.1:%s
mqtt.allow_anonymous = false
definitions.import_backend = local_filesystem
definitions.local.path = %s
`

func TestRabbitMQLogsInFromTheHashInItsDefinitions(t *testing.T) {
	t.Parallel()
	f := applied(t, hashOf("rabbitmq"))
	f.Set("app", "password", awkward).Expect(0)
	prefix, port := install(t, "rabbitmq-server"), freePort(t)
	definitions := f.WriteFile("definitions.json", fmt.Sprintf(rabbitMQDefinitions, f.Value("app", "hash")))
	env := []string{
		"PATH=" + prefix + "/bin:" + os.Getenv("PATH"), "HOME=" + f.Dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + freePort(t), "RABBITMQ_DIST_PORT=" + freePort(t), "RABBITMQ_NODENAME=rabbit@localhost",
		"RABBITMQ_CONFIG_FILE=" + f.WriteFile("rabbitmq.conf", fmt.Sprintf(rabbitMQConfig, port, definitions)),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + f.WriteFile("plugins", "[rabbitmq_mqtt]."),
		"RABBITMQ_MNESIA_BASE=" + f.Dir + "/data", "RABBITMQ_LOG_BASE=" + f.Dir + "/log", "RABBITMQ_LOGS=-",
		// The script then becomes the server, and leaves no child behind when it is killed.
		"RUNNING_UNDER_SYSTEMD=true",
	}
	// The server would otherwise start this as a daemon.
	serve(t, env, prefix+"/bin/epmd")
	takesOnly(t, serve(t, env, prefix+"/lib/rabbitmq/sbin/rabbitmq-server"), port, awkward)
}

func TestPostgreSQLLogsInFromTheVerifier(t *testing.T) {
	t.Parallel()
	f := applied(t, hashOf("scram-sha-256"))
	f.Set("app", "password", awkward).Expect(0)
	server, err := postgres.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	harness.Must(t, server.Exec(t.Context(), "CREATE ROLE shop LOGIN PASSWORD '"+f.Value("app", "hash")+"'"))
	harness.Must(t, server.Psql(t.Context(), "shop", awkward))
	if server.Psql(t.Context(), "shop", awkward+"x") == nil {
		t.Error("another password logs in")
	}
}
