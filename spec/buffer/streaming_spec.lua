-- Files that are larger than the memory that they pass through.
local files = require "spec.support.files"
local formats = require "spec.support.formats"
local gpu = require "gpugraph"
local support = require "spec.support"
local terminal = require "spec.support.terminal"

local path = files.path

-- No piece has the same bytes as another, since the period is a prime.
local function pattern(size)
  local period = {}
  for i = 1, 251 do period[i] = string.char(i % 100) end
  return table.concat(period):rep(size // 251 + 1):sub(1, size)
end

local function sparse_file(name, size)
  local file <close> = assert(io.open(path(name), "wb"))
  assert(file:seek("set", size - 1) and file:write "\7")
  return path(name)
end

describe("a large file", function()
  it("goes round the staging buffer several times, with small tensors between", function()
    local bytes = pattern(41 << 20)
    local whole, parts, at = gpu.buffer(bytes), {}, 1
    for i, size in ipairs {20 << 20, 3, 0, 1 << 20, 1, (19 << 20) + 5} do
      parts["t" .. i], at = whole:narrow(at, size), at + size
    end
    gpu.save(path "a.safetensors", parts)
    for _, pinned in ipairs {false, true} do
      local loaded = gpu.load(path "a.safetensors", {pinned = pinned})
      for name, part in pairs(parts) do assert(part:bytes() == loaded[name]:bytes(), name) end
    end
  end)

  it("is converted on the way, and fails at a late element with no memory held", function()
    local bytes = pattern(9 << 20)
    files.load("a.npy", formats.npy("|u1", {#bytes}, bytes), "int32"):save(path "wide.npy")
    assert.is_true(gpu.load(path "wide.npy", "uint8"):bytes() == bytes)
    local file <close> = assert(io.open(path "wide.npy", "r+b"))
    assert(file:seek("end", -(5 << 20)) and file:write(string.pack("<i4", 300)) and file:flush())
    local before = support.live_bytes()
    support.raises(function() gpu.load(path "wide.npy", "uint8") end, "wide.npy", "300")
    assert.equal(before, gpu.device():memory().live)
  end)

  it("needs no more room under a memory limit than its buffer takes", function()
    local device = gpu.device()
    finally(function() device.memory_limit = nil end)
    device.memory_limit = support.live_bytes() + (42 << 20)
    assert.equal(7, gpu.load(sparse_file("a", 40 << 20), "uint8")[40 << 20])
  end)

  it("shows its progress on a terminal, and erases that", function()
    support.needs_processes()
    local file = sparse_file("big\27.bin", 64 << 20)
    local code = ("gpu.load(%q, 'uint8'):save(%q); print 'done'"):format(file, path "copy")
    local function shown(kind)
      return terminal({"-e", code}, {script = true, env = {TERM = kind}}):expect "done"
    end
    local text = shown "xterm"
    assert.matches("^loading big%?%.bin: %d+%% of 64 MiB\27%[K", text)
    assert.matches("saving copy: %d+%% of 64 MiB\27%[K\27%[K$", text)
    assert.equal("", shown "dumb")
    assert.equal("done\n", support.output_of(support.run(code)))
  end)
end)
