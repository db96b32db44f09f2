package model

import (
	"slices"
	"strconv"
	"testing"
)

func TestTheSolversErrorsListTheFieldsThatTheyName(t *testing.T) {
	got := fieldsIn(`l1_ratio, not "a \" group_by" or my_as_of é, needs partition_by; lower l1_ratio or ridge "`)
	if want := []string{"l1_ratio", "partition_by"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzFieldsIn(f *testing.F) {
	f.Add(`group_by" or \" as_of é`)
	f.Fuzz(func(t *testing.T, text string) {
		fieldsIn(text)
		if got := fieldsIn("l1_ratio is " + strconv.Quote(text) + ", so set half_life"); !slices.Equal(got, []string{"l1_ratio", "half_life"}) {
			t.Fatalf("around %q are the fields %q", text, got)
		}
	})
}
