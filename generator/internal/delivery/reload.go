package delivery

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// The annotations of Reloader. It looks for them on a workload, and if there are none, on its pod template.
const (
	reloadAuto        = "reloader.stakater.com/auto"
	reloadAutoSecrets = "secret.reloader.stakater.com/auto"
	reloadNamed       = "secret.reloader.stakater.com/reload"
	reloadSearch      = "reloader.stakater.com/search"
	reloadExcluded    = "secrets.exclude.reloader.stakater.com/reload"
	reloadMatch       = "reloader.stakater.com/match"
	reloadIgnore      = "reloader.stakater.com/ignore"
)

// reload says how a workload comes to use a new value of the Secret with that name and those annotations.
func reload(w *kube.Workload, secret string, secretAnnotations map[string]string) report.Reload {
	own := w.Metadata.Annotations
	asks := own
	if own[reloadAuto]+own[reloadAutoSecrets]+own[reloadNamed]+own[reloadSearch] == "" {
		asks = w.Pod().Metadata.Annotations
	}
	named := func(pattern string) bool {
		matched, _ := regexp.MatchString("^"+pattern+"$", secret) // A broken pattern matches nothing.
		return matched
	}
	switch onChange := w.Pod().Metadata.Annotations[kube.OnChangeAnnotation]; {
	case w.Kind == kube.KindCronJob:
		return report.ReloadAtNextRun
	case onChange == kube.OnChangeRestart:
		return report.ReloadBySecretseed
	case onChange == kube.OnChangeIgnore:
		return report.ReloadNotNeeded
	case secretAnnotations[reloadIgnore] == "true", slices.Contains(commaList(own[reloadExcluded]), secret):
		return report.ReloadManual
	case isTrue(asks[reloadAuto]), isTrue(asks[reloadAutoSecrets]),
		slices.ContainsFunc(commaList(asks[reloadNamed]), named),
		asks[reloadSearch] == "true" && secretAnnotations[reloadMatch] == "true":
		return report.ReloadByReloader
	}
	return report.ReloadManual
}

func commaList(text string) []string { return strings.Split(strings.ReplaceAll(text, " ", ""), ",") }

func isTrue(text string) bool {
	yes, _ := strconv.ParseBool(text)
	return yes
}
