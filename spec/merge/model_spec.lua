-- Random programs that are mostly runs of kernels which can merge, or nearly can.
-- GPUGRAPH_MODEL_MERGED_PROGRAMS says how many, and GPUGRAPH_MODEL_SEED the first seed.
local merge = require "spec.merge"
local series = require "spec.stress.model.series"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local programs = series.setting("GPUGRAPH_MODEL_MERGED_PROGRAMS", 40)

describe("random programs with runs of kernels", function()
  for optimize, count in pairs {[true] = programs, [false] = programs // 20 + 1} do
    it(("match a plain Lua model, with optimize = %s #merged"):format(optimize), function()
      local failure = series.first_failure(series.setting("GPUGRAPH_MODEL_SEED", 1), count,
        {theme = "merged", optimize = optimize})
      assert(not failure, failure)
    end)
  end

  for _, wait in ipairs {"thread", "block"} do
    it("differ from the model if no step waits for more than its " .. wait, function()
      merge.need()
      if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
      testing.break_proofs(wait)
      finally(testing.break_proofs)
      support.contains(series.first_failure(1, 40, {theme = "merged"}) or "no program failed",
        "differs from the model")
    end)
  end
end)
