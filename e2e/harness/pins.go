package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

const versionVariable = "SECRETSEED_KUBERNETES"

// kubernetesReleases pins a release for each minor version that tests run on.
var kubernetesReleases = map[string]string{"1.34": "1.34.3", "1.29": "1.29.4"}

// kubernetesServers come in one package, of the version that [KubernetesVersion] names.
var kubernetesServers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"}

// programs pins the conda-forge package of each other program that [Tool] finds.
var programs = map[string]condaPackage{
	"age":           {"age", "1.3.1"},
	"age-keygen":    {"age", "1.3.1"},
	"argocd":        {"argocd-cli", "3.3.6"},
	"coredns":       {"coredns", "1.8.4"},
	"crun":          {"crun", "1.27"},
	"etcd":          {"etcd", "3.4.16"},
	"golangci-lint": {"golangci-lint", "2.12.2"},
	"helm":          {"kubernetes-helm", "4.2.0"},
	"helm3":         {"kubernetes-helm", "3.19.0"}, // the one that Argo CD runs
	"kubectl":       {"kubernetes-client", "1.34.3"},
	"kustomize":     {"kustomize", "5.8.1"},
	"openssl":       {"openssl", "3"},
	"postgres":      {"postgresql", "18.6"},
	"psql":          {"postgresql", "18.6"},
	"redis-server":  {"redis-server", "8.8.0"},
	"ssh-keygen":    {"openssh", "10.5p1"},
}

// packages pins the version of each conda-forge package that [Install] offers. A second version is NAME@SERIES.
var packages = map[string]string{
	"gitea":           "1.25.5",
	"jwcrypto":        "1.5.6",
	"minio-client":    "2025.08.13.08.35.41",
	"minio-server":    "2025.01.20.14.49.07",
	"mongodb":         "8.3.7",
	"mosquitto":       "2.0.20",
	"mysql-server":    "9.6.0",
	"mysql-server@8":  "8.4.2",
	"postgresql@15":   "15.18",
	"rabbitmq-server": "4.2.5",
	"valkey-server":   "9.1.0",
}

// KubernetesVersion is the minor version asked for, such as "1.34". Unless
// SECRETSEED_KUBERNETES names one, KUBEBUILDER_ASSETS may supply another.
func KubernetesVersion() string { return cmp.Or(os.Getenv(versionVariable), "1.34") }

// packageOf names the conda-forge package that holds a program.
func packageOf(program string) (condaPackage, error) {
	if pkg, ok := programs[program]; ok {
		return pkg, nil
	}
	if !slices.Contains(kubernetesServers, program) {
		return condaPackage{}, notPinned(program)
	}
	release, ok := kubernetesReleases[KubernetesVersion()]
	if !ok {
		return condaPackage{}, fmt.Errorf("%s is %q: use 1.34 or 1.29", versionVariable, KubernetesVersion())
	}
	return condaPackage{"kubernetes-server", release}, nil
}

func notPinned(name string) error {
	return fmt.Errorf("no version of %q is pinned: add it to e2e/harness/pins.go", name)
}

// Install returns the folder that holds a pinned conda-forge package, and
// installs it there on first use. Unlike [Tool], it looks nowhere else.
func Install(ctx context.Context, name string) (string, error) {
	version, ok := packages[name]
	if !ok {
		return "", notPinned(name)
	}
	name, _, _ = strings.Cut(name, "@")
	return condaPackage{name, version}.install(ctx)
}

// InstallAll installs whatever [Tool] and [Install] would install on first use.
func InstallAll(ctx context.Context) error {
	for _, name := range append([]string{"kube-apiserver"}, slices.Sorted(maps.Keys(programs))...) {
		if _, err := Tool(name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		if _, err := Install(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
