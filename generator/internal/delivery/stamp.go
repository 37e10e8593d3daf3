package delivery

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// stampAnnotation is the one thing that a restart changes in a pod template.
const stampAnnotation = "secretseed.dev/restarted-for"

// stamp lists the changes that a workload was restarted for, as OWNER/SECRET=SEQ
// with commas between. An entry is written only after its copies have synced, so
// a pod that has it got the new value, whatever any clock says.
type stamp map[string]string

func parseStamp(text string) stamp {
	entries := stamp{}
	for entry := range strings.SplitSeq(text, ",") {
		if source, seq, ok := strings.Cut(strings.TrimSpace(entry), "="); ok {
			entries[source] = seq
		}
	}
	return entries
}

func (s stamp) String() string {
	var entries []string
	for _, source := range slices.Sorted(maps.Keys(s)) {
		entries = append(entries, source+"="+s[source])
	}
	return strings.Join(entries, ",")
}

// covers reports whether the stamp is for this change, or a later one of its Secret.
// A number that the Secret has not reached is from before a restore, which starts them again.
func (s stamp) covers(owner string, change *Change) bool {
	seq, err := strconv.ParseInt(s[owner+"/"+change.Secret], 10, 64)
	return err == nil && change.made() && change.Seq <= seq && seq <= max(change.Seq, change.LatestSeq)
}

// add makes the stamp cover the change, and keeps its other entries.
func (s stamp) add(owner string, change *Change) {
	if !s.covers(owner, change) {
		s[owner+"/"+change.Secret] = strconv.FormatInt(change.Seq, 10)
	}
}
