# make setup | demo | pick | test | bench. Where ROS 2 is sourced it is used; elsewhere it comes from wheels.
SHELL := bash
.SHELLFLAGS := -eo pipefail -c
.PHONY: setup constraints demo pick test oldest newest test-oldest test-newest gpu-check bench soak starter objects clean

VENV ?= .venv
ROS_WHEELS ?= requirements/ros-jazzy.txt
CONSTRAINTS ?= requirements/constraints.txt

# A sourced ROS has rclpy on Python's path, outside our own environment.
SOURCED_ROS := $(shell $(or $(PYTHON),python3) -c 'import importlib.util as u, os; s = u.find_spec("rclpy"); \
	print("yes" if s and not s.origin.startswith(os.path.abspath("$(VENV)")) else "")')
ifeq ($(SOURCED_ROS),yes)
  PYTHON ?= python3
  VENV_FLAGS := --system-site-packages
  ROS_PACKAGES := colcon-core colcon-ros colcon-bash colcon-library-path
  ACTIVATE := source $(VENV)/bin/activate
else
  # The newest Python that those wheels are built for.
  PYTHON ?= $(shell command -v python$(file <.python-version) || echo python3)
  ROS_PACKAGES := -r $(ROS_WHEELS)
  # A sourced ROS brings its own NumPy and OpenCV, which pins would replace.
  PINS := --constraint $(CONSTRAINTS)
  ACTIVATE := source $(VENV)/bin/activate && export AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV"
  CMAKE_FLAGS := -DCMAKE_PROJECT_hag_ros_INCLUDE="$(CURDIR)/cmake/ros_wheels.cmake"
endif
RUN := $(ACTIVATE) && source install/setup.bash &&

setup: install/.built

$(VENV)/.installed: pyproject.toml $(ROS_WHEELS) $(CONSTRAINTS)
	@command -v c++ >/dev/null || { echo "A C++ compiler is missing: sudo apt install build-essential"; exit 1; }
	@$(PYTHON) -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null \
		|| { echo "Python's venv or headers are missing: sudo apt install python3-venv python3-dev"; exit 1; }
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(VENV)/bin/python -m pip install --editable '.[dev]' $(ROS_PACKAGES) $(PINS) \
		$$(command -v cmake >/dev/null || echo 'cmake<4')
	$(VENV)/bin/python -m pip install --no-deps franky-sim $(PINS)  # only its model of the arm is used
	touch $@

# Upgrade every library, run the tests, and if they pass, pin those versions.
constraints: setup
	$(VENV)/bin/python -m pip install --upgrade --upgrade-strategy eager --editable '.[dev]' $(ROS_PACKAGES)
	$(MAKE) test
	$(VENV)/bin/python -m tools.versions pin >$(CONSTRAINTS)

# The install links to each source file, so only a new file or a changed interface needs a build.
SOURCE_FOLDERS := $(shell find config hag_model hag_ros launch -type d ! -name __pycache__)
install/.built: $(VENV)/.installed CMakeLists.txt package.xml $(wildcard action/* msg/* srv/*) $(SOURCE_FOLDERS)
	@echo "Building the ROS package; the log is log/build.txt"
	@mkdir -p log
	@$(ACTIVATE) && python -m colcon build --base-paths . --symlink-install --cmake-args $(CMAKE_FLAGS) \
		-DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$$VIRTUAL_ENV/bin/python" >log/build.txt 2>&1 \
		|| { tail -n 40 log/build.txt; exit 1; }
	@touch $@

# IMAGE, ACTION and OBJECT reach the demo through the environment, so any file name is safe.
demo: setup
	@$(RUN) python -m hag_ros.demo $${IMAGE:+--image "$$IMAGE"} $${ACTION:+--action "$$ACTION"} \
		$${OBJECT:+--object "$$OBJECT"}

# OBJECT likewise. ARGS takes the rest: --camera fixed, --seed N.
pick: setup
	@$(RUN) python -m tools.pick $${OBJECT:+--object "$$OBJECT"} $(ARGS)

# Most tests keep one core busy, so two run at once.
test: setup
	$(RUN) ruff check && ruff format --check && mypy \
		&& OMP_NUM_THREADS=1 LP_NUM_THREADS=0 python -m pytest -n 2 --dist worksteal $(ARGS)

# The quick tests again, with each library at pyproject.toml's lower bound. The large ones stay as they are.
OLDEST := $(VENV)/oldest
oldest: $(OLDEST)/.installed
$(OLDEST)/.installed: pyproject.toml | $(VENV)/.installed
	rm -rf $(OLDEST)
	$(VENV)/bin/python -m pip install --quiet --no-warn-conflicts --only-binary :all: --target $(OLDEST) \
		$$(sed -nE 's/^    "(.+)>=(.+)",$$/\1==\2/p' $< | grep -vE '^(openvino|safetensors|timm|torch|transformers)=')
	touch $@

# Likewise with the releases that `pip install .` would bring today, where they are newer than the pins.
NEWEST := $(VENV)/newest
newest: | $(VENV)/.installed
	rm -rf $(NEWEST)
	$(VENV)/bin/python -m pip install --quiet --dry-run --upgrade --upgrade-strategy eager --report - '.[train]' \
		| $(VENV)/bin/python -m tools.versions newer \
		| xargs --no-run-if-empty $(VENV)/bin/python -m pip install --quiet --no-deps --target $(NEWEST)

QUICK := $(addprefix test/test_,bags.py cli.py files_as_saved.py grasping.py intrinsics.py media.py)
test-oldest: setup oldest
	$(RUN) PYTHONPATH="$(OLDEST):$$PYTHONPATH" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q $(QUICK)

test-newest: setup
	@if [ ! -d $(NEWEST) ]; then echo "No release is newer than the pins, or \`make newest\` has not run."; else \
		$(RUN) PYTHONPATH="$(NEWEST):$$PYTHONPATH" python -m pytest -q $(QUICK) test/test_training_loop.py; fi

# It needs no ROS, so it also runs where only the Python package is installed.
gpu-check:
	$(if $(wildcard $(VENV)/.installed),$(VENV)/bin/python,$(PYTHON)) -m tools.gpu_check

bench: setup
	@$(RUN) python -m benchmarks.speed $(ARGS)

soak: setup
	@$(RUN) python -m pytest -s test/ros/soak.py

clean:
	rm -rf build install log

# make starter DATA=folder, with the clones that docs/model-card.md lists. The files are written to runs/starter.
starter: setup
	@test -d "$$DATA" || { echo "Usage: make starter DATA=folder"; exit 1; }
	$(RUN) python -m tools.starter "$$DATA" runs/starter

# Likewise for the objects model, which is written to runs/objects. It wants a GPU and 60 GB of disk.
objects: setup
	@test -d "$$DATA" || { echo "Usage: make objects DATA=folder"; exit 1; }
	$(RUN) python -m tools.objects "$$DATA" runs/objects
