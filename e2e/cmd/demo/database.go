package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/overlap/traffic"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const (
	shopSpec   = "shop.yaml"
	shopSecret = "shop.db"
)

// rotation is the part of the demo with a database. The control plane has no kubelet,
// so each of the application's pods is an object there, and a client in this process.
type rotation struct {
	*demo
	server *postgres.Server
	pods   []*pod
}

type pod struct {
	name, role, url string
	client          *traffic.Client
}

func (d *demo) database(ctx context.Context) (err error) {
	announce("Start an empty PostgreSQL, and give an application its database")
	r := &rotation{demo: d}
	if r.server, err = postgres.Start(ctx); err != nil {
		return err
	}
	defer r.server.Stop()
	defer func() {
		for _, p := range r.pods {
			p.client.Stop()
		}
	}()
	for _, step := range []func(context.Context) error{r.setUp, r.begin, r.restart, r.revoke} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rotation) run(ctx context.Context, args ...string) error {
	return r.secretseed(ctx, append(args, "-f", shopSpec)...)
}

// writeSpec shows the recipe, and fits it to what the demo has.
func (r *rotation) writeSpec() error {
	recipe, err := os.ReadFile(filepath.Join(r.dir, examples, "recipes", "postgres-login.yaml"))
	if err != nil {
		return err
	}
	spec := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(string(recipe), "")
	fmt.Printf("$ cat %s\n%s\n", shopSpec, spec)
	fmt.Print("The demo puts in its own server and an overlap of 1s. It leaves out `readers`, as it has no External Secrets Operator.\n\n")
	spec = strings.NewReplacer(
		"host: db.data.svc", fmt.Sprintf("host: %s, port: %d, sslmode: disable", postgres.Host, r.server.Port),
		"every: 30d", "every: 30d, overlap: 1s", "readers:", "# readers:",
	).Replace(spec)
	return os.WriteFile(filepath.Join(r.dir, shopSpec), []byte("owner: shop\n"+spec), 0o600)
}

func (r *rotation) setUp(ctx context.Context) error {
	if err := r.writeSpec(); err != nil {
		return err
	}
	fmt.Printf("$ secretseed set main.admin password -f %s < admin-password.txt\n", shopSpec)
	if err := r.execute(ctx, r.server.SuperPassword, "set", "main.admin", "password", "-f", shopSpec); err != nil {
		return err
	}
	fmt.Println()
	if err := r.run(ctx, "apply"); err != nil {
		return err
	}
	announce(fmt.Sprintf("Start the application, which logs in %d times a second and creates tables. With no kubelet here, the demo plays its pods", traffic.PerSecond))
	return r.startPod(ctx, "shop-1")
}

func (r *rotation) begin(ctx context.Context) error {
	announce("Rotate: the other account gets a new password, and the old one stays valid for as long as its pod runs")
	if err := r.run(ctx, "rotate", shopSecret); err != nil {
		return err
	}
	if err := r.showLogins(); err != nil {
		return err
	}
	return r.run(ctx, "apply")
}

func (r *rotation) restart(ctx context.Context) error {
	announce("Replace the pod, as secretseed does for a Deployment that asks for restarts")
	if err := r.startPod(ctx, "shop-2"); err != nil {
		return err
	}
	r.pods[0].client.Stop()
	fmt.Println("shop-1 has ended")
	return r.cluster.RemovePod(ctx, namespace, r.pods[0].name)
}

func (r *rotation) revoke(ctx context.Context) error {
	announce("No pod holds the old password now, so the next run revokes it")
	// A session takes a moment to leave the server's list, and counts as a holder until then.
	if err := r.showLogins(); err != nil {
		return err
	}
	if err := r.run(ctx, "apply"); err != nil {
		return err
	}
	if err := traffic.CheckRefused(ctx, r.pods[0].url); err != nil {
		return err
	}
	fmt.Println("\nPostgreSQL now refuses the old password.")
	return r.showLogins()
}

func (r *rotation) startPod(ctx context.Context, name string) error {
	secret, err := r.cluster.Admin.CoreV1().Secrets(namespace).Get(ctx, shopSecret, metav1.GetOptions{})
	if err := errors.Join(err, r.cluster.AddPod(ctx, namespace, name, shopSecret)); err != nil {
		return err
	}
	url, role := string(secret.Data["uri"]), string(secret.Data["username"])
	client := traffic.Start(url)
	r.pods = append(r.pods, &pod{name, role, url, client})
	fmt.Printf("%s has started, as %s\n", name, role)
	return harness.Poll(ctx, func() error {
		if tally := client.Tally(); tally.Logins == 0 {
			return fmt.Errorf("%s has not logged in: %s", name, tally.FirstFailure)
		}
		return nil
	})
}

// showLogins lets the pods work for longer than the overlap, and fails if any login has.
func (r *rotation) showLogins() error {
	fmt.Println("\n$ sleep 2")
	time.Sleep(2 * time.Second)
	for _, p := range r.pods {
		tally := p.client.Tally()
		fmt.Printf("%s, as %s: %d logins, %d failed\n", p.name, p.role, tally.Logins, tally.Failures)
		if tally.Failures > 0 {
			return errors.New("a login failed: " + tally.FirstFailure)
		}
	}
	fmt.Println()
	return nil
}
