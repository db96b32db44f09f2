package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// A Drawing makes any figure of a fit, and calls no server. Its user gives it the summaries, and has it Choose a kind.
// It then takes the rows if that kind needs them, and last the answers to its Reads and its Grid.
type Drawing struct {
	Model   *pb.Model   // its spec, and its id and inputs if it can be read again
	Options *pb.Options // of the read, without the model's defaults
	InForce *pb.Options // with them
	Only    []*pb.Group // whose rows to draw; none means all
	Kind    Kind
	// Exponentiate draws the figure of coefficients as ratios.
	Exponentiate bool

	asked        bool
	coefficients coefficients
	solved       []*pb.Summary // the first few
	groups       int64         // that were solved
	formula      *formula.Formula
	calendar     *report.Calendar

	answers     []*pb.Summary
	residuals   residuals
	calibration calibration
	curve       curve
}

// Add takes a group's summary, or the only one.
func (d *Drawing) Add(s *pb.Summary) {
	s = d.perDay(s)
	d.coefficients.add(s, d.Exponentiate)
	if report.NotSolved(s) != nil || s.Rows == 0 {
		return
	}
	d.groups++
	if len(d.solved) < len(palette) {
		d.solved = append(d.solved, s)
	}
}

// perDay gives trends the unit that the printout has.
func (d *Drawing) perDay(s *pb.Summary) *pb.Summary {
	if s.Formula == "" {
		return s
	}
	if d.calendar == nil {
		d.calendar = new(report.NewCalendar(d.Model.GetSpec(), s.Formula))
	}
	return d.calendar.PerDay(s)
}

func (d *Drawing) first() *pb.Summary { return d.solved[0] }

// parse reads the formula that was solved. One that only the server can read has no terms to draw.
func (d *Drawing) parse() {
	d.formula = &formula.Formula{}
	if len(d.solved) == 0 {
		return
	}
	config := formula.Config{MaxBytes: math.MaxInt32, MaxColumns: 1 << 20, Zone: zoneOf(d.Model.Spec)}
	if f, err := formula.Parse(d.first().Formula, config.Unresolved()); err == nil {
		d.formula = f
	}
}

func isBasis(v *formula.Variable) bool {
	_, ok := v.Basis.(basis.Numeric)
	return ok
}

// Reads returns the further summaries that the figure needs. Those that a frozen model refuses may be left out.
func (d *Drawing) Reads() (requests []*pb.SummarizeRequest) {
	switch {
	case d.Kind == KindPartialEffects && !d.InForce.GetPartialEffects():
		request := d.read()
		request.Options.PartialEffects = new(true)
		requests = append(requests, request)
	case d.Kind == KindLassoPath && d.Model.ModelId != "":
		for _, penalty := range pathPenalties(d.first()) {
			request := d.read()
			o := request.Options
			o.Lasso, o.LassoCv, o.CrossValidate, o.MarginalEffects = &penalty, new(false), new(false), new(false)
			o.OneStandardError, o.Folds = nil, nil
			requests = append(requests, request)
		}
	}
	return requests
}

// read asks again for the groups that a figure has room for.
func (d *Drawing) read() *pb.SummarizeRequest {
	request := &pb.SummarizeRequest{ModelId: d.Model.ModelId, Options: d.readOptions()}
	for _, s := range d.solved {
		if len(s.Group) > 0 {
			request.Groups = append(request.Groups, &pb.Group{Values: s.Group})
		}
	}
	return request
}

func (d *Drawing) readOptions() *pb.Options { return cmp.Or(proto.CloneOf(d.Options), &pb.Options{}) }

// Answer takes a summary that one of the Reads gave.
func (d *Drawing) Answer(s *pb.Summary) { d.answers = append(d.answers, d.perDay(s)) }

// Figure draws the kind that was chosen.
func (d *Drawing) Figure() (*Figure, error) {
	title := d.title()
	var first *pb.Summary
	if len(d.solved) > 0 {
		first = d.first()
	}
	intervals := intervalKind(first, d.InForce)
	switch d.Kind {
	case KindEventStudy:
		return d.eventStudy(title, intervals), nil
	case KindPartialEffects:
		if d.InForce.GetPartialEffects() {
			d.answers = d.solved
		}
		if slices.ContainsFunc(d.answers, func(s *pb.Summary) bool { return len(s.PartialEffects) > 0 }) {
			return d.partialEffects(title, intervals), nil
		}
		if d.asked {
			return nil, d.refuse(numericInput)
		}
	case KindLassoPath:
		return lassoPath(title, first, d.answers), nil
	case KindCurve:
		return d.curve.figure(title, intervals, d.grid(), d.variable(d.onlyPredictor()), d.variable(d.response()), d.forecastsFrom()), nil
	case KindResiduals:
		return d.residuals.figure(title, d.Model.Spec), nil
	case KindCalibration:
		return d.calibration.figure(title, d.Model.Spec, d.response(), confidenceLevel(d.InForce)), nil
	}
	return d.coefficients.figure(title, intervals, d.basisColumns(), unitOf(d.Model.Spec.Loss, d.Exponentiate)), nil
}

// title is the formula, without any knots that the server has filled in.
func (d *Drawing) title() string {
	title := cmp.Or(d.InForce.GetFormula(), d.Model.Spec.Formula)
	for _, v := range d.formula.Variables {
		if _, ok := v.Basis.(basis.Spline); ok {
			title = strings.ReplaceAll(title, v.String(), v.ColumnName(""))
		}
	}
	return report.Formula(d.Model.Spec, title)
}

func (d *Drawing) response() string {
	if d.formula.Response == nil {
		return "Response"
	}
	return d.formula.Response.Name()
}

// basisColumns returns how the names of the columns of each basis start.
func (d *Drawing) basisColumns() (starts []string) {
	for _, v := range d.formula.Variables {
		if isBasis(v) {
			starts = append(starts, v.ColumnName("")+"[")
		}
	}
	return starts
}

// nameGroups gives a figure that has a line for each group its legend.
func (d *Drawing) nameGroups(f *Figure, shown []*pb.Summary) {
	if len(d.Model.Spec.GroupBy) == 0 {
		return
	}
	for _, s := range shown {
		f.legend = append(f.legend, groupName(s))
	}
	if d.groups > int64(len(shown)) {
		f.say("Only the first %d of %s are shown.", len(shown), report.Count(d.groups, "group"))
	}
}

func (d *Drawing) variable(name string) variable {
	isDatetime := func(input *pb.Input) bool {
		return input.Name == name && input.Type == pb.InputType_INPUT_TYPE_DATETIME
	}
	if slices.ContainsFunc(d.Model.Inputs, isDatetime) {
		return variable{name, zoneOf(d.Model.Spec)}
	}
	return variableOf(d.Model.Spec, name)
}

func confidenceLevel(o *pb.Options) float64 { return cmp.Or(o.GetConfidenceLevel(), 0.95) }

// intervalKind names the intervals that a summary has under its options, as in "95% HC3 confidence".
func intervalKind(s *pb.Summary, o *pb.Options) string {
	kind := "confidence"
	switch c := s.GetCovariance(); {
	case o.GetRidge() > 0 || o.GetRidgeGcv() || len(s.GetSmooths()) > 0:
		kind = "Bayesian"
	case c == pb.Covariance_COVARIANCE_CLUSTER:
		kind = "cluster-robust confidence"
	case c != pb.Covariance_COVARIANCE_UNSPECIFIED && c != pb.Covariance_COVARIANCE_CLASSICAL:
		kind = report.Covariance(s) + " confidence"
	}
	return fmt.Sprintf("%.10g%% %s", 100*confidenceLevel(o), kind)
}
