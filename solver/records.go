package solver

import "example.com/gramian/solver/multipass"

// keptRecords are a design's records, by group. Equal sums may be of other rows, such
// as those with other effects, so a record serves only the very sums that it was made with.
type keptRecords map[string]keptRecord

type keptRecord struct {
	data  []byte
	parts Parts
	rows  int64 // that they had then
}

func keepRecords(parts Parts, records multipass.Records) keptRecords {
	if len(records) == 0 {
		return nil
	}
	kept, groups := keptRecords{}, parts.Groups()
	for key, data := range records {
		kept[key] = keptRecord{data: data, parts: groups[key], rows: groups[key].Rows()}
	}
	return kept
}

// of returns the record of one group's parts, or nil.
func (k keptRecords) of(parts Parts) []byte {
	var record keptRecord
	for key, s := range parts {
		if s.Rows() == 0 {
			continue
		}
		record = k[key.Group]
		if record.parts[key] != s {
			return nil
		}
	}
	if parts.Rows() != record.rows {
		return nil
	}
	return record.data
}
