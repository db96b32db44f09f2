.PHONY: build generate lint test test-install

READY := node_modules/.package-lock.json

build: $(READY)
	npm run --silent build

generate: $(READY)
	npx buf generate

lint: build
	npx eslint --max-warnings 0
	npx prettier --log-level warn --check "{src,test}/*.ts"

test: build binary
	node --test --test-reporter=spec build/test/*.test.js

test-install: $(READY) binary
	../test-install.sh typescript

$(READY): package-lock.json
	npm ci --no-audit --no-fund --loglevel=error

include ../binary.mk
