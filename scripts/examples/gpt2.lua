-- GPT-2 continues a prompt. One replay takes in the prompt as a batch, and then loops on the
-- device, a token at a time, over a cache of keys and values.
--   gpugraph gpt2.lua [options] model.safetensors [count [token ...]]
-- It takes the likeliest token each time, or with any of these options draws from the top k:
--   --top-k=40 --temperature=1 --seed=1
-- --save=gpt2.gpugraph also saves the graph, for deploy/generate.c.
-- The file is published at huggingface.co/openai-community/gpt2. With it, the default prompt,
-- "Alan Turing theorized that computers would one day become", goes on " the most powerful machines
-- on the planet.\n\n", which is 262 749 3665 8217 319 262 5440 13 198 198.
local gpu = require "gpugraph"

local sampling, samples, save_as = {["top-k"] = 40, temperature = 1, seed = 1}, false, nil
for i = #arg, 1, -1 do
  local name, value = tostring(arg[i]):match "^%-%-([^=]*)=?(.*)"
  if name == "save" then
    save_as = value
  elseif name then
    assert(sampling[name], "the options are --top-k=, --temperature=, --seed= and --save=")
    sampling[name] = tonumber(value) or error(("--%s= takes a number"):format(name))
    samples = true
  end
  if name then table.remove(arg, i) end
end
assert(sampling.temperature > 0, "the temperature must be above 0")
assert(sampling["top-k"] >= 1, "the top k must be at least 1")

local weights = gpu.load(arg[1] or error "give the path of model.safetensors", "float32")
local count = math.tointeger(arg[2] or 10) or error "the count must be a whole number"
local prompt = {36235, 39141, 18765, 1143, 326, 9061, 561, 530, 1110, 1716}
if arg[3] then prompt = {} end
for i = 3, #arg do prompt[i - 2] = math.tointeger(arg[i]) or error "a token is a whole number" end

local words, places = weights["wte.weight"], weights["wpe.weight"]
local length, width, head_size = #prompt + count, words.shape[2], 64
assert(count > 0 and length <= places.shape[1], "the model has no room for that count")

local tokens, slots = gpu.zeros(length, "int64"), gpu.arange(length, "int64")
local caches = {} -- for each layer, the query, key and value at each position, by head
while weights[("h.%d.ln_1.weight"):format(#caches)] do
  table.insert(caches, gpu.zeros {length, 3, width // head_size, head_size})
end

local function linear(x, name)
  return x:matmul(weights[name .. ".weight"]) + weights[name .. ".bias"]
end

local function norm(x, name)
  local rows = {axis = -1, keepdims = true}
  local centred = x - x:mean(rows)
  local unit = centred * ((centred * centred):mean(rows) + 1e-5):rsqrt()
  return unit * weights[name .. ".weight"] + weights[name .. ".bias"]
end

local function gelu(x)
  return 0.5 * x * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)):tanh())
end

local function attend(qkv, cache, positions, visible)
  local fresh = qkv:reshape {#positions, 3, -1, head_size}
  cache:put(positions, fresh)
  local q, k, v = fresh[{{}, 1}], cache[{{}, 2}], cache[{{}, 3}] -- position x head x element
  local scores = q:transpose(1, 2):matmul(k:permute {2, 3, 1}) / math.sqrt(head_size)
  local shares = gpu.where(visible, scores, -math.huge):softmax()
  return shares:matmul(v:transpose(1, 2)):transpose(1, 2):contiguous():reshape {-1, width}
end

-- Runs the layers on the tokens at some positions. Those before them must be in the caches.
local function forward(positions)
  local x = words:take(tokens:take(positions)) + places:take(positions)
  local visible = slots:le(positions:reshape {-1, 1}) -- no token sees a later one
  for i, cache in ipairs(caches) do
    local h = ("h.%d."):format(i - 1)
    local qkv = linear(norm(x, h .. "ln_1"), h .. "attn.c_attn")
    x = x + linear(attend(qkv, cache, positions, visible), h .. "attn.c_proj")
    x = x + linear(gelu(linear(norm(x, h .. "ln_2"), h .. "mlp.c_fc")), h .. "mlp.c_proj")
  end
  return norm(x, "ln_f")
end

local function logits(x) return x:matmul(words:transpose()) end

local rng = gpu.random(sampling.seed)
local function choose(scores)
  if not samples then return scores:argmax(-1) end
  local best, candidates = scores:reshape {-1}:topk(sampling["top-k"])
  return candidates:take(rng:categorical(best / sampling.temperature))
end

local position, unfinished = gpu.empty(1, "int64"), gpu.empty(1, "bool")
local function append(x)
  tokens:put(position:assign(position + 1), choose(logits(x)))
  unfinished:assign(position:lt(length - 1))
end

local generate = gpu.graph(function()
  if samples then rng:seed(sampling.seed) end -- so that each replay gives the same text
  position:fill(#prompt - 1)
  append(forward(slots:slice(1, #prompt)):slice(-1))
  gpu.while_(unfinished, function() append(forward(position)) end)
end)

local asked, chosen = tokens:slice(1, #prompt):assign(prompt), tokens:slice(#prompt + 1)
if save_as then generate:save(save_as, {buffers = {prompt = asked, chosen = chosen}}) end

generate:replay() -- the first also compiles
local start = gpu.event():record()
generate:replay()
local seconds = gpu.event():record():seconds_since(start)
print(table.concat(chosen:totable(), " "))
print(("%.1f tokens a second, counting the time for the prompt"):format(count / seconds))

-- With the whole text as one batch, each chosen token must still be among the best, up to rounding.
local x = forward(slots):slice(#prompt, -2)
local bar = logits(x):topk(samples and sampling["top-k"] or 1):min(-1)
local shortfall = bar - (x * words:take(chosen)):sum(-1)
assert(shortfall:lt(1e-2):all():item(), "the loop chose a token that the batch does not")
print(("The result is right, on %s (%s)."):format(tokens.device.name, tokens.device.model))
return generate, chosen -- for the benchmark
