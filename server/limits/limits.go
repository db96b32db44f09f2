// Package limits states how much one server takes on.
package limits

import (
	"cmp"
	"fmt"
	"time"
)

// The names by which errors, flags and the manual know the limits.
const (
	MessageBytes = "message_bytes"
	OpenStreams  = "open_streams"
	FormulaBytes = "formula_bytes"
	Columns      = "columns"
	Levels       = "levels"
	Groups       = "groups"
	Parts        = "parts"
	Sources      = "sources"
	ModelBytes   = "model_bytes"
	BatchBytes   = "batch_bytes"
	SpoolBytes   = "spool_bytes"
	KeyBytes     = "key_bytes"
	MemoryBytes  = "memory_bytes"
)

// Limits holds every limit of a server. A field left at zero takes its default.
type Limits struct {
	// MessageBytes bounds one request message.
	MessageBytes int
	// OpenStreams bounds the streams open at once, over all connections.
	OpenStreams int
	// FormulaBytes bounds the text of a formula.
	FormulaBytes int
	// Columns bounds the coefficients of one group, and its instruments.
	Columns int
	// Levels bounds the levels of one categorical variable in one group.
	Levels int
	// Groups bounds the groups of one model.
	Groups int
	// Parts bounds the stored parts of one model.
	Parts int
	// Sources bounds the log sources of one model, and the models in one merge.
	Sources int
	// ModelBytes bounds the stored sums, records and kept rows of one model.
	ModelBytes int64
	// BatchBytes bounds the sums that one write brings, and those that it adds to.
	BatchBytes int64
	// SpoolBytes bounds the temporary file of one fit that needs its rows again, and the copies of kept rows that refits read.
	SpoolBytes int64
	// KeyBytes bounds a batch id, a log source, a group's key and a partition label.
	KeyBytes int
	// MemoryBytes is the budget for the calls in progress and the cached fits together.
	MemoryBytes int64
	// BatchIDLifetime is how long a batch id is remembered.
	BatchIDLifetime time.Duration
}

// Default returns the limits of a server that was given none.
func Default() Limits {
	return Limits{}.WithDefaults()
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	return Limits{
		MessageBytes:    cmp.Or(l.MessageBytes, 64<<20),
		OpenStreams:     cmp.Or(l.OpenStreams, 1024),
		FormulaBytes:    cmp.Or(l.FormulaBytes, 256<<10),
		Columns:         cmp.Or(l.Columns, 2048),
		Levels:          cmp.Or(l.Levels, 2000),
		Groups:          cmp.Or(l.Groups, 1_000_000),
		Parts:           cmp.Or(l.Parts, 10_000_000),
		Sources:         cmp.Or(l.Sources, 1024),
		ModelBytes:      cmp.Or(l.ModelBytes, 16<<30),
		BatchBytes:      cmp.Or(l.BatchBytes, 256<<20),
		SpoolBytes:      cmp.Or(l.SpoolBytes, 16<<30),
		KeyBytes:        cmp.Or(l.KeyBytes, 512),
		MemoryBytes:     cmp.Or(l.MemoryBytes, 768<<20),
		BatchIDLifetime: cmp.Or(l.BatchIDLifetime, 7*24*time.Hour),
	}
}

// maxKeyBytes keeps a group's key and a label, together, within what
// PostgreSQL can index (2,704 bytes).
const maxKeyBytes = 1024

// Check refuses limits that no server could keep.
func (l Limits) Check() error {
	for name, value := range map[string]int64{
		MessageBytes: int64(l.MessageBytes), OpenStreams: int64(l.OpenStreams), FormulaBytes: int64(l.FormulaBytes),
		Columns: int64(l.Columns), Levels: int64(l.Levels), Groups: int64(l.Groups), Parts: int64(l.Parts),
		Sources: int64(l.Sources), ModelBytes: l.ModelBytes, BatchBytes: l.BatchBytes, SpoolBytes: l.SpoolBytes, KeyBytes: int64(l.KeyBytes),
		MemoryBytes: l.MemoryBytes, "batch_id_lifetime": int64(l.BatchIDLifetime),
	} {
		if value < 0 {
			return fmt.Errorf("the limit %s is negative", name)
		}
	}
	if l.KeyBytes > maxKeyBytes {
		return fmt.Errorf("the limit %s is %d, and can be at most %d", KeyBytes, l.KeyBytes, maxKeyBytes)
	}
	return nil
}
