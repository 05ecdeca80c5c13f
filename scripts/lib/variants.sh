# shellcheck shell=bash disable=SC2034,SC2154 # its variables are shared with scripts/test
# The variants of scripts/test. Each prepare_ function installs, builds, and sets what it must of:

folder=$root/build/test
cache=$root/build/cache
usual_files=() # those to run if none is named; by default, all
unshuffled=^$  # matches those of them that the shuffled pass leaves out
wrapper=()     # the command that the interpreter runs under
cross_target=sm_90

# build_specs [CMAKE OPTION...]: assertions are on, so no variant shares the folder of scripts/run.
build_specs() {
  install_missing
  build "$folder" -DGPUGRAPH_ASSERTIONS=ON "$@"
  quietly cmake --build "$folder" -j "$jobs" --target spec-hosts || die "the C hosts did not build"
}

prepare_plain() { build_specs; }

# build_sanitized NAME RUNTIME FLAGS. The runtime must be a process's first library, so the stock
# interpreter gets a stand-in that preloads it. The cache is its own, so that compiling is checked too.
build_sanitized() {
  folder=$root/build/$1 cache=$root/build/$1/cache device=cpu
  build_specs -DCMAKE_C_COMPILER=gcc -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_FLAGS="-O1 -g -fno-omit-frame-pointer $3"
  mkdir -p "$folder/bin"
  gcc -shared -fPIC spec/support/no_preload.c -o "$folder/bin/no_preload.so"
  printf '#!/bin/sh\nLD_PRELOAD=%q exec %q "$@"\n' "$(gcc -print-file-name="$2"):$folder/bin/no_preload.so" \
    "$(command -v lua5.4)" >"$folder/bin/lua5.4"
  chmod +x "$folder/bin/lua5.4"
  export PATH=$folder/bin:$PATH GPUGRAPH_SPEC_SANITIZER=$1
  : "${GPUGRAPH_SPEC_TIMEOUT:=900}"
}

# Shuffling changes when work runs and memory is freed, so only specs about those are worth it here.
prepare_address() {
  ((${#files[@]})) ||
    unshuffled='^spec/((buffer|code|cpu|ops|project|saved|tools)/|stress/(allocation_failure|limits))'
  build_sanitized address libasan.so "-fsanitize=address,undefined -fno-sanitize-recover=all"
}

prepare_thread() {
  usual_files=(spec/host/{host_process,embedding,dlpack}_spec.lua spec/project/analyzer_spec.lua
    spec/device/stream_spec.lua spec/graph/{lifetime,control}_spec.lua)
  build_sanitized thread libtsan.so -fsanitize=thread
}

# Reports go to files, so that one fails the run even if its process was expected to fail. Specs
# crash on purpose, and ask for more memory than there is.
report_to() {
  local common=log_path=$1:allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0
  # LeakSanitizer guesses the extent of a loaded library's thread-local block, and can crash on it.
  export ASAN_OPTIONS=$common:detect_leaks=1:intercept_tls_get_addr=0
  export UBSAN_OPTIONS=$common:print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$root/spec/support/leaks.txt:print_suppressions=0
  export TSAN_OPTIONS=$common:die_after_fork=0:suppressions=$root/spec/support/races.txt
}

# Prints the reports in the files that start with $1, and fails if there is none.
show_reports() {
  local reports
  mapfile -t reports < <(grep -slE 'ERROR: |fatal error|WARNING: ThreadSanitizer|runtime error: ' "$1".*)
  ((${#reports[@]})) && echo "FAILED: a sanitizer reports" && head -n 120 "${reports[@]}"
}

# Specs provoke API errors on purpose. Files take turns: under the tool, any WHILE node faults if
# another process is using the GPU, also in plain CUDA (13.0, driver 580).
prepare_cuda() {
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  has_tool compute-sanitizer || die "compute-sanitizer, of the CUDA Toolkit, is not on the path"
  [[ $device == cuda* ]] || device=cuda
  wrapper=(compute-sanitizer --tool memcheck --error-exitcode 99 --report-api-errors no
    --target-processes application-only --print-limit 5 --launch-timeout 60)
  options+=(--exclude-tags=huge)
  export GPUGRAPH_SPEC_SANITIZER=cuda GPUGRAPH_SPEC_BUDGET=${GPUGRAPH_SPEC_BUDGET:-20}
  export GPUGRAPH_MODEL_PROGRAMS=${GPUGRAPH_MODEL_PROGRAMS:-40}
  export GPUGRAPH_MODEL_FUSED_PROGRAMS=${GPUGRAPH_MODEL_FUSED_PROGRAMS:-3}
  export GPUGRAPH_MODEL_MERGED_PROGRAMS=${GPUGRAPH_MODEL_MERGED_PROGRAMS:-6}
  : "${GPUGRAPH_SPEC_TIMEOUT:=$((GPUGRAPH_SPEC_BUDGET + 30))}"
  build_specs
  jobs=1
}

# A clean run means something only if the tool sees into our graphs.
sees_planted_fault() {
  local output
  output=$(timeout -k 5 30 "${wrapper[@]}" "$folder/gpugraph" --device "$device" -e '
    local k = gpu.kernel "__global__ void planted(float *y) { y[1LL << 36] = 1; }" {grid = 1, block = 1}
    local y = gpu.zeros(1)
    gpu.graph(function() k(y) end):replay()
    pcall(gpu.sync)' 2>&1 </dev/null)
  if grep -q 'Invalid __global__ write' <<<"$output"; then
    echo "compute-sanitizer sees a planted fault"
  else
    printf 'FAILED: compute-sanitizer missed a planted fault\n%s\n' "$output"
    return 1
  fi
}

# The examples and the benchmark are long programs, which test no line on purpose.
prepare_coverage() {
  folder=$root/build/coverage device=cpu
  mapfile -t usual_files < <(find spec -name '*_spec.lua' ! -name 'examples_*' ! -name 'bench_*' | sort)
  need gcovr has_tool gcovr
  build_specs -DCMAKE_C_COMPILER=gcc -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_FLAGS="--coverage -fprofile-update=atomic" \
    -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--exclude-libs,libgcov.a
  find "$folder" -name '*.gcda' -delete
  : "${GPUGRAPH_SPEC_TIMEOUT:=900}"
}

# Fails if either layer is below $1 per cent.
report_coverage() {
  local layer status=0
  for layer in core lua; do
    gcovr --root "$root" --filter "src/$layer/" --fail-under-line "$1" --output "$folder/$layer.txt" \
      "$folder"/CMakeFiles/gpugraph-*.dir/src/$layer || status=1
    awk -v name="src/$layer" '$1 == "TOTAL" {printf "%s: %d of %d lines ran (%.1f%%)\n", name, $3, $2,
      100 * $3 / $2}' "$folder/$layer.txt"
  done
  say "the lines that did not run are listed in ${folder#"$root/"}/{core,lua}.txt"
  return $status
}

prepare_oldest() {
  local toolkit=$root/build/cuda-12.4
  conda_install "$toolkit" cuda-version=12.4 cuda-{nvcc-tools,cudart-dev,driver-dev,nvrtc-dev,nvtx-dev}
  folder=$root/build/oldest cross_target=sm_80
  usual_files=(spec/code/{argument,compile,existing_files}_spec.lua spec/ops/{random,reduce}_spec.lua
    spec/{graph/control,cpu/corpus,plan/fusion,stress/model,released/released}_spec.lua)
  build_specs -DGPUGRAPH_WERROR=ON -DCUDAToolkit_ROOT="$toolkit"
  CUDA_HOME=$toolkit/targets/$(uname -m)-linux
  export CUDA_HOME GPUGRAPH_CUDA_VERSION=12040 GPUGRAPH_CUDA_ARCH=sm_80 GPUGRAPH_CPU_SWITCH=0
  grep -qF "$toolkit" "$folder/compile_commands.json" || die "CMake did not take CUDA 12.4's headers"
  grep -qiE '^ *nvrtc: *12\.4' <<<"$("$folder/gpugraph" --info)" || die "NVRTC 12.4 is not the one in use"
}
