package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	// This is encoding/json as Go 1.27 has it, which parses in half the time.
	json "github.com/go-json-experiment/json/v1"
)

// Our label and annotations on a managed Secret.
const (
	OwnerLabel       = "secretseed.dev/owner"
	RecordAnnotation = "secretseed.dev/state"
	RotateAnnotation = "secretseed.dev/rotate"
)

// Format is the version that is written, and every older one is read. A change that
// an older binary would misread, or would lose by rewriting, needs a new one.
const Format = 3

// ErrNewer marks stored state that a later release wrote.
var ErrNewer = errors.New("written by a newer secretseed")

// Record is the state annotation of a managed Secret.
type Record struct {
	Format int `json:"version"`
	// Seq is the companion's Seq as last published. Zero means unknown, not old.
	Seq int64 `json:"seq,omitempty"`
	// Keys has every key that the spec declares or once did.
	Keys map[string]KeyRecord `json:"keys"`
	// Labels and Annotations name those that the spec set, and so may take away.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Sources has the Seq of each Secret with `overlap` that this one derives from, however
	// indirectly. So each change to those rewrites this Secret, even a rollback that leaves its
	// values as they are, and a stalled run cannot put a password here that is about to be revoked.
	Sources map[string]int64 `json:"sources,omitempty"`
	// Handled is copied from the companion, so that losing that repeats no rotation.
	Handled
}

// Handled is the last of each kind of standing request for a rotation.
type Handled struct {
	Generation int64 `json:"generation,omitempty"`
	// Request is the RequestID of the rotate annotation.
	Request string `json:"request,omitempty"`
}

// Answer counts the requests in asked as handled too.
func (h *Handled) Answer(asked Handled) {
	h.Generation, h.Request = max(h.Generation, asked.Generation), cmp.Or(asked.Request, h.Request)
}

// RequestID stands for a value of the rotate annotation, which may be of any length.
func RequestID(annotation string) string {
	if annotation == "" {
		return ""
	}
	return digest(annotation)
}

// idSize is the bytes of a hash that stand for a name.
const idSize = 8

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:idSize])
}

// KeyRecord says where a key's value came from.
type KeyRecord struct {
	Origin        Origin    `json:"origin"`
	Changed       time.Time `json:"changed,omitzero"`
	Irreplaceable bool      `json:"irreplaceable,omitempty"`
	// MovedFrom is the spec's, once the value has been taken from there or found to need nothing.
	MovedFrom string `json:"movedFrom,omitempty"`
	// From lists the keys of other Secrets that a derived value was made from, as SECRET/KEY with spaces between.
	From string `json:"from,omitempty"`
	// WrongAt is set if a derived value took the place of one that someone else had written. It is the time of that write, on the server's clock.
	WrongAt time.Time `json:"wrongAt,omitzero"`
	// Fingerprint spares a slow hash its verification. It is useless without the hash.
	Fingerprint string `json:"proof,omitempty"`
}

// Origin is where a value came from.
type Origin string

// The origins of a value.
const (
	Generated Origin = "generated"
	Adopted   Origin = "adopted"
	Moved     Origin = "moved"
	Supplied  Origin = "supplied"
	Edited    Origin = "edited"
	Restored  Origin = "restored"
	Literal   Origin = "literal"
	Derived   Origin = "derived"
)

// Reproducible reports whether the spec and the other keys can give the value again.
func (o Origin) Reproducible() bool { return o == Literal || o == Derived }

// ParseRecord reads a state annotation. Its errors never quote the text.
func ParseRecord(text string) (*Record, error) {
	var r Record
	if err := unmarshal([]byte(text), &r); err != nil {
		return nil, err
	}
	if r.Seq < 0 || r.Seq > maxSeq {
		return nil, errors.New("its seq is out of range")
	}
	return &r, nil
}

// PutRight returns the WrongAt of each key that has one. r may be nil.
func (r *Record) PutRight() (times map[string]time.Time) {
	if r == nil {
		return nil
	}
	for name, key := range r.Keys {
		if !key.WrongAt.IsZero() {
			if times == nil {
				times = map[string]time.Time{}
			}
			times[name] = key.WrongAt
		}
	}
	return times
}

// Equal reports whether the two say the same, whatever their Format.
func (r Record) Equal(other *Record) bool {
	return r.Seq == other.Seq && r.Handled == other.Handled && maps.Equal(r.Keys, other.Keys) && maps.Equal(r.Sources, other.Sources) &&
		slices.Equal(r.Labels, other.Labels) && slices.Equal(r.Annotations, other.Annotations)
}

// Encode returns the annotation's text, which is the same for equal records.
func (r Record) Encode() (string, error) {
	r.Format = Format
	text, err := json.Marshal(r)
	if err != nil {
		return "", fmt.Errorf("encoding the state annotation: %w", err)
	}
	return string(text), nil
}

// These bound stored counters, so that raising one cannot overflow. A Seq may be as high as a Unix time.
const (
	maxCount = 1 << 30
	maxSeq   = 1 << 40
)

func (r *Record) formatVersion() int    { return r.Format }
func (c *Companion) formatVersion() int { return c.Format }

// unmarshal looks at the version even if the rest does not fit, since a newer
// format may give a field another type.
func unmarshal(text []byte, into interface{ formatVersion() int }) error {
	err := json.Unmarshal(text, into)
	version := into.formatVersion()
	if err != nil {
		var header struct{ Version int }
		if json.Unmarshal(text, &header) == nil {
			version = header.Version
		}
	}
	switch {
	case version > Format:
		return fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewer, version, Format)
	case err != nil:
		return errors.New("it is not the JSON that secretseed writes")
	case version < 1:
		return errors.New("it has no format version")
	}
	return nil
}
