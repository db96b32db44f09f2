// Package faults tests the real binary under crashes, a failing database, a
// full disk and abusive load. Its tests need Linux and the build tag "faults":
//
//	go test -tags faults ./faults -skip Crowds
//	make test-faults
//
// Traffic, faults and checks are separate: feeds write numbered rows and note
// what was acknowledged, a test breaks something meanwhile, and the check
// compares the server's models with an exact fit of the acknowledged rows.
// Of a model that keeps its rows, it compares those rows too.
package faults
