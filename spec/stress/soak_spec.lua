local support = require "spec.support"

describe("spec/stress/soak.lua #huge", function()
  it("passes, scaled down", function()
    -- AddressSanitizer holds freed memory back, which would count as growth.
    local parts = support.sanitizer and {"churn"} or {}
    local result = support.gpugraph {"spec/stress/soak.lua", "0.002", table.unpack(parts)}
    support.contains(support.output_of(result), "churn: ", "The soak passed")
  end)

  it("fails if graphs pile up", function()
    local keep = [[
      local graph, kept = gpu.graph, {}
      function gpu.graph(fn) kept[#kept + 1] = graph(fn) return kept[#kept] end]]
    local result = support.gpugraph {"-e", keep, "spec/stress/soak.lua", "0.002", "graphs"}
    assert.equal(1, result.status)
    support.contains(result.stderr, "memory grew", "live")
  end)
end)
