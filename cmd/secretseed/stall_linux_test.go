package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	agecrypt "filippo.io/age"
)

func TestACommandEndsWhileItsInputIsStalled(t *testing.T) {
	identity, err := agecrypt.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"validate -f pipe", "validate -f pipe -o json", "apply -f pipe", "check -f spec.yaml pipe", "check -f spec.yaml -",
		"set -f spec.yaml app token", "backup -f spec.yaml --recipients-file pipe out.age", "restore --identity pipe in.age",
		"restore --identity key.txt pipe", "restore --identity key.txt -", "import --kubeconfig pipe",
	} {
		for flag, want := range map[string]string{"--timeout=0": "interrupted", "--timeout=200ms": "gave up after 200ms (--timeout)"} {
			t.Run(line+" "+flag, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				pipe := filepath.Join(dir, "pipe")
				check(t, syscall.Mkfifo(pipe, 0o600))
				check(t, os.WriteFile(filepath.Join(dir, "spec.yaml"), []byte("[{name: app, data: [{key: token, type: external}]}]"), 0o600))
				check(t, os.WriteFile(filepath.Join(dir, "key.txt"), []byte(identity.String()), 0o600))
				input, err := os.OpenFile(pipe, os.O_RDWR, 0)
				check(t, err)
				defer input.Close()

				var stderr bytes.Buffer
				cmd := exec.CommandContext(t.Context(), "secretseed", append(strings.Fields(line), flag)...)
				cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, []string{"HOME=" + dir}, input, &stderr
				check(t, cmd.Start())
				if want == "interrupted" {
					// This is more than a pipe holds, so it returns only once the command is reading.
					_, err = input.Write(bytes.Repeat([]byte("age-encryption.org/v1\n"), 10_000))
					check(t, errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)))
				}
				if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(stderr.String(), want+": it was still") {
					t.Errorf("it ended with %v, and said %q", err, &stderr)
				}
			})
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
