-- GPUGRAPH_MODEL_PROGRAMS says how many programs to run, and GPUGRAPH_MODEL_SEED the first seed.
-- GPUGRAPH_MODEL_FUSED_PROGRAMS is the count of those with maps and reduces, which compile more:
-- the default is small, and .ci/run has a step that runs 400.
-- GPUGRAPH_MODEL_MERGED_PROGRAMS is likewise the count of those with runs of kernels to merge.
-- A run of one program shows its steps if it fails.
local gpu = require "gpugraph"
local run_program = require "spec.stress.model.program"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local function setting(name, default)
  local text = os.getenv(name)
  return text and assert(math.tointeger(tonumber(text)), name .. " must be an integer") or default
end

-- The message of the first program that fails, if one does.
local function first_failure(first, count, options)
  local streams = {gpu.stream(), gpu.stream()}
  for seed = first, first + count - 1 do
    local log = count == 1 and {} or nil
    local ok, message = xpcall(run_program, debug.traceback, seed, streams, log, options or {})
    if not ok then
      local name = options and options.theme == "merged" and "MERGED_PROGRAMS" or "PROGRAMS"
      return ("with GPUGRAPH_MODEL_SEED=%d GPUGRAPH_MODEL_%s=1:\n%s\n%s"):format(seed, name,
        table.concat(log or {}, "\n"), message)
    end
  end
end

describe("random programs", function()
  it("match a plain Lua model", function()
    local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1),
      setting("GPUGRAPH_MODEL_PROGRAMS", 400))
    assert(not failure, failure)
  end)

  it("match it when they are mostly loops and branches", function()
    local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1),
      setting("GPUGRAPH_MODEL_PROGRAMS", 400) // 4 + 1, {theme = "flow"})
    assert(not failure, failure)
  end)

  it("match it when they are profiled in place of replays", function()
    local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1),
      setting("GPUGRAPH_MODEL_PROGRAMS", 400) // 20 + 1, {profile = true})
    assert(not failure, failure)
  end)

  for _, optimize in ipairs {true, false} do
    it(("with maps and reduces match it, with optimize = %s #fused"):format(optimize), function()
      local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1),
        setting("GPUGRAPH_MODEL_FUSED_PROGRAMS", 12), {theme = "elementwise", optimize = optimize})
      assert(not failure, failure)
    end)
  end

  -- Unfused, these need only a few kernels, so many more can run.
  for optimize, count in pairs {
    [true] = setting("GPUGRAPH_MODEL_FUSED_PROGRAMS", 12) // 4 + 1,
    [false] = setting("GPUGRAPH_MODEL_PROGRAMS", 400) // 4 + 1,
  } do
    it(("with temporaries match it, with optimize = %s #arrays"):format(optimize), function()
      local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1), count,
        {theme = "arrays", optimize = optimize})
      assert(not failure, failure)
    end)
  end

  for optimize, count in pairs {
    [true] = setting("GPUGRAPH_MODEL_MERGED_PROGRAMS", 40),
    [false] = setting("GPUGRAPH_MODEL_MERGED_PROGRAMS", 40) // 20 + 1,
  } do
    it(("with runs of kernels match it, with optimize = %s #merged"):format(optimize), function()
      local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1), count,
        {theme = "merged", optimize = optimize})
      assert(not failure, failure)
    end)
  end

  for _, rule in ipairs {"read after write", "write after read", "write after write"} do
    it("differ from the model without the edges for " .. rule, function()
      if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
      testing.break_rule(rule)
      local failure
      for seed = 1, 400 do -- a program may be refused for its shape before it can go wrong
        failure = first_failure(seed, 1)
        if failure and not failure:find "could race in CUDA" then break end
      end
      support.contains(failure or "no program failed", "differs from the model")
    end)
  end
end)
