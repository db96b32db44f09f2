package design

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func groupedDesign(t testing.TB, spec Spec) *Design {
	t.Helper()
	spec.Formula, spec.GroupBy = "y ~ 1", []string{"g"}
	d, err := New(spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Each row spells one value, and no two rows spell the same.
var spellings = [][]string{
	{"7", "7.0", "7.00", "7.000000000000000000", "7e+00", "7.", "７"},
	{"1.1", "1.10", "1.1000000000000001"},
	{"0.5", ".5", "0.50", "5E-01"},
	{"100000", "1e+05", "1.0E5", "100000.0"},
	{"0.00001", "1e-05", "1.0E-5"},
	{"-3", "-3.0"},
	{"1", "true", "True", "TRUE", "1.0"},
	{"0", "false", "False"},
	{"north", "North", "NORTH", "nOrTh", "north.", "North   ", "ｎｏｒｔｈ"},
	{"McDonald", "mcdonald"},
	{"école", "École", "e\u0301cole"},
	{"Москва", "МОСКВА"},
	{"東京", "東京。"},
	{"2024-02-29", "2024-02-29 00:00:00", "2024-02-29T00:00:00Z", "2024-02-29T00:00:00.000Z", "2024-02-29 00:00:00+00:00"},
	{"2024-02-29 12:00:01.5", "2024-02-29T12:00:01.500Z"},
	{"9007199254740993", "9007199254740993.0"},
	{"9007199254740992"}, {"007"}, {"07"}, {"70"}, {"7.01"}, {"1e5"}, {"1.1.0"}, {"t", "T"}, {"f"}, {"northeast"}, {"."}, {"..."},
}

func TestKeysClashOnlyWithSpellingsOfTheirValue(t *testing.T) {
	d, keeps := groupedDesign(t, Spec{}), groupedDesign(t, Spec{LevelCase: KeepCase})
	for i, ours := range spellings {
		for j, theirs := range spellings {
			for _, a := range ours {
				for _, b := range theirs {
					held := []string{"other", a}
					clash, found := d.FindClash(1, held, []string{"another", b})
					if found != (i == j && a != b) || found && clash != (Clash{1, a}) {
						t.Errorf("%q beside %q: %v, %t", b, a, clash, found)
					}
					if _, found := keeps.FindClash(1, held, []string{b}); found {
						t.Errorf("%q is not kept apart from %q", b, a)
					}
				}
			}
		}
	}
}

func TestLettersAreBooleansOnlyAmongBooleans(t *testing.T) {
	d := groupedDesign(t, Spec{})
	if _, found := d.FindClash(1, []string{"t", "f"}, []string{"1"}); !found {
		t.Error("true joined t and f as a third key")
	}
	if _, found := d.FindClash(2, []string{GroupKey("a", "t")}, []string{GroupKey("a", "True")}); !found {
		t.Error("True joined t in the second column")
	}
	if clash, found := d.FindClash(1, []string{"0", "1", "a"}, []string{"f"}); found {
		t.Errorf("a hexadecimal digit clashed with %q", clash.Other)
	}
	if _, found := d.FindClash(1, []string{"a", "A"}, []string{"A", "a"}); found {
		t.Error("keys that are held were refused")
	}
}

// seekAll returns the keys that seeks for the spellings of one find in a sorted index.
func seekAll(s Spellings, index []string) (found []string) {
	for floor, more := s.First(), true; more; {
		i, _ := slices.BinarySearch(index, floor)
		if i == len(index) {
			break
		}
		found = append(found, index[i])
		floor, more = s.From(index[i] + "\x00")
	}
	return found
}

func TestSeeksFindEverySpelling(t *testing.T) {
	d, random := groupedDesign(t, Spec{}), rand.New(rand.NewPCG(1, 2))
	for _, before := range [][]string{nil, {"Store 1"}} {
		key := func(value string) string { return GroupKey(append(before, value)...) }
		for i, value := range spellings {
			for _, held := range value {
				index := []string{key(held)}
				for j, other := range spellings {
					if j != i {
						index = append(index, key(other[random.IntN(len(other))]))
					}
				}
				slices.Sort(index)
				for _, sent := range value {
					if found := seekAll(d.Spellings(key(sent)), index); !slices.Contains(found, key(held)) {
						t.Errorf("seeks for %q found %q, and not %q", sent, found, held)
					}
				}
			}
		}
	}
	index := []string{GroupKey("7", "a"), GroupKey("7.0", "South"), GroupKey("7.0", "nORTH"), GroupKey("8", "north")}
	if found := seekAll(d.Spellings(GroupKey("7", "North")), index); !slices.Contains(found, index[2]) {
		t.Errorf("seeks in two columns found %q", found)
	}
}

// Seeks always move on, so they end, and a key of any text has a normal form.
func FuzzSpellings(f *testing.F) {
	for _, value := range spellings {
		f.Add(value[0], value[len(value)-1])
	}
	d := groupedDesign(f, Spec{})
	f.Fuzz(func(t *testing.T, value, floor string) {
		if next, found := d.Spellings(GroupKey(value)).From(floor); found && next < floor {
			t.Fatalf("the spelling of %q from %q is %q", value, floor, next)
		}
		if _, found := d.FindClash(1, []string{value}, []string{value}); found {
			t.Fatalf("%q clashes with itself", value)
		}
	})
}
