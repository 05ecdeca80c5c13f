-- Files that earlier releases wrote still open. frozen/README.md has the rules.
local container = require "spec.saved.container"
local gpu = require "gpugraph"
local lfs = require "lfs"
local saved = require "spec.saved"
local support = require "spec.support"

local FROZEN = "spec/saved/frozen/"
local paths = {}

local function bits_of(buffers)
  local bits = {}
  for name, b in pairs(buffers) do bits[name] = {b.dtype, b.shape, b:bytes()} end
  return bits
end

for release in lfs.dir(FROZEN) do
  if release:find "^%d" then
    local folder = FROZEN .. release

    describe("the frozen folder " .. release, function()
      it("is unchanged", function()
        support.output_of(support.execute({"sha256sum", "--check", "--strict", "--quiet",
          "SHA256SUMS"}, {cwd = folder}))
      end)

      for name, program in pairs(dofile(folder .. "/programs.lua")) do
        local path = ("%s/%s.gpugraph"):format(folder, name)
        table.insert(paths, path)

        it(("has %s, which gives the bits that its script does"):format(name), function()
          local loaded, original, buffers = gpu.load(path), program.record()
          local before = bits_of(buffers)
          assert.same(before, bits_of(loaded.buffers))
          for _, values in ipairs(program.values()) do
            original:replay(values)
            assert.same(bits_of(buffers), bits_of(saved.replayed(loaded, values).buffers))
          end
          assert.is_not.same(before, bits_of(buffers))
        end)
      end
    end)
  end
end

describe("the frozen files", function()
  it("have a module's code under the digest and the interface that are still asked for", function()
    saved.needs_nvrtc()
    local function first_program(path)
      local description = container.read(path)["gpugraph.description"].bytes
      return assert(description:match '^{"record":"target".-"source":%b[]')
    end
    local graph = dofile(FROZEN .. "1/programs.lua").code.record()
    assert.equal(first_program(FROZEN .. "1/code.gpugraph"),
      first_program(saved.file(graph, {targets = {"sm_80"}})))
  end)

  it("have every kind of node, and docs/file-format.md has too", function()
    local texts = {}
    for i, path in ipairs(paths) do
      texts[i] = container.read(path)["gpugraph.description"].bytes
    end
    local all, manual, count = table.concat(texts), support.read_file "docs/file-format.md", 0
    for kind in support.read_file "src/core/saved/kinds.c":gmatch '{"([%w_]+)",%s+&' do
      assert(all:find('"record":"node","kind":"' .. kind .. '"', 1, true), "no file has " .. kind)
      assert(manual:find("\n|[^|]*`" .. kind .. "`"), "the manual lacks " .. kind)
      count = count + 1
    end
    assert.is_true(count > 20)
  end)
end)
