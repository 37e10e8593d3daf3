package chart_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestABadBackupValueFailsTheRenderAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	const toS3 = "backup.volume.claimName=,backup.s3.credentialsSecret=s3,backup.s3.url=s3://backups/,"
	for set, says := range map[string]string{
		"backup.recipients=null":                          "at least one public key",
		"backup.recipients={AGE-SECRET-KEY-1HUNTER2}":     "to public keys",
		"backup.schedule=daily":                           "Set backup.schedule",
		"backup.volume.claimName=":                        "Set one of",
		"backup.s3.url=s3://backups/":                     "Set one of",
		toS3 + "backup.s3.url=s3://backups/file":          "with the last slash",
		toS3 + "backup.s3.endpoint=minio:9000":            "Set backup.s3.endpoint",
		toS3 + "backup.s3.endpoint=https://a:HUNTER2@s3/": "Set backup.s3.endpoint",
		toS3 + "backup.s3.credentialsSecret=":             "Set backup.s3.credentialsSecret",
	} {
		if out := template(t, oneSecret, withBackup, "--set="+set).Expect(1).Says(says); strings.Contains(out.Output(), "HUNTER2") {
			t.Errorf("a credential is in: %s", out)
		}
	}
}

func TestTheBackupsAccountOnlyReads(t *testing.T) {
	t.Parallel()
	r, other := newRelease(t, harness.New(t)), harness.New(t)
	r.store(oneSecret, withBackup)
	user := r.account("secretseed-backup")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, r.Namespace, harness.Rule("", "secrets", "get", "list")))

	secrets, existing := secretsAs(t, user, r.Namespace), r.Create(harness.NewSecret("app", nil))
	_, err := secrets.Update(t.Context(), existing, metav1.UpdateOptions{})
	wantForbidden(t, "update", err)
	_, err = secrets.Create(t.Context(), harness.NewSecret("new", nil), metav1.CreateOptions{})
	wantForbidden(t, "create", err)
	wantForbidden(t, "delete", secrets.Delete(t.Context(), "app", metav1.DeleteOptions{}))
	wantUnreadable(t, secretsAs(t, user, other.Namespace), "app")
}

func TestTheBackupValuesOfTheManualRender(t *testing.T) {
	t.Parallel()
	_, values, _ := strings.Cut(harness.ReadFile(t, inCheckout(t, "docs/how-to/back-up-and-recover.md")), "# backup-values.yaml\n")
	values, _, _ = strings.Cut(values, "```")
	values = strings.Replace(values, "PUBLIC_KEY", harness.New(t).NewBackupKey().Recipient, 1)
	template(t, oneSecret, "--values="+tempFile(t, values)).Expect(0).Says("name: secretseed-backup", "s3://backups/secretseed/")
}
