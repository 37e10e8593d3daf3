package backupfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"filippo.io/age/armor"
)

// file is a path at which a backup may be written.
type file struct {
	path string
	// occupied is true if an earlier backup is there.
	occupied bool
}

// newFile refuses a path that holds anything but an age file: a slip on the
// command line must not replace the spec, or the only copy of an identity.
func newFile(path string) (*file, error) {
	if path == "" {
		return nil, errors.New("the name of the backup is empty")
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("%s: its folder does not exist", path)
		}
		return &file{path: path}, nil
	}
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: end it with / to have a dated file made in it", path)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > 0 {
		if err := checkEncrypted(path); err != nil {
			return nil, err
		}
	}
	// Replace the file that a link names, not the link.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	return &file{path: path, occupied: info.Size() > 0}, nil
}

func checkEncrypted(path string) error {
	existing, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = existing.Close() }()
	if in := bufio.NewReader(existing); !startsWith(in, ageMagic) && !startsWith(in, armor.Header) {
		return fmt.Errorf("%s exists and is not a backup, so it will not be replaced", path)
	}
	return nil
}

func (f *file) save(_ context.Context, ciphertext []byte, missing string) (string, error) {
	if missing != "" && f.occupied {
		return "", fmt.Errorf("%s is missing from the cluster, and the earlier backup may be its last copy: restore it, run apply, or name a new file", missing)
	}
	return "", replaceFile(f.path, ciphertext)
}

// replaceFile leaves either the whole new content, with mode 0600 and on disk, or what was there before.
func replaceFile(path string, content []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".secretseed-backup-*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(content)
	if err = errors.Join(err, temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name())
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// syncFolder makes a rename durable.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // which cannot sync a folder
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func startsWith(in *bufio.Reader, prefix string) bool {
	start, _ := in.Peek(len(prefix))
	return string(start) == prefix
}
