local lfs = require "lfs"
local support = require "spec.support"

local PROGRAM = [[
  local mod = gpu.module_file("main.cu", {include = {"first", "second"}, defines = {EXTRA = %d}})
  local out = gpu.zeros(1, "int32")
  mod:kernel "k" {threads = 1, block = 1} (out)
  io.write(out[1])]]

local Project = {}
Project.__index = Project

-- A kernel that stores VALUE + EXTRA, where VALUE comes from a nested header.
local function project()
  local self = setmetatable({folder = support.temp_dir()}, Project)
  self.cache = self.folder .. "/cache"
  self.env = {GPUGRAPH_CACHE = self.cache, GPUGRAPH_CROSS_COMPILE = false}
  assert(lfs.mkdir(self.folder .. "/first") and lfs.mkdir(self.folder .. "/second"))
  self:write("main.cu", '#include "outer.h"\n__global__ void k(int *o) { *o = VALUE + EXTRA; }')
  self:write("outer.h", "#include <inner.h>")
  self:write("second/inner.h", "#define VALUE 1")
  return self
end

function Project:write(name, text) return support.write_file(self.folder .. "/" .. name, text) end

function Project:run(extra)
  local result = support.run(PROGRAM:format(extra or 0), {cwd = self.folder, env = self.env})
  return tonumber(support.output_of(result))
end

-- The inode of each file in the cache, by path. Compiling again gives a file a new inode.
function Project:entries()
  local inodes = {}
  for name in lfs.dir(self.cache) do
    local path = self.cache .. "/" .. name
    if lfs.attributes(path, "mode") == "file" then inodes[path] = lfs.attributes(path, "ino") end
  end
  return inodes
end

-- Runs the program, and returns the one entry that this adds.
function Project:add(extra)
  local before = lfs.attributes(self.cache) and self:entries() or {}
  assert.equal(1 + extra, self:run(extra))
  local added = {}
  for path in pairs(self:entries()) do
    if not before[path] then table.insert(added, path) end
  end
  assert.equal(1, #added)
  return added[1]
end

describe("the compile cache", function()
  it("serves a second run from a private folder", function()
    local p = project()
    p:add(0)
    local entries = p:entries()
    assert.equal(1, p:run())
    assert.same(entries, p:entries())
    assert.equal("rwx------", lfs.attributes(p.cache, "permissions"))
  end)

  it("serves a copy of the library in another folder", function()
    local p = project()
    p:add(0)
    local entries = p:entries()
    support.output_of(support.execute {"cp", support.build .. "/gpugraph",
      support.build .. "/libgpugraph.so.0.1", support.build .. "/libgpugraph-runtime.so.0.1",
      p.folder})
    assert.equal("1", support.output_of(support.execute(
      {p.folder .. "/gpugraph", "-e", PROGRAM:format(0)}, {cwd = p.folder, env = p.env})))
    assert.same(entries, p:entries())
  end)

  it("is keyed by the library's source below the core", function()
    local copy = support.temp_dir()
    support.output_of(support.execute {"cp", "-r", "CMakeLists.txt", "include", "lua", "scripts",
      "spec", "src", "README.md", "LICENSE", copy})
    local function digest_after_editing(file)
      local path = copy .. "/src/" .. file
      support.write_file(path, support.read_file(path) .. "\n")
      support.output_of(support.execute {"cmake", "-S", copy, "-B", copy .. "/build",
        "-DGPUGRAPH_CUDA=OFF"})
      local generated = support.read_file(copy .. "/build/embedded_files.c")
      return assert(generated:match 'digest%[] = "(%x+)"')
    end
    local digest = digest_after_editing "core/lifecycle.c"
    assert.equal(digest, digest_after_editing "core/lifecycle.c")
    for _, file in ipairs {"base/embedded.h", "compile/source/prune.c", "kernels/indexing.h",
      "backend/cuda/nvrtc/pdl.c"} do
      local before = digest
      digest = digest_after_editing(file)
      assert.not_equal(before, digest, file)
    end
  end)

  it("lies under XDG_CACHE_HOME by default", function()
    local p = project()
    p.env.GPUGRAPH_CACHE, p.env.XDG_CACHE_HOME = false, p.folder .. "/xdg"
    p.cache = p.folder .. "/xdg/gpugraph"
    p:add(0)
  end)

  it("sees an edit to a nested header that keeps its size and time", function()
    local p = project()
    local header = p.folder .. "/second/inner.h"
    assert(lfs.touch(header, 1e9, 1e9))
    assert.equal(1, p:run())
    assert(lfs.touch(p:write("second/inner.h", "#define VALUE 2"), 1e9, 1e9))
    assert.equal(2, p:run())
  end)

  it("sees a new header that shadows the old one", function()
    local p = project()
    assert.equal(1, p:run())
    p:write("first/inner.h", "#define VALUE 3")
    assert.equal(3, p:run())
  end)

  it("sees an edit to a header that a macro names", function()
    local p = project()
    p:write("outer.h", "#define INNER <inner.h>\n#include INNER")
    assert.equal(1, p:run())
    p:write("second/inner.h", "#define VALUE 4")
    assert.equal(4, p:run())
  end)

  for damage, spoil in pairs {
    truncated = function(bytes) return bytes:sub(1, #bytes // 2) end,
    empty = function() return "" end,
    altered = function(bytes) return bytes:sub(1, 99) .. ("?"):rep(8) .. bytes:sub(108) end,
  } do
    it("rebuilds an entry that is " .. damage, function()
      local p = project()
      local entry = p:add(0)
      local spoilt = spoil(support.read_file(entry))
      support.write_file(entry, spoilt)
      assert.equal(1, p:run())
      assert.is_false(spoilt == support.read_file(entry))
    end)
  end

  it("does not take one program's entry for another's", function()
    local p = project()
    local first, second = p:add(0), p:add(10)
    support.write_file(second, support.read_file(first))
    assert.equal(11, p:run(10))
  end)

  it("serves eight processes that start on an empty folder", function()
    local p = project()
    local script = 'for i in 1 2 3 4 5 6 7 8; do "$0" -e "$1" || echo failed & done; wait'
    local result = support.execute({"sh", "-c", script, support.build .. "/gpugraph",
      PROGRAM:format(0)}, {cwd = p.folder, env = p.env})
    assert.equal("11111111", support.output_of(result))
    local entries = p:entries()
    assert.is_nil(next(entries, (assert(next(entries)))))
  end)

  it("evicts what was used longest ago, and only its own files", function()
    local p = project()
    local older, newer = p:add(0), p:add(1)
    local foreign = p:write("cache/notes.txt", "mine")
    assert(lfs.touch(foreign, 1, 1) and lfs.touch(older, 1e9, 1e9))
    assert(lfs.touch(newer, 1.1e9, 1.1e9))
    p.env.GPUGRAPH_CACHE_LIMIT = lfs.attributes(older, "size") * 5 // 2
    assert.equal(1, p:run(0))
    p:add(2)
    assert.is_nil(p:entries()[newer])
    assert.truthy(p:entries()[older] and p:entries()[foreign])
  end)

  it("only costs time when it cannot be written", function()
    local p = project()
    p.env.GPUGRAPH_CACHE = p.folder .. "/main.cu/cache"
    assert.equal(1, p:run())
  end)

  it("leaves alone a folder that others can write to", function()
    local p = project()
    support.output_of(support.execute {"mkdir", "-m", "777", p.cache})
    assert.equal(1, p:run())
    assert.same({}, p:entries())
    support.contains(support.gpugraph({"--info"}, {env = p.env}).stdout, "other users")
  end)
end)
