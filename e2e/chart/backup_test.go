//go:build node

package chart_test

import (
	"fmt"
	"os"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/minio"
	"github.com/secretseed/secretseed/e2e/node"
)

// backupKey returns the path of a new identity, and the flag that turns on backups for it.
func backupKey(t *testing.T) (identity, flag string) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	harness.Must(t, err)
	return tempFile(t, key.String()), fmt.Sprintf("--set=backup.enabled=true,backup.schedule=%s,backup.recipients={%s}", seldom, key.Recipient())
}

func (d *deployment) runBackup() node.Run {
	d.t.Helper()
	return d.node.RunCronJob(d.t, d.home, "secretseed-backup")
}

func TestTheNewestS3BackupBringsBackADeletedNamespace(t *testing.T) {
	t.Parallel()
	d, server := newDeployment(t), minio.Start(t)
	identity, backups := backupKey(t)
	const url = "s3://" + minio.Bucket + "/cluster/"
	toS3 := "--set=backup.s3.url=" + url + ",backup.s3.credentialsSecret=s3,backup.s3.endpoint=http://" + d.node.Expose(t, server.Port)
	spec := harness.ReadFile(t, "testdata/homelab.yaml") + keysOfEveryKind
	credentials := func(secretKey string) {
		d.Create(harness.NewSecret("s3", map[string]string{"AWS_ACCESS_KEY_ID": server.AccessKey, "AWS_SECRET_ACCESS_KEY": secretKey}))
	}
	credentials("a-wrong-key")
	d.upgrade(spec, backups, toS3).Expect(0)
	d.runBackup().Expect(1, "refused the credentials")
	d.Delete("s3")
	credentials(server.SecretKey)
	d.runBackup().Expect(0, "Wrote "+url)
	d.Do("rotate", "app")
	d.runBackup().Expect(0)
	if objects := server.Objects(); len(objects) != 2 {
		t.Errorf("two backups left %v", objects)
	}
	before := d.allValues()
	delete(before, "s3")

	d.node.Kubectl(t, "delete", "namespace", d.Namespace, "--timeout="+harness.Patience.String())
	d.Fixture = d.node.FixtureIn(t, d.Namespace)
	restore := d.Command("restore", "--identity", identity, url)
	restore.Env = append(restore.Env, server.Env()...)
	restore.Run().Expect(0)
	d.upgrade(spec, backups, toS3).Expect(0)
	if diff := cmp.Diff(before, d.allValues()); diff != "" || len(before) < 8 {
		t.Errorf("of %d Secrets, these differ:\n%s", len(before), diff)
	}
}

// localVolume is a claim on a folder that only root can write to, as on a new disk.
const localVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  storageClassName: %[1]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: %[2]q}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func TestTheBackupCronJobAddsAFileToAVolumeAtEachRun(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	d := newDeployment(t)
	identity, backups := backupKey(t)
	d.node.Apply(t, d.home, fmt.Sprintf(localVolume, d.Namespace, disk))
	d.upgrade(oneSecret, backups, "--set=backup.volume.claimName=backups").Expect(0)
	d.runBackup().Expect(0)
	d.runBackup().Expect(0)
	if files, err := os.ReadDir(disk); err != nil || len(files) != 2 {
		t.Fatalf("two backups left %v, %v", files, err)
	}

	rebuilt := d.node.Fixture(t)
	rebuilt.OK("restore", "--identity", identity, disk+"/")
	if rebuilt.Value("app", "password") != d.Value("app", "password") {
		t.Error("the backup has another password")
	}
}
