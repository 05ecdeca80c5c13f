-- Random programs over state that only the compiled code shows, against a model in Lua.
local gpu = require "gpugraph"
local support = require "spec.support"

local PROGRAMS = tonumber(os.getenv "GPUGRAPH_MODEL_PROGRAMS") or 100
local SEED = tonumber(os.getenv "GPUGRAPH_MODEL_SEED") or 1
local MODULUS, CELLS = 10007, 6
local once = {grid = 1, block = 1}

-- Each defines `state()`, in a module of its own so that no other variable can order its launches.
local STATES = {
  "__device__ int &state() { static int n; return n; }",
  "template <class T> __device__ T n; __device__ int &state() { return n<int>; }",
  "__device__ int (n)[2]; __device__ int &state() { return n[1]; }",
  [[template <int> struct Box { __device__ static int &get() { static int n[3]; return n[2]; } };
    __device__ __noinline__ int &state() { return Box<1>::get(); }]],
}
local KERNELS = [[
  __global__ void set(int value) { state() = value; }
  __global__ void mix(const int *x) { state() = (state() * 31 + *x) %% %d; }
  __global__ void get(int *y) { *y = state(); }]]

---Adds one random step to both the program and its model.
---@param modules table[]
---@param cells table
---@return fun() issue
---@return fun(states: integer[], values: integer[]) model
local function random_step(modules, cells)
  local m, c, kind = math.random(#modules), math.random(CELLS), math.random(5)
  local name = kind == 1 and "set" or kind <= 3 and "mix" or "get"
  local launch, cell = modules[m]:kernel(name)(once), cells:slice(c, c)
  local value = math.random(MODULUS)
  return function() launch(name == "set" and value or cell) end, function(states, values)
    if name == "get" then
      values[c] = states[m]
    else
      states[m] = name == "set" and value or (states[m] * 31 + values[c]) % MODULUS
    end
  end
end

describe("random programs with static state", function()
  it("match the model, on streams and in graphs", function()
    local modules, states = {}, {}
    for i, state in ipairs(STATES) do
      modules[i], states[i] = gpu.module(state .. KERNELS:format(MODULUS)), 0
    end
    local streams = {gpu.stream(), gpu.stream()}
    for seed = SEED, SEED + PROGRAMS - 1 do
      math.randomseed(seed)
      local values, issues, models = {}, {}, {}
      for i = 1, CELLS do values[i] = math.random(MODULUS) end
      local cells = gpu.buffer(values, "int32")
      for i = 1, math.random(4, 24) do issues[i], models[i] = random_step(modules, cells) end
      local g <close> = gpu.graph(function()
        for _, issue in ipairs(issues) do issue() end
      end)
      for _ = 1, 3 do
        if math.random(3) > 1 then
          gpu.use(streams[math.random(2)], function() g:replay() end)
        else
          for _, issue in ipairs(issues) do gpu.use(streams[math.random(2)], issue) end
        end
        for _, model in ipairs(models) do model(states, values) end
      end
      assert.same(values, cells:totable(), "seed " .. seed)
    end
    support.collect()
  end)
end)
