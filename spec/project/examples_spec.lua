-- Each example checks its own answer, and says so last.
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local libraries = require "spec.libraries"
local support = require "spec.support"

local function run(name, ...)
  local path = ("scripts/examples/%s.lua"):format(name)
  local output = support.output_of(support.gpugraph {path, ...})
  support.contains(output:match "[^\n]*\n$", "The result is right, on " .. gpu.device().name)
  return output
end

-- Writes a tiny model. Gives the example's arguments for it, and the tokens that NumPy chooses.
local function seeded_gpt2(count)
  local python = assert(hosts.python_with "numpy", "no python3 has NumPy")
  local arguments = {support.temp_dir() .. "/model.safetensors", count, 5, 17, 99, 0, 42}
  return arguments, support.output_of(
    support.execute {python, "spec/project/seeded_gpt2.py", table.unpack(arguments)})
end

describe("the example", function()
  it("conjugate_gradient agrees with a direct solve", function()
    support.contains(run("conjugate_gradient", 256), "470 iterations", "middle 4865.736166")
  end)

  it("features has parallel branches", function()
    local output = run("features", 50)
    local function count(pattern) return select(2, output:gsub(pattern, "")) end
    assert.same({2, 3, 2}, {count "waits for {1}", count "waits for {2}", count "waits for {6}"})
  end)

  it("gpt2 gives the tokens that NumPy does, from a tiny seeded model", function()
    local arguments, expected = seeded_gpt2(50)
    assert.equal(expected, run("gpt2", table.unpack(arguments)):match "[^\n]*\n")
  end)

  it("generate continues any prompt from gpt2's saved graph, with no compiler", function()
    local arguments, expected = seeded_gpt2(4)
    local model, saved = arguments[1], support.temp_dir() .. "/a.gpugraph"
    local generate = support.build .. "/scripts/examples/deploy/generate"
    local first = run("gpt2", "--save=" .. saved, model, 4, 1, 2, 3, 4, 5):match ".-\n"
    assert.not_equal(expected, first)
    assert.equal(first, hosts.without_compilers(generate, saved))
    assert.equal(expected, hosts.without_compilers(generate, saved, 5, 17, 99, 0, 42))
    support.contains(support.execute {generate, saved, 5}.stderr, "must have 5 tokens")
  end)

  it("gpt2 samples from the top k, by its seed and its temperature", function()
    local arguments, greedy = seeded_gpt2(4)
    local function tokens(option)
      return run("gpt2", option, table.unpack(arguments)):match ".-\n"
    end
    local sampled = tokens "--top-k=40"
    assert.equal(sampled, tokens "--seed=1")
    assert.not_equal(sampled, tokens "--seed=2")
    assert.not_equal(sampled, greedy)
    assert.equal(greedy, tokens "--temperature=1e-6")
  end)

  it("edges finds where a picture's colour changes", function()
    local folder = support.temp_dir()
    local picture = gpu.zeros({30, 40, 4}, "uint8")
    picture[{{}, {21, 40}, 2}] = 100
    picture:save(folder .. "/in.png")
    run("edges", folder .. "/in.png", folder .. "/out.png")

    local expected = gpu.zeros({8, 18}, "uint8")
    expected[{{}, {9, 10}}] = 255
    support.holds(gpu.load(folder .. "/out.png"), expected:totable())
  end)

  it("audio_features gives SciPy's features, from a stereo WAV", function()
    local folder, python = support.temp_dir(), hosts.python_with "scipy"
    if not python then support.skip "it needs SciPy" end
    local function oracle(verb)
      local command = {python, "spec/project/audio_oracle.py", verb, folder}
      return support.output_of(support.execute(command))
    end
    oracle "write"
    libraries.needs(function() gpu.load(folder .. "/in.wav"):rfft() end)
    local output = run("audio_features", folder .. "/in.wav", folder .. "/out.npy")
    support.contains(output, "0.00 s: loudest near " .. oracle "check")
  end)

  it("sparse_solver solves a plate, and a file's matrix", function()
    support.contains(run "sparse_solver", "[4096, 4096] with 20224 entries", "largest error")
    local path = support.temp_dir() .. "/a.mtx"
    local function write(entries)
      support.write_file(path,
        "%%MatrixMarket matrix coordinate integer symmetric\n3 3 4\n" .. entries)
    end
    write "1 1 4\n2 1 1\n2 2 300\n3 3 7\n"
    local output = run("sparse_solver", path)
    support.contains(output, "3 iterations")
    assert.is_true(tonumber(output:match "largest error (%S+)") < 1e-12)
    write "1 1 4\n2 1 1\n2 2 -3\n3 3 7\n"
    support.contains(support.gpugraph {"scripts/examples/sparse_solver.lua", path}.stderr,
      "not positive definite")
  end)

  local sizes = {conjugate_gradient = 21, reaction_diffusion = 40, option_pricing = 20000,
    neural_network = 128, tiled_matmul = 70, k_means = 500}
  for name, size in pairs(sizes) do
    it(name .. " gets the right result", function() run(name, size) end)
  end
end)
