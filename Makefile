# A thin front for CMake. The variables may be set on the command line.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600
NVCC = $$(sed -n 's/^PTXEMU_NVCC:[A-Z]*=//p' $(BUILD)/CMakeCache.txt)

.PHONY: all configure install package wheel demo test-programs test test-threads test-toolchains test-gpu bench fuzz lint clean

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target ptxemu

configure:
	@scripts/install-dependencies
	cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	@scripts/install-dependencies --package
	cpack --config $(BUILD)/CPackConfig.cmake

wheel:
	@scripts/install-dependencies --wheel
	PYTHONPATH=$(CURDIR)/.builders python3 -m pip wheel . --no-build-isolation --wheel-dir $(BUILD)/packages -Cbuild-dir=$(BUILD)/wheel

# The example has a bug, so the demo fails unless ptxemu finds an error.
demo: all
	"$(NVCC)" -arch=sm_90 -lineinfo -g examples/normalize.cu -o $(BUILD)/normalize
	$(BUILD)/bin/ptxemu run -- $(BUILD)/normalize; test $$? -eq 1

test-programs: configure
	@scripts/install-dependencies --test
	cmake --build $(BUILD) --parallel $(JOBS)

test: test-programs
	PTXEMU_CACHE=$(abspath $(BUILD))/code-cache ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

test-threads:
	$(MAKE) test-programs BUILD=$(BUILD)/threads CMAKE_FLAGS="-DCMAKE_BUILD_TYPE=None -DPTXEMU_TSAN=ON"
	scripts/test-threads $(BUILD)/threads --parallel $(JOBS)

test-toolchains:
	@scripts/install-dependencies --toolchains
	scripts/test-toolchains $(BUILD)/toolchains --parallel $(JOBS)

# Needs an NVIDIA GPU of compute capability 9.0.
test-gpu: all
	PYTHONPATH=tests python3 -B tests/gpu/gpu_test.py $(BUILD)/bin/ptxemu "$(NVCC)"

bench: all
	python3 bench/measure.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	python3 -B bench/tracing.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	python3 -B bench/debugger.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	python3 -B bench/accuracy.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	python3 -B bench/interfaces.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	python3 -B bench/order_checks.py $(BUILD)/bin/ptxemu --nvcc "$(NVCC)"
	"$(NVCC)" -O2 -gencode arch=compute_90a,code=compute_90a bench/tensor_gemm.cu -o $(BUILD)/tensor_gemm
	$(BUILD)/bin/ptxemu run --threads 1 --engine interpreter -- $(BUILD)/tensor_gemm
	"$(NVCC)" -O2 -arch=sm_90 bench/launches.cu -o $(BUILD)/launches
	$(BUILD)/bin/ptxemu run -- $(BUILD)/launches
	"$(NVCC)" -O2 -arch=sm_90 -lineinfo bench/poison.cu -o $(BUILD)/poison
	! $(BUILD)/bin/ptxemu run --threads 1 -- $(BUILD)/poison 2>/dev/null  # it has findings
	"$(NVCC)" -O2 -arch=sm_90 -lineinfo bench/thrust_sort.cu -o $(BUILD)/thrust_sort
	for engine in interpreter jit auto; do $(BUILD)/bin/ptxemu run --threads 1 --engine $$engine -- $(BUILD)/thrust_sort; done
	"$(NVCC)" -O2 -arch=sm_90 bench/library_calls.cu -lcublas -lopenblas -o $(BUILD)/library_calls
	for threads in 1 $(JOBS); do OPENBLAS_NUM_THREADS=$$threads $(BUILD)/bin/ptxemu run --threads $$threads -- $(BUILD)/library_calls; done
	@scripts/install-dependencies --test
	.frameworks/bin/pip install --quiet transformers
	.frameworks/bin/python bench/operators.py $(BUILD)/bin/ptxemu
	.frameworks/bin/python bench/triton_kernels.py $(BUILD)/bin/ptxemu

fuzz: configure
	@scripts/install-dependencies --fuzz
	cmake -S . -B $(BUILD)/fuzzing -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=None -DPTXEMU_FUZZ=ON
	cmake --build $(BUILD)/fuzzing --parallel $(JOBS) --target fuzzers
	fuzz/readers/run $(BUILD)/fuzzing "$(NVCC)" $(FUZZ_SECONDS)

lint: configure
	@scripts/install-dependencies --lint
	scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD)
