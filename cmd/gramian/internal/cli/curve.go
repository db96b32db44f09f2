package cli

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A fitPicture is what fit draws: the rows and their curve if there is one, or else what summary draws.
type fitPicture struct {
	*fitting
	summaryPicture
	stored *pb.Model
}

func (p *fitPicture) save() (err error) {
	if p.stored, err = p.session.Model(p.cmd.Context(), p.request.ModelId); err != nil {
		return err
	}
	title, intervals := cmp.Or(p.inForce.GetFormula(), p.typedFormula), intervalKind(p.last, p.inForce)
	solved := cmp.Or(p.last.GetFormula(), p.stored.Spec.Formula)
	predictor, err := p.onlyPredictor(solved)
	if err != nil {
		return err
	}
	if predictor == "" {
		figure, err := p.figure(p.cmd.Context(), p.session, p.stored, current(p.own), title, intervals)
		if err != nil {
			return err
		}
		return p.saveWithPath(figure)
	}
	response, _, _ := strings.Cut(solved, " ~ ")
	curve := &plot.Curve{X: variable(p.stored.Spec, predictor), Y: variable(p.stored.Spec, strings.Trim(response, "`"))}
	err = each(p.in.Batches(p.cmd, "drawing"), func(batch *tabular.Batch) error { return p.addRows(curve, batch.Table) })
	if err != nil {
		return err
	}
	// Several points to a pixel, lest a short period pass for a long one. A wide basis makes each point dear.
	grid := curve.Grid(max(500, 100_000/max(10, len(p.last.GetCoefficients()))))
	fit, err := p.along(grid, predictor)
	if err != nil {
		return err
	}
	return p.saveWithPath(curve.Figure(title, grid, fit, intervals))
}

func (p *fitPicture) saveWithPath(figure *plot.Figure) error {
	if len(p.last.GetLassoPath()) > 0 && len(p.stored.Spec.GroupBy) == 0 {
		figure.AddPath(p.last)
	}
	return p.plot.file.Save(figure)
}

// onlyPredictor returns the numeric column that a formula is one curve of, or "".
func (p *fitPicture) onlyPredictor(formula string) (string, error) {
	smooths := len(p.last.GetSmooths())
	hidesSmooth := smooths > 1 || smooths == 1 && len(p.last.Coefficients) > 1 // among other terms of that column
	if len(p.stored.Spec.GroupBy) > 0 || hidesSmooth {
		return "", nil
	}
	description, err := p.session.DescribeFormula(p.cmd.Context(), &pb.DescribeFormulaRequest{Spec: &pb.ModelSpec{
		Formula: formula, PartitionBy: p.stored.Spec.PartitionBy, Loss: p.stored.Spec.Loss,
	}})
	if err != nil {
		return "", err
	}
	predictors := slices.DeleteFunc(description.Inputs, func(input *pb.Input) bool { return !input.Predictor })
	if len(predictors) != 1 || predictors[0].Type == pb.InputType_INPUT_TYPE_TEXT {
		return "", nil
	}
	for _, input := range p.stored.Inputs {
		if input.Name == predictors[0].Name && (input.Type == pb.InputType_INPUT_TYPE_NUMERIC || input.Type == pb.InputType_INPUT_TYPE_DATETIME) {
			return input.Name, nil
		}
	}
	return "", nil
}

// addRows gives curve the rows that the fit used. Their scores give the response
// as the formula writes it.
func (p *fitPicture) addRows(curve *plot.Curve, table *pb.Table) error {
	scores, err := p.session.Predict(p.cmd.Context(), &pb.PredictRequest{ModelId: p.stored.ModelId, Table: table, Options: current(p.own), Score: true})
	if err != nil {
		return err
	}
	var x []float64
	y := scores.Values
	for row := range y {
		y[row] += scores.Residuals[row]
	}
	for _, column := range table.Columns {
		if column.Name == curve.X.Name {
			x = column.Numbers
		}
		for _, row := range column.Missing {
			y[row] = math.NaN()
		}
		for row := range y {
			if p.leftOut(column, row) {
				y[row] = math.NaN()
			}
		}
	}
	curve.Add(x, y)
	return nil
}

// leftOut reports whether a cell kept its row out of the fit.
func (p *fitPicture) leftOut(column *pb.Column, row int) bool {
	if len(column.Numbers) == 0 {
		return len(column.Codes) > 0 && column.Strings[column.Codes[row]] == ""
	}
	x, spec, span := column.Numbers[row], p.stored.Spec, p.last.GetSpan()
	return math.IsNaN(x) || math.IsInf(x, 0) ||
		column.Name == spec.Weights && x <= 0 ||
		column.Name == spec.Time.GetColumn() && (x < span.GetStart() || x >= span.GetEnd())
}

// along returns the fit, and its confidence band if it has one, at these values of the predictor.
func (p *fitPicture) along(grid []float64, predictor string) (*pb.PredictResponse, error) {
	if len(grid) == 0 {
		return &pb.PredictResponse{}, nil
	}
	request := &pb.PredictRequest{ModelId: p.stored.ModelId, Options: current(p.own), Interval: pb.Interval_INTERVAL_CONFIDENCE}
	request.Table = client.Table(&pb.Column{Name: predictor, Numbers: grid}) // of plain numbers or of datetimes
	banded, err := p.session.Predict(p.cmd.Context(), request)
	if client.Reason(err) != client.ReasonBadOptions {
		return banded, err
	}
	request.Interval = pb.Interval_INTERVAL_UNSPECIFIED
	return p.session.Predict(p.cmd.Context(), request)
}
