package backupfile

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// incompleteSuffix ends the name of a backup from a cluster that lacked a value.
const incompleteSuffix = "-incomplete.age"

const dateLayout = "20060102T150405.000Z"

var datedNamePattern = regexp.MustCompile(`^secretseed-(\d{8}T\d{6}\.\d{3}Z)-[a-z2-7]{8}(-incomplete)?\.age$`)

// storage is a folder, or a prefix in a bucket. It offers no way to delete.
type storage interface {
	list(ctx context.Context) ([]string, error)
	get(ctx context.Context, name string) ([]byte, error)
	put(ctx context.Context, name string, content []byte) error
}

// series is a run of dated backups in one storage.
type series struct {
	// location ends with a slash.
	location string
	storage  storage
}

func isSeries(location string) bool {
	return location != "" && os.IsPathSeparator(location[len(location)-1])
}

func openSeries(location string) (*series, error) {
	if !isSeries(location) {
		return nil, fmt.Errorf("end %s with /: each backup becomes a new, dated object under that prefix", location)
	}
	s := &series{location: location}
	var err error
	if isS3(location) {
		s.storage, err = openBucket(location)
	} else {
		s.storage, err = openFolder(location)
	}
	return s, err
}

func (s *series) save(ctx context.Context, ciphertext []byte, missing string) (string, error) {
	name := datedName(time.Now(), missing == "")
	return s.location + name, s.storage.put(ctx, name, ciphertext)
}

// datedName sorts by time. Its random part keeps any two backups apart, so
// none is overwritten, even by a server that has no conditional writes.
func datedName(now time.Time, complete bool) string {
	name := "secretseed-" + now.UTC().Format(dateLayout) + "-" + strings.ToLower(rand.Text()[:8])
	if complete {
		return name + ".age"
	}
	return name + incompleteSuffix
}

// dateOf returns the time in a dated name, and zero for any other name.
func dateOf(name string) time.Time {
	match := datedNamePattern.FindStringSubmatch(name)
	if match == nil {
		return time.Time{}
	}
	date, _ := time.Parse(dateLayout, match[1]) // which gives zero for a day that does not exist
	return date
}

// dated returns the names of the series' backups, oldest first. There is at least one.
func (s *series) dated(ctx context.Context) ([]string, error) {
	names, err := s.storage.list(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return dateOf(name).IsZero() })
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no dated backup", s.location)
	}
	slices.Sort(names)
	return names, nil
}

func isIncomplete(name string) bool { return strings.HasSuffix(name, incompleteSuffix) }
