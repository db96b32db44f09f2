# Gives the tests a server: the one in GRAMIAN_BINARY, or else a fresh build.

ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)

.PHONY: binary
ifdef GRAMIAN_BINARY
binary:
else
export GRAMIAN_BINARY := $(ROOT)/bin/gramian
binary:
	cd $(ROOT) && go build -o bin/gramian ./cmd/gramian
endif
