local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises, launch = support.raises, kernels.launch

local function one_node() return gpu.graph(function() launch.add(gpu.zeros(1), 1) end) end

-- How to make each kind of object and, for those that own something, how to use it.
local objects = {
  {"device", gpu.device},
  {"launcher", function() return kernels.add {threads = 1} end},
  {"kernel", function() return kernels.module:kernel "add" end},
  {"node", function() return one_node().nodes[1] end},
  {"param", function() return gpu.param("a", 1) end},
  {"buffer", function() return gpu.zeros(1) end, function(b) return b[1] end},
  {"stream", gpu.stream, function(stream) stream:sync() end},
  {"event", gpu.event, function(event) event:record() end},
  {"module", function() return gpu.module(kernels.source) end, function(m) m:kernel "add" end},
  {"generator", gpu.random, function(rng) rng:seed(1) end},
  {"sparse", function() return gpu.sparse({0, 1}, {0}, {2}, {1, 1}) end,
    function(a) return a.shape end},
  {"texture", function() return gpu.texture(gpu.zeros(1)) end, function(t) return t.buffer end},
  {"graph", one_node, function(g) g:replay() end},
}

for _, entry in ipairs(objects) do
  local kind, make, use = table.unpack(entry)

  describe("a " .. kind, function()
    it("has a type name and a description", function()
      local object = make()
      support.contains(debug.getmetatable(object).__name:lower(), kind)
      assert.is_function(debug.getmetatable(object).__tostring)
      assert.matches("%S", tostring(object))
    end)

    it("refuses an unknown field", function()
      raises(function() return make().no_such_field end, "no_such_field")
      raises(function() make().no_such_field = 1 end, "no_such_field")
    end)

    if use then
      it("can be closed twice, and then not used", function()
        local object = make()
        use(object)
        object:close()
        object:close()
        raises(function() use(object) end, "closed")
        support.contains(tostring(object), "closed")
      end)

      it("closes at the end of a block", function()
        local object = make()
        do local _ <close> = object end
        raises(function() use(object) end, "closed")
      end)

      it("is refused once a finalizer has brought it back", function()
        local revived
        do
          local holder = setmetatable({}, {__gc = function(self) revived = self.object end})
          holder.object = make()
        end
        support.collect()
        raises(function() use(revived) end, "closed")
      end)

      it("checks the receiver of its methods", function()
        local close = make().close
        raises(function() close(io.stdout) end)
        raises(function() close() end)
      end)
    end
  end)
end

describe("a closed buffer", function()
  it("is refused wherever a buffer is taken", function()
    local b, open = gpu.zeros(1), gpu.zeros(1)
    b:close()
    raises(function() kernels.add {threads = 1} (1, 1, b) end, "closed")
    raises(function() kernels.add {threads = 1, reads = {b}} (1, 1, open) end, "closed")
    raises(function() open:copy_from(b) end, "closed")
    raises(function() gpu.param("b", b) end, "closed")
    raises(function() gpu.if_(b, function() end) end, "closed")
    raises(function() b:narrow(1, 1) end, "closed")
  end)
end)

describe("the module", function()
  it("loads in the stock interpreter, setting no global and starting no driver", function()
    local result = support.run_stock [[
      local known = {}
      for name in pairs(_G) do known[name] = true end
      require "gpugraph"
      for name in pairs(_G) do assert(known[name], name) end
      local maps = io.open "/proc/self/maps":read "a"
      print(maps:find "libcuda%.so", maps:find "libnvrtc", collectgarbage "incremental")]]
    assert.equal("nil\tnil\tgenerational\n", support.output_of(result))
  end)
end)
