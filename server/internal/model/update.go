package model

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// Update returns the definition with other default options, and with another
// retention unless that is nil. Without a mask, the options that are set change.
// With one, those that it names do, and those of them that are not set are cleared.
func (d *Definition) Update(options *gramianv1.Options, mask []string, retention *float64) (_ *Definition, err error) {
	if options, err = ReadOptions(d.Spec, options); err != nil {
		return nil, err
	}
	spec := proto.CloneOf(d.Spec)
	if retention != nil {
		if err := checkRetentionLength(*retention, d.Time()); err != nil {
			return nil, err
		}
		spec.Retention = retention
	}
	if len(mask) == 0 {
		merged, err := d.Defaults.Override(options)
		if err != nil {
			return nil, err
		}
		spec.Options = merged.message
	} else if spec.Options, err = applyMask(spec.GetOptions(), options, mask); err != nil {
		return nil, err
	}
	if proto.Size(spec.GetOptions()) == 0 {
		spec.Options = nil
	}
	updated := newDefinition(spec, d.Design, d.limits)
	updated.responseLevels = d.responseLevels
	thaws := d.Need.NeedsRows && !updated.Need.NeedsRows // it can then take rows, after which no read could have the frozen fit
	if fitted := d.fitted(); !thaws && !d.KeepsRows() && fitted.Need(d).NeedsPass && !proto.Equal(fitted.message, spec.GetOptions()) {
		updated.fittedOptions = cmp.Or(fitted.message, &gramianv1.Options{})
	}
	if proto.Equal(spec.GetOptions(), d.Spec.GetOptions()) {
		return updated, updated.CheckReadable() // stored defaults stand, even if new ones like them are refused
	}
	return updated, cmp.Or(d.CheckRead(updated.Defaults), updated.Check())
}

func applyMask(old, set *gramianv1.Options, mask []string) (*gramianv1.Options, error) {
	to := cmp.Or(proto.CloneOf(old), &gramianv1.Options{})
	from := set.ProtoReflect()
	for _, path := range mask {
		path = strings.TrimSuffix(path, "_text") // which has been read into its number
		name, ofOptions := strings.CutPrefix(path, "options.")
		field := from.Descriptor().Fields().ByName(protoreflect.Name(name))
		switch {
		case path == "options":
			to = cmp.Or(proto.CloneOf(set), &gramianv1.Options{})
		case path == "retention", path == "positions": // these change whenever they are set
		case !ofOptions || field == nil:
			return nil, Invalid(`update_mask has %q; give "options", or one of them, such as "options.ridge"`, path)
		case from.Has(field):
			to.ProtoReflect().Set(field, from.Get(field))
		default:
			to.ProtoReflect().Clear(field)
		}
	}
	return to, nil
}
