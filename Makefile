PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: demo test lint models benchmarks

demo: .venv/installed
	$(BIN)/hogpose demo

test: .venv/installed-dev
	HOGPOSE_DATA=$(DATA) OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the shipped models. What is finished stays in build/, so an interrupted run goes on from there.
models: build/default.npz build/hog-svr.npz build/rgbd.npz
	cp $^ engine/hogpose/models/

benchmarks: .venv/installed
	$(BIN)/python -m benchmarks --data $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/installed-train: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@

build/faces.zarr: | .venv/installed
	rm -rf $@.partial
	$(BIN)/hogpose render $(DATA)/open -o $@.partial --count 240000 --photo-share 0.3
	mv $@.partial $@

build/detector.npz: | build/faces.zarr .venv/installed-train
	$(BIN)/hogpose train build/faces.zarr --method detector --backgrounds $(DATA)/open/backgrounds -o $@

build/default.npz: build/detector.npz
	$(BIN)/hogpose train build/faces.zarr --method hog-net --model $< -o $@ --overwrite

build/hog-svr.npz: build/detector.npz
	$(BIN)/hogpose train build/faces.zarr --method hog-svr --set compact=true --set samples=7500 \
		--model $< -o $@ --overwrite

build/frames.zarr: | .venv/installed
	$(BIN)/hogpose render $(DATA)/open -o $@ --depth --close --count 30000

build/rgbd.npz: build/detector.npz | build/frames.zarr
	$(BIN)/hogpose train build/frames.zarr --method rgbd --set compact=true --model $< -o $@ --overwrite

# For benchmarks/gpu.sh, on a host that has Python 3.12, CuPy and the usual scientific packages but no network.
build/wheels: | $(BIN)/pip
	$(BIN)/pip download --quiet --no-deps --only-binary=:all: --python-version 3.12 --dest $@ \
		$(addprefix --platform manylinux,_2_28_x86_64 _2_17_x86_64 2014_x86_64) \
		dask==2026.7.1 distributed==2026.7.1 dask-cuda==26.10.0 rapids-dask-dependency==26.10.0 locket partd \
		tblib tornado zict zarr==3.1.6 numcodecs donfig google-crc32c cryptography cffi pycparser trimesh
