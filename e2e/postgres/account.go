package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is who runs the server's programs: this process's user, or "nobody"
// in place of root, as whom PostgreSQL does not start.
type account struct {
	// credential is nil for this process's user.
	credential *syscall.Credential
	home, bin  string
}

// newAccount hands the folder home to the account, which is to run the programs beside that one.
func newAccount(home, program string) (_ *account, err error) {
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return nil, err
	}
	a := &account{home: home, bin: filepath.Dir(program)}
	if os.Geteuid() != 0 {
		return a, nil
	}
	if a.credential, err = nobody(); err != nil {
		return nil, err
	}
	if !openToAll(a.bin) {
		// A copy would not do: the programs know where they were installed.
		return nil, fmt.Errorf("PostgreSQL does not run as root, and no other user can reach %s", a.bin)
	}
	return a, a.own(home)
}

func nobody() (*syscall.Credential, error) {
	entry, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
	}
	uid, uidErr := strconv.ParseUint(entry.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(entry.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func openToAll(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == filepath.Dir(dir) || openToAll(filepath.Dir(dir)))
}

func (a *account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

func (a *account) writeFile(path, text string) error {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return a.own(path)
}

func (a *account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(a.bin, program), args...)
	cmd.Dir, cmd.Env = a.home, []string{"HOME=" + a.home, "LC_ALL=C", "TZ=GMT"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential}
	return cmd
}
