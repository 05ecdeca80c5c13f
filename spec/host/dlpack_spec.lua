local hosts = require "spec.support.hosts"
local plays = hosts.plays

describe("DLPack", function()
  it("exports finished data, to be deleted on any thread after lua_close", plays "export")
  it("imports offsets and null strides, and refuses other layouts by name", plays "import")
  it("takes its own exports back as views, in every dtype", plays "round_trip")
  it("marks read-only memory in versioned tensors alone", plays "versioned")
  it("exchanges with NumPy", hosts.exchanges_with "numpy")
  it("exchanges with CuPy", hosts.exchanges_with "cupy")
end)
