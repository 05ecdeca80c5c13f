-- From the top of a checkout: luarocks --lua-version 5.4 make scripts/package/gpugraph-scm-1.rockspec
rockspec_format = "3.0"
package = "gpugraph"
version = "scm-1"
source = {url = "git+file://."} -- required, though `luarocks make` fetches nothing

description = {
  summary = "Compile CUDA C kernels from Lua, compose them into graphs and replay them",
  license = "MIT",
  labels = {"cuda", "gpu"},
}

supported_platforms = {"linux"}
dependencies = {"lua >= 5.4, < 5.5"}
-- Install the optional libraries of docs/installing.md first: a rock lacks the features of the rest.
external_dependencies = {
  DLPACK = {header = "dlpack/dlpack.h"},
  PNG = {header = "png.h"},
  XXHASH = {header = "xxhash.h"},
}

build = {
  type = "cmake",
  variables = {
    CMAKE_BUILD_TYPE = "Release",
    CMAKE_INSTALL_PREFIX = "$(PREFIX)",
    CMAKE_PREFIX_PATH = "$(DLPACK_DIR);$(PNG_DIR);$(XXHASH_DIR)",
    GPUGRAPH_INSTALL_MODULEDIR = "$(LIBDIR)",
    GPUGRAPH_PROGRAM = "OFF",
    GPUGRAPH_ROCK = "ON",
    LUA_INCLUDE_DIR = "$(LUA_INCDIR)",
  },
}
