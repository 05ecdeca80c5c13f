local files = require "spec.support.files"
local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

local holds, raises = support.holds, support.raises
local NAME = "model.safetensors"

local function file_with(json, data) return string.pack("<s8", json) .. (data or "") end

local function entry(name, dtype, shape, first, last)
  return ('"%s": {"dtype": "%s", "shape": [%s], "data_offsets": [%s, %s]}')
    :format(name, dtype, shape, first, last)
end

local function file_of(entries, data)
  return file_with("{" .. table.concat(entries, ", ") .. "}", data)
end

-- Each tensor is {name, dtype, the text of its shape, bytes}. The header lists them last first.
local function packed(tensors)
  local entries, parts, at = {}, {}, 0
  for i, tensor in ipairs(tensors) do
    local name, dtype, shape, bytes = table.unpack(tensor)
    entries[#tensors + 1 - i], parts[i] = entry(name, dtype, shape, at, at + #bytes), bytes
    at = at + #bytes
  end
  return file_of(entries, table.concat(parts))
end

local function load(bytes, options) return files.load(NAME, bytes, options) end

local function keys(tensors)
  local names = {}
  for name in pairs(tensors) do table.insert(names, name) end
  table.sort(names)
  return names
end

local model = packed {
  {"mask", "BOOL", "3", "\0\1\7"},
  {"h.0.weight", "F32", "2, 2", string.pack("<ffff", 1, 2, 3, 4.5)},
  {"h.0.bias", "BF16", "2", string.pack("<I2I2", 0x3f80, 0xc020)},
  {"steps", "I64", "", string.pack("<i8", (1 << 53) + 1)},
}

describe("a .safetensors file", function()
  it("loads as a table of buffers, each named after its tensor", function()
    local tensors = load(model)
    assert.same({"h.0.bias", "h.0.weight", "mask", "steps"}, keys(tensors))
    for name, b in pairs(tensors) do assert.equal(name, b.name) end
    holds(tensors["h.0.weight"], {{1, 2}, {3, 4.5}})
    holds(tensors["h.0.bias"], {1, -2.5})
    assert.equal("\0\1\1", tensors.mask:bytes())
    assert.same({{}, (1 << 53) + 1}, {tensors.steps.shape, tensors.steps:item()})
  end)

  it("is known by its extension in any letter case, or by its format's name", function()
    holds(files.load("a.SafeTensors", model)["h.0.bias"], {1, -2.5})
    holds(files.load("blob", model, {format = "safetensors"})["h.0.bias"], {1, -2.5})
  end)

  it("keeps the bits of every dtype", function()
    for theirs, ours in pairs {
      I8 = "int8", I16 = "int16", I32 = "int32", I64 = "int64", U8 = "uint8", U16 = "uint16",
      U32 = "uint32", U64 = "uint64", F16 = "float16", BF16 = "bfloat16", F32 = "float32",
      F64 = "float64", C64 = "complex64",
    } do
      local bytes = "\1\2\3\4\5\6\xfe\xff"
      local x = load(packed {{"x", theirs, 64 // tonumber(theirs:match "%d+"), bytes}}).x
      assert.same({ours, bytes}, {x.dtype, x:bytes()})
    end
  end)

  it("may have metadata, padding, empty tensors, odd names, or nothing", function()
    local tensors = load(file_of({
      '"__metadata__": {"note": "a\\u0000b"}', entry("", "U8", "1", 0, 1),
      entry("z", "F32", "0, 3", 0, 0), entry('\\u00e9 \\"%s', "U8", "0", 1, 1),
    }, "\9"))
    assert.same({"", "z", 'é "%s'}, keys(tensors))
    assert.same({9, {0, 3}}, {tensors[""][1], tensors.z.shape})
    assert.same({}, load(file_with '{"__metadata__": null}   '))
  end)

  it("gives only the tensors that are named", function()
    assert.same({"mask", "steps"}, keys(load(model, {names = {"steps", "mask", "steps"}})))
    assert.same({}, load(model, {names = {}}))
  end)

  it("converts floats to a dtype, and leaves other tensors alone", function()
    local tensors = load(model, "float64")
    for name, dtype in pairs {
      ["h.0.weight"] = "float64", ["h.0.bias"] = "float64", mask = "bool", steps = "int64",
    } do assert.equal(dtype, tensors[name].dtype) end
    holds(tensors["h.0.bias"], {1, -2.5})
    holds(load(model, {dtype = "float16"})["h.0.weight"], {{1, 2}, {3, 4.5}})
    assert.equal("complex64", load(packed {{"z", "C64", "1", "12345678"}}, "float32").z.dtype)
    raises(function() load(model, "int8") end, "cannot load", "tensor 'h.0.bias'", "-2.5")
  end)

  it("goes to a device or to pinned memory", function()
    local tensors = load(model, {device = support.other_device})
    for _, b in pairs(tensors) do assert.equal(support.other_device.name, b.device.name) end
    for _, b in pairs(load(model, {pinned = true})) do assert.is_true(b.pinned) end
  end)

  it("may have a tensor of several pieces", function()
    local bytes = ("0123456789a"):rep(900000)
    local tensors = load(packed {{"a", "U8", "1", "x"}, {"b", "I32", #bytes // 4, bytes}})
    assert.is_true(tensors.b:bytes() == bytes)
  end)

  it("is read beyond 4 GiB", function()
    local far = 1 << 32
    local file <close> = assert(io.open(files.path(NAME), "wb"))
    file:write(file_of {entry("a", "U8", far, 0, far), entry("b", "U8", "1", far, far + 1)})
    assert(file:seek("cur", far) and file:write "\7" and file:flush())
    holds(gpu.load(files.path(NAME), {names = {"b"}}).b, {7})
  end)

  it("gives buffers that a graph restores like any others made in it", function()
    local seen, loaded = gpu.zeros(2, "uint8"), nil
    local g = gpu.graph(function()
      loaded = load(packed {{"a", "U8", "1", "\1"}, {"b", "U8", "1", "\2"}})
      for i, b in ipairs {loaded.a, loaded.b} do
        seen:slice(i, i):copy_from(b)
        b:fill(9)
      end
    end)
    assert(os.remove(files.path(NAME)))
    g:replay(2)
    holds(seen, {1, 2})
    holds(loaded.b, {9})
  end)

  it("refuses a tensor that no buffer can hold only if it is asked for", function()
    for cause, odd in pairs {
      ["the dtype 'F8_E4M3' is not supported"] = {"odd", "F8_E4M3", "2", "\1\2"},
      ["at most 32 dimensions"] = {"odd", "U8", ("1"):rep(33, ","), "\1"},
      ["too large"] = {"odd", "U8", "0, " .. (1 << 62), ""},
    } do
      local bytes = packed {odd, {"plain", "U8", "1", "\3"}}
      files.refuses(NAME, bytes, "tensor 'odd'", cause)
      raises(function() load(bytes, {names = {"odd"}}) end, "tensor 'odd'", cause)
      holds(load(bytes, {names = {"plain"}}).plain, {3})
    end
  end)

  it("refuses options that do not fit it", function()
    for cause, options in pairs {
      ["unknown tensor 'h.0.wieght' (did you mean 'h.0.weight'?)"] = {names = {"h.0.wieght"}},
      ["'names' must be a list"] = {names = "mask"},
      ["each of 'names' must be a string"] = {names = {1}},
      ["named after its tensor"] = {name = "w"},
      ["are for raw files"] = {format = "safetensors", offset = 8},
      ["'names' is for .safetensors files"] = {dtype = "uint8", offset = 8, names = {"mask"}},
    } do raises(function() load(model, options) end, cause) end
  end)

  it("cannot be saved from one buffer, which has no name there", function()
    local why = ".safetensors files are not supported for saving"
    raises(function() files.saved("a.SAFETENSORS", gpu.zeros(1)) end, why)
    raises(function() files.saved("a", gpu.zeros(1), {format = "safetensors"}) end, why)
    assert.is_nil(lfs.attributes(files.path "a"))
  end)
end)

describe("a damaged .safetensors file", function()
  it("is called truncated wherever it is cut", function()
    for size = 0, #model - 1 do files.refuses(NAME, model:sub(1, size), "truncated") end
  end)

  it("has its fault named", function()
    local long = 'a.long.name.with.a.\\"quote\\".in.it'
    local function one(...) return file_of({entry("a", ...)}, "1234") end
    for cause, bytes in pairs {
      ["tensors 'a' and 'b' overlap"] =
        file_of({entry("a", "U8", "3", 0, 3), entry("b", "U8", "2", 2, 4)}, "1234"),
      ["duplicate key '" .. long .. "'"] =
        file_of {entry(long, "U8", "0", 0, 0), entry(long, "U8", "0", 0, 0)},
      ["duplicate key ''"] = file_with '{"":1,"":2}',
      ["offsets of tensor 'a' are out of range"] = one("U8", "4", 100, 104),
      ["reversed: 4 to 0"] = one("U8", "4", 4, 0),
      ["no tensor has the bytes from 0 to 1"] = one("U8", "3", 1, 4),
      ["no tensor has the bytes from 3 to 4"] = one("U8", "3", 0, 3),
      ["tensor 'a': its size does not match its shape, which takes 8"] = one("F32", "2", 0, 4),
      ["does not fit 64 bits"] = one("F32", (1 << 62) + 1, 0, 4),
      ["too big integer"] = one("U8", "4", 0, "18446744073709551620"),
      ["'shape' must be a list of integers"] = one("U8", "4.0", 0, 4),
      ["none negative"] = one("U8", "-2, -2", 0, 4),
      ["'data_offsets' must be two integers"] = one("U8", "4", 0, "2, 4"),
      ["neither negative"] = one("U8", "4", -4, 0),
      ["tensor 'a': 'dtype' must be a name"] = file_with '{"a": {}}',
      ["'dtype' must be a name, such as"] = one("U8\\u0000", "4", 0, 4),
      ["tensor 'a': it must be an object"] = file_with '{"a": 1}',
      ["'__metadata__' must be an object of strings"] = file_with '{"__metadata__": {"a": 1}}',
      ["not valid UTF-8 at byte 10"] = file_with '{"\xff": 1}',
      ["NUL byte"] = file_with '{"\\u0000": 1}',
      ["must be a JSON object"] = file_with "[]",
      ["malformed JSON at byte 8"] = file_with "",
      ["malformed JSON at byte 11"] = file_with "{}x",
      ["depth"] = file_with(("["):rep(100000)),
      ["but a zip archive"] = "PK\3\4\0\0\0\0\0\0",
      ["but a web page"] = "<!DOCTYPE html>",
    } do files.refuses(NAME, bytes, cause) end
  end)

  it("is refused by its first bytes if its header is past the limit", function()
    local limit = 16 << 20
    assert.same({}, load(file_with("{}" .. (" "):rep(limit - 2))))
    for _, length in ipairs {limit + 1, -1} do
      files.refuses(NAME, string.pack("<i8", length), "too large", "the limit is 16 MiB")
    end
  end)
end)
