package specs

import (
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/internal/nearest"
)

var rotationFields = []string{"schedule", "timeZone", "every", "generation", "keep", "target", "window", "verifyEvery", "overlap", "maxOverlap"}

// monthlyStep matches a schedule such as "0 0 */30 * *", which fires on the 1st and the 31st.
var monthlyStep = regexp.MustCompile(`^\s*\S+\s+\S+\s+\*/([2-9]|\d\d)\s`)

const maxKeep = 1_000

// zoneNames lists the zones of Go's lib/time/zoneinfo.zip, which time/tzdata
// cannot do. It serves for suggestions only, so it may lag behind.
//
//go:embed zones.txt
var zoneNames string

// scheduleText is a cron schedule as a spec writes it. Secrets with the same one share a Schedule.
type scheduleText struct {
	expression string
	zone       *time.Location
}

func (m mapping) rotation() *Rotation {
	r, ok := m.child("rotation", rotationFields)
	if !ok {
		return nil
	}
	zone := r.zone()
	rotation := &Rotation{
		Schedule:    r.schedule(zone),
		Window:      r.window(zone),
		Keep:        r.integer("keep", DefaultKeep, bounds{1, maxKeep}),
		Target:      r.target(),
		NoTarget:    r.peek("target") == noTarget,
		VerifyEvery: r.verifyEvery(),
	}
	r.readOverlap(rotation)
	m.holdBackSiblings(rotation)
	if n := r.get("generation"); n != nil {
		rotation.Generation, _ = r.wholeNumber(n, "generation", bounds{0, math.MaxInt64})
	}
	mayRotate := func(k *Key) bool { return k.Rotate || k.Type == "" }
	if (rotation.Schedule != nil || rotation.Generation > 0) && len(m.secret.Keys) > 0 && !slices.ContainsFunc(m.secret.Keys, mayRotate) {
		r.warnf(r.node, `nothing will rotate: that takes a random key that is neither irreplaceable nor "rotate: false"`)
	}
	return rotation
}

func (m mapping) verifyEvery() time.Duration {
	text, ok := m.text("verifyEvery")
	switch n := m.get("verifyEvery"); {
	case !ok:
		return defaultVerifyEvery
	case text == "never":
		return 0
	case !intervalSyntax.MatchString(text):
		m.errorf(n, `"verifyEvery" must be the word never, or an interval such as 1d or 6h`)
		return 0
	case !m.has("target") || m.peek("target") == noTarget:
		m.warnf(n, `"verifyEvery" has no effect without a target to ask`)
	}
	return m.duration("verifyEvery", defaultVerifyEvery)
}

func (m mapping) schedule(zone *time.Location) *Schedule {
	field, schedule := "schedule", m.cronSchedule(zone)
	if text, ok := m.text("every"); ok {
		field, schedule = "every", m.interval(text)
	}
	switch {
	case m.has("schedule") && m.has("every"):
		m.errorf(m.get("every"), `give "schedule" or "every", not both`)
	case schedule != nil && schedule.underAnHour():
		m.warnf(m.get(field), "this rotates more often than once an hour, and consumers must take up each new value")
	case schedule != nil && monthlyStep.MatchString(m.peek("schedule")):
		m.warnf(m.get(field), `a step in the day of month starts again each month, so the gaps are uneven: for a fixed interval use "every"`)
	}
	if m.has("timeZone") && !m.has("schedule") && !m.has("window") {
		m.warnf(m.get("timeZone"), `"timeZone" has no effect without "schedule" or "window"`)
	}
	return schedule
}

// interval, like cronSchedule, gives all that say the same one Schedule.
func (m mapping) interval(every string) *Schedule {
	text := scheduleText{every, nil}
	if m.schedules[text] == nil {
		var err error
		if m.schedules[text], err = parseInterval(every); err != nil {
			m.errorf(m.get("every"), "every: %v", err)
		}
	}
	return m.schedules[text]
}

func (m mapping) cronSchedule(zone *time.Location) *Schedule {
	expression, ok := m.text("schedule")
	if !ok {
		return nil
	}
	text := scheduleText{expression, zone}
	if m.schedules[text] == nil {
		var err error
		if m.schedules[text], err = parseCron(expression, zone); err != nil {
			m.errorf(m.get("schedule"), "schedule %s: %v", quote(expression), err)
		}
	}
	return m.schedules[text]
}

func (m mapping) zone() *time.Location {
	name, ok := m.text("timeZone")
	if !ok {
		return time.UTC
	}
	if m.zones[name] == nil {
		zone, err := loadZone(name)
		if !m.check(m.get("timeZone"), err) {
			return time.UTC
		}
		m.zones[name] = zone
	}
	return m.zones[name]
}

// loadZone refuses the names that only some machines know, or that mean another
// zone on each: a spec must mean the same on a laptop and in the cluster.
func loadZone(name string) (*time.Location, error) {
	known := strings.Fields(zoneNames)
	// Some file systems ignore letter case. A zone newer than the list has an area.
	miscased := slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
	area, _, hasArea := strings.Cut(name, "/")
	newer := !miscased && hasArea && strings.Contains(zoneNames, "\n"+area+"/")
	if slices.Contains(known, name) || newer {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	hint := nearest.Hint(name, known)
	if hint == "" {
		hint = ": use a name from the IANA database, such as Europe/Berlin or UTC"
	}
	return nil, fmt.Errorf("unknown time zone %s%s", quote(name), hint)
}

// holdBackSiblings keeps a rotation to the keys that the target learns. Any other may be a
// password too, as charts put several in one Secret, and no service would be told of it.
func (m mapping) holdBackSiblings(r *Rotation) {
	if r.Target == nil || len(r.Target.Keys) == 0 {
		return
	}
	for _, key := range m.secret.Keys {
		if key.Rotate && !key.SaysRotate && !slices.Contains(r.Target.Keys, key.Name) {
			key.Rotate = false
		}
	}
}
