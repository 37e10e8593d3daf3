package generator

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/restore"
)

// CompareBackups looks at the Secrets for which two backups both have a value, and the later one a
// generated value. It names those that were lost in between and seeded anew, and counts the others.
func CompareBackups(earlier, later []corev1.Secret) (seededAnew []string, continued int) {
	return restore.Descent(restore.Pairs(earlier), restore.Pairs(later))
}

// LastChange is when the newest value in a backup was written, or zero if none is dated.
func LastChange(backup []corev1.Secret) time.Time { return restore.LastChange(restore.Pairs(backup)) }
