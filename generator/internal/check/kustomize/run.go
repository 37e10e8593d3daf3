package kustomize

import (
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"regexp"
	"runtime/metrics"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// maxGrowth limits the memory of one run. A few patches that copy a field into itself would take all there is.
const maxGrowth = 256 << 20

// run builds one batch. The library cannot be stopped, so a run that is over the limit is left behind.
func run(d *disk, root *branch) ([]*yaml.Node, error) {
	var built []*yaml.Node
	done, before := make(chan error, 1), liveBytes()
	go func() {
		var err error
		built, err = runConfined(d, root.path())
		done <- err
	}()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			if err != nil {
				return nil, &Problem{Place{root.file, 1}, explain(err)}
			}
			return built, nil
		case <-ticker.C:
			if liveBytes() > before+maxGrowth {
				return nil, ErrMemory
			}
		}
	}
}

func liveBytes() uint64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return live[0].Value.Uint64()
}

// globals guards what runConfined changes for the whole program.
var globals sync.Mutex

// runConfined keeps the library off the network and off standard error, where it may quote values.
// It has no setting for either. It would download a URL that a built-in plugin's configuration names.
func runConfined(d *disk, path string) (built []*yaml.Node, err error) {
	globals.Lock()
	defer globals.Unlock()
	transport, stderr, logged := http.DefaultTransport, os.Stderr, log.Writer()
	http.DefaultTransport, os.Stderr = offline{}, nil
	log.SetOutput(io.Discard)
	defer func() {
		http.DefaultTransport, os.Stderr = transport, stderr
		log.SetOutput(logged)
		// A schema of the user's would last into the next build.
		for br := range d.batch.branches {
			if len(br.spec.OpenAPI) > 0 {
				openapi.ResetOpenAPI()
			}
		}
		if recover() != nil {
			err = errors.New("the library crashed")
		}
	}()
	// By default no plugin runs. Which files may be read is the disk's matter: Flux allows more than the default does.
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(d, path)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		built = append(built, resource.YNode())
	}
	return built, nil
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("check is offline")
}

// causes puts the library's errors in words of our own, since they quote whole patches and literals.
var causes = []struct {
	pattern *regexp.Regexp
	why     string
}{
	{regexp.MustCompile(`check is offline`), "it needs a remote file, and check fetches nothing"},
	{regexp.MustCompile(`external plugins disabled|must specify --enable-helm`), "it needs a plugin or Helm, and check runs neither"},
	{regexp.MustCompile(`no resource matches strategic merge patch|failed to find unique target`), "a patch matches no object, or more than one"},
	{regexp.MustCompile(`already registered id`), "an object is listed twice"},
	{regexp.MustCompile(`nothing selected by|multiple matches for selector|is missing for replacement source`), "a replacement has no source, or more than one"},
	{regexp.MustCompile(`unable to find (or create )?field`), "a replacement's target lacks the field"},
	{regexp.MustCompile(`operation does not apply|[uU]nable to remove nonexistent|testing value`), "a JSON patch does not fit its object"},
	{regexp.MustCompile(`missing (metadata\.name|kind|Resource metadata)`), "an object has no kind or no name"},
}

func explain(err error) string {
	for _, cause := range causes {
		if cause.pattern.MatchString(err.Error()) {
			return cause.why
		}
	}
	return "Kustomize refuses it, and its own command will say why"
}
