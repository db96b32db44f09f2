package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestFilesAreTheGenerators(t *testing.T) {
	for name, want := range generate() {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("examples/%s is not what the generator writes (%v)", name, err)
		}
	}
}
