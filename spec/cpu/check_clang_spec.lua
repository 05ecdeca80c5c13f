local check = require "spec.cpu.check"

describe("check mode with Clang", function()
  it("catches planted faults", function()
    check.passes("spec/cpu/check/planted.lua", "clang++")
  end)
  it("passes the corpus", function() check.passes("spec/cpu/corpus_spec.lua", "clang++") end)
end)
