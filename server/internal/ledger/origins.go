package ledger

import (
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// OriginBytes is about the memory that one origin takes, until it is stored.
const OriginBytes = 1536

// maxNameBytes is how much of the end of an origin's name is kept.
const maxNameBytes = 256

// Origins are the sets of rows that a write brings, and that a model should hold
// once: files, and in a merge the sources and all of their own origins.
type Origins struct {
	// AllowRepeats adds the rows even if they are held. They are still remembered.
	AllowRepeats bool

	list  []origin
	index map[store.OriginKey]int
}

type origin struct {
	store.Origin
	source string // in a merge, the model that brings it
	merged bool   // it is that model itself
}

// AddFile adds an origin that a client names. It refuses one that the write has already.
func (l *Ledger) AddFile(origins *Origins, file *gramianv1.Origin) error {
	if file.GetFingerprint() == "" {
		return model.Invalid("an origin needs a fingerprint")
	}
	if err := l.catalog.CheckKey("an origin's fingerprint", file.GetFingerprint()); err != nil {
		return err
	}
	if err := model.CheckLimit("origins", "the origins of one call", len(origins.list)+1, export.MaxOrigins); err != nil {
		return err
	}
	name := file.GetName()
	if len(name) > maxNameBytes {
		name = "…" + strings.ToValidUTF8(name[len(name)-maxNameBytes:], "")
	}
	o := origin{Origin: store.Origin{OriginKey: store.OriginKey{Kind: store.FileOrigin, ID: file.GetFingerprint()}, Name: name, Rows: 1}}
	if held, repeated := origins.add(o); repeated {
		return repeatedFile(o, held.Name, "%q has the same rows as %q, which this would count twice; leave one out, or set allow_repeats", o.Name, held.Name).Naming("allow_repeats")
	}
	return nil
}

// addSource adds a model to be merged, and all that it holds. It refuses one that shares rows with an earlier source.
func (origins *Origins) addSource(src *source) error {
	all := []origin{{Origin: src.origin(), source: src.name(), merged: true}}
	for _, inherited := range src.Origins {
		inherited.Rows = 1 // only origins that had rows are exported
		all = append(all, origin{Origin: inherited, source: src.name()})
	}
	for _, o := range all {
		held, repeated := origins.add(o)
		// A model that holds one of its own exports has its own uid among its origins.
		if !repeated || held.source == o.source {
			continue
		}
		const advice = "which this would count twice; leave one out, or set a batch_id if they should count twice"
		if o.Kind == store.FileOrigin {
			return repeatedFile(o, held.Name, "%q and %q both hold the rows of %q, %s", held.source, o.source, o.Name, advice).Naming("batch_id")
		}
		blamed := held.source
		if o.merged {
			blamed = o.source
		}
		return model.Errorf(model.BatchIDReused, "%q and %q share rows through an earlier merge, %s", held.source, o.source, advice).
			With("source_id", blamed).Naming("batch_id")
	}
	return nil
}

// add reports whether o repeats rows that it must not, and which.
func (origins *Origins) add(o origin) (held origin, repeated bool) {
	if at, ok := origins.index[o.OriginKey]; ok {
		held = origins.list[at]
		if held.Rows == 0 {
			origins.list[at] = o
		}
		return held, held.Rows > 0 && o.Rows > 0 && !origins.AllowRepeats
	}
	if origins.index == nil {
		origins.index = map[store.OriginKey]int{}
	}
	origins.index[o.OriginKey] = len(origins.list)
	origins.list = append(origins.list, o)
	return origin{}, false
}

// heldError refuses to add an origin that the model holds.
func heldError(o origin, held store.Origin) error {
	const anyway = "leave that source out, or replace the model by a merge of all its sources; a batch_id would count the rows twice"
	switch {
	case o.Kind == store.ModelOrigin:
		return model.Errorf(model.BatchIDReused, "the model already holds rows of %q; %s", o.source, anyway).
			With("source_id", o.source).Naming("batch_id")
	case o.source != "":
		return repeatedFile(o, held.Name, "%q and the model both hold the rows of %q; %s", o.source, o.Name, anyway).Naming("batch_id")
	}
	return repeatedFile(o, held.Name, "the model already has the rows of %q, from %q; set allow_repeats to count them again", o.Name, held.Name).Naming("allow_repeats")
}

func repeatedFile(o origin, heldAs, format string, args ...any) *model.Error {
	refusal := model.Errorf(model.RowsRepeated, format, args...).With("origin", o.Name).With("held_as", heldAs)
	if o.source != "" {
		return refusal.With("source_id", o.source)
	}
	return refusal
}
