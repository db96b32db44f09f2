# Each target installs what it needs under .venv, from pinned versions.

PYTHON ?= python3
UV := .venv/uv/bin/uv
DEV := .venv/dev/bin
STUBS := ../../gen/python

# Stubs refuse runtimes older than their generator, so this sets the floors in pyproject.toml.
GRPCIO_TOOLS := grpcio-tools==1.71.2 protobuf==5.29.5

# Every Spark worker would otherwise compile pandas anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: generate lint wheel test test-install lock

generate: .venv/protoc/ready
	rm -rf $(STUBS)/gramian && mkdir -p $(STUBS)
	.venv/protoc/bin/python -m grpc_tools.protoc -I ../../proto --python_out=$(STUBS) --pyi_out=$(STUBS) ../../proto/gramian/v1/*.proto
	.venv/protoc/bin/python -m grpc_tools.protoc -I ../../proto --grpc_python_out=$(STUBS) ../../proto/gramian/v1/service.proto
	touch $(STUBS)/gramian/v1/__init__.py

# mypy would take the stubs of a wheel that an earlier test installed.
lint: .venv/dev/ready
	$(UV) pip uninstall --quiet --python $(DEV)/python gramian
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy

wheel: .venv/dev/ready
	$(DEV)/hatchling build --clean --target wheel

# The tests run against the installed wheel, as users have it.
test: wheel
	$(UV) pip install --quiet --python $(DEV)/python --no-deps --reinstall dist/*.whl
	$(DEV)/pytest $(PYTEST_FLAGS)

test-install: wheel
	tests/install.sh $(abspath $(UV)) $(abspath $(DEV)/python)

lock: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate --all-extras --group dev \
		--custom-compile-command "make lock" --output-file requirements-dev.txt pyproject.toml

$(UV):
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/pip install --quiet uv==0.14.0

.venv/dev/ready: requirements-dev.txt | $(UV)
	$(UV) venv --quiet --clear --python .venv/uv/bin/python $(@D)
	$(UV) pip sync --quiet --python $(DEV)/python $<
	touch $@

.venv/protoc/ready: Makefile | $(UV)
	$(UV) venv --quiet --clear --python .venv/uv/bin/python $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python $(GRPCIO_TOOLS)
	touch $@
