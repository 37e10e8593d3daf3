package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// unprotected has no line in the spec that asks for it to be kept.
	unprotected = "gitea.admin"
	// scheduled has a rotation, and a URL that holds its password.
	scheduled = "valkey.cache"
)

func (d *demo) apply(ctx context.Context, flags ...string) error {
	return d.secretseed(ctx, append([]string{"apply", "-f", examples}, flags...)...)
}

func (d *demo) seed(ctx context.Context) error {
	announce("Seed other kinds of Secret, from " + examples)
	return d.apply(ctx)
}

func (d *demo) repeat(ctx context.Context) error {
	announce("Run it again: nothing is written")
	before, err := d.resourceVersions(ctx)
	if err != nil {
		return err
	}
	if err := d.apply(ctx); err != nil {
		return err
	}
	after, err := d.resourceVersions(ctx)
	if err == nil && !maps.Equal(before, after) {
		return errors.New("the second run changed a Secret")
	}
	return err
}

func (d *demo) putBack(ctx context.Context) error {
	announce("Delete " + unprotected + ", which no line of the spec protects: it comes back with the same password")
	if err := d.deleteAndApply(ctx, unprotected); err != nil {
		return err
	}
	announce("Delete " + scheduled + ": the URL that holds its password comes back too")
	return d.deleteAndApply(ctx, scheduled)
}

func (d *demo) deleteAndApply(ctx context.Context, name string) error {
	before, after, err := d.passwordAround(ctx, name, func() error {
		fmt.Println("$ kubectl delete secret", name)
		if err := d.cluster.Admin.CoreV1().Secrets(namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		return d.apply(ctx)
	})
	if err == nil && after != before {
		return fmt.Errorf("%s came back with another password", name)
	}
	return err
}

func (d *demo) rotate(ctx context.Context) error {
	announce("Change its schedule from every 90d to every 2s, and wait: it rotates")
	before, after, err := d.passwordAround(ctx, scheduled, func() error {
		if err := d.editSpec("every: 90d", "every: 2s"); err != nil {
			return err
		}
		// This run sees the new schedule, which starts its clock.
		if err := d.apply(ctx, "--skip-scheduled"); err != nil {
			return err
		}
		fmt.Println("\n$ sleep 3")
		time.Sleep(3 * time.Second)
		return d.apply(ctx)
	})
	if err != nil {
		return err
	}
	if after == before {
		return errors.New("the password did not rotate")
	}
	announce("The old password is kept, for `secretseed rollback`")
	return d.secretseed(ctx, "history", scheduled)
}

func (d *demo) editSpec(from, to string) error {
	path := filepath.Join(d.dir, examples, "apps.yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.ReplaceAll(text, []byte(from), []byte(to)), 0o600)
}

// passwordAround shows the password before and after work. It dies with the control plane.
func (d *demo) passwordAround(ctx context.Context, name string, work func() error) (before, after string, err error) {
	if before, err = d.password(ctx, name); err != nil {
		return "", "", err
	}
	if err := work(); err != nil {
		return "", "", err
	}
	if after, err = d.password(ctx, name); err != nil {
		return "", "", err
	}
	fmt.Printf("\npassword before: %s\npassword after:  %s\n", before, after)
	return before, after, nil
}

// password asks the API server itself, and checks the key derived from it.
func (d *demo) password(ctx context.Context, name string) (string, error) {
	s, err := d.cluster.Admin.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	password := string(s.Data["password"])
	if password == "" || name == scheduled && !strings.Contains(string(s.Data["url"]), password) {
		return "", fmt.Errorf("%s lacks a password, or a URL that holds it", name)
	}
	return password, nil
}

func (d *demo) resourceVersions(ctx context.Context) (map[string]string, error) {
	list, err := d.cluster.Admin.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, s := range list.Items {
		versions[s.Name] = s.ResourceVersion
	}
	return versions, nil
}
