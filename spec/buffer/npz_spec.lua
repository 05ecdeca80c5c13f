-- What NumPy itself writes and reads is in peers_spec.lua.
local files = require "spec.support.files"
local formats = require "spec.support.formats"
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises, path, zip = support.holds, support.raises, files.path, formats.zip

local floats = formats.npy("<f4", {2}, string.pack("<ff", 1.5, -2))
local counts = formats.npy("<i2", {}, string.pack("<i2", 7))
local archive = zip {{"x.npy", floats}, {"n.npy", counts}}

describe("a .npz file", function()
  it("gives the tensors that are named, and converts floats alone", function()
    local all = files.load("a.NPZ", archive, "float64")
    assert.same({"float64", "x", "int16", 7}, {all.x.dtype, all.x.name, all.n.dtype, all.n:item()})
    holds(all.x, {1.5, -2})
    assert.is_nil(files.load("a.npz", archive, {names = {"n"}}).x)
    raises(function() files.load("a.npz", archive, {names = {"y"}}) end, "unknown tensor 'y'")
  end)

  it("may have what archivers add, and other members if those are not asked for", function()
    local members = {{"d/", ""}, {"d/x.npy", floats}, {"__MACOSX/d/._x.npy", "?"}}
    holds(files.load("a.npz", zip(members))["d/x"], {1.5, -2})
    holds(files.load("a.npz", zip {{"__MACOSX/x.npy", floats}})["__MACOSX/x"], {1.5, -2})
    table.insert(members, {"notes.txt", "some words of text"})
    files.refuses_early("a.npz", zip(members), "tensor 'notes.txt'", "not a .npy")
    holds(files.load("a.npz", zip(members), {names = {"d/x"}})["d/x"], {1.5, -2})
  end)

  it("is saved in pieces, deflated on request, and always as the same bytes", function()
    local b = gpu.buffer(("0123456789a"):rep(500000))
    gpu.save(path "a.npz", {b = b, first = b:slice(1, 1)})
    gpu.save(path "b.npz", {first = b:slice(1, 1), b = b})
    gpu.save(path "c.npz", {b = b}, {compress = true})
    assert.is_true(support.read_file(path "a.npz") == support.read_file(path "b.npz"))
    assert.is_true(#support.read_file(path "c.npz") < #b // 100)
    for _, name in ipairs {"a.npz", "c.npz"} do
      assert.is_true(gpu.load(path(name)).b:bytes() == b:bytes())
    end
  end)

  it("is refused wherever it is cut", function()
    for size = 0, #archive - 1, 7 do
      files.refuses_early("a.npz", archive:sub(1, size), "truncated")
    end
  end)

  it("has its lies named", function()
    local huge = formats.npy("<f4", {1 << 28})
    local long = floats:rep(20)
    for cause, members in pairs {
      ["false, as in a zip bomb"] = {{"x.npy", huge, size = #huge + (1 << 30), method = 8}},
      ["overlap, as in a zip bomb"] = {{"x.npy", long}, {"y.npy", long, offset = 0}},
      ["tensor 'x': it is truncated"] = {{"x.npy", huge}},
      ["does not match its shape"] = {{"x.npy", floats .. "more"}},
      ["too large"] = {{"x.npy", formats.npy("<f4", {1 << 62, 4})}},
      ["duplicate tensor 'x'"] = {{"x.npy", floats}, {"x", floats}},
      ["method 12"] = {{"x.npy", floats, method = 12}},
      ["encrypted"] = {{"x.npy", floats, flags = 1}},
      ["pickle"] = {{"x.npy", formats.npy("|O", {1}, "?")}},
    } do files.refuses_early("a.npz", zip(members), cause) end
  end)

  it("is checked against its checksum, and then holds no memory", function()
    local before = support.live_bytes()
    local long = formats.npy("|u1", {200000}, ("\1"):rep(200000))
    files.refuses("a.npz", zip {{"x.npy", long, crc = 1}}, "tensor 'x'", "CRC")
    assert.equal(before, gpu.device():memory().live)
  end)
end)

describe("gpu.save", function()
  it("keeps bfloat16 in a .safetensors, and aligns every tensor", function()
    gpu.save(path "a.safetensors", {a = gpu.buffer "odd", b = gpu.buffer({1.5}, "bfloat16"),
      c = gpu.buffer({2}, "float64"):to(support.other_device)})
    local bytes = support.read_file(path "a.safetensors")
    assert.equal(0, string.unpack("<i8", bytes) % 8)
    assert.equal(string.pack("<dI2", 2, 0x3fc0) .. "odd", bytes:sub(-13))
    assert.equal("bfloat16", gpu.load(path "a.safetensors").b.dtype)
  end)

  it("saves one buffer as its own method does", function()
    gpu.save(path "a.npy", gpu.buffer {1, 2})
    holds(gpu.load(path "a.npy"), {1, 2})
  end)

  it("names what it cannot save, and leaves the old file", function()
    local b, closed = gpu.zeros(1), gpu.zeros(1)
    closed:close()
    for _, case in ipairs {
      {"a.npz", {b}, "the name of each buffer must be a string"},
      {"a.npz", {x = 1}, "'x' must be a buffer, got number"},
      {"a.npz", {x = closed}, "a closed one"},
      {"a.npz", {["a\0b"] = b}, "NUL"},
      {"a.npz", {["\xff"] = b}, "UTF-8"},
      {"a.npz", {[("x"):rep(70000)] = b}, "at most 65531 bytes"},
      {"a.npz", {x = b, y = gpu.zeros(1, "bfloat16")}, "tensor 'y'", "bfloat16"},
      {"a.npz", b, "gpu.save(path, {name = b})"},
      {"a.npz", {x = b}, "'metadata' is for .safetensors", options = {metadata = {}}},
      {"a.npy", {x = b}, "only a .safetensors or a .npz"},
      {"a.safetensors", {["\xff"] = b}, "UTF-8"},
      {"a.safetensors", {__metadata__ = b}, "keeps this name"},
      {"a.safetensors", {x = gpu.zeros(1, "complex128")}, "no complex128"},
      {"a.safetensors", {x = b}, "'compress' is for .npz", options = {compress = true}},
      {"a.safetensors", {x = b}, "each value of 'metadata'", options = {metadata = {a = {}}}},
    } do
      local file = support.write_file(path(case[1]), "old")
      raises(function() gpu.save(file, case[2], case.options) end, table.unpack(case, 3))
      assert.equal("old", support.read_file(file))
    end
  end)
end)
