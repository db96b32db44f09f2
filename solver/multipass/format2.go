package multipass

import "example.com/gramian/solver/infer"

// RecordOfFormat2 makes a Record of the findings that a group's sums held in
// format 2. The orders are those of the spec that the findings were made under.
func RecordOfFormat2(findings []byte, levelOrders map[string][]string) ([]byte, error) {
	return infer.ConvertFormat2(findings, levelOrders, nil)
}

// RecordOfFormat2Window is RecordOfFormat2 for findings of only some of a group's
// steps: a read's first and last steps with rows must be these.
func RecordOfFormat2Window(findings []byte, levelOrders map[string][]string, first, last int64) ([]byte, error) {
	return infer.ConvertFormat2(findings, levelOrders, &infer.Steps{First: first, Last: last})
}
