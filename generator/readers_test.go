package generator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Each story is held to the promises of the readers' simulation.

const (
	shopsCopy  = "{namespace: shop, as: db}"
	shopReads  = "shop"
	wikisCopy  = "{namespace: wiki, as: db}"
	noReader   = ""
	notRenamed = ""
)

func readSecret(name, movedFrom string, readers ...string) string {
	return fmt.Sprintf("- {name: %s, rotation: {}, readers: [%s], data: [{key: password%s}, {key: token%s}]}\n", name, strings.Join(readers, ", "),
		unlessEmpty(movedFrom, ", movedFrom: %s/password"), unlessEmpty(movedFrom, ", movedFrom: %s/token"))
}

// adopt declares the Secrets, and applies until nothing is left.
func (o *readersOracle) adopt(secrets ...string) {
	o.declare(strings.Join(secrets, ""))
	o.quiesce()
}

func (o *readersOracle) recoverFromCopies() {
	o.must("restore from copies", calling((*Generator).RestoreFromConsumers, o.spec, RestoreFromConsumersOptions{}))
}

func (o *readersOracle) startShopsPod() {
	o.startPod(address{externalSecrets, "shop", "secretseed.db"})
}

func (o *readersOracle) expectShopGone() {
	for at, object := range o.objects {
		if strings.Contains(object.Metadata.Name, "shop") && at.resource != "namespaces" {
			o.failf("%v is left", at)
		}
	}
}

var readerStories = map[string]func(*readersOracle){
	"a reader with no copy leaves while the namespace is lost": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopReads, wikisCopy))
		o.loseNamespace()
		o.adopt(readSecret("a", notRenamed, wikisCopy))
		o.recoverFromCopies()
		o.quiesce()
		o.expectShopGone()
	},
	"a reader leaves in a rename while the namespace is lost": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.loseNamespace()
		o.adopt(readSecret("b", "a", noReader))
		o.recoverFromCopies()
		o.quiesce()
		o.expectShopGone()
	},
	"a reader leaves in a rename, and movedFrom goes before the prune": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopReads))
		o.adopt(readSecret("b", "a", noReader))
		o.adopt(readSecret("b", notRenamed, noReader))
		o.must(pruneVerb, o.pruning())
		o.quiesce()
		o.expectShopGone()
	},
	"the request for a rotation is deleted with its Secret": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopReads))
		o.declare(readSecret("a", notRenamed, noReader))
		o.start("apply", applying(o.spec))
		for calls := o.waiting(); len(calls) > 0; calls = o.waiting() {
			if strings.HasSuffix(calls[0].what, state.CompanionName("a")) {
				o.settle(calls[0], killedEarly)
			} else {
				o.settle(calls[0], served)
			}
		}
		o.deleteSecret("a")
		o.quiesce()
		o.expectShopGone()
	},
	"two readers that leave at once cause one rotation": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy, wikisCopy))
		o.declare(readSecret("a", notRenamed, noReader))
		o.must("apply", applying(o.spec)).says(report.Updated, "makes a rotation due")
		o.expectShopGone()
		if o.quiesce(); len(o.store.companion("a").History) != 1 {
			o.failf("it has %d earlier versions", len(o.store.companion("a").History))
		}
	},
	"the readers line is lost with the namespace": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.loseNamespace()
		o.adopt("- {name: a, data: [{key: password}, {key: token}]}")
	},
	"a copy is given to another declared Secret": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy), readSecret("b", notRenamed, noReader))
		o.adopt(readSecret("a", notRenamed, noReader), readSecret("b", notRenamed, shopsCopy))
	},
	"a copy goes over twice while a pod has the first values": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.startShopsPod()
		o.adopt(readSecret("a", notRenamed, noReader), readSecret("b", notRenamed, shopsCopy))
		o.adopt(readSecret("a", notRenamed, noReader), readSecret("b", notRenamed, noReader), readSecret("c", notRenamed, shopsCopy))
	},
	"a copy goes over, and is then taken away from its pod": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.startShopsPod()
		o.adopt(readSecret("a", notRenamed, noReader), readSecret("b", notRenamed, shopsCopy))
		o.adopt(readSecret("a", notRenamed, noReader), readSecret("b", notRenamed, noReader))
	},
	"a pod holds a renamed Secret's values while the namespace is lost": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.startShopsPod()
		password := o.store.value("a", "password")
		o.loseNamespace()
		o.adopt(readSecret("b", "a", noReader))
		o.recoverFromCopies()
		o.must("apply", applying(o.spec)).says(report.Undeclared, "its rotation waits")
		o.expect("b", "password", password)
		o.must(pruneVerb, o.pruning())
		o.quiesce()
		o.expectShopGone()
	},
	"a rename gets its movedFrom after new values were made": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.loseNamespace()
		o.declare(readSecret("b", notRenamed, noReader))
		o.do("apply", applying(o.spec))
		o.adopt(readSecret("b", "a", shopsCopy))
	},
	"a renamed Secret is not restored from a former reader's stale copy": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopReads))
		o.addOwnConsumer("shop", "a")
		o.sync()
		o.adopt(readSecret("a", notRenamed, noReader))
		o.declare(readSecret("b", "a", noReader))
		o.recoverFromCopies()
		o.quiesce()
		o.expect("b", "password", o.store.value("a", "password"))
	},
	"the namespace is lost before a copy that went over has synced": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy))
		o.declare(readSecret("b", "a", shopsCopy))
		o.must("apply", applying(o.spec))
		password := o.store.value("b", "password")
		o.loseNamespace()
		o.lost[password] = true
		o.quiesce()
	},
	"prune takes a key and a reader at once": func(o *readersOracle) {
		o.adopt(readSecret("a", notRenamed, shopsCopy), readSecret("b", notRenamed, noReader))
		o.startShopsPod()
		o.declare("- {name: a, readers: [], data: [{key: password}]}\n" + readSecret("b", notRenamed, noReader))
		o.must(pruneVerb, o.pruning())
		o.expectShopGone()
	},
}

func TestStoriesOfReaders(t *testing.T) {
	t.Parallel()
	for name, story := range readerStories {
		t.Run(name, func(t *testing.T) { inWorld(t, func(w *world) { story(newReadersOracle(w)) }) })
	}
}
