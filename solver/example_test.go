package solver_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/multipass"
)

func Example() {
	ctx := context.Background()
	table := solver.Table{
		{Name: "dose", Numbers: []float64{1, 2, 3, 4, 1, 2, 3, 4}},
		{Name: "arm", Strings: []string{"a", "a", "a", "a", "b", "b", "b", "b"}},
		{Name: "effect", Numbers: []float64{1.1, 1.9, 3.2, 3.8, 3.0, 4.1, 4.9, 6.2}},
	}
	design, err := solver.NewDesign(solver.Spec{Formula: "effect ~ dose + arm"}, table)
	if err != nil {
		log.Fatal(err)
	}
	parts, err := design.Sum(ctx, table)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := design.Solve(ctx, parts, solver.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range fit.Summary().Coefficients {
		fmt.Printf("%-11s %.3f ± %.3f\n", c.Name, c.Estimate, c.StdError)
	}

	p, err := fit.Predict(ctx, solver.Table{
		{Name: "dose", Numbers: []float64{6, 6}},
		{Name: "arm", Strings: []string{"b", "c"}},
	}, solver.PredictionInterval)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f, from %.2f to %.2f\n", p.Values[0], p.Lower[0], p.Upper[0])
	fmt.Println(p.Values[1], p.Problems[0].Message)
	// Output:
	// (Intercept) 0.025 ± 0.161
	// dose        0.990 ± 0.055
	// arm[b]      2.050 ± 0.122
	// 8.02, from 7.32 to 8.71
	// NaN no fitted row has "c" in column "arm"
}

// Batches add up to the fit of all their rows, and a level may first appear
// in any of them.
func ExampleParts_Add() {
	ctx := context.Background()
	design := must(solver.NewDesign(solver.Spec{Formula: "sales ~ factor(shop)"}, nil))
	total := solver.Parts{}
	for _, batch := range []solver.Table{
		{{Name: "shop", Strings: []string{"york", "york"}}, {Name: "sales", Numbers: []float64{10, 14}}},
		{{Name: "shop", Strings: []string{"bath", "york"}}, {Name: "sales", Numbers: []float64{5, 15}}},
	} {
		if err := total.Add(must(design.Sum(ctx, batch))); err != nil {
			log.Fatal(err)
		}
	}
	for _, c := range must(design.Solve(ctx, total, solver.Options{})).Summary().Coefficients {
		fmt.Println(c.Name, c.Estimate)
	}
	// Output:
	// (Intercept) 5
	// shop[york] 8
}

// Any Go function can be a basis.
func ExampleSpec_bases() {
	ctx := context.Background()
	table := solver.Table{
		{Name: "heat", Numbers: []float64{10, 15, 20, 25}},
		{Name: "load", Numbers: []float64{3, 3, 7, 17}},
	}
	cooling := basis.Func(func(heat float64) float64 { return math.Max(heat-18, 0) })
	design := must(solver.NewDesign(solver.Spec{Formula: "load ~ cooling(heat)", Bases: basis.Registry{"cooling": cooling}}, table))
	for _, c := range must(design.Solve(ctx, must(design.Sum(ctx, table)), solver.Options{})).Summary().Coefficients {
		fmt.Println(c.Name, c.Estimate)
	}
	// Output:
	// (Intercept) 3
	// cooling(heat) 2
}

// gamma is the deviance of positive values under a log link.
type gamma struct{}

func (gamma) String() string { return "gamma" }

func (gamma) Range() (low, high float64)             { return math.SmallestNonzeroFloat64, math.Inf(1) }
func (gamma) Mean(eta float64) (mean, slope float64) { return math.Exp(eta), math.Exp(eta) }
func (gamma) Start(y float64) float64                { return math.Log(y) }

func (gamma) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	ratio := y * math.Exp(-eta)
	return 2 * (ratio - 1 - math.Log(ratio)), ratio - 1, ratio
}

// A loss is one of package multipass's, or any that is a [multipass.Smooth].
func ExampleRegress_loss() {
	ctx := context.Background()
	table := solver.Table{
		{Name: "plan", Strings: []string{"basic", "basic", "basic", "full", "full", "full"}},
		{Name: "claim", Numbers: []float64{10, 20, 90, 50, 70, 300}},
	}
	for _, loss := range []solver.Loss{multipass.Quantile{Tau: 0.5}, gamma{}} {
		fit := must(solver.Regress(ctx, solver.Spec{Formula: "claim ~ plan", Loss: loss}, table, solver.Options{}))
		p := must(fit.Predict(ctx, solver.Table{{Name: "plan", Strings: []string{"basic", "full"}}}, solver.NoInterval))
		fmt.Printf("%v: %.1f\n", loss, p.Values)
	}
	// Output:
	// quantile (0.5): [20.0 70.0]
	// gamma: [40.0 140.0]
}

func ExampleRegress() {
	fit, err := solver.Regress(context.Background(), solver.Spec{Formula: "y ~ x"}, solver.Table{
		{Name: "x", Numbers: []float64{1, 2, 3, 4}},
		{Name: "y", Numbers: []float64{1, 3, 2, 5}},
	}, solver.Options{Covariance: solver.HC0})
	if err != nil {
		log.Fatal(err)
	}
	slope := fit.Summary().Coefficients[1]
	fmt.Printf("%.3f ± %.3f\n", slope.Estimate, slope.StdError)
	// Output: 1.100 ± 0.238
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
