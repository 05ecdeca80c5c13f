-- The GPT-2 example as it stands, on seeded weights. peers/gpt2_torch.py makes the same ones.
local common = require "cases.common"
local gpu = require "gpugraph"
local paths = require "paths"

local PLACES = 1024

local NOISE = [[
  unsigned h = (unsigned)i + (unsigned)seed * 40503u * 65537u;
  for (int round = 0; round < 3; round++) h = (h ^ h >> 16) * 73244475u;
  w = mean + reach * ((h >> 8) / 8388608.f - 1);]]

---Strong places keep it from saying one token over and over. Sharp attention makes order count.
---@param words integer
---@param width integer
---@param layers integer
---@return table<string, gpugraph.Buffer>
local function seeded_weights(words, width, layers)
  local weights, seed = {}, 0
  local function add(name, shape, reach, mean)
    seed = seed + 1
    weights[name] = gpu.empty(shape)
    gpu.map(NOISE, {w = weights[name], seed = seed, reach = reach, mean = mean or 0.0})
  end
  local function add_norm(name)
    add(name .. ".weight", {width}, 0.3, 1.0)
    add(name .. ".bias", {width}, 0.2)
  end
  local function add_linear(name, inputs, outputs, gain)
    add(name .. ".weight", {inputs, outputs}, gain / math.sqrt(inputs))
    add(name .. ".bias", {outputs}, 0.2)
  end
  add("wte.weight", {words, width}, 0.3)
  add("wpe.weight", {PLACES, width}, 4.0)
  for layer = 0, layers - 1 do
    local h = ("h.%d."):format(layer)
    add_norm(h .. "ln_1")
    add_linear(h .. "attn.c_attn", width, 3 * width, 2.5)
    add_linear(h .. "attn.c_proj", width, width, 1.5)
    add_norm(h .. "ln_2")
    add_linear(h .. "mlp.c_fc", width, 4 * width, 1.5)
    add_linear(h .. "mlp.c_proj", 4 * width, width, 1.5)
  end
  add_norm("ln_f")
  return weights
end

---Runs the example in silence, with the weights in place of a file's.
---@param weights table<string, gpugraph.Buffer>
---@param arguments (string|integer)[]
---@return gpugraph.Graph generate
---@return gpugraph.Buffer chosen
local function run_example(weights, arguments)
  local library = setmetatable({load = function() return weights end}, {__index = gpu})
  local globals = {arg = arguments, print = function() end, require = function() return library end}
  local path = paths.source .. "/../examples/gpt2.lua"
  return assert(loadfile(path, "t", setmetatable(globals, {__index = _G})))()
end

local gpt2 = {}

---The time of one pass of the example's loop. The prompt gives the first token, and its time is
---taken off. The result weighs each token by its place.
function gpt2.token(words, width, layers, prompt, count)
  local arguments = {"seeded", count}
  for i = 1, prompt do arguments[2 + i] = i * 7919 % words end
  local generate, chosen = run_example(seeded_weights(words, width, layers), arguments)
  local loop = generate.nodes[#generate.nodes]
  local function seconds(loops)
    loop.enabled = loops
    generate:replay() -- which takes the edit in
    chosen:fill(0)
    return common.seconds(function()
      generate:replay()
      gpu.sync()
    end)
  end
  return function()
    local prompt_alone = seconds(false)
    local whole, sum = seconds(true), 0
    for i, token in ipairs(chosen:totable()) do sum = sum + i * token end
    return (whole - prompt_alone) / (count - 1), sum
  end
end

return gpt2
