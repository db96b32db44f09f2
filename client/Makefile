# The one entry point for every client. The Go client's own tests run in
# "go test ./...". For one language, use its folder: make -C java test.

TARGETS := generate lint test test-install
LANGUAGES := python typescript java

.PHONY: $(TARGETS)

$(TARGETS):
	set -e; for language in $(LANGUAGES); do $(MAKE) -C $$language $@; done

test test-install: binary

.PHONY: test-install-go
test-install: test-install-go
test-install-go: binary
	./test-install.sh go

include binary.mk
