# shellcheck shell=bash
# What run, test and lint share: getting the tools, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
jobs=$(nproc)
python_packages=$root/build/python
missing=()
extras=()
optional=()

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() {
  say "$@"
  exit 1
}

has_tool() { command -v "$1" >/dev/null; }
has_rock() { lua5.4 -e "require '$1'" 2>/dev/null; }

# The first interpreter on the path need not be the one that Debian's packages serve.
has_python_package() { { python3 -c "import $1" || /usr/bin/python3 -c "import $1"; } 2>/dev/null; }

# Looks where the compiler and CMake would.
has_header() {
  local prefix prefixes flags=()
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do flags+=(-I "$prefix/include"); done
  "${CC:-cc}" "${flags[@]}" -E -x c - <<<"#include <$1>" &>/dev/null
}

has_lua_headers() {
  has_header lua5.4/lua.h || has_header lua54/lua.h || has_header lua.h
}

# need PACKAGE TEST...: notes Debian's PACKAGE as missing unless TEST passes.
need() { "${@:2}" || missing+=("$1"); }

# Like need, for what only one feature uses: it comes along with other packages, never by itself.
want() { "${@:2}" || extras+=("$1"); }

# Like need, for what gpugraph or its specs can do without: failing to install it stops nothing.
prefer() { "${@:2}" || optional+=("$1"); }

need_for_running() {
  need gcc has_tool "${CC:-cc}"
  need g++ has_tool "${CXX:-c++}"
  need libc6-dev has_header stdio.h
  need cmake has_tool cmake
  need make has_tool make
  need lua5.4 has_tool lua5.4
  need liblua5.4-dev has_lua_headers
  need libxxhash-dev has_header xxhash.h
  need libpng-dev has_header png.h
  need libedit-dev has_header histedit.h
  need libdlpack-dev has_header dlpack/dlpack.h
  prefer libjansson-dev has_header jansson.h
  prefer libjpeg-dev has_header jpeglib.h
  prefer libkissfft-dev has_header kissfft/kiss_fft.h
  prefer libopenblas-dev has_header openblas_config.h
  prefer libsndfile1-dev has_header sndfile.h
  prefer libzip-dev has_header zip.h
  want graphviz has_tool dot
}

# Any MPI will do. scripts/run installs none, since whoever runs ranks has chosen theirs.
need_for_ranks() {
  need libopenmpi-dev has_tool mpicc
  need openmpi-bin has_tool mpirun
}

has_libfuzzer() {
  clang -fsanitize=fuzzer,address -x c - -o /dev/null &>/dev/null <<<'int LLVMFuzzerTestOneInput;'
}

need_for_fuzzing() {
  need clang has_tool clang
  need libclang-rt-dev has_libfuzzer
}

# apt_install PACKAGE...: says what to do by hand if it fails.
apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ! has_tool apt-get; then
    say "please install what Debian calls: $*"
    return 1
  elif ((EUID != 0)) && ! has_tool sudo; then
    say "please run as root: apt-get install $*"
    return 1
  fi
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "installing $*"
  { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "$@"; } </dev/null >&2 && return
  say "could not install: $*"
  return 1
}

# Optional packages that could not be had are noted, so that not every run asks for them again.
install_missing() {
  local note=$root/build/not-installed package wanted=()
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}" "${extras[@]}" || exit 1
  for package in "${optional[@]}"; do grep -qsxF "$package" "$note" || wanted+=("$package"); done
  ((${#wanted[@]})) || return 0
  if apt_install "${wanted[@]}"; then
    mapfile -t optional < <(printf '%s\n' "${optional[@]}" | grep -sxFf "$note")
  else
    say "going on without the features that need them; remove $note to try again"
    mkdir -p "$root/build"
    printf '%s\n' "${wanted[@]}" >>"$note"
  fi
}

# pip_prefer PACKAGE: like prefer, but at once, for what Debian lacks. It goes in $python_packages.
pip_prefer() {
  local note=$root/build/not-installed python
  if has_python_package "$1" || grep -qsxF "$1" "$note"; then return; fi
  say "installing $1 in $python_packages"
  for python in python3 /usr/bin/python3; do
    "$python" -m pip install --no-deps --retries 1 --target "$python_packages" "$1" &>/dev/null && return
  done
  say "going on without $1; remove $note to try again"
  echo "$1" >>"$note"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  printf '%s\n' "$output" >&2
  return 1
}

# configure FOLDER [CMAKE OPTION...]
configure() { quietly cmake -S "$root" -B "$@"; }

# build FOLDER [CMAKE OPTION...]: the options are noted, so that a folder that was made with others
# is configured again. So is one that was made before an optional library, or MPI, came.
build() {
  local folder=$1 wanted
  settings="${*:2} without ${optional[*]}, with $(command -v mpicc || true)"
  if [[ ! -x $folder/gpugraph || $(cat "$folder/options" 2>/dev/null) != "$settings" ]]; then
    say "building in $folder"
    configure "$folder" "${@:2}" || die "CMake failed"
    echo "$settings" >"$folder/options"
  fi
  quietly cmake --build "$folder" -j "$jobs" || die "the build failed"
}

# conda_install FOLDER PACKAGE...: for what Debian lacks. The mark is left only by a whole install.
conda_install() {
  local mark=$1/installed names=${*:2}
  [[ ! -f $mark || $(<"$mark") != "$names" ]] || return 0
  has_tool micromamba || die "please install micromamba, to fetch $names from conda-forge"
  say "installing $names in $1"
  rm -rf "$1"
  quietly micromamba create -y -p "$1" -c conda-forge "${@:2}" ||
    die "could not fetch from conda-forge: $names"
  echo "$names" >"$mark"
}
