package budget

import (
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"
)

func TestTheManualStatesTheShares(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	const total = 768 << 20
	s := Split(total)
	for text, bytes := range map[string]int64{
		"| %v | sums":                s.Work,
		"| %v | cached":              s.Fits + s.Refits + s.Rollups + s.Definitions,
		"| %v | requests":            s.Requests,
		"take up to %v once decoded": s.DecodedRequest,
		"| %v | replies":             s.Replies,
		"| %v | flow-control":        s.Windows,
	} {
		if want := fmt.Sprintf(text, big.NewRat(bytes, total)); !strings.Contains(string(manual), want) {
			t.Errorf("the manual has no %q", want)
		}
	}
}
