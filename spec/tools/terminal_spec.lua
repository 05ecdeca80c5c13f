local gpu = require "gpugraph"
local support = require "spec.support"
local start = require "spec.support.terminal"

local contains = support.contains
local UP, CTRL_C, CTRL_D, CTRL_U = "\16", "\3", "\4", "\21"

-- What is typed is echoed, so a program says that it has begun in words that were not typed.
local BEGIN, BEGUN = "print(('begun'):upper()); ", "BEGUN\n"
local RUNAWAY = "flag, x = gpu.full(1, 1), gpu.zeros(1); "
  .. "loop = gpu.graph(function() gpu.while_(flag, function() x:fill(7) end) end); loop:replay(); "

local function interrupt(terminal, code)
  terminal:type(code .. "\r"):expect(BEGUN)
  return terminal:type(CTRL_C):expect "\n> "
end

describe("the REPL at a terminal", function()
  it("greets, continues, takes a paste, survives errors and leaves", function()
    local terminal = start()
    assert.matches("^gpugraph [^\n]*$", terminal.banner)
    contains(terminal.banner, gpu.device().name)
    terminal:type "local text = [[a\r":expect "\n>> "
    terminal:enter "b]]"
    assert.equal("stdin:3: boom", terminal:enter "error 'boom'")
    assert.equal("3\t2", terminal:enter "#text, #'é'")

    terminal:type "local function pair(t)\r\r\treturn function(x)\treturn t[1] .. x end\rend\r"
    terminal:type "local joined = pair {'PAS'}\r  ('TED')\rjoined\r":expect "\nPASTED\n> "

    terminal:type "if true then\r":expect "\n>> "
    terminal:type(CTRL_C):expect "\n> "
    assert.equal("2", terminal:enter "1 + 1")
    contains(terminal:enter "exit", "Ctrl-D leaves")
    assert.equal(0, terminal:type(CTRL_D):wait())
  end)

  it("completes names without running anything", function()
    local terminal = start()
    terminal:enter "local blur = gpu.kernel '__global__ void blur(float gain) {}'"
    terminal:enter "g = gpu.graph(function() blur {grid = 1} (gpu.param('strength', 1)) end)"
    terminal:enter "trap = setmetatable({real = 1}, {__index = function() Sprung = true end})"
    for _, case in ipairs {
      {"collectg", "arbage"}, {"blu", "r"}, {"gpu.zer", "os"}, {"trap.r", "eal"},
      {"g:repl", "ay"}, {"blur.num_r", "egs"}, {"blur {thr", "eads = "},
      {"g:replay {st", "rength = "}, {"g.params.s", "trength"}, {"g.nodes[1]:set {g", "ain = "},
      {"gpu.zeros(4, {dtype = 'int8', pi", "nned = "}, {"gpu.zeros(trap.x):resh", "ape"},
      {"gpu.device().memory_l", "imit"}, {"('x'):up", "per"}, {"trap.x.y(g.nod", "es"},
    } do
      terminal:type(case[1] .. "\t"):expect(case[1] .. case[2])
      terminal:enter(CTRL_U)
    end
    contains(terminal:type "blur.max_\t":expect "\n> blur.max_",
      "max_dynamic_shared_size_bytes", "max_threads_per_block")
    terminal:type(CTRL_U .. "trap.x.\t"):expect "\a"
    assert.equal("nil", terminal:enter(CTRL_U .. "Sprung"))
  end)

  it("keeps whole inputs in a history that outlasts the session", function()
    local options = {env = {XDG_STATE_HOME = support.temp_dir() .. "/state"}}
    local first = start({}, options)
    first:type "(6 *\r":expect "\n>> "
    assert.equal("42", first:enter "7)")
    assert.equal("done", first:enter "'done'")
    assert.equal(0, first:type(CTRL_D):wait())
    contains(support.read_file(options.env.XDG_STATE_HOME .. "/gpugraph/history"), "done")
    start({}, options):type(UP .. UP .. "\r"):expect "\n42\n> "
  end)

  it("colours errors, unless NO_COLOR is set", function()
    for no_color, coloured in pairs {[""] = true, ["1"] = false} do
      local terminal = start({"-d", "cpu"}, {env = {TERM = "xterm", NO_COLOR = no_color}})
      assert.equal(coloured, terminal:enter "error 'boom'":find "\27%[[%d;]+m" ~= nil)
    end
  end)
end)

describe("Ctrl-C", function()
  it("interrupts Lua code, wherever it spins, and keeps all state", function()
    local terminal = start()
    terminal:enter("local b = gpu.arange(3); function spin() " .. BEGIN .. "while true do end end")
    for _, code in ipairs {"spin()", "coroutine.wrap(spin)()", "gpu.graph(spin)",
      "assert(coroutine.resume(coroutine.create(function() coroutine.wrap(spin)() end)))"} do
      contains(interrupt(terminal, code), "interrupted")
      assert.equal("2.0", terminal:enter "b:clone()[3]")
    end
    terminal:type "while true do pcall(spin) end\r":expect(BEGUN)
    terminal:type(CTRL_C):expect(BEGUN)
    contains(terminal:type(CTRL_C):expect "\n> ", "interrupted")
    assert.equal("2.0", terminal:enter "b:clone()[3]")
  end)

  it("ends a wait and a runaway loop, and lets later loops run", function()
    local terminal = start()
    contains(interrupt(terminal, RUNAWAY .. BEGIN .. "gpu.sync()"), "interrupted")
    assert.equal("1.0", terminal:enter "gpu.sync(); flag[1]")

    terminal:enter "loop:replay()"
    terminal:type(CTRL_C):expect "\n> "
    assert.equal("1.0", terminal:enter "gpu.sync(); flag[1]")

    -- On CUDA, loading a module blocks inside the driver for as long as the loop runs.
    contains(interrupt(terminal, "loop:replay(); " .. BEGIN
      .. "gpu.kernel '__global__ void idle() {}' {grid = 1} (); gpu.sync()"), "interrupted")

    assert.equal("500.0",
      terminal:enter "gpu.while_(flag, function() end, {max = 500, count = x}); x[1]")
    -- Collected later, a module or a loop would wait for this one on CUDA.
    terminal:enter "collectgarbage(); collectgarbage(); gpu.sync(); loop:replay()"
    assert.equal(0, terminal:type(CTRL_D):wait())
  end)

  it("gets through to a loop while the program is stuck where it cannot look", function()
    local terminal = start()
    -- The finalizer stands in for the driver: no hook runs in it, and `done` is no wait.
    contains(interrupt(terminal, RUNAWAY .. "ended = gpu.event():record(); "
      .. "setmetatable({}, {__gc = function() " .. BEGIN .. "repeat until ended:done() end}); "
      .. "collectgarbage(); local _"), "interrupted")
  end)

  it("ends a script with a traceback, and the shell sees the signal", function()
    local terminal = start({"-e", RUNAWAY .. BEGIN .. "print(x)"}, {script = true})
    terminal:expect(BEGUN)
    contains(terminal:type(CTRL_C):expect "stack traceback", "interrupted")
    assert.equal(130, terminal:wait())
  end)

  it("ends a wait for a kernel that never ends, which does not hold up leaving", function()
    local terminal = start {"-d", "cpu"}
    terminal:enter "k = gpu.kernel '__global__ void k(volatile int *x) { while (!*x) {} }'"
    contains(interrupt(terminal, "k {grid = 1, block = 1} (gpu.zeros(1, 'int32')); " .. BEGIN
      .. "gpu.sync()"), "interrupted")
    terminal:type(CTRL_D):expect "has not finished"
    assert.equal(0, terminal:wait())
  end)
end)
