local hosts = require "spec.support.hosts"
local plays = hosts.plays

describe("DLPack", function()
  it("exports finished data, to be deleted on any thread after lua_close", plays "export")
  it("imports offsets and null strides, and refuses bad tensors by name", plays "import")
  it("exports views with their strides, and takes them back", plays "export_views")
  it("imports gaps and negative strides, and leaves the gaps alone", plays "import_views")
  it("takes its own exports back as views, in every dtype", plays "round_trip")
  it("marks read-only memory in versioned tensors alone", plays "versioned")
  it("exchanges with NumPy", hosts.exchanges_with "numpy")
  it("exchanges with CuPy", hosts.exchanges_with "cupy")
end)
