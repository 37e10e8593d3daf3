package mysql

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/secretseed/secretseed/e2e/harness"
)

// programs says how to run one flavor.
type programs struct {
	initialize, serve []string
	env               []string
}

func install(ctx context.Context, flavor Flavor) (programs, error) {
	if flavor == MariaDB {
		return installMariaDB(ctx)
	}
	prefix, err := harness.Install(ctx, map[Flavor]string{MySQL: "mysql-server", MySQL8: "mysql-server@8"}[flavor])
	mysqld, small := filepath.Join(prefix, "bin", "mysqld"), "--innodb-redo-log-capacity=8M"
	return programs{
		initialize: []string{mysqld, small, "--initialize-insecure"},
		serve:      []string{mysqld, small, "--mysqlx=OFF", "--performance-schema=OFF"},
	}, err
}

func installMariaDB(ctx context.Context) (programs, error) {
	root, err := harness.UnpackDebian(ctx, "mariadb-debian", "mariadb-server", "mariadb-server-core", "mariadb-client", "mariadb-client-core")
	if err != nil {
		return programs{}, err
	}
	usr, small := filepath.Join(root, "usr"), "--innodb-log-file-size=8M"
	libraries, err := filepath.Glob(filepath.Join(usr, "lib", "*-linux-gnu"))
	return programs{
		initialize: []string{filepath.Join(usr, "bin", "mariadb-install-db"), "--basedir=" + usr, small, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"},
		serve:      []string{filepath.Join(usr, "sbin", "mariadbd"), "--basedir=" + usr, small, "--plugin-dir=" + filepath.Join(usr, "lib", "mysql", "plugin"), "--plugin-load-add=auth_ed25519"},
		env:        []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")},
	}, err
}
