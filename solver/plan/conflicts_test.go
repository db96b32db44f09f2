package plan

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/refusal"
)

var rewrite = flag.Bool("rewrite", false, "write the rules into the manual's table")

func TestTheManualListsTheRules(t *testing.T) {
	const path, heading = "../../docs/statistics.md", "| This | Is refused with | Because |\n|---|---|---|\n"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, found := strings.Cut(string(manual), heading)
	if !found {
		t.Fatalf("%s has no table that starts with %q", path, heading)
	}
	got, after, _ := strings.Cut(rest, "\n\n")
	var rows []string
	for _, r := range rules {
		rows = append(rows, tableRow(r))
	}
	want := strings.Join(rows, "\n")
	if *rewrite {
		if err := os.WriteFile(path, []byte(before+heading+want+"\n\n"+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Errorf("the table in %s is not that of the rules; run go test ./solver/plan -rewrite", path)
	}
}

func tableRow(r rule) string {
	those := listed(r.those)
	if r.those == r.these {
		those = "each other"
	}
	if r.under != 0 {
		those = fmt.Sprintf("under %s: %s", listed(r.under), those)
	}
	return fmt.Sprintf("| %s | %s | %s |", listed(r.these), those, inCode.ReplaceAllString(r.reason, "`$0`"))
}

// inCode matches what is surely typed as it stands. An option of one word is that only as a whole name.
var inCode = regexp.MustCompile(`\w+_\w+|factor\(\w+\)|ns\(x, df=4\)|^(ridge|lasso|bounds|standardize|anova|contrasts|tests)$`)

func listed(set feature) string {
	var names []string
	for _, f := range members(set) {
		names = append(names, inCode.ReplaceAllString(featureNames[f], "`$0`"))
	}
	return strings.Join(names, ", ")
}

func members(set feature) (each []feature) {
	for ; set != 0; set &^= set.first() {
		each = append(each, set.first())
	}
	return each
}

// request is a fit, and a call on it.
type request struct {
	Options
	spec                                  design.Spec
	response, terms, effects, instruments string
	call                                  func(*Plan) error
}

func interval(ofObservations bool) func(*Plan) error {
	return func(p *Plan) error {
		if conflict := p.CheckIntervals(ofObservations); conflict != nil {
			return conflict.Refusal()
		}
		return nil
	}
}

// askFor has the least that a user writes to get each feature.
var askFor = map[feature]func(*request){
	ridge:            func(r *request) { r.Ridge = 1 },
	ridgeGCV:         func(r *request) { r.RidgeGCV = true },
	lasso:            func(r *request) { r.Lasso = 1 },
	lassoCV:          func(r *request) { r.LassoCV = true },
	minimumNorm:      func(r *request) { r.MinimumNorm = true },
	bounds:           func(r *request) { r.Bounds = map[string]Bounds{"x": {Lower: new(0.0)}} },
	elasticNet:       func(r *request) { r.Lasso, r.L1Ratio = 1, new(0.5) },
	standardize:      func(r *request) { r.Ridge, r.Standardize = 1, true },
	coldStart:        func(r *request) { r.Ridge, r.ColdStart = 1, true },
	decay:            func(r *request) { r.spec.Time, r.HalfLife = design.Time{Column: "day", Step: 1}, 7 },
	robust:           func(r *request) { r.Covariance = covariance.HC1 },
	leveragedHC:      func(r *request) { r.Covariance = covariance.HC3 },
	unusedClusters:   func(r *request) { r.spec.ClusterBy, r.Ridge = []string{"team"}, 1 },
	anova:            func(r *request) { r.Anova = true },
	contrasts:        func(r *request) { r.Contrasts = []hypothesis.Contrast{{Expression: "x - z"}} },
	tests:            func(r *request) { r.Tests = []hypothesis.Test{{Hypotheses: []string{"x"}}} },
	covarianceMatrix: func(r *request) { r.CovarianceMatrix = true },
	foldsOfRows:      func(r *request) { r.CrossValidate = true },
	drawnFolds:       func(r *request) { r.CrossValidate = true },
	keptRows:         func(r *request) { r.spec.KeepRows = true },
	foldsOfEffect:    func(r *request) { r.spec.PartitionBy, r.CrossValidate = "firm", true },
	effect:           func(r *request) { r.effects = " | firm" },
	severalEffects:   func(r *request) { r.effects = " | firm + year" },
	instruments:      func(r *request) { r.instruments = " | price ~ tariff" },
	randomTerm:       func(r *request) { r.terms += " + (1 | store)" },
	randomSlope:      func(r *request) { r.terms += " + (x | region)" },
	smooth:           func(r *request) { r.terms += " + s(age, knots=c(1, 2, 3))" },
	averageEffects:   func(r *request) { r.MarginalEffects = true },
	crossValidate:    func(r *request) { r.CrossValidate = true },
	scaledResponse:   func(r *request) { r.response = "scale(y)" },
	otherResponse:    func(r *request) { r.Formula = "z ~ x" },
	likelihood:       func(r *request) { r.spec.Loss = family.Poisson{} },
	huber:            func(r *request) { r.spec.Loss = family.Huber{} },
	quantile:         func(r *request) { r.spec.Loss = family.Quantile{} },

	onSpark:             func(r *request) { r.call = (*Plan).CheckOnSpark },
	clusteredFit:        func(r *request) { r.call = func(p *Plan) error { return CheckDefaults(p.Design, r.Options) } },
	intervals:           func(r *request) { r.call = interval(false) },
	clusteredIntervals:  func(r *request) { r.call = interval(false) },
	predictionIntervals: func(r *request) { r.call = interval(true) },
	diagnose:            func(r *request) { r.call = (*Plan).CheckDiagnose },
	diagnoseHC:          func(r *request) { r.Covariance, r.call = covariance.HC1, (*Plan).CheckDiagnose },
	diagnoseLeveragedHC: func(r *request) { r.Covariance, r.call = covariance.HC3, (*Plan).CheckDiagnose },
}

// try returns the refusal of some features, or nil.
func try(t *testing.T, features feature) error {
	t.Helper()
	r := request{response: "y"}
	for _, f := range members(features) {
		askFor[f](&r)
	}
	r.spec.Formula = r.response + " ~ x + z" + r.terms + r.effects + r.instruments
	d, err := design.New(r.spec, nil)
	if err != nil {
		t.Fatalf("%s: %v", listed(features), err)
	}
	p, err := New(d, r.Options)
	if err != nil || r.call == nil {
		return err
	}
	return r.call(p)
}

func TestEachFeatureAloneIsAccepted(t *testing.T) {
	for _, f := range members(diagnoseLeveragedHC<<1 - 1) {
		if featureNames[f] == "" {
			t.Errorf("feature %b has no name", f)
		}
		if err := try(t, f); err != nil {
			t.Errorf("%s: %v", featureNames[f], err)
		}
	}
}

func TestEachRuleRefusesAllThatItListsAndSaysWhy(t *testing.T) {
	for _, r := range rules {
		for _, this := range members(r.these) {
			for _, that := range members(r.those &^ this) {
				features := this | that | r.under.first()
				refused, ok := errors.AsType[*refusal.Error](try(t, features))
				if !ok || refused.Kind != refusal.BadOptions && refused.Kind != refusal.BadSpec || !strings.HasSuffix(refused.Message, r.reason) {
					t.Errorf("%s: got %v, want a refusal because %s", listed(features), refused, r.reason)
				}
			}
		}
	}
}

func TestARuleWithAConditionHoldsOnlyUnderIt(t *testing.T) {
	for _, r := range rules {
		if r.under == 0 {
			continue
		}
		for _, this := range members(r.these) {
			for _, that := range members(r.those) {
				if err := try(t, this|that); err != nil {
					t.Errorf("%s: %v", listed(this|that), err)
				}
			}
		}
	}
}
