-- With -lineinfo, profilers and debuggers find a source that was given as a string.
local support = require "spec.support"

local SOURCE = "__global__ void k(int *out) {\n  int unused;\n  *out = 1;\n}"

local PROGRAM = ([[
  local mod = gpu.module(%q, {options = {"-lineinfo"}})
  local ok, ptx = pcall(function() return mod.ptx end)
  io.write(ok and ptx:match '%%.file%%s+1 "(.-)"' or ptx, "\n", mod.log)]]):format(SOURCE)

describe("line information", function()
  it("names a file that has the source, even after that was deleted", function()
    local env = {GPUGRAPH_CACHE = support.temp_dir() .. "/a cache", GPUGRAPH_CROSS_COMPILE = false}
    for _ = 1, 2 do
      local path, log = support.output_of(support.run(PROGRAM, {env = env})):match "(.-)\n(.*)"
      if path:find "needs NVRTC" then return support.skip "there is no NVRTC" end
      assert.equal(SOURCE, support.read_file(path))
      if support.backend == "cuda" then support.contains(log, "source:2:") end
      assert(os.remove(path))
    end
  end)
end)
