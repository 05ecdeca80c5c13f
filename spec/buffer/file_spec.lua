local files = require "spec.support.files"
local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds, raises, path = support.holds, support.raises, files.path

local function listing(folder)
  local names = {}
  for name in lfs.dir(folder) do
    if name ~= "." and name ~= ".." then table.insert(names, name) end
  end
  table.sort(names)
  return names
end

local function shell(...) return support.output_of(support.execute {...}) end

describe("a raw file", function()
  local data = "head" .. string.pack("<i2i2i2i2", 1, 2, 3, 4)

  it("is read by dtype, shape and offset", function()
    assert.equal(data, files.load("a.bin", data, "uint8"):bytes())
    holds(files.load("a.bin", data, {dtype = "int16", offset = 4}), {1, 2, 3, 4})
    holds(files.load("a.bin", data, {dtype = "int16", offset = 4, shape = {3, 1}}), {{1}, {2}, {3}})
    holds(files.load("a.bin", data, {dtype = "uint8", offset = #data}), {})
  end)

  it("is read beyond 4 GiB", function()
    local file <close> = assert(io.open(path "sparse", "wb"))
    assert(file:seek("set", (1 << 32) + 1) and file:write "\7" and file:flush())
    holds(gpu.load(path "sparse", {dtype = "uint8", offset = 1 << 32}), {0, 7})
  end)

  it("is saved as the buffer's bytes, or the view's", function()
    assert.equal("\2\0\3\0", files.saved("a", gpu.buffer({1, 2, 3, 4}, "int16"):slice(2, 3)))
  end)

  it("must match its description", function()
    for cause, options in pairs {
      ["need a dtype"] = {},
      ["not a whole number of float64"] = {dtype = "float64"},
      ["int16[7] takes 14 bytes, and there are only 12"] = {dtype = "int16", shape = 7},
      ["past the end"] = {dtype = "uint8", offset = 13},
      ["'offset' cannot be negative"] = {dtype = "uint8", offset = -1},
      ["size cannot be negative"] = {dtype = "uint8", shape = -1},
      ["did you mean 'offset'"] = {dtype = "uint8", ofset = 1},
    } do raises(function() files.load("a.bin", data, options) end, cause) end
  end)
end)

describe("a file's format", function()
  it("goes by its extension in any letter case, whatever else is in its path", function()
    local b = gpu.buffer({{1, 2}}, "uint8")
    assert(lfs.mkdir(path "d é.png"))
    for name, start in pairs {["ü 1.NPY"] = "\x93NUMPY", ["%s.Png"] = "\x89PNG", npy = "\1\2"} do
      assert.equal(start, files.saved("d é.png/" .. name, b):sub(1, #start))
      assert.equal("\1\2", gpu.load(path("d é.png/" .. name), "uint8"):bytes())
    end
  end)

  it("can be named instead", function()
    local bytes = files.saved("a.png", gpu.buffer {1, 2}, {format = "npy"})
    holds(files.load("b", bytes, {format = "npy"}), {1, 2})
    holds(files.load("b.npy", bytes, {format = "raw", dtype = "float32", offset = 128}), {1, 2})
    raises(function() files.load("b", bytes, {format = "pgn"}) end, "unknown format 'pgn'")
    raises(function() files.load("b.npy", bytes, {shape = 2}) end, "for raw files")
  end)

  it("is never taken to be raw under a few names", function()
    for _, name in ipairs {"a.GIF", "a.tiff", "a.WebP", "a.csv", "a.h5"} do
      local why = name:sub(2):lower() .. " files are not supported"
      raises(function() files.saved("new-" .. name, gpu.zeros(1)) end, "cannot save", why)
      assert.is_nil(lfs.attributes(path("new-" .. name)))
      raises(function() files.load(name, "12345678", "float32") end, "cannot load", why)
      holds(files.load(name, "\1\2", {dtype = "uint8", format = "raw"}), {1, 2})
      assert.equal("\3", files.saved(name, gpu.full(1, 3, "uint8"), {format = "raw"}))
    end
  end)

  it("is raw under any other name that it was saved with", function()
    for extension in ("ckpt pt PTH mat gguf hdf5 nc pkl ppm ogg gz txt json"):gmatch "%w+" do
      local name = "a." .. extension
      holds(files.load(name, files.saved(name, gpu.buffer {640, -2.5}), "float32"), {640, -2.5})
    end
  end)

  it("is not taken to be raw when its name and its header agree on another", function()
    local heads = {pt = "PK\3\4", PTH = "\x80\2\x8a\n", gguf = "GGUF", mat = "MATLAB 5\0\0\0\0",
      hdf5 = "\x89HDF", ppm = "P6\n\0", gz = "\x1f\x8b\8\0", mp4 = "\0\0\0\24ftyp",
      tar = ("\0"):rep(257) .. "ustar\0\0"}
    for extension, head in pairs(heads) do
      local name = "a." .. extension
      raises(function() files.load(name, head, "float32") end, "cannot load",
        name:sub(2):lower() .. " files are not supported")
      for _, options in ipairs {"uint8", {dtype = "int32", format = "raw"},
        {dtype = "int32", offset = 0}, {dtype = "int32", shape = #head // 4}} do
        assert.equal(head, files.load(name, head, options):bytes())
      end
      assert.equal(head, files.load("a.bin", head, "int32"):bytes())
    end
  end)

  it("may be text, which passes only as single bytes", function()
    assert.equal("[1]", files.saved("a.json", files.load("b.txt", "[1]", "uint8")))
    for _, text in ipairs {"1 2\r\n3 4", "\xef\xbb\xbf1\t2\t3"} do
      raises(function() files.load("a.TXT", text, "float32") end, "it is text")
    end
    assert.equal("333?", files.load("a.txt", "333?", "float32"):bytes())
  end)

  it("is not taken to be raw when its contents are ours", function()
    for _, format in ipairs {"npy", "png"} do
      local bytes = files.saved("a." .. format, gpu.zeros({2, 2}, "uint8"))
      for _, options in ipairs {"uint8", {dtype = "float32", shape = 2}} do
        raises(function() files.load("a.bin", bytes, options) end, ('format = "%s"'):format(format))
      end
      assert.equal(bytes, files.load("a.bin", bytes, {dtype = "uint8", format = "raw"}):bytes())
      assert.equal(bytes:sub(9), files.load("a.bin", bytes, {dtype = "uint8", offset = 8}):bytes())
    end
  end)

  it("is named when the extension is another's", function()
    for format, name in pairs {png = "b.jpg", jpeg = "b.png", npy = "b.npz"} do
      local bytes = files.saved("a." .. format, gpu.zeros({1, 1}, "uint8"))
      files.refuses(name, bytes, ('format = "%s"'):format(format))
      holds(files.load(name, bytes, {format = format}), {{0}})
    end
  end)

  it("is not blamed when a Git LFS pointer stands in for the file", function()
    local pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for _, name in ipairs {"a.npy", "a.png", "a.safetensors", "a.npz", "a.wav", "a.mtx"} do
      files.refuses(name, pointer, "Git LFS pointer", "git lfs pull")
    end
    assert.equal(pointer, files.load("a.bin", pointer, "uint8"):bytes())
  end)

  it("is raw where an offset or a shape says how the elements lie in it", function()
    for _, name in ipairs {"a.safetensors", "a.WAV", "a.flac", "a.Mtx", "a.ppm", "a.gguf"} do
      holds(files.load(name, "\1\2\3", {dtype = "uint8", offset = 0}), {1, 2, 3})
      holds(files.load(name, "\1\2\3", {dtype = "uint8", shape = 2}), {1, 2})
    end
    for _, name in ipairs {"a.npz", "a.jpg"} do
      raises(function() files.load(name, "\1", {dtype = "uint8", offset = 0}) end, "not supported")
    end
  end)
end)

describe("gpu.load", function()
  it("takes the options of any new buffer", function()
    local b = files.load("a", "\1", {dtype = "int8", device = support.other_device, name = "one"})
    assert.same({support.other_device.name, "one", 1}, {b.device.name, b.name, b[1]})
    assert.is_true(files.load("a", "\1", {dtype = "int8", pinned = true}).pinned)
  end)

  it("makes a buffer that a graph restores like any other made in it", function()
    local total, loaded = gpu.zeros(2, "uint8"), nil
    local g = gpu.graph(function()
      loaded = files.load("a", "\1\2", "uint8")
      holds(loaded, {1, 2})
      total:copy_from(loaded)
      loaded:fill(9)
    end)
    assert(os.remove(path "a"))
    g:replay(2)
    holds(total, {1, 2})
    holds(loaded, {9, 9})
  end)
end)

describe("b:save", function()
  it("waits for queued work, and returns the buffer", function()
    local b = gpu.zeros(2, "uint8")
    gpu.use(gpu.stream(), function() b:fill(3) end)
    assert.equal(b, b:save(path "a"))
    assert.equal("\3\3", support.read_file(path "a"))
  end)

  it("refuses what the open recording has written, and works in a Lua step", function()
    local b = gpu.zeros(1, "uint8")
    local g = gpu.graph(function()
      b:fill(gpu.param("v", 1))
      raises(function() b:save(path "a") end, "open recording")
      gpu.host(function() b:save(path "a") end)
    end)
    assert.same({}, listing(path ""))
    g:replay {v = 5}
    assert.equal("\5", support.read_file(path "a"))
  end)

  it("keeps the permissions of the file that it replaces", function()
    support.write_file(path "plain", "")
    gpu.buffer "new":save(path "a")
    assert.equal(lfs.attributes(path "plain").permissions, lfs.attributes(path "a").permissions)
    shell("chmod", "750", path "a")
    assert.equal("newer", files.saved("a", gpu.buffer "newer"))
    assert.equal("rwxr-x---", lfs.attributes(path "a", "permissions"))
  end)

  it("replaces a read-only file only if io.open could write it", function()
    shell("chmod", "444", support.write_file(path "a", "old"))
    local writable <close> = io.open(path "a", "r+")
    assert.equal(writable ~= nil, (pcall(files.saved, "a", gpu.buffer "new")))
    assert.equal(writable and "new" or "old", support.read_file(path "a"))
  end)

  it("writes through symbolic links, even to a file that is not there yet", function()
    assert(lfs.mkdir(path "folder") and lfs.link("folder/inner", path "outer", true)
      and lfs.link("real", path "folder/inner", true) and lfs.link("loop", path "loop", true))
    for _, text in ipairs {"first", "second"} do
      gpu.buffer(text):save(path "outer")
      assert.equal(text, support.read_file(path "folder/real"))
      assert.equal("link", lfs.symlinkattributes(path "outer", "mode"))
    end
    raises(function() gpu.zeros(1):save(path "loop") end, "symbolic links")
  end)

  it("leaves the old file whole, and nothing else, when writing fails half way", function()
    local names = {"a.bin", "a.flac", "a.jpg", "a.npy", "a.npz", "a.png", "a.safetensors", "a.wav"}
    for _, name in ipairs(names) do support.write_file(path(name), "old") end
    -- The limit would also cut gcov's files short. Sent nowhere, it complains on stderr.
    local no_coverage = {GCOV_PREFIX = "/dev/null"}
    local result = support.execute({"sh", "-c",
      "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh", support.build .. "/gpugraph",
      "--device", "cpu", "-e", [[
        local noise = {}
        for i = 1, 40000 do noise[i] = math.random(0, 255) end
        local b = gpu.buffer(noise, "uint8"):reshape {200, 200}
        local sound = gpu.buffer(noise, "int16")
        local function try(kinds, ...)
          for kind in kinds:gmatch "%a+" do print(pcall(gpu.save, "a." .. kind, ...)) end
        end
        try("bin npy png jpg", b)
        try("npz safetensors", {b = b})
        try("wav flac", sound, {rate = 8000})
      ]]}, {cwd = path "", env = no_coverage})
    assert.equal(0, result.status, result.stderr)
    for _, name in ipairs(names) do
      support.contains(result.stdout, ("cannot save '%s': File too large"):format(name))
      assert.equal("old", support.read_file(path(name)))
    end
    assert.same(names, listing(path ""))
  end)
end)

describe("a machine without the libraries for files", function()
  it("loses their formats alone, and is told each one's package", function()
    -- The dynamic loader gives up at the first file of that name, and these are empty.
    local sonames = "jansson.so.4 jpeg.so.8 jpeg.so.9 jpeg.so.62 sndfile.so.1 zip.so.4 zip.so.5"
    for name in sonames:gmatch "%S+" do support.write_file(path("lib" .. name), "") end
    local search = path "" .. ":" .. (os.getenv "LD_LIBRARY_PATH" or "")
    local result = support.gpugraph({"spec/buffer/without_libraries.lua", "file too short"},
      {env = {LD_LIBRARY_PATH = search}})
    assert.equal("each format names its package\n", support.output_of(result))
  end)

  it("keeps the other formats, and has this one as soon as its library is there", function()
    local tensors = {b = gpu.buffer {1}}
    testing.without "libzip"
    finally(testing.without)
    raises(function() gpu.save(path "a.npz", tensors) end, "needs libzip", "libzip-dev")
    gpu.save(path "a.safetensors", tensors)
    testing.without()
    gpu.save(path "a.npz", gpu.load(path "a.safetensors"))
    holds(gpu.load(path "a.npz").b, {1})
  end)
end)

describe("loading and saving", function()
  it("name the path and what is wrong with it", function()
    local b = gpu.zeros(1)
    shell("mkfifo", path "pipe")
    for _, use in ipairs {function(at) gpu.load(at, "uint8") end, function(at) b:save(at) end} do
      raises(function() use(path "no/such.npy") end, "no/such.npy", "No such file")
      raises(function() use "" end, "No such file")
      raises(function() use(path "") end, "Is a directory")
      raises(function() use(path "pipe") end, "not a regular file")
      raises(function() use(("long/"):rep(1000)) end, "too long")
      raises(function() use "a\0b" end, "NUL")
      raises(use, "a path must be a string")
    end
    b:close()
    raises(function() b:save(path "a") end, "closed buffer")
  end)

  it("leave no file open and no draft, whichever allocation fails", function()
    local b = gpu.buffer {{0, 255}}
    for _, name in ipairs {"a.npy", "a.png"} do
      local function round_trip() return gpu.load(path(name), b:save(path(name)).dtype):bytes() end
      round_trip()
      local n = 0
      repeat
        n = n + 1
        testing.fail_at(n)
        local ok, result = pcall(round_trip)
        local enough = testing.fail_at(0) > 0
        if ok or enough then assert.equal(b:bytes(), result) end
        for _, descriptor in ipairs(listing "/proc/self/fd") do
          local target = lfs.symlinkattributes("/proc/self/fd/" .. descriptor, "target") or ""
          assert.is_nil(target:find(path "", 1, true))
        end
        holds(gpu.load(path(name)), {{0, 255}})
      until enough
      assert.is_true(n > 3)
    end
    assert.same({"a.npy", "a.png"}, listing(path ""))
  end)
end)
