-- gpugraph run.lua PAGE: runs a page's examples, and checks what they print.
local gpu = require "gpugraph"

local page = assert(arg[1], "which page?")
local file <close> = assert(io.open(page))
local text = file:read "a"
local has_graphviz = os.execute "command -v dot >/dev/null"

local function squeezed(words) return (words:gsub("%s+", " ")) end

local env, printed, blocks = setmetatable({gpu = gpu}, {__index = _G}), {}, 0
function env.print(...)
  for i = 1, select("#", ...) do table.insert(printed, tostring((select(i, ...)))) end
end

for at, block in text:gmatch "\n```lua\n()(.-)\n```" do
  -- Blank lines come first, so that errors give the page's own line.
  local code = text:sub(1, at - 1):gsub("[^\n]", "") .. block
  if not has_graphviz then code = code:gsub("\n[%w_]+:draw[^\n]*", "\n") end

  -- As in the REPL, a local that starts a line lasts to the later blocks.
  local exports = {}
  for list in code:gmatch "\nlocal ([%w_, ]+)" do
    for name in list:gsub("^function ", ""):gmatch "[%w_]+" do
      table.insert(exports, ("_ENV.%s = %s"):format(name, name))
    end
  end
  printed, blocks = {}, blocks + 1
  assert(load(code .. "\n;" .. table.concat(exports, ";"), "@" .. page, "t", env))()

  local rest = " " .. squeezed(table.concat(printed, " "))
  for expected in code:gmatch "%-%->([^\n]*)" do
    local _, last = rest:find(squeezed(expected), 1, true)
    assert(last, ("%s: expected%s in:%s"):format(page, expected, rest))
    rest = rest:sub(last + 1)
    assert(not rest:find "^%w", ("%s: expected%s without: %s"):format(page, expected, rest))
  end
end
assert(blocks > 0, "the page has no examples")
