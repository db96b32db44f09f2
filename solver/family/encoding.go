package family

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// sentNewton is a Newton as it goes to another machine.
type sentNewton struct {
	Loss                            string
	Parameter                       float64
	Expected, FromStart, NoDeviance bool
}

// MarshalBinary implements encoding.BinaryMarshaler, for the losses of this package.
func (n Newton) MarshalBinary() ([]byte, error) {
	sent := sentNewton{Loss: n.String(), FromStart: n.FromStart, NoDeviance: n.NoDeviance}
	switch loss := n.Smooth.(type) {
	case Logistic, Poisson, QuasiPoisson:
	case Probit:
		sent.Expected = loss.expected
	case Gamma:
		sent.Expected = loss.expected
	case Tweedie:
		sent.Parameter, sent.Expected = loss.Power, loss.expected
	case NegativeBinomial:
		sent.Parameter, sent.Expected = loss.theta, loss.expected
	default:
		return nil, fmt.Errorf("the loss %v is the caller's own, so no other machine has it", loss)
	}
	return cbor.Marshal(sent)
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (n *Newton) UnmarshalBinary(data []byte) error {
	var sent sentNewton
	if err := cbor.Unmarshal(data, &sent); err != nil {
		return err
	}
	for _, loss := range []Smooth{
		Logistic{}, Poisson{}, QuasiPoisson{}, Probit{expected: sent.Expected}, Gamma{expected: sent.Expected},
		Tweedie{Power: sent.Parameter, expected: sent.Expected}, NegativeBinomial{theta: sent.Parameter, expected: sent.Expected},
	} {
		if loss.String() == sent.Loss {
			*n = Newton{Smooth: loss, FromStart: sent.FromStart, NoDeviance: sent.NoDeviance}
			return nil
		}
	}
	return fmt.Errorf("there is no loss %q", sent.Loss)
}
