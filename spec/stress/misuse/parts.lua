-- Calls with structs, lists and textures, which are right but for a part or two.
local gpu = require "gpugraph"
local values = require "spec.stress.misuse.values"

local random, pick = math.random, values.pick

local parts = {}

local launcher = gpu.kernel [[
  struct Inner { float2 pair; union { int whole; float real; }; cudaTextureObject_t t; };
  struct Outer { Inner inner[2]; char text[4]; const float *x; float **list; };
  __global__ void idle(Outer outer, const float *const *list) {}
]] {threads = 1}

local PATHS = {"outer", "list", 2, "list[1]", "outer.x", "outer.list", "outer.list[2]",
  "outer.text", "outer.inner[1]", "outer.inner[2].real", "outer.inner[2].t",
  "outer.inner[1].pair[2]"}

local function buffer() return values.of("gpugraph.Buffer", "x", 0) end

local function arguments()
  local function inner()
    return {pair = {1, values.of("number|gpugraph.Param", "a", 0)}, whole = 1,
      t = values.of("gpugraph.Texture", "t", 0)}
  end
  return {{inner = {inner(), inner()}, text = "ab", x = buffer(), list = {buffer(), gpu.null}},
    {buffer()}}
end

-- Assigns junk somewhere within nested tables.
local function spoil(tables)
  local keys = {}
  for key in pairs(tables) do table.insert(keys, key) end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  local key = pick {keys[random(math.max(#keys, 1))] or 1, keys[1] or "x", #keys + 1}
  if type(tables[key]) == "table" and random(4) > 1 then return spoil(tables[key]) end
  tables[key] = values.junk()
end

local node

local function launch()
  local given = arguments()
  if random(2) == 1 then spoil(given) end
  return launcher(given[1], given[2])
end

-- After the other objects of a round have been made.
function parts.populate()
  local given = arguments()
  given[1].x, given[1].list[1], given[2][1] = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
  gpu.graph(function() node = launcher(given[1], given[2]) end)
  return node
end

function parts.forget() node = nil end

parts.entries = {
  {name = "a launch with tables", parameters = {}, call = launch},
  {name = "an edit of a part", parameters = {{name = "value", type = "any|gpugraph.Texture"}},
    call = function(value) return node:set {[pick(PATHS)] = value} end},
  {name = "an assignment within node.args", parameters = {},
    call = function() return spoil(node.args) end},
}

return parts
