package backupfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

const ageMagic = "age-encryption.org/"

var errDamaged = errors.New("it is cut short or has been altered")

// Backup is what a backup holds.
type Backup struct {
	// Source names the file or object, or is "standard input".
	Source string
	// Made is the time in its name, or zero if that has none.
	Made time.Time
	// Namespace is that of all the Secrets.
	Namespace string
	Secrets   []corev1.Secret
	// Unreadable has an error for each earlier backup of its series with which it could not be compared.
	Unreadable []error
}

// Reader reads backups.
type Reader struct {
	Stdin      io.Reader
	Identities []age.Identity
	// Namespace is the one that is to be restored.
	Namespace string
	// Compare names the Secrets that were seeded anew between two backups, and counts those that were not.
	Compare func(earlier, later []corev1.Secret) (seededAnew []string, continued int)
}

// Read returns the backup at a location, once all of it has proved intact. The
// location is a file, "-" for stdin, s3://BUCKET/KEY, or a folder or S3 prefix
// that ends with a slash, which stands for its newest backup unless that is in doubt.
func (r Reader) Read(ctx context.Context, location string) (Backup, error) {
	var ciphertext []byte
	var err error
	switch {
	case location == Stream:
		location = "standard input"
		ciphertext, err = readIfBackup(r.Stdin)
	case isSeries(location):
		s, err := openSeries(location)
		if err != nil {
			return Backup{}, err
		}
		return r.choose(ctx, s, time.Now())
	case isS3(location):
		ciphertext, err = fetchObject(ctx, location)
	default:
		ciphertext, err = readFile(location)
	}
	if err != nil {
		return Backup{}, err
	}
	return r.open(location, ciphertext)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readIfBackup(file)
}

// readIfBackup reads only the start of anything else. A backup has no limit on its size, since each must always open.
func readIfBackup(from io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(from, 1024))
	if _, notBackup := unwrap(start); err != nil || notBackup != nil {
		return start, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), from))
}

func (r Reader) open(source string, ciphertext []byte) (Backup, error) {
	secrets, err := decrypt(ciphertext, r.Identities)
	if err == nil && len(secrets) == 0 {
		err = errors.New("it holds no Secret")
	}
	if err != nil {
		return Backup{}, fmt.Errorf("%s: %w", source, err)
	}
	return Backup{Source: source, Made: dateOf(filepath.Base(source)), Namespace: secrets[0].Namespace, Secrets: secrets}, nil
}

// unwrap returns a backup in age's binary form. The armored form is text, which an editor may have saved anew.
func unwrap(data []byte) (io.Reader, error) {
	if bytes.HasPrefix(data, []byte(ageMagic)) {
		return bytes.NewReader(data), nil
	}
	decoded := yamldoc.Decode(data)
	switch text := bytes.TrimSpace(decoded.Text); {
	case bytes.HasPrefix(text, []byte(armor.Header)):
		return armor.NewReader(bytes.NewReader(trimLines(text))), nil
	case decoded.From != "" && bytes.HasPrefix(text, []byte(ageMagic)):
		return nil, fmt.Errorf("it is binary, and was spoilt by being saved as %s, as PowerShell's > does: give backup the name of a file instead", decoded.From)
	}
	return nil, errors.New("it is not a file encrypted with age")
}

func decrypt(data []byte, identities []age.Identity) ([]corev1.Secret, error) {
	ciphertext, err := unwrap(data)
	if err != nil {
		return nil, err
	}
	plaintext, err := age.Decrypt(ciphertext, identities...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch {
		return nil, errors.New("it was not encrypted to any of the identities given")
	}
	if err != nil {
		return nil, errDamaged
	}
	text, err := io.ReadAll(plaintext)
	if err != nil {
		return nil, errDamaged
	}
	return decode(text)
}
