-- Files that other programs wrote load equal, and ours load there. See peers.py.
local files = require "spec.support.files"
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local lfs = require "lfs"
local support = require "spec.support"

local path = files.path

local function described(buffer, bytes)
  local hex = (bytes or buffer:bytes()):gsub(".", function(c) return ("%02x"):format(c:byte()) end)
  return table.concat({buffer.dtype, table.concat(buffer.shape, " "), hex}, "\t")
end

local function all_described(buffers)
  local arrays = {}
  for name, buffer in pairs(buffers) do arrays[name] = described(buffer) end
  return arrays
end

-- As peers.py gives a matrix's elements.
local function without_negative_zeros(buffer)
  return described(buffer, (buffer:bytes():gsub(("."):rep(8), {["\0\0\0\0\0\0\0\128"] =
    ("\0"):rep(8)})))
end

local function as_we_read(name)
  local loaded, rate = gpu.load(path(name))
  if type(loaded) == "table" then return all_described(loaded) end
  if name:find "^array" then return {[""] = without_negative_zeros(loaded)} end
  if not name:find "%.mtx$" then
    return all_described {[""] = loaded, rate = rate and gpu.full({}, rate, "int64")}
  end
  return {offsets = described(loaded.offsets), columns = described(loaded.columns),
    values = without_negative_zeros(loaded.values),
    shape = described(gpu.buffer(loaded.shape, "int64"))}
end

-- Asserts that we read each of the `count` files as the package does, and returns its reading.
local function agree(package, count)
  local python = hosts.python_with(package, "numpy")
  if not python then support.skip(package .. " is not installed") end
  local result = support.execute({python, "-W", "ignore", "spec/buffer/peers.py", package, path ""},
    {env = {PYTHONIOENCODING = "utf-8"}})
  assert.equal(0, result.status, result.stderr)
  local theirs = {}
  for name in lfs.dir(path "") do
    if name:find "^%w" then theirs[name], count = {}, count - 1 end
  end
  assert.equal(0, count)
  for name, key, array in result.stdout:gmatch "(.-)\t(.-)\t(.-)\n" do theirs[name][key] = array end
  for name, arrays in pairs(theirs) do assert.same(arrays, as_we_read(name), name) end
  return theirs
end

local function tensors(more)
  local all = {["a.b/ü \"c\""] = gpu.full({}, 7, "int16"), empty = gpu.zeros {2, 0},
    view = gpu.arange(6):reshape {2, 3}:transpose()}
  local names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 "
  for dtype in (names .. more):gmatch "%S+" do all[dtype] = gpu.buffer({{1, 0, 1}}, dtype) end
  return all
end

describe("files are exchanged with", function()
  it("NumPy", function()
    local ours = tensors "complex64 complex128"
    gpu.save(path "ours.npz", ours)
    gpu.save(path "ours-deflated.npz", ours, {compress = true})
    gpu.save(path "ours-empty.npz", {})
    local theirs = agree("numpy", 6)
    assert.same(all_described(ours), theirs["ours.npz"])
    assert.same(all_described(ours), theirs["ours-deflated.npz"])
  end)

  it("the safetensors package", function()
    local ours = tensors ""
    gpu.save(path "ours.safetensors", ours, {metadata = {step = '"7"', ["für"] = ""}})
    gpu.save(path "ours-empty.safetensors", {})
    assert.same(all_described(ours), agree("safetensors", 3)["ours.safetensors"])
  end)

  it("Pillow", function()
    local colours = gpu.arange(17 * 9 * 3):reshape {17, 9, 3}
    colours:save(path "ours.jpg"):save(path "ours-poor.jpg", {quality = 1}):save(path "ours.png")
    colours:reshape {17, 27}:save(path "ours-grey.jpg")
    agree("PIL", 10)
  end)

  it("SciPy", function()
    local sound = gpu.buffer {{0, -1}, {0.5, 0.25}, {-0.125, 0.75}}
    sound:save(path "ours.wav", {rate = 48000})
    for bits = 16, 32, 8 do sound:save(path(bits .. ".wav"), {rate = 48000, bits = bits}) end
    local theirs = agree("scipy", 30)
    for _, name in ipairs {"ours.wav", "16.wav", "24.wav", "32.wav"} do
      assert.same(all_described {[""] = sound, rate = gpu.full({}, 48000, "int64")}, theirs[name])
    end
  end)
end)
