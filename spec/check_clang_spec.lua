local check = require "spec.check"

describe("check mode with Clang", function()
  it("catches planted faults", function() check.passes("spec/check/planted.lua", "clang++") end)
  it("passes the corpus", function() check.passes("spec/corpus_spec.lua", "clang++") end)
end)
