package service

import (
	"slices"

	"example.com/gramian/solver/infer"
)

// stdDevs are named as "x | store".
func stdDevs(s *infer.Summary) items {
	return func(yield func(string, float64) bool) {
		for _, effect := range s.RandomEffects {
			for i, term := range effect.Terms {
				if !yield(term+" | "+effect.Name, effect.StdDevs[i]) {
					return
				}
			}
		}
	}
}

// correlations are named as "(Intercept), x | store".
func correlations(s *infer.Summary) items {
	return func(yield func(string, float64) bool) {
		for _, effect := range s.RandomEffects {
			first, second := 0, 0
			for _, correlation := range effect.Correlations {
				second++
				if second == len(effect.Terms) {
					first, second = first+1, first+2
				}
				if !yield(effect.Terms[first]+", "+effect.Terms[second]+" | "+effect.Name, correlation) {
					return
				}
			}
		}
	}
}

// randomLevels counts the levels of each grouping factor once, however many terms it has.
func randomLevels(s *infer.Summary) items {
	return func(yield func(string, float64) bool) {
		for i, effect := range s.RandomEffects {
			seen := slices.ContainsFunc(s.RandomEffects[:i], func(earlier infer.RandomEffect) bool { return earlier.Name == effect.Name })
			if !seen && !yield(effect.Name, float64(effect.Levels)) {
				return
			}
		}
	}
}

func edfs(s *infer.Summary) items {
	return func(yield func(string, float64) bool) {
		for _, smooth := range s.Smooths {
			if !yield(smooth.Term, smooth.EDF) {
				return
			}
		}
	}
}
