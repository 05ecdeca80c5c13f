-- GPUGRAPH_MODEL_PROGRAMS says how many programs to run, and GPUGRAPH_MODEL_SEED the first seed.
-- GPUGRAPH_MODEL_FUSED_PROGRAMS is the count of those with maps and reduces, which compile more:
-- the default is small, and .ci/run has a step that runs 400.
-- A run of one program shows its steps if it fails.
local series = require "spec.stress.model.series"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local first_failure, setting = series.first_failure, series.setting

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

  for _, profile in ipairs {false, true} do
    it("match it when the host drives their bodies" .. (profile and ", profiled" or ""), function()
      local failure = first_failure(setting("GPUGRAPH_MODEL_SEED", 1),
        setting("GPUGRAPH_MODEL_PROGRAMS", 400) // (profile and 40 or 4) + 1,
        {theme = "driven", profile = profile})
      assert(not failure, failure)
    end)
  end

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
