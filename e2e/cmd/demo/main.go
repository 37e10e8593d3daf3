// Command demo shows secretseed at work on a throwaway control plane, and fails
// unless what it announces really happens. Run it with `make demo`.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	namespace = "global-secrets"
	examples  = "specs/examples"
)

type demo struct {
	cluster *harness.Cluster
	user    *harness.User
	binary  string
	// dir holds a copy of the examples, which the demo edits.
	dir string
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run() error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()
	announce("Start a throwaway kube-apiserver and etcd on loopback")
	cluster, err := harness.Start(ctx, harness.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	d := &demo{cluster: cluster, dir: cluster.Dir}
	for _, step := range []func(context.Context) error{d.prepare, d.database, d.seed, d.repeat, d.putBack, d.rotate} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	announce("Done. The control plane is thrown away; `make sandbox` starts one that stays")
	return nil
}

func (d *demo) prepare(ctx context.Context) error {
	root, err := harness.Root()
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(d.dir, examples), os.DirFS(filepath.Join(root, examples))); err != nil {
		return err
	}
	if d.binary, err = harness.Binary(); err != nil {
		return err
	}
	if err := d.cluster.CreateNamespace(ctx, namespace); err != nil {
		return err
	}
	d.user, err = d.cluster.NewUser(ctx, namespace, append(harness.DefaultRules(), harness.Rule("", "pods", "list"))...)
	fmt.Printf("Ready at %s. secretseed gets a Role in %s, and no other rights.\n", d.cluster.URL, namespace)
	return err
}

// secretseed shows a command and its output.
func (d *demo) secretseed(ctx context.Context, args ...string) error {
	fmt.Println("$ secretseed", strings.Join(args, " "))
	return d.execute(ctx, "", args...)
}

func (d *demo) execute(ctx context.Context, input string, args ...string) error {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = d.dir, strings.NewReader(input), os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.user.Kubeconfig)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("secretseed %s: %w", args[0], err)
	}
	return nil
}

func announce(title string) { fmt.Printf("\n== %s\n\n", title) }
