# Generates clients from the OpenAPI description, with two generators for each of Go and Python,
# and has each of them call a real server.

PYTHON ?= python3
DESCRIPTION := ../../gen/openapi/openapi.json
VENV := $(CURDIR)/.tools/venv/bin
GENERATOR_VERSION := 7.27.0
GENERATOR := .tools/openapi-generator-cli-$(GENERATOR_VERSION).jar
GENERATE := java -XX:TieredStopAtLevel=1 -Dlog.level=error -jar $(GENERATOR) generate --input-spec $(DESCRIPTION) \
	--global-property apiTests=false,modelTests=false,apiDocs=false,modelDocs=false

.PHONY: test clients

test: clients binary
	$(VENV)/ruff check --line-length 120 --extend-select ANN *.py
	$(VENV)/ruff format --line-length 120 --check *.py
	./serve.sh sh -ec 'go test -count 1 .; PYTHONPATH=generated $(VENV)/python -m unittest'

clients: $(VENV)/ready $(GENERATOR)
	rm -rf generated && mkdir -p generated/oapicodegen
	go tool oapi-codegen -generate types,client -package oapicodegen -o generated/oapicodegen/client.go $(DESCRIPTION)
	PATH=$(VENV):$$PATH openapi-python-client generate --path $(DESCRIPTION) --meta none --fail-on-warning --output-path generated/python_client
	$(GENERATE) --generator-name go --package-name generator --additional-properties withGoMod=false --output generated/generator >/dev/null
	$(GENERATE) --generator-name python --package-name generator_client --additional-properties generateSourceCodeOnly=true --output generated >/dev/null

$(VENV)/ready: requirements.txt
	$(PYTHON) -m venv --clear .tools/venv
	$(VENV)/pip install --quiet --no-deps --no-compile --requirement $<
	touch $@

$(GENERATOR):
	mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
		-Dartifact=org.openapitools:openapi-generator-cli:$(GENERATOR_VERSION) -DoutputDirectory=.tools

include ../binary.mk
