package restore

import (
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// followRenames deals with a backup from before a rename. If the cluster made the
// renamed key anew, because nothing was to be found under its old name, then what
// the backup has under the old name is the backup's value for the new name too.
func followRenames(backups []*store.Pair, live *store.Listing) []*store.Pair {
	position := make(map[string]int, len(backups))
	for i, pair := range backups {
		position[pair.Name] = i
	}
	for name := range live.Companions {
		pair := live.Pair(name)
		for _, key := range pair.Saved().Keys() {
			secret, oldKey, _ := strings.Cut(pair.Key(key).SavedRecord.AwaitsMove, "/")
			source, found := position[secret]
			if !found || pair.Secret == nil || backups[source].Key(oldKey).Own().Empty() {
				continue
			}
			i, found := position[pair.Name]
			if !found {
				i, position[pair.Name], backups = len(backups), len(backups), append(backups, store.NewPair(pair.Name, nil, nil))
			}
			if backups[i].Key(key).Latest().Empty() {
				backups[i] = withValue(backups[i], key, backups[source].Key(oldKey).Own())
			}
		}
	}
	return backups
}

func withValue(backup *store.Pair, key string, v state.Value) *store.Pair {
	secret := &kube.Secret{Name: backup.Name}
	if backup.Secret != nil {
		secret = backup.Secret
	}
	secret = secret.Clone()
	secret.Values[key] = v
	return store.NewPair(backup.Name, secret, backup.CompanionObject)
}
