local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

local contains = support.contains

local function printed_by(fn, ...)
  local globals, lines = debug.getregistry()[2], {}
  local print = globals.print
  globals.print = function(text) table.insert(lines, tostring(text)) end
  local ok, result = pcall(fn, ...)
  globals.print = print
  assert(ok, result)
  return table.concat(lines, "\n"), result
end

local function help(...) return (printed_by(gpu.help, ...)) end
local reference = support.reference()

describe("help", function()
  it("gives a function's signature, options and example", function()
    contains(help(gpu.zeros), "gpu.zeros(shape, options?)", "A new buffer of zeros.", "pinned",
      "returns", 'print(gpu.zeros({2, 3}, "int32"))')
  end)

  it("knows methods, inherited ones too", function()
    contains(help(gpu.zeros(1).slice), "Buffer:slice(first, last?, step?, options?)")
    contains(help(gpu.graph().close), "Graph:close()")
  end)

  it("lists an object's members, and the module's", function()
    contains(help(gpu.zeros(1)), "Buffer", ":reshape", ".shape", ":close")
    contains(help(), ".kernel", ".while_", "help(")
  end)

  it("takes names", function()
    assert.equal(help(gpu.zeros), help "zeros")
    assert.equal(help(gpu.zeros), help "gpu.zeros")
    assert.equal(help(gpu.zeros(1)), help "Buffer")
    contains(help "Kernel.num_regs", "integer", "Registers")
    contains(help "g:set", "Buffer:set(", "Graph:set(", "Node:set(")
  end)

  it("says when it has none", function()
    contains(help "nonesuch", "no help", "nonesuch")
    contains(help(print), "not gpugraph's")
  end)
end)

describe("the definitions", function()
  local existing = {gpugraph = gpu}
  for class, members in pairs(reference.members) do existing[class] = members end

  for class, members in pairs(existing) do
    it("describe exactly the names that " .. class .. " has", function()
      assert.is_table(reference.classes[class])
      local entries, wrong = reference.entries(class), {}
      for name, member in pairs(members) do
        local entry = entries[name]
        if not entry or entry.text == "" then
          wrong[name] = "lacks a definition"
        elseif type(member) == "function" and not entry.example then
          wrong[name] = "lacks an example"
        end
      end
      for name in pairs(entries) do
        if rawget(members, name) == nil then wrong[name] = "does not exist" end
      end
      assert.same({}, wrong)
    end)
  end

  -- Running these would compile a kernel for each. Recording checks their arguments and dtypes.
  local only_recorded = {}
  local elementwise = support.read_file "lua/gpugraph/definitions/elementwise.lua"
  for title in elementwise:gmatch "\nfunction (Buffer:[%w_]+)" do only_recorded[title] = true end

  for _, class in pairs(reference.classes) do
    for _, entry in ipairs {class, table.unpack(class.members)} do
      if entry.example then
        local title = entry == class and class.name or reference.title(class.name, entry)
        it("have an example of " .. title .. " that runs", function()
          if entry.example:find ":draw" and not os.execute "command -v dot >/dev/null" then
            support.skip "needs Graphviz"
          end
          lfs.chdir(support.temp_dir())
          finally(function() lfs.chdir(support.root) end)
          local env = setmetatable({gpu = gpu}, {__index = debug.getregistry()[2]})
          local example = assert(load(entry.example, "=" .. title, "t", env))
          if only_recorded[title] then printed_by(gpu.graph, example) else printed_by(example) end
        end)
      end
    end
  end
end)
