local support = require "spec.support"

local contains, output_of = support.contains, support.output_of

-- What is specified here is the same on every device, and the CPU is quickest to start.
local function pipe(input, ...) return support.gpugraph({"-d", "cpu", ...}, {stdin = input}) end

describe("the REPL on a pipe", function()
  it("hints at [=[ when an index has ended a long string, and only then", function()
    contains(pipe "source = [[\ny[i] = x[idx[i]]; }]]".stderr, "stdin:2:", "use [=[ and ]=]")
    local other = pipe "s = [[x[i] ]] )".stderr
    contains(other, "stdin:1:")
    assert.is_nil(other:find("[=[", 1, true))
  end)

  local sessions = {
    {"prints values, and nothing else", "1 + 1\nx = 2\n'a', nil, x\n\n-- note\nx = 3; x * 2",
      "2\na\tnil\t2\n6\n"},
    {"opens up tables", "t = {1, 'two', k = {}, ['end'] = true}\nt.t = t\nt",
      '{1, "two", ["end"] = true, k = {}, t = {...}}\n'},
    {"continues unfinished input", "1 +\n2\nfor i = 1, 2 do\n\nprint(i)\nend\n#[=[a]]\n\n]=]",
      "3\n1\n2\n5\n"},
    {"keeps locals, and makes no globals of them", "local a, b = 1, 2\nlocal c\na, b, c, _G.a",
      "1\t2\tnil\tnil\n"},
    {"shares a local with the functions that use it",
      "local n = 0\nlocal function up() n = n + 1 end\nup() up()\nn = n * 10\nup()\nn", "21\n"},
    {"shadows as a file does",
      "local x = 1\nlocal function old() return x end\nlocal x = x + 1\nold(), x", "1\t2\n"},
    {"takes several statements on a line",
      "local function f(n) return n < 1 and 0 or f(n - 1) + n end local a = f(3) b = a "
        .. "local c = {b}; do local a = 0 end\na, b, c", "6\t6\t{6}\n"},
    {"leaves inner locals, strings and comments alone",
      "if true then local a = 1 end s = 'local \\' b' --[[ local c ]] .. [[local d]]\na, s",
      "nil\tlocal ' blocal d\n"},
    {"closes <close> variables when the session ends, latest first",
      "function res(n) return setmetatable({}, {__close = function() print(n) end}) end\n"
        .. "local a <close> = res 'a'\nlocal b <close>, c <const> = res 'b', 5\nc", "5\nb\na\n"},
    {"lets go of a local that is shadowed",
      "local w = setmetatable({}, {__mode = 'v'})\nlocal t = {}\nw[1] = t\nlocal t\n"
        .. "_ = collectgarbage()\nw[1]", "nil\n"},
    {"joins lines that go on from the one before",
      "f = function(t) return function(x) return t[1] + x end end\nf {1}\n(2)\n"
        .. "s = ('a')\n  :upper()\n.. 'b'\nt = table.pack\n{7}\ns, t[1]", "3\nAb\t{7}\n"},
    {"keeps apart lines that stand by themselves", "x = 2\nx\n(x + 1) * 2\n{x}\nprint(1)\n-x",
      "2\n6\n{2}\n1\n-2\n"},
    {"leaves its input to io.read", "name = io.read()\nworld\nname", "world\n"},
    {"numbers the lines of the whole session",
      "#!/bin/gpugraph\ng = gpu.graph(function()\r\ngpu.empty(1):fill(1)\nend)\ng.nodes[1].source",
      "stdin:3\n"},
    {"names the library's functions", "gpu.zeros", 'function gpu.zeros: see help("gpu.zeros")\n'},
  }
  for _, case in ipairs(sessions) do
    it(case[1], function() assert.equal(case[3], output_of(pipe(case[2]))) end)
  end

  local failures = {
    {"an error", "local a = 1; error 'boom'\na", "1\n", "stdin:1: boom"},
    {"an error object", "error {code = 7}", "", "{code = 7}"},
    {"the calls that led to an error", "function f() error 'deep' end\nx = f()", "",
      "at stdin:1 in f\n  at stdin:2"},
    {"a syntax error", "x = = 1\n'open\n2", "2\n", "stdin:1: unexpected symbol",
      "stdin:2: unfinished string"},
    {"an assignment to a constant", "local n <const> = 5\nn = 6\nn", "5\n", "const variable 'n'"},
    {"a value that cannot be closed", "local n <close> = 5", "", "non-closable"},
    {"input that ends too soon", "1\nfor i = 1, 2 do", "1\n", "'end' expected"},
    {"a compile error, with its line and a caret",
      "gpu.kernel [[\n__global__ void f() { nonesuch(); }]]", "", "{ nonesuch(); }", "^"},
  }
  for _, case in ipairs(failures) do
    it("reports " .. case[1] .. ", goes on, and fails in the end", function()
      local result = pipe(case[2])
      assert.same({1, case[3]}, {result.status, result.stdout})
      contains(result.stderr, table.unpack(case, 4))
      assert.is_nil(result.stderr:find "\27")
    end)
  end

  it("runs the first example as if it were pasted", function()
    local example = support.read_file "scripts/examples/saxpy.lua"
    assert.matches("12.+24.+36.+48.+right", output_of(pipe(example)))
  end)

  it("opens after a script with -i, even if that failed", function()
    assert.equal("5\n", output_of(pipe("x", "-i", "-e", "x = 5")))
    local result = pipe("x", "-i", "-e", "x = 5; error 'boom'")
    assert.same({1, "5\n"}, {result.status, result.stdout})
  end)

  it("is not what runs a script named -", function()
    contains(pipe("1 + 1", "-").stderr, "unexpected symbol")
  end)
end)

describe("gpu.repl", function()
  it("works under stock Lua, with the given locals, and sets no global", function()
    local code = "print(require 'gpugraph'.repl {x = 20}, gpu, help, x)"
    assert.equal("21\tfunction\ntrue\tnil\tnil\tnil\n",
      output_of(support.run_stock(code, {stdin = "x + 1, type(gpu.zeros)"})))
  end)

  it("reads from the console that a host provides", function()
    local code = [[debug.getregistry()["gpugraph.console"] = {read = coroutine.wrap(function()
      coroutine.yield "6 *"; coroutine.yield "7" end)}; require "gpugraph".repl()]]
    assert.equal("42\n", output_of(support.run_stock(code)))
  end)
end)

describe("the program's coroutines", function()
  it("behave as stock Lua's do", function()
    local code = [[
      local co = coroutine.create(function(...) error(coroutine.yield(...), 0) end)
      for _ = 1, 3 do print(coroutine.resume(co, "a", "b")) end
      print(coroutine.resume(coroutine.running()))
      print((pcall(coroutine.resume, 1)), (pcall(coroutine.wrap)))
      local f = coroutine.wrap(function()
        local _ <close> = setmetatable({}, {__close = function() error "in close" end})
        error(coroutine.yield(1, 2))
      end)
      for _ = 1, 3 do print(pcall(function() return f "x", "y" end)) end]]
    assert.equal(output_of(support.run_stock(code)), output_of(support.run(code)))
  end)
end)
