#!/usr/bin/env bash
# scripts/lib/layers.sh ROOT [files]: checks that includes point down, in the named files (relative
# to ROOT) or in all of ROOT/src.
set -euo pipefail

# The folders of src, from the bottom up. A file includes only from its own line and earlier ones.
layers=(
  base
  compile/program
  compile/source
  compile
  compile/callable
  backend
  backend/cpu/compile
  "backend/cpu backend/cpu/check" # the runtime and its checks call each other
  backend/cpu/libraries
  backend/cuda/loader
  backend/cuda/nvrtc
  backend/cuda
  mpi
  backend/cuda/libraries
  core/device
  core/buffer
  core/file
  core/task
  core/code
  core/ops
  core/map
  core/merge
  core/graph
  core/array
  core/plan
  core/profile
  core
  core/saved
  lua/state
  lua/data
  lua/code
  lua/ops
  lua/graph
  lua/tools
  lua
  api
  cli
)

declare -A height
for index in "${!layers[@]}"; do
  for folder in ${layers[index]}; do height[src/$folder]=$index; done
done

# objection FILE NAME: sets `why` if FILE may not include NAME.
objection() {
  local file=$1 name=$2 from=${1%/*} path=src/$2
  [[ ! -f $from/$name ]] || path=$from/$name # the compiler looks beside the file first
  local to=${path%/*}
  why=
  if [[ /$name == */../* ]]; then
    why="a path may not have ../ in it"
  elif [[ $name =~ (^|/)(lua|lauxlib|lualib)\.h$ && ! -f $path ]]; then
    [[ $file =~ ^src/(api/lua\.c|lua/|cli/) ]] || why="only api/lua.c, lua and cli see Lua's headers"
  elif [[ $name =~ ^(cuda[a-zA-Z_]*|nvrtc)\.h$ ]]; then
    [[ $file == src/backend/cuda/* ]] || why="only backend/cuda sees CUDA's headers"
  elif [[ ! -f $path && ($name != */* || ! -d src/${name%%/*}) ]]; then
    return 0 # the system's, or gpugraph.h
  elif [[ $path == src/kernels/convert.h ]]; then
    [[ $file == src/base/dtype.c ]] || why="the host converts numbers through base/dtype.h"
  elif [[ $path == src/kernels/* ]]; then
    [[ $path == src/kernels/cpu/abi.h && $file == src/backend/cpu/* ]] ||
      why="of the kernels' files, the host has only convert.h, and cpu/abi.h only for the CPU back end"
  elif [[ $file == src/cli/* && $path != src/cli/* ]]; then
    why="cli sees only gpugraph.h"
  elif [[ $path =~ ^src/backend/[^/]+/ && $file != "${BASH_REMATCH[0]}"* ]]; then
    why="a back end's folders are its own"
  elif [[ ! -v height[$to] ]]; then
    why="$to is not in the list of layers"
  elif ((${height[$to]} > ${height[$from]})); then
    why="$to is above $from"
  fi
}

cd "${1:?usage: layers.sh ROOT [files]}"
files=("${@:2}")
((${#files[@]})) || mapfile -t files < <(find src -name '*.[ch]' | sort)

problems=()
((${#files[@]})) || problems+=("there are no sources in $1/src")
for file in "${files[@]}"; do
  [[ $file != src/kernels/* ]] || continue # CUDA C++, which is embedded and compiled at run time
  if [[ ! -v height[${file%/*}] ]]; then
    problems+=("$file: ${file%/*} is not in the list of layers")
    continue
  fi
  while IFS='<">' read -r start name _; do
    objection "$file" "$name"
    [[ -z $why ]] || problems+=("$file:${start%%:*}: includes $name, but $why")
  done < <(grep -nE '^\s*#\s*include\s*[<"]' "$file")
done

((${#problems[@]})) || exit 0
printf '%s\n' "Includes must point down the layers of scripts/lib/layers.sh:" "${problems[@]}" >&2
exit 1
