-- Structs as tables, and lists of buffers.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local source = [[
  struct Range { float lo, hi; };
  typedef struct { int n; float scale; Range range; const float *x; float *y; } Params;
  __global__ void clamp(Params p) {
    int i = threadIdx.x;
    if (i < p.n) p.y[i] = fminf(fmaxf(p.scale * p.x[i], p.range.lo), p.range.hi);
  }

  struct Base { char tag; };
  template <class T, int N> struct Mixed : Base {
    T weights[N];
    float4 quad;
    short grid[2][2];
    Range ranges[2];
    bool flag;
    char text[6];
    dim3 size;
    union { int whole; float real; };
    const T *inputs[2];
    __device__ T last() const { return weights[N - 1]; }
  };
  __global__ void mixed(char pad, const Mixed<double, 3> m, double *out) {
    double all[] = {(double)m.tag, m.last(), m.quad.z, (double)m.grid[1][0], m.ranges[1].hi,
                    (double)m.flag, (double)m.text[1], (double)m.text[2], (double)m.size.y,
                    (double)m.whole, m.inputs[0] ? -1 : *m.inputs[1]};
    for (int i = 0; i < 11; i++) out[i] = all[i];
  }

  class Secret { int hidden; public: int shown; __device__ int sum() { return hidden + shown; } };
  struct Bits { unsigned low : 4, high : 4; };
  __global__ void opaque(Secret secret, Bits bits, int *out) { *out = secret.sum() + bits.high; }

  // Looking for the fields of these must not stop the module from compiling.
  struct Shared : virtual Base { int own; };
  struct Refers { int &target; static const int fixed = 1; enum { LISTED }; typedef int alias; };
  struct Guarded { int value; private: void operator&(); };
  struct Odd { Guarded guarded; void (*function)(int); int (*rows)[4]; mutable volatile int n; };
  struct __attribute__((packed)) Tight { char c; int n; };
  struct Empty {};
  __global__ void unreachable(Shared, Refers) {}
  __global__ void odd(Empty, Tight tight, Odd o, int *out) {
    *out = tight.n + o.guarded.value * o.n;
  }

  __global__ void total(int count, const float *const *inputs, float *out) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += inputs[i] ? inputs[i][threadIdx.x] : 100;
    out[threadIdx.x] = sum;
  }
  __global__ void number(float **outputs) { *outputs[threadIdx.x] = threadIdx.x + 1; }
  struct Batch { int count; const int **rows; };
  __global__ void batch(Batch b, int *out) { *out = b.count ? *b.rows[b.count - 1] : !b.rows; }
]]
local module = gpu.module(source)

local function launcher(name, threads) return module:kernel(name) {grid = 1, block = threads} end
local clamp, mixed, opaque = launcher("clamp", 4), launcher("mixed", 1), launcher("opaque", 1)
local total, number, batch = launcher("total", 2), launcher("number", 2), launcher("batch", 1)

local function with(base, changes)
  for name, value in pairs(changes or {}) do base[name] = value end
  return base
end

local function params(x, y, changes)
  return with({n = 4, scale = 2, range = {lo = 1, hi = 5}, x = x, y = y}, changes)
end

local function mixture(changes)
  return with({tag = 1, weights = {0, 0, 2.5}, quad = {0, 0, 3, 0}, grid = {{0, 0}, {4, 0}},
    ranges = {{lo = 0, hi = 0}, {lo = 0, hi = 5}}, flag = true, text = "ab",
    size = {x = 1, y = 6, z = 1}, whole = 7, inputs = {gpu.null, gpu.buffer({8}, "float64")}},
    changes)
end

describe("a struct", function()
  it("is a table by field name", function()
    local y = gpu.zeros(4)
    clamp(params(gpu.arange(4), y))
    holds(y, {1, 2, 4, 5})
  end)

  it("may hold arrays, vectors, unions, text and the fields of a base", function()
    local out = gpu.zeros(11, "float64")
    mixed(0, mixture(), out)
    holds(out, {1, 2.5, 3, 4, 5, 1, 98, 0, 6, 7, 8})
    local other = mixture {real = 1, quad = {x = 0, y = 0, z = 9, w = 0}}
    other.whole = nil
    mixed(0, other, out)
    assert.same({9, 0x3f800000}, {out[3], out[10]})
  end)

  it("may be empty, packed or odd", function()
    local out = gpu.zeros(1, "int32")
    launcher("odd", 1)({}, {c = 0, n = 1},
      {guarded = {value = 2}, ["function"] = gpu.null, rows = out, n = 3}, out)
    holds(out, {7})
  end)

  it("names a field that is missing, unknown or wrong", function()
    local x, y = gpu.arange(4), gpu.zeros(4)
    local function refuses(changes, ...)
      raises(function() clamp(params(x, y, changes)) end, "clamp", "'p'", ...)
    end
    raises(function() clamp(params(x, nil)) end, "'y'", "missing")
    refuses({range = {lo = 1}}, "p.range", "'hi'", "missing")
    refuses({scal = 1}, "unknown field 'scal'", "did you mean 'scale'")
    refuses({range = {1, 5}}, "p.range", "by field name")
    refuses({n = 2.5}, "p.n", "int", "2.5")
    refuses({n = print}, "p.n", "expected a number", "function")
    refuses({n = {}}, "p.n", "table")
    refuses({range = {lo = x, hi = 1}}, "p.range.lo", "buffer")
    refuses({x = gpu.zeros(4, "int32")}, "p.x", "const float *", "int32")
    refuses({x = 4096}, "p.x", "expected a buffer")
    refuses({x = gpu.arange(8):slice(1, 8, 2)}, "p.x", "contiguous")
    local closed = gpu.zeros(4)
    closed:close()
    refuses({y = closed}, "p.y", "closed")
    raises(function() clamp(params(x, gpu.zeros(4, {device = support.other_device}))) end,
      "'p.x'", "'p.y'", "devices")
    holds(y, {0, 0, 0, 0})
  end)

  it("names an element that is wrong, and takes one field of a union", function()
    local out = gpu.zeros(11, "float64")
    local function refuses(changes, ...)
      raises(function() mixed(0, mixture(changes), out) end, ...)
    end
    refuses({weights = {1, 2}}, "m.weights", "3 elements", "one of 2")
    refuses({grid = {{0, 0}, {1 << 20, 0}}}, "m.grid[2][1]", "out of range")
    refuses({ranges = {{lo = 0, hi = 0}, {hi = 0}}}, "m.ranges[2]", "'lo'")
    refuses({quad = {x = 1}}, "m.quad", "field 'y' (float) is missing")
    refuses({weights = {1, 2, 3, scale = 2}}, "m.weights", "other keys")
    refuses({text = "too long"}, "m.text", "at most 6 bytes, got one of 8")
    refuses({real = 1}, "'real'", "'whole'", "union")
  end)

  it("is a packed string if some of it is out of a table's reach", function()
    local out, secret, bits = gpu.zeros(1, "int32"), string.pack("ii", 1, 2), string.pack("I", 0x40)
    opaque(secret, bits, out)
    holds(out, {7})
    raises(function() opaque({shown = 1}, bits, out) end, "secret", "private", "8 bytes")
    raises(function() opaque(secret, {low = 0, high = 0}, out) end, "bits", "bit-fields")
  end)

  it("gives edges by the const of its pointers, and keeps their buffers alive", function()
    local x, a, b = gpu.arange(4), gpu.zeros(4), gpu.zeros(4)
    local g = gpu.graph(function()
      clamp(params(x, a))
      clamp(params(x, b, {scale = 1}))
      clamp(params(a, x))
    end)
    support.has_edges(g, {{}, {}, {1, 2}})
    local seen = b:slice(1, 4)
    for _, buffer in ipairs {x, a, b} do buffer:close() end
    support.collect()
    gpu.zeros(4):fill(9)
    g:replay()
    holds(seen, {1, 1, 2, 3})
    holds(g.nodes[3].args.p.y, {2, 4, 5, 5})
  end)

  it("follows params in any field, with no rebuild", function()
    local x, y = gpu.arange(4), gpu.zeros(4)
    local g = gpu.graph(function()
      local hi = gpu.param("hi", 5)
      clamp(params(gpu.param("x", x), y, {range = {lo = hi - 4, hi = hi}}))
    end)
    g:replay()
    g:replay {hi = 4}
    holds(y, {0, 2, 4, 4})
    g:replay {hi = 3}
    holds(y, {0, 2, 3, 3})
    g:replay {x = gpu.buffer {1, 0, -1, 9}}
    holds(y, {2, 0, -1, 3})
    assert.equal(1, g:stats().instantiations)
  end)

  it("takes a temporary", function()
    local x, y = gpu.arange(4), gpu.zeros(4)
    gpu.graph(function() clamp(params(x - 1, y)) end):replay()
    holds(y, {1, 1, 2, 4})
  end)

  it("is edited whole, or by a field's path, which leaves the others their params", function()
    local x, y = gpu.arange(4), gpu.zeros(4)
    local g = gpu.graph(function() clamp(params(x, y, {scale = gpu.param("scale", 2)})) end)
    local node = g.nodes[1]
    node:set {["p.range.lo"] = 0}
    local range = node.args.p.range
    range.hi = 100
    assert.same({0, 100, 4}, {range.lo, range.hi, node.args[1].n})
    g:replay {scale = 10}
    holds(y, {0, 10, 20, 30})
    raises(function() node:set {p = {scale = 1}} end, "'n'", "missing")
    raises(function() node:set {["p.scal"] = 1} end, "did you mean 'p.scale'")
    raises(function() node:set {p = params(x, y), ["p.n"] = 1} end, "'p.n'")
    raises(function() node:set {[2] = 1} end, "no argument 2")
    node:configure {block = 3}
    node:set {p = params(x, y, {scale = 1})}
    g:replay()
    holds(y, {1, 1, 2, 30})
    clamp(node.args.p)
    holds(y, {1, 1, 2, 3})
  end)

  it("keeps its fields' places while a node has it", function()
    local own = gpu.module "struct P { int a, b; int *y; }; __global__ void k(P p) { *p.y = p.a; }"
    local y = gpu.zeros(1, "int32")
    local g = gpu.graph(function() own:kernel() {threads = 1} {a = 1, b = 2, y = y} end)
    raises(function() g.nodes[1].kernel = clamp.kernel end, "other fields")
    raises(function()
      own:reload "struct P { int b, a; int *y; }; __global__ void k(P p) { *p.y = p.a; }"
    end, "fields")
    g:replay()
    holds(y, {1})
  end)
end)

describe("a list of buffers", function()
  it("is read through const, and written otherwise", function()
    local a, b, out = gpu.zeros(2), gpu.zeros(2), gpu.zeros(2)
    local g = gpu.graph(function()
      number {a, b}
      total(3, {a, b, gpu.null}, out)
      total(1, {b}, gpu.zeros(2))
      number {b, b:slice(2, 2)}
    end)
    support.has_edges(g, {{}, {1}, {1}, {2, 3}})
    g:replay()
    holds(out, {103, 100})
    holds(b, {1, 2})
  end)

  it("may be a field, and is null if it is empty", function()
    local out = gpu.zeros(1, "int32")
    batch({count = 2, rows = {out, gpu.buffer({7}, "int32")}}, out)
    holds(out, {7})
    batch({count = 0, rows = {}}, out)
    holds(out, {1})
  end)

  it("names an element that is wrong", function()
    local x, out = gpu.zeros(2), gpu.zeros(2)
    raises(function() total(2, {x, gpu.zeros(2, "int32")}, out) end, "inputs[2]", "int32")
    raises(function() total(2, {x, 1}, out) end, "inputs[2]", "number")
    raises(function() total(2, {x, nil, x}, out) end, "inputs[2]", "nil")
    raises(function() total(1, {x, other = x}, out) end, "inputs", "other keys")
    raises(function() total(1, x, out) end, "inputs", "a list of buffers", "int64")
    local many = {}
    for i = 1, 65537 do many[i] = x end
    raises(function() total(1, many, out) end, "at most 65536")
  end)

  it("follows params while earlier replays are still queued", function()
    local sums, x = gpu.zeros {600, 2}, gpu.arange(1200):reshape {600, 2}
    local g = gpu.graph(function()
      total(2, {x:at(2), gpu.param("x", x:at(1))}, gpu.param("out", sums:at(1)))
    end)
    for i = 1, 600 do g:replay {x = x:at(i), out = sums:at(i)} end
    assert.same((x + x:at(2)):totable(), sums:totable())
    assert.equal(1, g:stats().instantiations)
  end)

  it("is edited to another length, or by one element", function()
    local one, ten, out = gpu.buffer {1, 2}, gpu.buffer {10, 20}, gpu.zeros(2)
    local g = gpu.graph(function() total(1, {one}, out) end)
    local node = g.nodes[1]
    g:replay()
    node:set {count = 3, inputs = {one, one, gpu.buffer {100, 200}}}
    node.args.inputs[2] = ten
    support.collect()
    g:replay()
    holds(out, {111, 222})
    assert.equal(3, #node.args.inputs)
  end)

  it("takes temporaries, and the arguments of a graphed function", function()
    local sum = gpu.graphed(function(list)
      local out = gpu.zeros(2)
      total(2, {list[1] * 2, list[2]}, out)
      return out
    end)
    holds(sum {gpu.buffer {1, 2}, gpu.buffer {10, 20}}, {12, 24})
    holds(sum {gpu.buffer {3, 4}, gpu.buffer {30, 40}}, {36, 48})
  end)
end)

describe("a saved graph", function()
  it("has its structs and lists, with their params", function()
    local path, x = support.temp_dir() .. "/parts.gpugraph", gpu.arange(4)
    local y, out, all = gpu.zeros(4), gpu.zeros(2), gpu.zeros(11, "float64")
    gpu.graph(function()
      clamp(params(gpu.param("x", x), y, {scale = gpu.param("scale", 2)}))
      total(3, {y, y:narrow(3, 2), gpu.null}, out)
      mixed(0, mixture(), all)
    end):save(path, {buffers = {out = out, all = all}})
    local g = gpu.load(path)
    g:replay()
    holds(g.buffers.out, {105, 107})
    holds(g.buffers.all, {1, 2.5, 3, 4, 5, 1, 98, 0, 6, 7, 8})
    g.nodes[1].args.p.range.hi = 50
    g:replay {scale = 10, x = gpu.full(4, 2)}
    holds(g.buffers.out, {140, 140})
  end)

  it("cannot have a field's buffer of addresses", function()
    local out = gpu.zeros(1, "int32")
    local addresses = gpu.buffer({out.address}, "uint64")
    local g = gpu.graph(function() batch({count = 1, rows = addresses}, out) end)
    raises(function() g:save(support.temp_dir() .. "/a.gpugraph") end, "'b.rows' holds an address")
  end)
end)

describe("check mode", function()
  it("knows the buffers of fields and lists by name", function()
    support.only_on "cpu"
    local result = support.run(([[
      local module = gpu.module(%q)
      local function try(name, ...)
        module:kernel(name) {grid = 1, block = 4} (...)
        print(select(2, pcall(gpu.sync)))
      end
      local x, short = gpu.zeros(4), gpu.zeros(3)
      try("total", 2, {x, x}, gpu.zeros(4))
      try("clamp", {n = 4, scale = 1, range = {lo = 0, hi = 1}, x = x, y = short})
      try("total", 2, {x, short}, gpu.zeros(4))]]):format(source), {env = {GPUGRAPH_CHECK = "1"}})
    local printed = support.output_of(result)
    assert.equal("\n", printed:sub(1, 1))
    support.contains(printed, "offset 12 of parameter 'p.y'", "offset 12 of parameter 'inputs[2]'")
  end)
end)
