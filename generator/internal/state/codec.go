package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A companion's type and annotations.
const (
	CompanionType       = "secretseed.dev/companion"
	CompanionAnnotation = "secretseed.dev/companion-of"
	// IndexAnnotation has the index if the values leave no room for it, as those of a full Secret do.
	IndexAnnotation = "secretseed.dev/index"
)

const (
	namePrefix   = "secretseed-"
	indexKey     = "index.json"
	maxKeyLength = 253
	// maxIndexAnnotation leaves some of the 256 KiB that an object's annotations may have to others.
	maxIndexAnnotation = 250 << 10
)

// CompanionName returns the name of a Secret's companion.
func CompanionName(secret string) string { return namePrefix + digest(secret) }

// IsCompanionName reports whether name has the form reserved for companions.
func IsCompanionName(name string) bool {
	id, ok := strings.CutPrefix(name, namePrefix)
	return ok && len(id) == 2*idSize && strings.Trim(id, "0123456789abcdef") == ""
}

// ErrTooLarge means that a companion does not fit in a Secret, even with the least history.
var ErrTooLarge = errors.New("its companion would exceed the 1 MiB that a Secret can hold")

// Encode returns the companion's data: a JSON index, and each distinct value once, as it is, under
// a name that a person can find with kubectl. It drops the oldest History until that fits.
// annotation is empty unless it has the index in the data's place.
func (c *Companion) Encode() (data Values, annotation string, err error) {
	c.Format = Format
	for {
		data = c.fillSlots()
		index, err := json.Marshal(c) //nolint:gosec // The field Secret is a name.
		switch size := data.Size(); {
		case err != nil:
			return nil, "", fmt.Errorf("encoding the companion: %w", err)
		case size+len(index) <= MaxSize:
			data[indexKey] = NewValue(index)
			return data, "", nil
		case size <= MaxSize && len(index) <= maxIndexAnnotation:
			return data, string(index), nil
		case !c.dropOldest(1) && !c.dropPreviousUndeclared():
			return nil, "", ErrTooLarge
		}
	}
}

type namedBundle struct {
	name string
	*Bundle
}

// bundles come in the order in which they get to name a value's slot.
func (c *Companion) bundles() []namedBundle {
	all := []namedBundle{{"current", &c.Current.Bundle}}
	if c.Pending != nil {
		all = append(all, namedBundle{"pending", &c.Pending.Bundle})
	}
	for i := range slices.Backward(c.History) {
		all = append(all, namedBundle{"v" + strconv.Itoa(c.History[i].Number), &c.History[i].Bundle})
	}
	if c.Overlap != nil {
		all = append(all, namedBundle{"old", &c.Overlap.Old})
		if next := c.Overlap.Next; next != nil {
			all = append(all, namedBundle{"next", &next.Bundle})
		}
	}
	return append(all, namedBundle{"undeclared", &c.Undeclared.Bundle}, namedBundle{"previous", &c.Previous})
}

func (c *Companion) fillSlots() Values {
	data := Values{}
	slots := map[[2]string]string{}
	for _, b := range c.bundles() {
		b.Slots = nil
		if len(b.Values) > 0 {
			b.Slots = make(map[string]string, len(b.Values))
		}
		for key, v := range b.Values {
			id := [2]string{key, v.Reveal()}
			if slots[id] == "" {
				slots[id] = slotName(b.name, key)
				data[slots[id]] = v
			}
			b.Slots[key] = slots[id]
		}
	}
	return data
}

func slotName(bundle, key string) string {
	if name := bundle + "." + key; len(name) <= maxKeyLength {
		return name
	}
	return bundle + "-" + digest(key)
}

// ParseCompanion reads what Encode returned, for the companion stored under name. Its errors
// never quote a value.
func ParseCompanion(name string, data Values, annotation string) (*Companion, error) {
	if !data.Has(indexKey) && annotation != "" {
		data = data.With(Values{indexKey: TextValue(annotation)})
	}
	if !data.Has(indexKey) {
		return nil, errors.New("it has no " + indexKey)
	}
	var c Companion
	if err := unmarshal(data[indexKey].Bytes(), &c); err != nil {
		return nil, err
	}
	if CompanionName(c.Secret) != name {
		return nil, errors.New("it belongs to another Secret")
	}
	if err := c.readSlots(data); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	if c.Format < Format {
		c.upgrade()
	}
	return &c, nil
}

// AccountsIn returns the account of each key in what Encode returned, in a tenth of the time that parsing it takes.
func AccountsIn(data Values, annotation string) (accounts []string) {
	gjson.Get(cmp.Or(data[indexKey].Reveal(), annotation), "keys").ForEach(func(_, key gjson.Result) bool {
		accounts = append(accounts, key.Get("account").Str)
		return true
	})
	return accounts
}

func (c *Companion) readSlots(data Values) error {
	used := map[string]bool{indexKey: true}
	for _, b := range c.bundles() {
		if len(b.Slots) > 0 {
			b.Values = make(Values, len(b.Slots))
		}
		for key, slot := range b.Slots {
			if !data.Has(slot) || slot == indexKey {
				return fmt.Errorf("a value that its index lists under %s is gone", b.name)
			}
			b.Values[key], used[slot] = data[slot], true
		}
	}
	// Rewriting the companion would drop such a value, and it may be the only copy.
	if len(used) != len(data) {
		return errors.New("it holds a value that its index does not list")
	}
	return nil
}

func (c *Companion) check() error {
	if c.Seq < 1 || c.Seq > maxSeq || c.LastNumber > maxCount {
		return errors.New("its counters are out of range")
	}
	seen := map[int]bool{}
	for _, v := range append([]Version{c.Current}, c.History...) {
		if v.Number < 1 || v.Number > c.LastNumber || seen[v.Number] {
			return errors.New("its version numbers do not add up")
		}
		seen[v.Number] = true
	}
	if p := c.Pending; p != nil && (len(p.Values) == 0 || p.Number < 1 || p.Number > c.LastNumber || p.Number == c.Current.Number) {
		return errors.New("its pending version is incomplete")
	}
	if o := c.Overlap; o != nil && (o.Wait == ForNext) != (o.Next != nil) {
		return errors.New("its overlap is incomplete")
	}
	if c.Keys == nil || len(c.Keys) != len(c.Current.Values) {
		return errors.New("its keys and its current values disagree")
	}
	for key, held := range c.Keys {
		if held.Since > c.Seq || !c.Current.Values.Has(key) {
			return errors.New("its keys and its current values disagree")
		}
	}
	return nil
}
