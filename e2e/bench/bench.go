package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/secretseed/secretseed/e2e/harness"
)

// bench is what every group needs.
type bench struct {
	// dir is a temporary folder, and the rest are programs.
	dir, secretseed, meter string
	repeats                int
	// environment is added to that of each measured run.
	environment []string
}

func newBench(ctx context.Context) (*bench, error) {
	binary, err := harness.Binary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "secretseed-bench-")
	if err != nil {
		return nil, err
	}
	meter, err := buildMeter(ctx, dir)
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return &bench{dir: dir, secretseed: binary, meter: meter}, nil
}

func buildMeter(ctx context.Context, dir string) (string, error) {
	root, err := harness.Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "meter")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", path, "./bench/meter")
	cmd.Dir = filepath.Join(root, "e2e")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the meter: %w\n%s", err, out)
	}
	return path, nil
}

// measure runs a program from its start to its end, which must be a success. It
// inherits no environment, so neither GOGC nor a kubeconfig of the caller's counts.
func (b *bench) measure(ctx context.Context, program string, args ...string) (sample, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.meter, append([]string{program}, args...)...)
	cmd.Env, cmd.Stderr = append([]string{"HOME=" + b.dir}, b.environment...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	var s sample
	_, err = fmt.Sscan(string(out), &s.elapsed, &s.cpu, &s.peak)
	return s, err
}

// A shape gives the fields, after the name, of a spec's ith Secret.
type shape func(i int) string

func plain(int) string { return "  data:\n    - key: password\n" }

func scheduled(i int) string { return "  rotation:\n    every: 90d\n" + plain(i) }

func tenthScheduled(i int) string {
	if i%10 == 0 {
		return scheduled(i)
	}
	return plain(i)
}

func hashed(i int) string {
	return plain(i) + "    - key: hash\n      type: hash\n      from: password\n"
}

func privateKey(int) string {
	return "  data:\n    - {key: tls.key, type: privateKey, algorithm: ecdsa}\n"
}

// certified makes the first Secret a root, which issues the certificates of all the others.
func certified(i int) string {
	fields := "isCA: true, commonName: root"
	if i > 0 {
		fields = fmt.Sprintf("issuer: %s/tls.crt, dnsNames: [%s.svc]", secretName(0), secretName(i))
	}
	return privateKey(i) + "    - {key: tls.crt, type: certificate, from: tls.key, " + fields + "}\n"
}

func secretName(i int) string { return fmt.Sprintf("app-%05d", i) }

func secretNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = secretName(i)
	}
	return names
}

// spec writes a spec of n Secrets, and returns its path.
func (b *bench) spec(n int, fields shape) (string, error) {
	return b.write(n, func(i int) string { return "- name: " + secretName(i) + "\n" + fields(i) })
}

func (b *bench) write(n int, part func(i int) string) (string, error) {
	var text bytes.Buffer
	for i := range n {
		text.WriteString(part(i))
	}
	file, err := os.CreateTemp(b.dir, "*.yaml")
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = text.WriteTo(file)
	return file.Name(), err
}
