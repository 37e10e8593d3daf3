package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	// models is how many Secrets secretseed itself creates in a site that is then stocked.
	models = 10
	// pairsPerTransaction keeps to etcd's limit of 128 operations.
	pairsPerTransaction = 64
)

// stock grows a site of ten Secrets to n, with copies under new names and with new passwords. It writes
// them straight into etcd, which takes seconds where the API server would take minutes. It fails unless
// secretseed takes the copies for its own work, and writes nothing but its roster.
func (s *site) stock(ctx context.Context, n int, fields shape) error {
	client, err := s.bare(unlimited)
	if err != nil {
		return err
	}
	stored, err := client.list(ctx)
	if err != nil {
		return err
	}
	for first := models; first < n; first += pairsPerTransaction {
		var copies []*corev1.Secret
		for i := first; i < min(first+pairsPerTransaction, n); i++ {
			copies = append(copies, copyPair(stored, secretName(i%models), secretName(i))...)
		}
		if err := s.plane.putInEtcd(ctx, copies); err != nil {
			return err
		}
	}
	if s.spec, err = s.plane.spec(n, fields); err != nil {
		return err
	}
	// A consistent list is refused until the API server's cache has caught up.
	if err := harness.Poll(ctx, func() error {
		_, err := client.secrets.List(ctx, metav1.ListOptions{LabelSelector: ownSecrets, Limit: 1})
		return err
	}); err != nil {
		return err
	}
	seen, err := s.count(ctx, "apply")
	if err == nil && seen.writes.Load() != 1 {
		return fmt.Errorf("secretseed made %d writes after its Secrets were copied, and should make one, of the roster", seen.writes.Load())
	}
	return err
}

// copyPair returns the model's companion and Secret as they would be under that name.
func copyPair(stored map[string]*corev1.Secret, model, name string) []*corev1.Secret {
	old := string(stored[model].Data["password"])
	// The same characters in another order still fit the spec, as long as the first stays a letter.
	next := []byte(old)
	rest := next[1:]
	rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	replacer := strings.NewReplacer(model, name, old, string(next))
	var pair []*corev1.Secret
	for i, from := range inWriteOrder(model) {
		object := stored[from].DeepCopy()
		object.APIVersion, object.Kind = "v1", "Secret"
		object.Name, object.UID, object.ResourceVersion = inWriteOrder(name)[i], uuid.NewUUID(), ""
		for key, text := range object.Annotations {
			object.Annotations[key] = replacer.Replace(text)
		}
		for key, value := range object.Data {
			object.Data[key] = []byte(replacer.Replace(string(value)))
		}
		pair = append(pair, object)
	}
	return pair
}

// putInEtcd stores Secrets as the API server does, in one transaction of etcd's JSON gateway.
func (p *plane) putInEtcd(ctx context.Context, secrets []*corev1.Secret) error {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	var puts []map[string]put
	for _, secret := range secrets {
		value, err := runtime.Encode(protobuf.NewSerializer(nil, nil), secret)
		if err != nil {
			return err
		}
		puts = append(puts, map[string]put{"requestPut": {[]byte("/registry/secrets/" + secret.Namespace + "/" + secret.Name), value}})
	}
	body, err := json.Marshal(map[string][]map[string]put{"success": puts})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.EtcdURL()+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd answered %s", response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// stocked returns a new site that has n Secrets of one password each, for the no-ops.
func (p *plane) stocked(ctx context.Context, n int, fields shape) (*site, error) {
	s, _, err := p.seeded(ctx, models, fields)
	if err != nil {
		return nil, err
	}
	return s, s.stock(ctx, n, fields)
}
