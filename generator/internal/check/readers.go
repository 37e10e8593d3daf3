package check

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/report"
)

// checkAllowed fails a reading that the spec's export and readers do not allow through its store.
func (k *checker) checkAllowed(c *eso.Consumer, r eso.Reading) {
	secret, reader := r.Secret.Declared, k.stores.ReaderOf(r.Store)
	var message string
	switch namespace := c.Object.Namespace; {
	case secret == nil:
	case reader != "" && namespace != "" && namespace != reader:
		message = fmt.Sprintf("%s serves only the namespace %s", r.Store, reader)
	case reader != "" && !secret.ReadBy(reader):
		message = fmt.Sprintf(`%s is not among the "readers" of %s, at %s`, reader, secret.Name, secret.Position)
	case reader != "" || secret.Export:
	case secret.ReadBy(namespace):
		message = fmt.Sprintf("%s is only for its readers: set secretStoreRef.name to %s-%s", secret.Name, r.Store.Name, namespace)
	default:
		message = fmt.Sprintf("%s %s, so this store may not serve it", secret.Name, secret.Withheld)
	}
	if message != "" {
		k.fail(c.Object, r.Place, &problem{Reason: report.ReasonNotExported, Secret: r.Secret.Name, Message: message})
	}
}
