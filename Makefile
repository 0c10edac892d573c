# Every target sets up what it needs in .venv, then calls the `skysieve` command or a checker.
MODEL ?= fullres-lite
BOARD ?= pynq-z2
PYTHON ?= python3
BIN := .venv/bin

# Values reach the shell through the environment, so that a name with spaces or quotes stays one word.
export DATA SCALE MODEL BOARD WIDTH HEIGHT FLOW
BUILD = $(BIN)/skysieve build --model "$$MODEL" --board "$$BOARD" \
	$(if $(WIDTH),--width "$$WIDTH") $(if $(HEIGHT),--height "$$HEIGHT") $(if $(FLOW),--flow "$$FLOW")

.PHONY: demo test test-full lint train sim bitstream

demo: .venv/has-base
	$(BIN)/skysieve simulate --out build/demo --seed 4 --overwrite
	$(BIN)/skysieve detect build/demo/0000.fits --out build/demo/detections.csv --preview build/demo --overwrite
	@head -n 6 build/demo/detections.csv
	@echo "The table is build/demo/detections.csv and the picture build/demo/0000-0.png"

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

test-full: test
	$(BIN)/pytest -m full

# mypy names a package after its folder, so it is given a link with the right name.
lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed && ln -sfn ../.. .venv/typed/skysieve
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml -p skysieve

train: .venv/has-train
	$(BIN)/skysieve train --model "$$MODEL" $(if $(DATA),--data "$$DATA") $(if $(SCALE),--scale "$$SCALE")
	$(BIN)/skysieve quantize --model "$$MODEL" $(if $(DATA),--data "$$DATA")

sim: .venv/has-hw
	$(BUILD) --stop-after simulation

bitstream: .venv/has-hw
	$(BUILD)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --progress-bar off -c constraints.txt -e '.$(if $(filter base,$*),,[$*])' >&2
	@touch $@
