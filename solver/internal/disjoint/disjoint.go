// Package disjoint finds the sets that some links make of items, by union and find.
package disjoint

// Sets holds each item's parent, which never comes after it.
type Sets []int32

// New returns a set for each of n items.
func New(n int) Sets {
	s := make(Sets, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// Root returns the first item of i's set.
func (s Sets) Root(i int32) int32 {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Join makes one set of those of two items.
func (s Sets) Join(i, j int32) {
	i, j = s.Root(i), s.Root(j)
	s[max(i, j)] = min(i, j)
}

// Numbered gives each item the number of its set, in place of its parent.
func (s Sets) Numbered() (numbers []int32, count int) {
	for i, parent := range s {
		if int(parent) == i {
			s[i] = int32(count)
			count++
		} else {
			s[i] = s[parent] // which is numbered by now
		}
	}
	return s, count
}
