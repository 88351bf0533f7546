SHELL := bash
export PYTHON ?= python3
WITH_ROS := source tools/env.bash &&
# Heavy tests beside them could trip the timeouts of nodes on real time. The drives go in step with their clock.
REAL_TIME := $(filter-out %/test_drives.py,$(wildcard test/live/test_*.py))

.PHONY: env build demo lint test bench-live docs clean
.NOTPARALLEL:

## .venv, with yolo-ped, torch and the checkers, and no ROS
env: .venv/.dev

## The ROS package, built by colcon into install/
build: .venv/.ros
	@rm -rf build/yolo_ped install/yolo_ped
	@$(WITH_ROS) python -m colcon build --paths . > .venv/build.log 2>&1 || { cat .venv/build.log; false; }

## The nodes on a drawn scene, or on BAG=path; writes out/demo.mp4
demo: build
	@$(WITH_ROS) install/yolo_ped/lib/yolo_ped/demo $${BAG:+"$$BAG"} $(ARGS)

lint: env
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

test: env build lint
ifdef ARGS
	$(WITH_ROS) python -m pytest $(ARGS)
else
	$(WITH_ROS) python -m pytest $(addprefix --ignore=,$(REAL_TIME)) --numprocesses 2 --dist worksteal
	$(WITH_ROS) python -m pytest $(REAL_TIME) --numprocesses 2 --dist worksteal
endif

## The live node's rate, latency and memory
bench-live: build
	@$(WITH_ROS) python -m yolo_ped.ros.main bench $(ARGS)

## docs/parameters.md, from the settings
docs: .venv/.base
	.venv/bin/python tools/parameters_page.py > docs/parameters.md

clean:
	rm -rf build install log

.venv/.base: setup.py
	@echo "Installing the package into .venv"
	@tools/setup.bash base && touch $@

.venv/.dev: .venv/.base requirements/dev.txt
	@echo "Installing torch and the checkers"
	@tools/setup.bash dev && touch $@

.venv/.ros: .venv/.base requirements/colcon.txt requirements/ros.txt yolo_ped/messages/definitions.py
	@echo "Setting up ROS 2 and its message packages, which takes a minute or two"
	@tools/setup.bash ros && touch $@
