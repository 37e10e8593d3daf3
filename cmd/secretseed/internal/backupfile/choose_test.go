package backupfile

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

var today = time.Date(2026, 12, 31, 12, 0, 0, 0, time.UTC)

// compareGenerations stands in for the real comparison. A Secret is seeded anew when its generation rises.
func compareGenerations(earlier, later []corev1.Secret) (seededAnew []string, continued int) {
	for i := range min(len(earlier), len(later)) {
		if bytes.Compare(earlier[i].Data["generation"], later[i].Data["generation"]) < 0 {
			seededAnew = append(seededAnew, later[i].Name)
		} else {
			continued++
		}
	}
	return seededAnew, continued
}

// shelf is a series in memory, with a backup for each day up to today. Each is written as a word with
// a digit for the generation of the Secrets a, b and so on, and may have marks in front:
// "!" is incomplete, "+" is dated a year later, "@" is of another namespace, "?" cannot be
// decrypted, and "x" cannot be fetched.
type shelf struct {
	names    []string
	words    map[string]string
	identity *age.X25519Identity
	reads    int
}

func newShelf(words []string) *shelf {
	s := &shelf{words: map[string]string{}, identity: must(age.GenerateX25519Identity())}
	for i, word := range words {
		date := today.AddDate(strings.Count(word, "+"), 0, i+1-len(words))
		name := datedName(date, !strings.Contains(word, "!"))
		s.names, s.words[name] = append(s.names, name), word
	}
	return s
}

func (s *shelf) list(context.Context) ([]string, error) {
	names := slices.Concat(s.names, []string{"zz.age", "secretseed-20269999T000000.000Z-aaaaaaaa.age"})
	slices.Reverse(names)
	return names, nil
}

func (s *shelf) put(context.Context, string, []byte) error { return errors.ErrUnsupported }

func (s *shelf) get(_ context.Context, name string) ([]byte, error) {
	s.reads++
	word := s.words[name]
	if strings.Contains(word, "x") {
		return nil, TransferError{errors.New("connection reset")}
	}
	if strings.Contains(word, "?") {
		return []byte("damaged"), nil
	}
	var secrets []corev1.Secret
	for i, generation := range []byte(strings.TrimLeft(word, "!+@")) {
		secrets = append(secrets, secret(string(rune('a'+i)), map[string][]byte{"generation": {generation}}))
		if strings.Contains(word, "@") {
			secrets[i].Namespace = "other"
		}
	}
	var ciphertext bytes.Buffer
	err := encrypt(&ciphertext, secrets, []age.Recipient{s.identity.Recipient()})
	return ciphertext.Bytes(), err
}

func (s *shelf) choose(ctx context.Context) (Backup, error) {
	reader := Reader{Identities: []age.Identity{s.identity}, Namespace: "global-secrets", Compare: compareGenerations}
	return reader.choose(ctx, &series{location: "at/", storage: s}, today)
}

func TestTheNewestBackupIsChosenUnlessItIsInDoubt(t *testing.T) {
	const none = -1
	for name, c := range map[string]struct {
		series string
		// fails is empty if the newest is chosen. offers is the place in the series of the last choice that is listed.
		fails  string
		offers int
	}{
		"only one":                       {series: "11"},
		"an earlier one is incomplete":   {series: "11 !11 11"},
		"Secrets are added":              {series: "1 11 111 1111"},
		"one Secret is made anew":        {series: "11 11 21 21 21"},
		"two are, on different days":     {series: "111 111 211 221 221 221 221"},
		"the true values were put back":  {series: "11 22 22 11"},
		"earlier ones are for other key": {series: "? ? ? 11 11"},
		"all are of another namespace":   {series: "@11 @11"},

		"none":                           {"", "at/ holds no dated backup", none},
		"the last is incomplete":         {"11 11 !11", "lacked a value", 1},
		"all are incomplete":             {"!11 !11", "lacked a value", 1},
		"dated in the future":            {"11 +11 11", "dated in the future", 2},
		"all are dated in the future":    {"+11", "dated in the future", 0},
		"seeded anew last night":         {"11 11 22", "the values of a, b had been lost and seeded anew", 1},
		"seeded anew some nights ago":    {"11111 11111 22222 22222 22222 22222 22222", "a, b, c and 2 more", 1},
		"the only Secret is seeded anew": {"1 2 2", "seeded anew", 0},
		"some survived":                  {"1111 1122 1122", "the values of c, d had", 0},
		"one more was made anew since":   {"111 222 222 322 322 322", "seeded anew", 0},
		"incomplete while it was lost":   {"11 11 !1 22 22", "seeded anew", 1},
		"seeded anew, then incomplete":   {"11 22 !22", "was made, and the newest backup was made after", 0},
		"soon after a change of key":     {"? ? ? ? 11 22 22 22 22 22", "seeded anew", 4},
		"beside a damaged backup":        {"11 ? 22", "seeded anew", 0},
		"two namespaces share a folder":  {"11 @11", "of namespace other, and others there are of global-secrets", 0},
		"the newest cannot be read":      {"11 ?", "not a file encrypted with age", none},
		"an earlier one is out of reach": {"x 11", "connection reset", none},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf(strings.Fields(c.series))
			backup, err := s.choose(t.Context())
			if c.fails == "" {
				if err != nil || backup.Source != "at/"+last(s.names) || !backup.Made.Equal(today) {
					t.Fatalf("got %s of %s, %v; want the newest", backup.Source, backup.Made, err)
				}
				if want := strings.Contains(c.series, "?"); want != (len(backup.Unreadable) > 0) {
					t.Errorf("these could not be read: %v", backup.Unreadable)
				}
				return
			}
			wantError(t, err, c.fails)
			if err != nil && c.offers != none && !strings.HasSuffix(err.Error(), ": at/"+s.names[c.offers]) {
				t.Errorf("want %s as the last choice in: %v", s.names[c.offers], err)
			}
		})
	}
}

func TestANewStartIsFoundAmongThousandsInAFewReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 3000).Draw(t, "backups")
		// The backups from start on are seeded anew, so 0 means that none is.
		start := rapid.IntRange(0, n-1).Draw(t, "start")
		s := newShelf(slices.Concat(slices.Repeat([]string{"11"}, start), slices.Repeat([]string{"22"}, n-start)))
		_, err := s.choose(t.Context())
		if start == 0 && err != nil || start > 0 && (err == nil || !strings.HasSuffix(err.Error(), s.names[start-1])) {
			t.Fatalf("got %v", err)
		}
		if limit := 2 * bits.Len(uint(n)); s.reads > limit {
			t.Fatalf("read %d backups, want at most %d", s.reads, limit)
		}
	})
}

func TestASearchThatCannotFinishChoosesNothing(t *testing.T) {
	// Each day one more Secret is made anew, so every pair of neighbours has to be compared.
	var words []string
	for day := range maxCompared + 2 {
		words = append(words, strings.Repeat("2", day)+strings.Repeat("1", maxCompared+4-day))
	}
	s := newShelf(words)
	_, err := s.choose(t.Context())
	wantError(t, err, "did not show whether")
	if s.reads > maxCompared+1 {
		t.Errorf("read %d backups", s.reads)
	}
}
