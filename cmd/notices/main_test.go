package main

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestEveryModuleInTheBinaryHasItsLicence(t *testing.T) {
	var notices strings.Builder
	if err := write(&notices, []string{runtime.GOOS + "/" + runtime.GOARCH}); err != nil {
		t.Fatal(err)
	}
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}:{{end}}{{end}}`
	modules, err := exec.Command("go", "list", "-deps", "-f", format, "../gramian").Output()
	if err != nil {
		t.Fatal(err)
	}
	wanted := append(strings.Split(string(modules), "\n"), "Go: LICENSE", "NOTICE.txt", "Redistribution and use", "Apache License")
	for _, want := range wanted {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
}
