package eso

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/secretseed/secretseed/e2e/harness"
)

// marker reads no store, so no test takes it for one of its consumers. Its generator does not exist, so it makes no Secret.
const marker = `{"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": {"name": %q},
"spec": {"dataFrom": [{"sourceRef": {"generatorRef": {"kind": "Password", "name": "none"}}}]}}`

// AwaitQueue returns once the controller has done the work that it has queued so far.
//
// ESO often syncs an ExternalSecret twice in a row, because it hears of the copy that it has written before it
// hears of the status. A test that needs a copy to stay as it is must wait for that second sync. The controller
// has one worker, so it has made it by the time that it gets to a new ExternalSecret.
func (o *Operator) AwaitQueue(ctx context.Context) error {
	const path = "/apis/external-secrets.io/v1/namespaces/default/externalsecrets"
	client, name := o.Cluster.Admin.RESTClient(), "marker-"+strings.ToLower(rand.Text())
	if err := client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(fmt.Appendf(nil, marker, name)).Do(ctx).Error(); err != nil {
		return err
	}
	err := harness.Poll(ctx, func() error {
		body, err := client.Get().AbsPath(path, name).DoRaw(ctx)
		if err == nil && !bytes.Contains(body, []byte(`"conditions":`)) {
			return errors.New("the controller has not got to the end of its queue")
		}
		return err
	})
	return errors.Join(err, client.Delete().AbsPath(path, name).Do(ctx).Error())
}
