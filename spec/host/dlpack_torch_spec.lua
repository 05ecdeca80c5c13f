-- Apart from the other peers, since PyTorch is slow to start.
local hosts = require "spec.support.hosts"

describe("DLPack", function()
  it("exchanges with PyTorch", hosts.exchanges_with "torch")
end)
