local gpu = require "gpugraph"
local support = require "spec.support"

local contains, gpugraph, output_of = support.contains, support.gpugraph, support.output_of

local function script(code) return support.write_file(support.temp_dir() .. "/script.lua", code) end

describe("the gpugraph program", function()
  it("prints its help and version", function()
    contains(output_of(gpugraph {"--help"}), "usage", "--device", "--info", "-e code")
    assert.matches("^gpugraph %d+%.%d+%.%d+ ", output_of(gpugraph {"--version"}))
  end)

  it("describes the devices, the compiler and the cache", function()
    local cache = support.temp_dir()
    local info = output_of(gpugraph({"--info"}, {env = {GPUGRAPH_CACHE = cache}}))
    contains(info, "cpu:0", "cpu:1", gpu.device().name, cache)
    contains(info:lower(), "cuda")
  end)

  it("gives a script its arguments as lua does, options included", function()
    local path = script "print(arg[-2], arg[0], #arg, arg[2], ...)"
    assert.equal(("--device\t%s\t2\t--help\ta b\t--help\n"):format(path),
      output_of(gpugraph {"--device", "cpu", path, "a b", "--help"}))
  end)

  it("runs each -e in order, before the script", function()
    local result = gpugraph {"-e", "io.write(1)", "-eio.write(2)", script "io.write(3)"}
    assert.equal("123", output_of(result))
  end)

  it("has `gpu` as a global for -e only", function()
    assert.equal("true\n", output_of(support.run "print(gpu == require 'gpugraph')"))
    assert.equal("nil\n", output_of(gpugraph {script "print(gpu)"}))
  end)

  it("reads a script from a pipe, unless it has other work", function()
    local piped = {stdin = "print('piped', ...)"}
    assert.equal("piped\n", output_of(gpugraph({}, piped)))
    assert.equal("piped\tx\n", output_of(gpugraph({"-", "x"}, piped)))
    assert.equal("", output_of(support.run("", piped)))
  end)

  it("lets --device win over the environment, in every coroutine", function()
    local code = "io.write(coroutine.wrap(gpu.device)().name)"
    assert.equal("cpu:1",
      output_of(gpugraph({"--device", "cpu:1", "-e", code}, {env = {GPUGRAPH_DEVICE = "cpu:0"}})))
  end)

  it("hints at [=[ when an index has ended a long string, and only then", function()
    local cut = "local source = [[\n  y[i] = x[idx[i]];\n}]]"
    local piped = gpugraph({"-"}, {stdin = cut})
    for _, run in ipairs {gpugraph {script(cut)}, support.run(cut), piped} do
      assert.equal(1, run.status)
      contains(run.stderr, ":3:", "use [=[ and ]=]")
    end
    local other = support.run "local s, t = [[x[i] ]], a[b[1]] +"
    contains(other.stderr, "near <eof>")
    assert.is_nil(other.stderr:find("[=[", 1, true))
  end)

  it("skips a byte order mark and a #! line, and runs compiled scripts", function()
    local text = "print(debug.getinfo(1, 'l').currentline)"
    assert.equal("2\n", output_of(gpugraph {script("\xEF\xBB\xBF#!/bin/gpugraph\n" .. text)}))
    assert.equal("1\n", output_of(gpugraph {script("#!\n" .. string.dump(assert(load(text))))}))
    contains(gpugraph {support.temp_dir()}.stderr, "cannot read")
  end)

  it("collects generationally", function()
    assert.equal("generational\n", output_of(support.run "print(collectgarbage 'incremental')"))
  end)

  local failures = {
    {"an error", {"-e", "error 'boom'", "-e", "print 'on'"}, 1, "line):1: boom", "stack traceback"},
    {"an error object", {"-e", "error {}"}, 1, "table value"},
    {"an error object that prints",
      {"-e", "error(setmetatable({}, {__tostring = function() return 'mine' end}))"}, 1, "mine"},
    {"a syntax error", {"-e", "x ="}, 1, "near <eof>"},
    {"a missing script", {"absent.lua"}, 1, "absent.lua"},
    {"a missing device", {"--device", "cuda:99", "-e", "print 'on'"}, 1, "cuda:99"},
    {"an unknown option", {"--frob"}, 2, "--frob", "--help"},
    {"a missing argument", {"-e"}, 2, "--help"},
  }
  for _, case in ipairs(failures) do
    it("reports " .. case[1], function()
      local result = gpugraph(case[2])
      assert.same({case[3], ""}, {result.status, result.stdout})
      contains(result.stderr, table.unpack(case, 4))
    end)
  end

  it("runs the first example, from any folder", function()
    local result = gpugraph({support.root .. "/scripts/examples/saxpy.lua"}, {cwd = "/"})
    assert.matches("12.+24.+36.+48.+right", output_of(result))
    contains(result.stdout, gpu.device().name)
  end)
end)
