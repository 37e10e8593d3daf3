package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	s3 "github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/minio"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/relay"
	"github.com/secretseed/secretseed/e2e/valkey"
)

// recipe is a file of specs/examples, pointed at a server of the test.
type recipe struct {
	*harness.Site
	t    *testing.T
	text string
}

// newRecipe makes each replacement, given as old and new text, and fails if one finds nothing to replace.
func newRecipe(t *testing.T, name string, replacements ...string) *recipe {
	t.Helper()
	r := &recipe{Site: harness.NewSite(t), t: t, text: harness.ReadFile(t, "../../specs/examples/"+name)}
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(r.text, replacements[i]) {
			t.Fatalf("%s has no %q", name, replacements[i])
		}
		r.text = strings.ReplaceAll(r.text, replacements[i], replacements[i+1])
	}
	r.Declare(r.text)
	r.GrantEverywhere(listPods)
	return r
}

func (r *recipe) ok(args ...string) {
	r.t.Helper()
	r.Do(args[0], append(args[1:], "--allow-exec")...)
}

// supplyCA creates the Secrets, one of which then gets the server's certificate.
func (r *recipe) supplyCA(secret, certificate string) {
	r.t.Helper()
	r.ok("apply")
	r.Set(secret, "ca.crt", certificate).Expect(0)
}

var statementInComment = regexp.MustCompile(`(?m)^#   ([A-Z].*;)$`)

// sql returns the statements that the recipe's comment tells its reader to run.
func (r *recipe) sql(replacements ...string) string {
	var text string
	for _, line := range statementInComment.FindAllStringSubmatch(r.text, -1) {
		text += line[1]
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// wantOverlap rotates a Secret and revokes its old credential. logsIn tries a
// Secret's values, and between runs after each of the two steps.
func (r *recipe) wantOverlap(secret string, logsIn func(values map[string]string) (bool, error), between func()) {
	r.t.Helper()
	old := r.Values(secret)
	for _, step := range [][]string{{"rotate", secret}, {"revoke", secret, "--force"}} {
		r.ok(step...)
		between()
		if accepted, err := logsIn(r.Values(secret)); !accepted {
			r.t.Fatalf("after %s, the published credential does not log in (%v)", step[0], err)
		}
		if accepted, err := logsIn(old); err != nil || accepted != (step[0] == "rotate") {
			r.t.Fatalf("after %s, the old credential logs in: %t (%v)", step[0], accepted, err)
		}
	}
}

func TestTheMySQLAndMariaDBRecipes(t *testing.T) {
	for _, flavor := range []mysql.Flavor{mysql.MySQL, mysql.MariaDB} {
		name := strings.ToLower(string(flavor))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := startFlavor(t, flavor)
			r := newRecipe(t, "services/"+name+".yaml", name+".app.svc", relay.Host, "port: 3306", fmt.Sprint("port: ", m.Port))
			r.supplyCA(name+".rotator", m.CA)
			harness.Must(t, m.Exec(t.Context(), r.sql("APP_PASSWORD", r.Value(name+".app", "password"), "ROTATOR_PASSWORD", r.Value(name+".rotator", "password"))))
			r.wantOverlap(name+".app", func(values map[string]string) (bool, error) {
				return m.Accepts(t.Context(), values["username"], values["password"])
			}, func() {})
		})
	}
}

func TestThePostgresRecipeKeepsEveryTableUsableByBothRoles(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	p := startPostgresService(t)
	r := newRecipe(t, "services/postgres-two-roles.yaml", "db.app.svc", relay.Host, "port: 5432", fmt.Sprint("port: ", p.Port), "database: app", "database: postgres")
	r.supplyCA("app.rotator", p.CA)
	harness.Must(t, p.Exec(ctx, "CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app; SET ROLE app; CREATE TABLE t0 ()"))
	harness.Must(t, p.SetPassword(ctx, "app", r.Value("app.db", "password")))
	harness.Must(t, p.Exec(ctx, r.sql("ROTATOR_PASSWORD", r.Value("app.rotator", "password"))))
	for turn, role := range []string{"app_b", "app"} {
		r.wantOverlap("app.db", func(values map[string]string) (bool, error) {
			return p.Accepts(ctx, values["username"], values["password"])
		}, func() {})
		conn, err := p.Connect(ctx, role, r.Value("app.db", "password"))
		harness.Must(t, err)
		harness.Must(t, conn.Exec(ctx, fmt.Sprintf("DROP TABLE t%d; CREATE TABLE t%d ()", turn, turn+1)).Close())
		harness.Must(t, conn.Close(ctx))
	}
}

func TestTheValkeyRecipeSurvivesARestartOfTheServer(t *testing.T) {
	t.Parallel()
	server, err := valkey.Start(t.Context(), valkey.Options{ACL: "user default off\n"})
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	r := newRecipe(t, "services/valkey.yaml", "valkey-headless.app.svc", fmt.Sprintf("%q, %q", relay.Address(server.Primary.TLSPort), relay.Address(server.Replica.TLSPort)))
	r.supplyCA("valkey.ca", server.CA)
	// As with a mounted Secret, nothing that a node saved is left when it starts again.
	restart := func() {
		values := r.Values("valkey.app")
		for _, node := range server.Nodes() {
			harness.Must(t, node.WriteFile("users.acl", values["users.acl"]))
			harness.Must(t, node.Restart(t.Context(), "--masterauth", values["password"]))
		}
		harness.Eventually(t, func() error { return server.Linked(t.Context(), "default", values["password"]) })
	}
	restart()
	r.wantOverlap("valkey.app", func(values map[string]string) (bool, error) {
		everywhere, _, err := (&valkeyService{Server: server}).accepts(t, credential{"default", values["password"]})
		return everywhere, err
	}, restart)
}

func TestTheMinIORecipe(t *testing.T) {
	t.Parallel()
	prefix, err := harness.Install(t.Context(), "minio-client")
	harness.Must(t, err)
	server, mc, dir := minio.Start(t), filepath.Join(prefix, "bin", "mc"), t.TempDir()
	r := newRecipe(t, "services/minio.yaml", "https://", "http://", "minio.example.com", server.Address(), "/tmp/mc", dir, "[mc,", "["+mc+",", "$(mc ", "$("+mc+" ")
	r.Create(harness.NewSecret("minio.root", map[string]string{"password": server.SecretKey}))
	r.ok("apply")
	for user, secret := range map[string]string{"app-a": r.Value("minio.app", "secret_key"), "app-b": "never-used-by-anyone"} {
		for _, args := range [][]string{{"user", "add", "minio", user, secret}, {"policy", "attach", "minio", "readwrite", "--user", user}} {
			cmd := exec.CommandContext(t.Context(), mc, append([]string{"--config-dir", dir, "admin"}, args...)...)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprintf("MC_HOST_minio=http://%s:%s@%s", server.AccessKey, server.SecretKey, server.Address())}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("mc: %v\n%s", err, out)
			}
		}
	}
	for range 2 {
		r.wantOverlap("minio.app", func(values map[string]string) (bool, error) {
			client, err := s3.New(server.Address(), &s3.Options{Creds: credentials.NewStaticV4(values["access_key"], values["secret_key"], ""), MaxRetries: 1})
			if err == nil {
				_, err = client.ListBuckets(t.Context())
			}
			if s3.ToErrorResponse(err).Code == "SignatureDoesNotMatch" {
				return false, nil
			}
			return err == nil, err
		}, func() {})
	}
}

// giteaConfig turns off all that would listen or connect elsewhere.
const giteaConfig = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = ` + relay.Host + `
HTTP_PORT = %d
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = postgres
HOST = %s
NAME = gitea
USER = gitea
PASSWD = gitea
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`

func TestTheGiteaRecipeOnGiteaItself(t *testing.T) {
	t.Parallel()
	prefix, err := harness.Install(t.Context(), "gitea")
	harness.Must(t, err)
	port, err := harness.FreePort()
	harness.Must(t, err)
	database := startPostgresService(t)
	harness.Must(t, database.Exec(t.Context(), "CREATE ROLE gitea LOGIN PASSWORD 'gitea'"))
	harness.Must(t, database.Exec(t.Context(), "CREATE DATABASE gitea OWNER gitea"))
	origin := "http://" + relay.Address(port)
	r := newRecipe(t, "recipes/gitea.yaml", "https://gitea.example.com", origin)
	config := r.WriteFile("gitea/app.ini", fmt.Sprintf(giteaConfig, port, relay.Address(database.Port)))
	gitea := func(args ...string) *exec.Cmd {
		dir := filepath.Dir(config)
		cmd := exec.CommandContext(context.Background(), filepath.Join(prefix, "bin", "gitea"), append([]string{"--config", config, "--work-path", dir}, args...)...)
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		return cmd
	}
	status := func(password string) int {
		request, err := http.NewRequest(http.MethodGet, origin+"/api/v1/user", nil)
		harness.Must(t, err)
		request.SetBasicAuth("gitea_admin", password)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		_ = response.Body.Close()
		return response.StatusCode
	}

	r.ok("apply")
	first := r.Value("gitea.admin", "password")
	for _, args := range [][]string{{"migrate"}, {"admin", "user", "create", "--admin", "--username=gitea_admin", "--email=admin@example.com", "--password=" + first}} {
		if out, err := gitea(args...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
	}
	process, err := harness.StartProcess(gitea("web"))
	harness.Must(t, err)
	t.Cleanup(process.Kill)
	harness.Eventually(t, func() error {
		if got := status(first); got != http.StatusOK {
			return fmt.Errorf("status %d from Gitea:\n%s%s", got, process.Stdout(), process.Stderr())
		}
		return nil
	})

	r.ok("rotate", "gitea.admin")
	if old, current := status(first), status(r.Value("gitea.admin", "password")); old != http.StatusUnauthorized || current != http.StatusOK {
		t.Errorf("the old password gets %d, and the new one %d", old, current)
	}
}
