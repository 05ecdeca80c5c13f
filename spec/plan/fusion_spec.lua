local gpu = require "gpugraph"
local support = require "spec.support"

local N = 100003

local function fresh()
  local v = {s = gpu.buffer {0.3}, t = gpu.zeros(1), go = gpu.full(1, 1, "int32")}
  for i, name in ipairs {"x", "y", "z"} do
    v[name] = gpu.empty(N)
    gpu.map("x = (i * k % 1009) / 997.f", {x = v[name], k = 7919 * i})
  end
  v.h = gpu.zeros(N, "float16")
  return v
end

-- Runs `body` with and without the passes, and `edit` between two replays. Asserts the same bits in
-- every buffer, and returns the optimized graph's stats.
local function compare(body, edit)
  local results, stats = {}, nil
  for i, optimize in ipairs {false, true} do
    local v = fresh()
    local g = gpu.graph(function() body(v) end, {optimize = optimize})
    g:replay()
    if edit then edit(g, v) end
    g:replay()
    results[i], stats = {}, g:stats()
    for name, buffer in pairs(v) do results[i][name] = buffer:bytes() end
  end
  for name, bytes in pairs(results[1]) do assert(bytes == results[2][name], name .. " differs") end
  return stats
end

local function chain(v)
  gpu.map("z = a*x + y", {a = gpu.param("a", 1.7), x = gpu.param("x", v.x), y = v.y, z = v.z})
  gpu.map("h = z * z", v)
  gpu.map("y = sinf(h) * s + y", v)
  gpu.reduce("sum", "y * z", v, v.t)
end

describe("fusion", function()
  it("makes one launch of maps and their reduce, and keeps every store and rounding", function()
    local stats = compare(chain)
    assert.same({4, 1}, {stats.nodes, stats.launched_nodes})
    local v = fresh()
    assert.equal(4, gpu.graph(function() chain(v) end, {optimize = false}):stats().launched_nodes)
  end)

  it("leaves each node editable, with no rebuild", function()
    local stats = compare(chain, function(g, v)
      g:set {a = -0.25, x = v.x:clone()}
      g.nodes[2].enabled = false
      g.nodes[3]:set {s = gpu.buffer {9}}
    end)
    assert.same({1, 1}, {stats.launched_nodes, stats.instantiations})
  end)

  it("disables any of its nodes with no new kernel", function()
    for mask = 1, 15 do
      compare(chain, function(g)
        local objects = support.census().objects
        for k, node in ipairs(g.nodes) do node.enabled = mask >> k - 1 & 1 == 0 end
        g:replay()
        assert.same({objects, 1}, {support.census().objects, g:stats().instantiations})
      end)
    end
  end)

  it("is worked out again when an edit makes a node read other elements", function()
    local function body(v)
      gpu.map("y = x + 1", {x = v.x:slice(2), y = v.y:slice(2)})
      gpu.map("y = x + 1", {x = gpu.param("from", v.y:slice(2)), y = v.z:slice(2)})
    end
    assert.equal(1, compare(body).launched_nodes)
    local function shift(g, v) g:set {from = v.y:slice(1, N - 1)} end
    assert.equal(2, compare(body, shift).launched_nodes)
  end)

  it("keeps apart a map and one that reads its output as a scalar", function()
    assert.equal(2, compare(function(v)
      gpu.map("y = x + 1", v)
      gpu.map("z = x * s", {x = v.x, z = v.z, s = v.y:narrow(N, 1)})
    end).launched_nodes)
  end)

  it("folds one-element maps into a neighbour, before and after", function()
    assert.equal(1, compare(function(v)
      gpu.map("s = s * 1.5f", v)
      gpu.map("y += s * x", v)
      gpu.map("t += s; s = 2", v)
    end).launched_nodes)
    assert.equal(1, compare(function(v)
      gpu.map("y += s * x", v)
      gpu.map("t += s", v)
    end).launched_nodes)
    assert.equal(2, compare(function(v)
      gpu.map("y += s * x", v)
      gpu.map("t += last", {t = v.t, last = v.y:narrow(N, 1)})
    end).launched_nodes)
  end)

  local function converging(kernels_before)
    support.without_merging()
    local stats = compare(function(v)
      v.passes = gpu.empty(1, "int32")
      v.go:fill(1)
      gpu.while_(v.go, function()
        for _ = 1, kernels_before do gpu.reduce("sum", "z", v, v.t) end
        gpu.map("y = y * 0.5f + z * z * s", v)
        gpu.reduce("max", "y", v, v.t)
        gpu.map("s *= 0.5f; go = t > 0.001f", v)
      end, {max = gpu.param("max", 6), count = v.passes})
    end, function(g) g:set {max = 100} end)
    assert.equal(1, stats.instantiations)
    return stats.launched_nodes - 4 -- less the fill, the first test, the loop and a last kernel
  end

  it("folds a loop's test into the end of its body", function()
    assert.equal(3, converging(2))
  end)

  it("never folds a loop's test into the first two kernels of its body", function()
    assert.equal(3, converging(0)) -- the group, an idle kernel and the test
    assert.equal(3, converging(1))
  end)

  it("stops at an edge placed by hand, and at a buffer that is restored", function()
    assert.equal(2, compare(function(v)
      local first = gpu.map("y = x + 1", v)
      gpu.map("z = x + 1", v):after(first)
    end).launched_nodes)
    local v = fresh()
    local g = gpu.graph(function()
      gpu.map("y = x + 1", v)
      v.z = gpu.zeros(N)
      gpu.map("z += y", v)
    end)
    g:replay(2)
    assert.equal(v.y:bytes(), v.z:bytes())
  end)

  it("splits a long run", function()
    local x = gpu.zeros(8)
    local g = gpu.graph(function()
      for _ = 1, 100 do gpu.map("x += 1", {x = x}) end
    end)
    g:replay()
    support.holds(x:slice(7), {100, 100})
    assert.equal(4, g:stats().launched_nodes)
  end)
end)
