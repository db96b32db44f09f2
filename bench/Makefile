# README.md describes the cases and these variables, and survey.md the survey.

CASES ?=
NIST ?=
PROFILE ?=
AMEND ?=
BASE ?=

# polars-online needs 3.12 or later, and MLServer 3.12 or earlier.
PYTHON ?= python3
UV := .venv/uv/bin/uv
GO_BUILD := CGO_ENABLED=0 go build -trimpath -o out/bin/

# Either would hold the peers' BLAS to a slower kernel.
unexport OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
# The peers would otherwise compile their modules at every start.
unexport PYTHONDONTWRITEBYTECODE

SOURCES := $(shell find $(addprefix ../,client/*.go client/python/src cmd gen/go gen/python proto server solver go.mod) \
	-type f -not -name '*_test.go' -not -name '*.pyc' -not -path '*/testdata/*')

.PHONY: run pages survey change build lint lock

run: build .venv/peers/gramian .venv/mlserver/ready .venv/r/ready
	.venv/peers/bin/python -m suite $(CASES:%='%') --scale $(or $(SCALE),1) --repeats $(or $(REPEATS),3) \
		$(if $(NIST),--nist $(NIST)) $(if $(PROFILE),--profile) $(if $(AMEND),--amend)

pages: .venv/peers/ready
	.venv/peers/bin/python -m suite.pages

survey: build .venv/peers/gramian .venv/r/ready
	.venv/peers/bin/python -m suite.survey $(CASES:%='%') --scale $(or $(SCALE),1) --repeats $(or $(REPEATS),1) \
		$(if $(PROFILE),--profile)

BASE_TREE = out/base/$(or $(shell git rev-parse --verify --quiet '$(BASE)^{commit}'),$(error BASE must name a commit))

change: build .venv/peers/gramian
	$(MAKE) $(BASE_TREE)/ready
	.venv/peers/bin/python -m suite.change $(CASES:%='%') --base $(BASE_TREE) \
		$(SCALE:%=--scale %) $(REPEATS:%=--repeats %)

# Both sides have today's driver, unless it does not compile against the base.
out/base/%/ready: $(wildcard driver/*.go) | .venv/peers/ready
	rm -rf $(@D)
	mkdir -p $(@D)/bench/today
	git -C .. archive $* | tar -x -C $(@D)
	cp -R driver $(@D)/bench/today
	cd $(@D)/bench && $(GO_BUILD) ../cmd/gramian
	cd $(@D)/bench && { $(GO_BUILD) ./today/driver || { echo "The base keeps its own driver."; $(GO_BUILD) ./driver; }; }
	$(UV) pip install --quiet --python .venv/peers/bin/python --no-deps --target $(@D)/site $(@D)/client/python
	touch $@

build:
	$(GO_BUILD) ../cmd/gramian ./driver

lint: .venv/lint/ready
	.venv/lint/bin/ruff check
	.venv/lint/bin/ruff format --check
	.venv/lint/bin/mypy

lock: $(UV)
	for group in peers mlserver lint; do \
		$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate --group $$group \
			--custom-compile-command "make lock" --output-file requirements/$$group.txt || exit; \
	done

$(UV):
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/pip install --quiet uv==0.14.0

.venv/r/ready: requirements/r.txt
	micromamba $(if $(wildcard $(@D)/conda-meta),install,create) --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge --file $<
	touch $@

.venv/%/ready: requirements/%.txt | $(UV)
	$(UV) venv --quiet --clear --python .venv/uv/bin/python $(@D)
	$(UV) pip sync --quiet --python $(@D)/bin/python $<
	touch $@

.venv/peers/gramian: .venv/peers/ready $(SOURCES)
	$(UV) pip install --quiet --python $(@D)/bin/python --no-deps --reinstall ../client/python
	touch $@
