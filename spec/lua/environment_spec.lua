local support = require "spec.support"

local contains, output_of = support.contains, support.output_of

-- Uses most of the library's scripts, and no global but `gpu`.
local REPORT = [[
  local x = gpu.buffer {1, 2, 3}
  local g = gpu.graph(function() x:fill(2) end)
  g:replay()
  local text = g:dot() .. g:profile().rows[1].name .. (x + x):sum():item()
  x:show()
  gpu.help(gpu.zeros)
]]

---@param code string
---@param ... string more files to compile into the host
local function run_bare(code, ...)
  if support.sanitizer then support.skip "this host is built without the sanitizer" end
  local lua = support.read_file(support.build .. "/CMakeCache.txt"):match "\nLUA_LIBRARY:%u+=(.-)\n"
  local host = support.compile_c("spec/lua/bare_host.c", "bare", "-L" .. support.build,
    "-Wl,-rpath," .. support.build, "-lgpugraph", lua, ...)
  return support.execute {host, code}
end

describe("a Lua that does not tell when a finalizer runs", function()
  it("is refused when the module opens", function()
    contains(run_bare("return 1", "spec/lua/old_collector.c").stderr, "needs Lua 5.4.4 or later")
  end)
end)

describe("the library's own Lua", function()
  it("works in a state with no standard library", function()
    contains(output_of(run_bare(REPORT .. "return text")), "digraph", "12.0", "gpu.zeros")
  end)

  it("gives that state no globals, and its strings no methods", function()
    assert.equal("gpu", output_of(run_bare(REPORT .. "return (string or pairs or _G) or 'gpu'"))
      :match "%a+$")
    contains(run_bare(REPORT .. "return text:upper()").stderr, "attempt to index a string value")
  end)

  for what, change in pairs {
    ["removed every global"] = "for name in pairs(_G) do _ENV[name] = nil end",
    ["replaced the libraries"] = "string, table, math, os, io, type, tostring = {}, {}, 1, 2, 3",
    ["emptied the libraries"] = [[
      for _, library in ipairs {string, table, math, utf8, os, debug} do
        for name in pairs(library) do library[name] = nil end
      end]],
    ["forbidden unknown globals"] = "setmetatable(_G, {__index = error, __newindex = error})",
    ["taken the methods from strings"] = "getmetatable('').__index = nil",
  } do
    it("works when a script has " .. what, function()
      local code = ("local gpu, print = gpu, print\n%s\n%s print(text)"):format(change, REPORT)
      contains(output_of(support.run(code)), "digraph", "12.0", "gpu.zeros")
    end)
  end

  it("leaves a script the string methods that it chose", function()
    local code = "function string.format() return 'mine' end\n" .. REPORT
      .. "print(text, ('%d'):format(1), ('a'):rep(2))"
    contains(output_of(support.run(code)), "digraph", "\tmine\taa\n")
  end)

  it("leaves standard string methods where they are", function()
    local code = REPORT .. "print(getmetatable('').__index == string)"
    assert.matches("true\n$", output_of(support.run(code)))
  end)

  it("prints with the host's print", function()
    local code = "gpu.help(gpu.zeros); function print() io.write 'mine' end; gpu.help(gpu.zeros)"
    assert.matches("mine$", output_of(support.run(code)))
  end)
end)
