package manifest

import "github.com/secretseed/secretseed/internal/yamldoc"

const (
	// maxBytes limits each file, and all that have the operator's objects together.
	maxBytes = 128 << 20
	// maxTemplateBytes is Helm's own limit for one file of a chart.
	maxTemplateBytes = 5 << 20
	// maxHoles limits the lines of one document that a template fills, since each is looked up in each consumer.
	maxHoles = 1000

	// maxEntries limits the objects and the entries of their lists. One that is only text counts as a fraction.
	maxEntries    = 250_000
	textsPerEntry = 8
)

// usage is how much of the limits all the files together have used.
type usage struct {
	// texts counts textsPerEntry for each entry.
	texts   int
	aliased int
}

// take reports whether there is room for that many more entries and texts.
func (u *usage) take(entries, texts int) bool {
	u.texts += entries*textsPerEntry + texts
	return u.texts <= maxEntries*textsPerEntry
}

// exceeded names the limit that the input is over. It is empty if there is none.
func (u *usage) exceeded() string {
	if !u.take(0, 0) {
		return "the input is over the limit of 250,000 objects and entries: check fewer manifests at a time"
	}
	return yamldoc.TooAliased(u.aliased)
}
