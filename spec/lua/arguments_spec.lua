local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local surface = require "spec.stress.misuse.surface"

local raises, holds, launch = support.raises, support.holds, kernels.launch

describe("every function and method", function()
  local graph = gpu.graph(function() gpu.empty(1):fill(1) end)
  local samples = {}
  for _, sample in ipairs {gpu.device(), gpu.stream(), gpu.event(), gpu.zeros(1), gpu.param("a", 1),
    kernels.module, kernels.add, kernels.add {threads = 1}, graph, graph.nodes[1], gpu.random(1)} do
    samples[getmetatable(sample).__name] = sample
  end
  surface.read "lua/gpugraph/definitions"

  local calls = {}
  for _, entry in ipairs(surface.entries(samples)) do
    local name, last = entry.name:match "[^.]*$", entry.parameters[#entry.parameters]
    local is_member = not entry.class
      or select(2, debug.getupvalue(getmetatable(samples[entry.class]).__index, 2))[name]
    local is_call = not entry.class or type(is_member) == "function"
    if is_call and not (last and last.name == "...") then table.insert(calls, entry) end
  end

  -- The arguments before `place` are nil.
  local function call(entry, place, ...)
    local arguments, first = {samples[entry.class]}, entry.class and 1 or 0
    table.move({...}, 1, select("#", ...), first + place, arguments)
    return entry.call(table.unpack(arguments, 1, first + place + select("#", ...) - 1))
  end

  it("is found", function() assert.is_true(#calls > 80) end)

  for _, entry in ipairs(calls) do
    local count = #entry.parameters
    it(entry.name .. " refuses more than its definition lists", function()
      local cause = entry.name == "Module.reload" and "only a source" or "too many arguments"
      for _, extra in ipairs {1.5, "int32", false, {}, gpu.zeros(1)} do
        raises(function() call(entry, count + 1, extra) end, cause)
      end
    end)

    local last = entry.parameters[count]
    if last and last.name == "options" then
      it(entry.name .. " refuses an unknown option", function()
        local first = {["gpu.benchmark"] = graph, ["gpu.load"] = "a.npy", ["Buffer.save"] = "a.npy",
          ["Graph.draw"] = "a.dot"}
        raises(function()
          if entry.name == "gpu.save" then gpu.save("a.npz", {}, {nonsense = 1}) end
          if first[entry.name] then call(entry, 1, first[entry.name], {nonsense = 1}) end
          call(entry, count, {nonsense = 1})
        end, "unknown option 'nonsense'")
      end)
    end
  end
end)

describe("an extra argument", function()
  it("is refused before anything happens, with the function's parameters", function()
    local m = gpu.zeros {2, 3}
    raises(function() m:reshape(3, 2):fill(-1) end, "Buffer:reshape(shape)", "got 2", "{2, 3}")
    raises(function() m:narrow(1, 1, 2) end, "Buffer:narrow(first, count, options?)", "{axis = 2}")
    raises(function() m:to("cpu:1", "float64") end, "same dtype")
    raises(function() m:sum {dim = 1} end, "unknown option 'dim'")
    raises(function() gpu.zeros(2, 3) end, "{2, 3}")
    raises(function() gpu.zeros(2, "unsigned int") end, "uint32")
    holds(m, {{0, 0, 0}, {0, 0, 0}})
  end)

  it("is ignored if it is nil, or the message of an assert", function()
    local x = gpu.zeros(2, nil, nil)
    holds(x:fill(assert(tonumber "3", "no number given")):clone(nil), {3, 3})
    holds(x:at(assert(tonumber "1", "no row given")):reshape(1), {3})
    holds(x:slice(1, assert(tonumber "1", "no row given")), {3})
    holds(x:at(1, nil):reshape(1), {3})
    raises(function() x:clone "two words" end, "too many")
  end)

  it("is no assert's message if it names a dtype", function()
    local m = gpu.zeros {2, 2}
    for _, name in ipairs {"unsigned int", "long long", "unsigned char", "long double", "float 64",
      "int32 "} do
      raises(function() m:to("cpu:1", name) end, "too many")
      raises(function() m:at(1, name) end, "string")
    end
    assert.equal("cpu:1", m:to(assert("cpu:1", "no long int")).device.name)
  end)

  it("may be the count of gsub, after a source to reload", function()
    local source, x = "__global__ void put(int *x) { *x = 1; }", gpu.zeros(1, "int32")
    gpu.module(source):reload(source:gsub("1", "2")):kernel() {threads = 1} (x)
    holds(x, {2})
  end)
end)

describe("the node that a recorded reduction returns", function()
  local copy = gpu.kernel "__global__ void copy(float *to, const float *from) { *to = *from; }"
  local calls = {
    launch = function(out, x) copy {threads = 1} (out, x:sum()) end,
    copy_from = function(out, x) out:copy_from(x:sum()) end,
    reduce = function(out, x) x:sum(x:max(out)) end,
    matmul = function(out, x) out:copy_from(gpu.matmul(gpu.full({1, 1}, 1), x:sum())) end,
    list = function(out, x) copy {threads = 1, reads = {x:max()}} (out, (x:sum())) end,
  }
  for name, run in pairs(calls) do
    it("is ignored by a " .. name, function()
      local x, at_once, recorded = gpu.buffer {1, 2, 4}, gpu.zeros(1), gpu.zeros(1)
      run(at_once, x)
      gpu.graph():record(run, recorded, x):replay()
      assert.same({7, 7}, {at_once[1], recorded[1]})
    end)
  end

  it("does not stand in for a missing argument", function()
    raises(function() gpu.graph(function() copy {threads = 1} (gpu.zeros(2):sum()) end) end,
      "takes 2 arguments, got 1")
  end)
end)

describe("the option name", function()
  it("names the node of each call that takes it", function()
    local x, m, flag, rng = gpu.zeros(4), gpu.zeros {2, 2}, gpu.zeros(1), gpu.random(1)
    local function body() launch.add(x, 1) end
    local calls = {
      function(options) gpu.map("x += 1", {x = x}, options) end,
      function(options) gpu.reduce("sum", "x", {x = x}, options) end,
      function(options) x:sum(flag, options) end,
      function(options) x:max(options) end,
      function(options) gpu.matmul(m, m, options) end,
      function(options) x:fill(1, options) end,
      function(options) x:copy_from({1, 2, 3, 4}, options) end,
      function(options) rng:uniform(x, options) end,
      function(options) rng:seed(1, options) end,
      function(options) gpu.while_(gpu.empty(1):fill(0), body, options) end,
      function(options) gpu.if_(flag, body, options) end,
      function(options) gpu.switch(gpu.full(1, 1, "int32"), {body}, options) end,
      function(options) gpu.host(body, options) end,
    }
    for _, call in ipairs(calls) do
      call {name = "unused"}
      local nodes = gpu.graph():record(call, {name = "mine"}).nodes
      assert.equal("mine", nodes[#nodes].name)
      raises(function() call {name = 5} end, "'name' must be a string")
    end
  end)
end)

describe("a message", function()
  local m = gpu.zeros {2, 2}

  it("numbers arguments as the user wrote them", function()
    raises(function() m:copy_from(1) end, "#1 to 'copy_from'")
    raises(function() gpu.full(2, "x") end, "#2 to 'full'")
  end)

  it("suggests a near name, or ours for another library's", function()
    raises(function() return gpu.zeroes end, "did you mean 'zeros'")
    raises(function() return m.rehsape end, "did you mean 'reshape'")
    raises(function() kernels.add {blocks = 4} end, "did you mean 'grid'")
    raises(function() gpu.device "gpu" end, "did you mean 'cuda'")
    raises(function() m:to "int32" end, "a dtype, not a device")
  end)

  it("suggests nothing that is far", function()
    for _, wrong in ipairs {
      function() return gpu.fft end,
      function() return m.convolve end,
      function() return m.quantile end,
      function() m:to "disk" end,
    } do
      assert.matches("unknown %a+ '%a+'$", (select(2, pcall(wrong))))
    end
  end)
end)
