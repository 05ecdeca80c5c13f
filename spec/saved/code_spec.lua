-- Which code a load uses, and that with code in the file it looks for no compiler.
local container = require "spec.saved.container"
local files = require "spec.support.files"
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local saved = require "spec.saved"
local support = require "spec.support"

local launch, replayed = kernels.launch, saved.replayed

local function adding(options)
  local y = gpu.zeros(1)
  options.buffers = {y = y}
  return saved.file(gpu.graph(function() launch.add(y, 2) end), options)
end

local function without_compilers(code)
  local nowhere = support.temp_dir()
  return support.run(code, {env = {PATH = os.getenv "PATH", GPUGRAPH_CXX = nowhere .. "/c++",
    GPUGRAPH_CACHE = nowhere, GPUGRAPH_CROSS_COMPILE = false, GPUGRAPH_DEVICE = "cpu"}})
end

local REPLAY = "local g = gpu.load(%q); g:replay(); print(g.buffers.y[1])"

describe("a graph that was saved with code for the device", function()
  it("runs in a process that has no compiler and no cache", function()
    local path = adding {targets = {"cpu"}}
    assert.equal("2.0\n", support.output_of(without_compilers(REPLAY:format(path))))
  end)

  it("runs on a GPU in a process that cannot find NVRTC", function()
    support.only_on "cuda"
    local blinker = support.compile_c("spec/saved/no_nvrtc.c", "no_nvrtc.so", "-shared", "-fPIC")
    local code = REPLAY:format(adding {}) .. "print(pcall(gpu.kernel, '__global__ void k() {}'))"
    support.contains(support.output_of(support.run(code, {env = {LD_PRELOAD = blinker}})), "2.0\n",
      "libnvrtc")
  end)

  it("compiles nothing, wherever its params come to lie", function()
    local pool, y = gpu.arange(40), gpu.zeros(8)
    local path = saved.file(gpu.graph(function()
      local from, to = gpu.param("from", pool:narrow(1, 8)), gpu.param("to", pool:narrow(17, 8))
      gpu.map("y = x + a", {y = to, x = from, a = gpu.param("a", 1.0)})
      gpu.map("y = x + a", {y = y, x = pool:narrow(gpu.param("at", 17), 8), a = 0.5})
    end), {buffers = {pool = pool, y = y}})
    saved.run_afresh(([[
      local g = gpu.load(%q)
      local pool, y = g.buffers.pool, g.buffers.y
      for _, case in ipairs {{1, 17, 17}, {2, 18, 18}, {2, 18, 19}, {9, 9, 9}, {1, 17, 30}} do
        local from, to, at = table.unpack(case)
        local expected = pool:totable()
        for i = 0, 7 do expected[to + i] = expected[from + i] + at end
        g:replay {from = pool:narrow(from, 8), to = pool:narrow(to, 8), at = at, a = at}
        for i = 0, 7 do assert(y[i + 1] == expected[at + i] + 0.5, table.concat(case, " ")) end
      end
      assert(testing.counts().compiles == 0)]]):format(path))
  end)

  it("is saved again with no compiler, wherever its params have come to lie", function()
    local m = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
    local path = saved.file(gpu.graph(function()
      m:at(gpu.param("to", 1)):assign(m:at(2) + 1)
    end), {buffers = {m = m}, targets = {"cpu"}})
    assert.equal("7.0\n7.0\n8.0\n", support.output_of(without_compilers(([[
      local path = %q
      for _, to in ipairs {2, 1, 2} do
        local g = gpu.load(path)
        g:replay {to = to}
        g:save(path)
        print(g.buffers.m[6])
      end]]):format(path))))
  end)

  it("compiles nothing when a product's factors come to be 0, or cease to", function()
    local x, w, y = gpu.full(16, 1), gpu.full({16, 2}, 1), gpu.full(2, 5)
    saved.run_afresh(([[
      local g = gpu.load(%q)
      for _, case in ipairs {{1, 1, 21}, {0, 2, 42}, {2, 0, 32}, {0, 0, 0}, {1, 0, 16}} do
        assert(replayed(g, {alpha = case[1], beta = case[2]}).buffers.y[2] == case[3])
      end
      assert(testing.counts().compiles == 0)]]):format(saved.file(gpu.graph(function()
      gpu.matmul(x, w, y, {alpha = gpu.param("alpha", 1), beta = gpu.param("beta", 0)})
    end), {buffers = {y = y}})))
  end)

  it("merges its launches as the original did", function()
    local x, y = gpu.full(300, 1), gpu.zeros(300)
    local original = gpu.graph(function()
      for _ = 1, 4 do launch.saxpy(gpu.param("a", 1), x, y) end
    end)
    saved.run_afresh(([[
      local g = gpu.load(%q)
      assert(replayed(g, {a = 2}).buffers.y[300] == 8)
      assert(g:stats().launched_nodes == %d and testing.counts().compiles == 0)]])
      :format(saved.file(original, {buffers = {y = y}}), original:stats().launched_nodes))
  end)
end)

describe("the targets of a saved graph", function()
  it("are by default the graph's device", function()
    support.contains(gpu.info(adding {}), support.backend == "cpu" and "targets: cpu\n" or "sm_")
  end)

  it("need no GPU, and the device compiles the source if it has none of them", function()
    saved.needs_nvrtc()
    local path = adding {targets = {"sm_80", "sm_90", "sm_80"}}
    support.contains(gpu.info(path), "targets: sm_80, sm_90\n")
    support.holds(replayed(gpu.load(path, {device = "cpu:1"})).buffers.y, {2})
    support.contains(without_compilers(REPLAY:format(path)).stderr,
      "no code for cpu, only for sm_80, sm_90", "GPUGRAPH_CXX")
  end)

  it("stay when it is saved again, unless an edit calls for new code", function()
    saved.needs_nvrtc()
    local path = adding {targets = {"sm_80", "cpu"}}
    local code = container.read(path)["gpugraph.code"].bytes
    local g = replayed(gpu.load(path, {device = "cpu"}))
    g:save(path)
    support.contains(gpu.info(path), "targets: sm_80, cpu\n")
    assert.is_true(code == container.read(path)["gpugraph.code"].bytes)
    g.nodes[1].kernel.module:reload "__global__ void add(int n, float value, float *y) { *y = 7; }"
    g:save(path)
    support.contains(gpu.info(path), "targets: cpu\n")
    support.holds(replayed(gpu.load(path, {device = "cpu"})).buffers.y, {7})
  end)

  it("serve a newer GPU through PTX", function()
    support.only_on "cuda"
    saved.run_afresh(([[
      assert(replayed(gpu.load(%q)).buffers.y[1] == 2 and testing.counts().compiles == 0)]])
      :format(adding {targets = {"sm_80"}}))
    local loaded = gpu.load(files.path "graph.gpugraph")
    support.contains(gpu.info(saved.file(loaded)), "targets: sm_80\n")
  end)

  it("are passed over if their code is for other internals", function()
    local path = adding {targets = {"cpu"}}
    container.edit(path, '"interface":"', '"interface":"old ')
    saved.run_afresh(([[
      assert(replayed(gpu.load(%q, {device = "cpu"})).buffers.y[1] == 2)
      assert(testing.counts().compiles > 0)]]):format(path))
    support.contains(without_compilers(REPLAY:format(path)).stderr,
      "only for cpu (for another version of gpugraph")
  end)

  it("are passed over if the machine cannot load their code", function()
    local path = adding {targets = {"cpu"}}
    local file = container.read(path)
    file["gpugraph.code"].bytes = file["gpugraph.code"].bytes:gsub("\127ELF", "\127ELK")
    container.write(path, file)
    saved.run_afresh(([[
      assert(replayed(gpu.load(%q, {device = "cpu"})).buffers.y[1] == 2)]]):format(path))
    support.contains(without_compilers(REPLAY:format(path)).stderr, "no use here", "GPUGRAPH_CXX")
  end)

  it("must be ones that exist", function()
    for _, target in ipairs {"cuda", "SM_90", "sm_", "sm_090", ("sm_9"):rep(20)} do
      support.raises(function() adding {targets = {target}} end, "unknown target", '"sm_90"')
    end
    support.raises(function() adding {targets = {}} end, "from 1 to 32 targets")
    support.raises(function() adding {targets = {90}} end, "each of 'targets'")
    support.raises(function() adding {target = "cpu"} end, "targets")
    saved.needs_nvrtc()
    support.raises(function() adding {targets = {"sm_11"}} end, "for sm_11")
    assert.is_nil(io.open(files.path "graph.gpugraph"))
  end)
end)
