-- Modules with a word of state, which no operand of their kernels shows. All programs share them,
-- so that none compiles anything, and each gives the word a value before it starts.
local gpu = require "gpugraph"
local operands = require "spec.stress.model.operands"

-- Each defines `state()`, in a module of its own so that no other variable can order its launches.
-- The state in a `global` is its second word, and programs use the whole as one of their buffers.
local states = {
  {name = "static", source = "__device__ unsigned &state() { static unsigned n; return n; }"},
  {name = "template", source = [[
    template <class T> __device__ T n;
    __device__ unsigned &state() { return n<unsigned>; }]]},
  {name = "array", source = [[
    __device__ unsigned (n)[2];
    __device__ unsigned &state() { return n[1]; }]]},
  {name = "member", source = [[
    template <int> struct Box {
      __device__ static unsigned &get() { static unsigned n[3]; return n[2]; }
    };
    __device__ __noinline__ unsigned &state() { return Box<1>::get(); }]]},
  {name = "global", global = "n", source = ([[
    __device__ __align__(16) unsigned n[%d];
    __device__ unsigned &state() { return n[1]; }]]):format(operands.STORAGE_SIZE)},
}

local KERNELS = [[
  __global__ void store(unsigned a) { state() = a; }
  __global__ void load(unsigned *y) { *y = state(); }
  __global__ void mix(int n, unsigned a, const unsigned *x, unsigned *y) {
    for (int i = 0; i < n; i++) {
      unsigned old = y[i], next = state() * 31 + x[i] + a; // y[i] may be the state itself
      state() = next;
      y[i] = old * 3 + next;
    }
  }]]

for _, state in ipairs(states) do
  state.module = gpu.module(state.source .. KERNELS)
  state.mix = state.module:kernel "mix"
  state.store = state.module:kernel "store" {grid = 1, block = 1}
  state.load = state.module:kernel "load" {grid = 1, block = 1}
end

return states
