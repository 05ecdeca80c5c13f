-- What cannot be saved, and files that cannot be loaded.
local container = require "spec.saved.container"
local files = require "spec.support.files"
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local lfs = require "lfs"
local saved = require "spec.saved"
local support = require "spec.support"

local launch, raises = kernels.launch, support.raises

local function sample()
  local x, y = gpu.buffer {1, 2, 3}, gpu.zeros(3)
  return saved.file(gpu.graph(function()
    launch.saxpy(gpu.param("a", 2) + 1, x, y)
    gpu.if_(y:narrow(1, 1), function() x:fill(0) end)
  end, {name = "sample"}), {buffers = {y = y}})
end

local function refuses(path, ...)
  raises(function() gpu.load(path) end, "cannot load", path, ...)
end

describe("g:save", function()
  it("refuses a Lua step, by its name and line, also in a nested graph", function()
    local inner = gpu.graph(function() gpu.host(print, {name = "report"}) end)
    for _, g in ipairs {inner, gpu.graph(function() inner:replay() end)} do
      local message = raises(function() saved.file(g) end, "cannot save", "'report'", "Lua step")
      assert.truthy(message:find "refusal_spec.lua:%d+: a Lua step", message)
    end
  end)

  it("refuses an address that is passed as data", function()
    local x = gpu.zeros(2, "int32")
    local holder = gpu.buffer(string.pack("i8", x.address), "int32")
    local g = gpu.graph(function()
      kernels.add_int {grid = 1, block = 1, reads = {x}, name = "chase"} (0, holder)
    end)
    raises(function() saved.file(g) end, "'chase'", "'y' holds an address")
  end)

  it("refuses an address that a kernel has left in a variable", function()
    local source = [[
      __device__ float table[2] = {1, 2};
      __device__ float *cursor = table;
      __global__ void step(bool keep, float *y) { *y = *cursor; cursor = keep ? y : cursor + 1; }]]
    for _, keep in ipairs {false, true} do
      local step, y = gpu.kernel(source), gpu.zeros(1)
      local g = gpu.graph(function() step {grid = 1, block = 1} (keep, y) end)
      support.holds(saved.replayed(saved.reloaded(g, {y = y}), 2).buffers.y, {keep and 1 or 2})
      raises(function() saved.file(saved.replayed(g)) end, "variable 'cursor' holds an address")
    end
  end)

  it("refuses names that mean nothing, or two things", function()
    local y, closed = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function() launch.add(gpu.param("y", y), 1) end)
    local function with(buffers) return function() saved.file(g, {buffers = buffers}) end end
    closed:close()
    raises(with {y}, "each key of 'buffers'")
    raises(with {a = 5}, "'a' of 'buffers' must be a buffer")
    raises(with {a = closed}, "closed")
    raises(with(y), "table of buffers by name")
    raises(with {y = gpu.zeros(1)}, "buffer 'y'", "a param has that name")
    gpu.graph(function() raises(with {t = y + y}, "buffer 't'", "temporary") end)
    g:record(function() raises(with {}, "still being recorded") end)
  end)

  it("takes any name for a buffer, even one that the container has a use for", function()
    local buffers = {}
    for i, name in ipairs {"", "__metadata__", "gpugraph.code", "buffer.1", "\xff", 'a"\\\n'} do
      buffers[name] = gpu.full(1, i)
    end
    local loaded = saved.reloaded(gpu.graph(), buffers).buffers
    for name, b in pairs(buffers) do assert.equal(b:item(), loaded[name]:item()) end
  end)

  it("leaves the old file whole, and nothing beside it, if it fails", function()
    local path = sample()
    local before = support.read_file(path)
    raises(function() saved.file(gpu.graph(function() gpu.host(print) end)) end, "Lua step")
    local result = support.execute {"sh", "-c", 'trap "" XFSZ; ulimit -f 4000; exec "$@"', "sh",
      support.build .. "/gpugraph", "-e",
      ("gpu.graph():save(%q, {buffers = {x = gpu.zeros(1 << 21)}})"):format(path)}
    support.contains(result.stderr, "cannot save", "too large")
    assert.is_true(before == support.read_file(path))
    for name in lfs.dir(files.path "") do
      assert.truthy(name:find "^%.%.?$" or name == "graph.gpugraph", name)
    end
    raises(function() gpu.graph():save(files.path "no/g.gpugraph") end, "cannot save", "No such")
  end)
end)

describe("gpu.load of a graph", function()
  it("knows the name in any case, or the format", function()
    local bytes = support.read_file(sample())
    assert.equal("sample", files.load("G.GPUGRAPH", bytes).name)
    assert.equal("sample", files.load("g.bin", bytes, {format = "gpugraph"}).name)
    raises(function() gpu.load(sample(), {pinned = true}) end, "only the option 'device'")
    raises(function() gpu.load(sample(), "uint8") end, "a .gpugraph file by its", "no dtype")
  end)

  it("reads raw bytes under that name, if it is given their dtype", function()
    for _, b in ipairs {gpu.zeros(4), gpu.buffer {1, 2, 3}} do
      local bytes = files.saved("b.gpugraph", b)
      assert.equal(b:bytes(), files.load("b.gpugraph", bytes, "float32"):bytes())
      files.refuses("b.gpugraph", bytes, "g:save did not write it", "need a dtype")
    end
  end)

  it("refuses what is no saved graph", function()
    refuses(files.path "absent.gpugraph", "No such file")
    files.refuses("g.gpugraph", "", "truncated")
    files.refuses("g.gpugraph", "local gpu = require 'gpugraph'", "not a")
    files.refuses("g.gpugraph", string.pack("<s8", "{}"), "has no saved graph")
  end)

  it("refuses a file that is cut short, or has more at its end", function()
    local bytes = support.read_file(sample())
    for _, size in ipairs {4, 8, 100, 1000, #bytes // 2, #bytes - 1} do
      files.refuses("g.gpugraph", bytes:sub(1, size), "truncated")
    end
    files.refuses("g.gpugraph", bytes .. "\0", "gap")
  end)

  it("finds a changed bit in any part", function()
    local path = sample()
    local bytes, file = support.read_file(path), container.read(path)
    local function flipped(at)
      return bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 1) .. bytes:sub(at + 1)
    end
    for at = 1, file[2].at - 1, 3 do files.refuses("g.gpugraph", flipped(at)) end
    for _, tensor in ipairs(file) do
      for _, at in ipairs {tensor.at, tensor.at + #tensor.bytes - 1} do
        files.refuses("g.gpugraph", flipped(at), "damaged", "checksum")
        raises(function() gpu.info(files.path "g.gpugraph") end, "damaged", "checksum")
      end
    end
  end)

  it("refuses a newer version by name, whatever else has changed", function()
    files.refuses("g.gpugraph", string.pack("<s8", '{"__metadata__": {"gpugraph": "2"}}'),
      "version 2", "up to version 1")
  end)

  it("names a part that a newer version has added", function()
    for _, case in ipairs {
      {'"kind":"fill"', '"kind":"teleport"', "kind of node 'teleport'"},
      {'"kind":"add"', '"kind":"xor"', "kind of term 'xor'"},
      {'"kind":"buffer"', '"kind":"surface"', "kind of value 'surface'"},
      {'"kind":"fill"', '%0,"options":{"gently":1}', "option 'gently'"},
      {'("storage":%d+,"dtype":)"float32"', '%1"float8"', "dtype 'float8'"},
      {'{"record":"end"}', '{"record":"pause"}\n%0', "record 'pause'"},
    } do
      refuses(container.edit(sample(), case[1], case[2]), case[3], "does not know")
    end
  end)

  it("refuses a texture with an option that a newer version has added", function()
    local path = support.write_file(files.path "t.gpugraph",
      support.read_file "spec/saved/frozen/1/kernels.gpugraph")
    refuses(container.edit(path, '("kind":"integer","value":)15}', "%1143}"), "texture",
      "does not know")
  end)

  it("passes over a key that it does not know", function()
    local path = container.edit(sample(), '"kind":"fill"', '%0,"colour":"red"')
    support.holds(saved.replayed(gpu.load(path)).buffers.y, {3, 6, 9})
  end)

  it("checks the nodes as recording does", function()
    for _, case in ipairs {
      {'("storage":%d+,"dtype":)"float32"', '%1"int32"', "node 'saxpy'", "parameter 3 'x'"},
      {'"kernel":"saxpy"', '"kernel":"saxby"', "saxby"},
      {'"shape":%[1%]', '"shape":[2]', "node 'if'", "one"},
      {'"shape":%[3%]', '"shape":[4]', "malformed", "'values'"},
      {'"storage":%d+', '"storage":99', "malformed", "'storage'"},
      {'{"record":"end"}\n{"record":"buffer".*', "", "ends too soon"},
      {'"bytes":12', '"bytes":16', "does not fit"},
    } do
      refuses(container.edit(sample(), case[1], case[2]), table.unpack(case, 3))
    end
  end)
end)

describe("the program, given a saved graph,", function()
  it("lists its targets, params, buffers and nodes", function()
    local listing = support.output_of(support.gpugraph {sample()})
    support.contains(listing, "sample: 3 nodes, 24 bytes of contents, format 1\ntargets: ",
      "params:\n  a = 2\nbuffers:\n  y: float32[3]\nnodes:\n  saxpy (kernel, ", "\n  if (",
      "\n    fill (")
  end)

  it("opens it in the REPL with -i", function()
    for _, arguments in ipairs {{"-i", sample()}, {sample(), "-i"}} do
      local result = support.gpugraph(arguments, {stdin = "g:replay {a = 9}\ng.buffers.y[3]\n"})
      support.contains(support.output_of(result), "loaded as g", "30")
    end
  end)

  it("fails for a damaged one", function()
    local result = support.gpugraph {support.write_file(files.path "g.gpugraph", "abc")}
    assert.equal(1, result.status)
    support.contains(result.stderr, "truncated")
  end)
end)
