-- Wraps every spec: its clean-ups run, and it fails if it leaves objects or device bytes behind.
-- What specs share must therefore be made outside them.
local busted = require "busted"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local budget = tonumber(os.getenv "GPUGRAPH_SPEC_BUDGET" or "")
local deadline = os.time() + (budget or math.huge)

local function run_checked(spec)
  if os.time() >= deadline then support.skip "the file has used up its time" end
  local before = support.census()
  local cleanups = {}
  support.current.cleanups = cleanups
  do
    local _ <close> = setmetatable({}, {__close = function()
      testing.fail_at(0)
      testing.break_rule(nil)
      while #cleanups > 0 do table.remove(cleanups)() end
    end})
    spec()
  end
  for what, count in pairs(support.census()) do
    if count > before[what] then
      error(("the spec leaks: %s went from %d to %d"):format(what, before[what], count), 0)
    end
  end
end

busted.subscribe({"test", "start"}, function(element)
  if element.descriptor == "it" then
    local spec = element.run
    support.current = {pending = element.env.pending}
    element.env.finally = support.defer
    element.run = function() run_checked(spec) end
  end
  return nil, true
end)
