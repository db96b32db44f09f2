// Package openapi tests the clients that its Makefile generates. Each fits y = 1.1x, and predicts at 10 and at a missing x.
package openapi

import (
	"math"
	"os"
	"testing"

	"example.com/gramian/client/openapi/generated/generator"
	"example.com/gramian/client/openapi/generated/oapicodegen"
)

var (
	url  = os.Getenv("GRAMIAN_URL")
	x, y = []float64{1, 2, 3, 4}, []float64{1, 3, 2, 5}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check(t *testing.T, rows string, slope any, predictions []any) {
	t.Helper()
	if rows != "4" || math.Abs(slope.(float64)-1.1) > 1e-12 || math.Abs(predictions[0].(float64)-11) > 1e-12 || predictions[1] != "NaN" {
		t.Errorf("%s rows gave a slope of %v, which predicts %v", rows, slope, predictions)
	}
}

func TestOapiCodegen(t *testing.T) {
	c, err := oapicodegen.NewClientWithResponses(url)
	must(t, err)
	id := new("oapi-codegen")
	fit, err := c.FitWithResponse(t.Context(), oapicodegen.FitRequest{
		ModelId: id,
		Spec:    &oapicodegen.ModelSpec{Formula: new("y ~ x"), Time: &oapicodegen.TimeSpec{Column: new("t"), Step: new(0.5)}},
		Table: &oapicodegen.Table{Columns: &[]oapicodegen.Column{
			{Name: new("x"), Numbers: &x}, {Name: new("y"), Numbers: &y}, {Name: new("t"), Integers: &[]int64{1, 2, 3, 4}},
		}},
	})
	must(t, err)
	predicted, err := c.PredictWithResponse(t.Context(), oapicodegen.PredictRequest{
		ModelId: id,
		Table:   &oapicodegen.Table{Columns: &[]oapicodegen.Column{{Name: new("x"), Numbers: &[]float64{10, 0}, Missing: &[]int{1}}}},
	})
	must(t, err)
	if fit.JSON200 == nil || predicted.JSON200 == nil {
		t.Fatalf("%s\n%s", fit.Body, predicted.Body)
	}
	coefficients := *(*fit.JSON200.Summaries)[0].Coefficients
	check(t, *fit.JSON200.Rows, *coefficients[1].Estimate, *predicted.JSON200.Values)

	refused, err := c.GetModelWithResponse(t.Context(), oapicodegen.GetModelRequest{ModelId: new("none")})
	must(t, err)
	if reason := *(*refused.JSONDefault.Details)[0].Debug.Reason; reason != "MODEL_NOT_FOUND" {
		t.Errorf("the reason is %s", reason)
	}
}

func TestOpenAPIGenerator(t *testing.T) {
	config := generator.NewConfiguration()
	config.Servers = generator.ServerConfigurations{{URL: url}}
	c, id := generator.NewAPIClient(config).DefaultAPI, new("generator-go")
	fit, _, err := c.Fit(t.Context()).FitRequest(generator.FitRequest{
		ModelId: id,
		Spec:    &generator.ModelSpec{Formula: new("y ~ x"), Time: &generator.TimeSpec{Column: new("t"), Step: new(0.5)}},
		Table: &generator.Table{Columns: []generator.Column{
			{Name: new("x"), Numbers: x}, {Name: new("y"), Numbers: y}, {Name: new("t"), Integers: []int64{1, 2, 3, 4}},
		}},
	}).Execute()
	must(t, err)
	predicted, _, err := c.Predict(t.Context()).PredictRequest(generator.PredictRequest{
		ModelId: id,
		Table:   &generator.Table{Columns: []generator.Column{{Name: new("x"), Numbers: []float64{10, 0}, Missing: []int32{1}}}},
	}).Execute()
	must(t, err)
	check(t, fit.GetRows(), fit.Summaries[0].Coefficients[1].Estimate, predicted.Values)

	described, _, err := c.GetModel(t.Context()).GetModelRequest(generator.GetModelRequest{ModelId: id}).Execute()
	must(t, err)
	if step := described.Model.Spec.Time.Step; step != 0.5 {
		t.Errorf("the step is %v", step)
	}
}
