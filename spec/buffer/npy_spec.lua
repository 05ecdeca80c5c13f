local files = require "spec.support.files"
local formats = require "spec.support.formats"
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local support = require "spec.support"

local holds, npy, npy_with, pack = support.holds, formats.npy, formats.npy_with, string.pack

local function load_npy(bytes, options) return files.load("a.npy", bytes, options) end
local function refuses(bytes, ...) files.refuses("a.npy", bytes, ...) end

-- Each dtype's code, string.pack's letter, and two values as the file and as Lua have them.
local samples = {
  bool = {"b1", "B", {1, 0}, {true, false}},
  int8 = {"i1", "i1", {-128, 7}},
  int16 = {"i2", "i2", {-300, 7}},
  int32 = {"i4", "i4", {-70000, 7}},
  int64 = {"i8", "i8", {math.mininteger + 1, 7}},
  uint8 = {"u1", "I1", {200, 7}},
  uint16 = {"u2", "I2", {60000, 7}},
  uint32 = {"u4", "I4", {4000000000, 7}},
  uint64 = {"u8", "I8", {math.maxinteger, 7}},
  float16 = {"f2", "I2", {0x3e00, 0xfc00}, {1.5, -math.huge}},
  float32 = {"f4", "f", {1.5, -math.huge}},
  float64 = {"f8", "d", {0.1, 1e300}},
  complex64 = {"c8", "f", {1, 2, 3, 4}, {{1, 2}, {3, 4}}},
  complex128 = {"c16", "d", {0.1, 2, 3, 4}, {{0.1, 2}, {3, 4}}},
}

describe("a .npy file", function()
  it("holds every dtype that NumPy has too, in either byte order", function()
    for dtype, sample in pairs(samples) do
      local code, letter, stored, values = table.unpack(sample)
      local function data(order) return pack(order .. letter:rep(#stored), table.unpack(stored)) end
      for order in ("<>="):gmatch "." do
        local b = load_npy(npy(order .. code, {2}, data(order)))
        assert.equal(dtype, b.dtype)
        holds(b, values or stored)
        local saved = files.saved("b.npy", b)
        support.contains(saved, (b.nbytes == 2 and "'|" or "'<") .. code .. "'")
        assert.equal(data "<", saved:sub(129))
      end
    end
  end)

  it("may spell its dtype in any way that NumPy knows", function()
    local listing = support.execute {assert(hosts.python_with "numpy"), "-W", "ignore", "-c", [[
import numpy
words = [w for w in numpy.sctypeDict if isinstance(w, str)] + list(numpy.typecodes["All"])
for descr in [order + word for order in ["", "<", ">", "=", "|"] for word in words + ["f04"] ]:
    try: dtype = numpy.dtype(descr)
    except TypeError: continue
    print(descr, dtype.name, dtype.str[0])
]]}
    local loaded = 0
    for descr, dtype, order in support.output_of(listing):gmatch "(%S+) (%S+) (%S)\n" do
      if samples[dtype] then
        local _, letter, stored, values = table.unpack(samples[dtype])
        local data = pack(order:gsub("|", "<") .. letter:rep(#stored), table.unpack(stored))
        local b = load_npy(npy(descr, {2}, data))
        assert.same({descr, dtype, values or stored}, {descr, b.dtype, b:totable()})
        loaded = loaded + 1
      else
        refuses(npy(descr, {0}), "'" .. descr .. "' is not supported")
      end
    end
    assert.is_true(loaded > 100)
  end)

  it("is saved as NumPy saves it", function()
    local header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 1), }"
    assert.equal(npy_with(header .. (" "):rep(117 - #header), "\1\0\2\0"),
      files.saved("a.npy", gpu.buffer({{1}, {2}}, "int16")))
    support.contains(files.saved("a.npy", gpu.zeros(3)), "'shape': (3,), }")
  end)

  it("may be of version 1, 2 or 3, with its header spelt in any way", function()
    for version = 1, 3 do
      for _, header in ipairs {
        "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2), }     ",
        '{"shape":(1,2,),"fortran_order":False,"descr":"<u1"}',
        "{ 'fortran_order' : False,\n\t'shape' : ( 1L, 2L ), 'descr' : 'u1' }",
        "{u'descr': u'uint8', u'fortran_order': False, u'shape': (1, 2)}",
      } do holds(load_npy(npy_with(header, "\5\6", version)), {{5, 6}}) end
    end
  end)

  it("may have no axes, or no elements", function()
    for _, fortran in ipairs {false, true} do
      for _, shape in ipairs {{}, {0}, {2, 0, 3}} do
        local b = load_npy(npy("<i4", shape, #shape == 0 and pack("<i4", 42) or "", fortran))
        local again = load_npy(files.saved("b.npy", b))
        assert.same(shape, again.shape)
        assert.equal(#shape == 0 and pack("<i4", 42) or "", again:bytes())
      end
    end
  end)

  it("has its truths made 1", function()
    assert.equal("\0\1\1", load_npy(npy("|b1", {3}, "\0\2\255")):bytes())
  end)

  it("is turned from Fortran order", function()
    holds(load_npy(npy("|u1", {2, 3}, "\1\2\3\4\5\6", true)), {{1, 3, 5}, {2, 4, 6}})
    holds(load_npy(npy(">i2", {2, 1, 2}, "\0\1\0\2\0\3\0\4", true)), {{{1, 3}}, {{2, 4}}})
  end)

  it("is converted to a dtype that is asked for, if its values fit", function()
    local doubles = npy(">f8", {2, 2}, pack(">dddd", 1, 2, 3, 300), true)
    assert.equal(pack("<ffff", 1, 3, 2, 300), load_npy(doubles, "float32"):bytes())
    holds(load_npy(npy("|i1", {3}, "\1\255\3"), {dtype = "float64"}), {1, -1, 3})
    support.raises(function() load_npy(doubles, "uint8") end, "300 is out of range for uint8")
  end)
end)

describe("a large .npy file", function()
  local count_misplaced = gpu.kernel [[
    __global__ void count_misplaced(const int *x, int a, int b, int c, int *misplaced) {
      for (int i = threadIdx.x; i < a * b * c; i += blockDim.x)
        if (x[i] != i / (b * c) + i / c % b * a + i % c * a * b) atomicAdd(misplaced, 1);
    }
  ]]
  local counting = gpu.arange(1300000, "int32"):bytes()

  it("is turned from Fortran order tile by tile", function()
    for _, shape in ipairs {{301, 1, 4300}, {3, 1, 430001}, {430001, 1, 3}, {7, 41, 4500}} do
      local misplaced, x = gpu.zeros(1, "int32"), load_npy(npy("<i4", shape, counting, true))
      count_misplaced {grid = 1, block = 256} (x, shape[1], shape[2], shape[3], misplaced)
      assert.equal(0, misplaced:item())
    end
  end)

  it("is swapped and saved piece by piece", function()
    local b = load_npy(npy(">i4", {#counting // 4}, counting:reverse()))
    local swapped = files.saved("b.npy", b):sub(129)
    assert.equal(#counting, #swapped)
    for i = 0, #b - 1, 997 do
      assert.equal(#b - 1 - i, (string.unpack("<i4", swapped, 4 * i + 1)))
    end
    assert.equal(0, b[#b])
  end)
end)

describe("a bad .npy file", function()
  local good = npy("<f4", {2, 3}, ("\0"):rep(24))

  it("is refused wherever it is cut", function()
    for size = 0, #good - 1 do refuses(good:sub(1, size), "truncated") end
  end)

  it("is refused before any memory is set aside for what it claims", function()
    refuses(npy("<f8", {1 << 20, 1 << 20}), "truncated", "float64[1048576, 1048576]")
    refuses(npy("<f8", {1 << 40, 1 << 40}), "too large")
    refuses(npy("<f8", {"99999999999999999999"}), "too large")
    refuses("\x93NUMPY\2\0\255\255\255\255", "header is too large")
    refuses(npy("<f8", {("1, "):rep(32) .. "1"}), "at most 32 dimensions")
    refuses(npy("<f8", {-1}), "negative")
  end)

  it("has what it holds named", function()
    refuses(npy("|O", {1}, "\x80\4N."), "pickled")
    refuses("\x80\4N.", "pickled")
    refuses(npy_with "{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': ()}", "structured")
    refuses(npy("<U3", {0}), "'<U3'", "strings")
    refuses(npy("<M8[ns]", {0}), "dates")
    refuses(npy("object", {0}), "pickled")
    refuses(npy("datetime64[s]", {0}), "dates")
    refuses(npy("bfloat16", {0}), "not supported")
    refuses(npy("|\200", {0}), "not supported")
    refuses(npy("<f16", {0}), "'<f16'", "not supported")
    refuses("PK\3\4 and so on", ".npz")
    refuses("1, 2, 3", "not a .npy file")
    refuses(npy_with("{}", "", 4), "version 4.0")
  end)

  it("has its header's fault named", function()
    refuses(npy_with "{'descr': '<f4', 'shape': ()}", "no 'fortran_order'")
    refuses(npy_with "{'shape': (), 'shape': ()}", "'shape' is an unknown or repeated key")
    refuses(npy_with "{'fortran_order': 1}", "True or False")
    refuses(npy_with "{'shape': (1 2)}", "',' or ')'")
    refuses(npy_with "{'descr", "the end of a string")
  end)

  it("loads or is refused, whichever byte is changed", function()
    for at = 1, #good - 24 do
      for byte in ("\0\255'(,9"):gmatch "." do
        local ok, result = pcall(load_npy, good:sub(1, at - 1) .. byte .. good:sub(at + 1))
        assert(ok and result.nbytes <= #good or result:find "cannot load", result)
      end
    end
  end)

  it("is not made of bfloat16", function()
    support.raises(function() files.saved("a.npy", gpu.zeros(1, "bfloat16")) end, "no bfloat16")
  end)
end)
