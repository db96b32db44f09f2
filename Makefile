# docs/architecture.md says what each target is for.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
FUZZTIME ?= 20s
RACE ?= ./...
ARM64 ?= ./solver/...
PLATFORMS := $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X example.com/gramian/cmd/gramian/internal/cli.version=$(VERSION)"

.PHONY: build test test-race test-purego test-clients test-faults test-alerts test-browser test-openapi test-arm64 test-avx512 estimate-neon fuzz lint generate bench bench-survey bench-change dist

build:
	$(BUILD) -o bin/gramian ./cmd/gramian

test:
	go test ./...
	go -C examples/kafka test ./...

# SQLite works in memory of its own, which the detector does not watch, so instrumenting it only costs time.
test-race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -gcflags='modernc.org/sqlite/lib=-race=false -dwarf=false' -short -timeout 20m $(RACE)

# With GOAMD64=v3 the compiler fuses multiply-adds, which the portable kernel must survive.
test-purego:
	GOAMD64=v3 go test -tags purego ./solver ./solver/design ./solver/sum ./solver/estimate ./solver/infer ./solver/multipass ./solver/internal/...

test-clients:
	$(MAKE) -C client lint test test-install

# The tests of costs, limits and platforms that need no process of their own, and so lie beside their code.
BESIDE_FAULTS := \
	TestAHistoryOfTheLastStepsReadsLittleOfALongModel TestDeletingAStepCostsNoMoreInALongModel \
	TestMembershipCostsNothingForEachValue TestConstantsCostNoMoreThanTheirNumber TestPassesReadRowsInProportionToTheGroups \
	TestOtherCheckpointsDoNotEndTheWaitForASnapshot TestAPredictTokenLearnsOnlyHowAModelReadsItsColumns \
	TestZonesIgnoreTheMachine TestWeeksStartOnMonday TestAFullDisk TestAStaleSocket \
	TestPartNamesIgnoreCase TestParquetPageOfNulls TestEveryModuleInTheBinaryHasItsLicence

test-faults:
	for test in $(BESIDE_FAULTS); do \
		file=$$(grep -rl --include='*_test.go' "^func $$test(" cmd internal server solver) || { echo "there is no $$test"; exit 1; }; \
		go test ./$$(dirname $$file) -v -run "^$$test$$" || exit; \
	done
	go test ./server/... -v -run BothSides
	go test -tags faults ./faults -v -timeout 30m -skip Crowds -kills 200 -restarts 10
	go test -tags faults ./faults -v -timeout 30m -run Crowds
	$(MAKE) -C client/python test test-install PYTEST_FLAGS=tests/test_deadlines.py
	GRAMIAN_TEST_SPARK=faults $(MAKE) -C client/python test PYTEST_FLAGS="tests/test_spark.py -k killed"

test-alerts:
	promtool check rules --lint-fatal deploy/alerts.yml
	promtool test rules deploy/alerts_test.yml

test-browser:
	go test -tags browser ./server -run Browser

test-openapi:
	$(MAKE) -C client/openapi test

test-arm64:
	GOARCH=arm64 go test -exec qemu-aarch64 ./solver/internal/kernel -kernel=neon
	GOARCH=arm64 go test -exec qemu-aarch64 -timeout 30m $(ARM64)

test-avx512:
	solver/internal/kernel/test-avx512.sh

estimate-neon:
	solver/internal/kernel/estimate-neon.sh

fuzz:
	git grep -o '^func Fuzz[[:alnum:]_]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go -C $$(dirname $$file) test -tags faults,browser -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
	done

lint:
	buf lint
	buf format --diff --exit-code
	golangci-lint run --build-tags faults,browser ./...
	cd solver/internal/kernel/_asm && golangci-lint run
	cd tools && golangci-lint run
	cd examples/kafka && golangci-lint run && go mod tidy -diff
	GOARCH=arm64 go vet ./solver/internal/kernel
	go mod tidy -diff

generate:
	buf generate
	go generate ./...
	$(MAKE) -C client generate

bench:
	$(MAKE) -C bench

bench-survey:
	$(MAKE) -C bench survey

bench-change:
	$(MAKE) -C bench change

dist:
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		$(BUILD) -o dist/gramian-$$GOOS-$$GOARCH$$(go env GOEXE) ./cmd/gramian || exit; \
	done
	cp LICENSE dist
	go run ./cmd/notices $(PLATFORMS) >dist/THIRD_PARTY_NOTICES
