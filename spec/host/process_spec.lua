-- What can only be seen from outside the process: how it ends, faults and forks.
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local prologue = ([[
  local gpu = require "gpugraph"
  local function kernel(name, grid) return gpu.kernel(%q, name) {grid = grid or 1, block = 1} end
]]):format(kernels.source)

describe("ending with live graphs and queued work", function()
  local busy = prologue .. [[
    local slow_set = kernel "slow_set"
    Graph = gpu.graph()
    Late = gpu.zeros(4) -- newer than its graph, so finalized before it
    Graph:record(function()
      gpu.host(function() return Graph end)
      slow_set(4, 1, Late)
    end)
    gpu.use(gpu.stream())
    Graph:replay(2)
    slow_set(4, 2, gpu.zeros(4))
  ]]
  local endings = {
    {"the end of the script", "", 0},
    {"os.exit(3)", "os.exit(3)", 3},
    {"os.exit(3, true)", "os.exit(3, true)", 3},
    {"an exit while recording", "gpu.graph(function() Late:fill(1) os.exit(3, true) end)", 3},
    {"an exit in a Lua step",
      "gpu.graph(function() gpu.host(function() os.exit(3, true) end) end):replay()", 3},
  }
  for _, ending in ipairs(endings) do
    for host, run in pairs {gpugraph = support.run, ["lua5.4"] = support.run_stock} do
      it(("is quiet at %s in %s"):format(ending[1], host), function()
        assert.same({status = ending[3], stdout = "", stderr = ""}, run(busy .. ending[2]))
      end)
    end
  end

  it("is quiet when a last finalizer uses the library", function()
    local result = support.run_stock([[
      First = setmetatable({}, {__gc = function()
        local gpu = package.loaded.gpugraph
        pcall(function() gpu.zeros(4):fill(1) end)
        pcall(function() Graph:replay() end)
        io.write(tostring(Late))
      end})]] .. busy)
    support.contains(support.output_of(result), "closed")
  end)

  it("shows what a kernel printed, with no sync", function()
    local result = support.run [[
      local hello = gpu.kernel '__global__ void hello(int n) { printf("hello %d\\n", n); }'
      hello {grid = 1, block = 1} (7)]]
    assert.equal("hello 7\n", support.output_of(result))
  end)
end)

describe("a fault inside a kernel", function()
  for how, start in pairs {launched = "go()", replayed = "g:replay()"} do
    it("that was " .. how .. " is raised by every later use, and closing still works", function()
      local result = support.run([[
        local y = gpu.zeros(1)
        local doomed = gpu.kernel "__global__ void doomed(float *y) { __trap(); }" {grid = 1}
        local function go() doomed(y) end
        local g = gpu.graph(go)
        local function report(fn)
          local ok, message = pcall(fn)
          print(ok and "no error" or (message:gsub("\n", " ")))
        end
        report(function() ]] .. start .. [[ gpu.sync() end)
        report(function() gpu.empty(1) end)
        report(function() return y[1] end)
        report(go)
        report(function() g:replay() end)
        g:close()
        y:close()
        gpu.use("cpu:1", function() print(gpu.full(1, 5, "int32"):item()) end)]],
        {env = {GPUGRAPH_CHECK = false}})
      local lines = support.output_of(result):gmatch "[^\n]+"
      for _ = 1, 5 do support.contains(lines(), "doomed") end
      assert.equal("5", lines())
    end)
  end
end)

describe("a fork", function()
  local function run(code)
    return support.output_of(support.run_stock(prologue .. "local probe = " .. support.probe() .. [[

      local function work()
        local y = gpu.zeros(64)
        kernel("add", 64)(64, 7, y)
        return y[64]
      end
      local function in_child(fn)
        local child = probe.fork()
        if child == 0 then
          print(select(2, pcall(fn)))
          os.exit(0, true)
        end
        assert(probe.wait(child) == 0, "the child ended badly")
      end
    ]] .. code, {timeout = 30, env = support.may_leak}))
  end

  it("before the first use leaves both processes working", function()
    assert.equal("7.0\n7.0\n", run "in_child(work) print(work())")
  end)

  it("after it gives the child an error that says so, and spares the parent", function()
    local child, parent = run [[
      local y = gpu.zeros(1)
      work()
      kernel "slow_set"(1, 3, y)
      in_child(work)
      print(y[1] + work())]]:match "^(.*)\n(.-)\n$"
    support.contains(child, "fork")
    assert.equal("10.0", parent)
  end)
end)
