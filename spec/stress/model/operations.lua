-- The kinds of operation that random programs are made of. An operation is a table with its `kind`,
-- its operands by name in `args`, any `bodies` (lists of operations) and, once recorded, its
-- `node`. To add a kind, call `define` with:
--
--   weight                how often it is chosen
--   weights               optional: the same for some themes, by name
--   choose(scope)         a new operation, or nil if none suits the scope
--   issue(op, a, param)   does it in gpugraph, with the real operands `a`; may return its node
--   apply(op, a, values)  does it in the model, with the resolved operands `a`
--   valid(op, a)          optional: whether gpugraph should accept these operands
--   settable              the operands that node:set may change
--   change(name, value)   optional: the table by which it does, if not {[name] = value}
--   edits                 optional: further edits, as in launches.lua
--   last                  optional: the name of its node, if others may come before that
local dtypes = require "spec.stress.model.dtypes"
local gpu = require "gpugraph"
local launches = require "spec.stress.model.launches"
local operands = require "spec.stress.model.operands"
local support = require "spec.support"

local operations = {}

local random, pick, one_in = math.random, operands.pick, operands.one_in
local get, set, view = operands.get, operands.set, operands.view

local module = gpu.module [[
  // One thread each, so that overlapping operands have one right result.
  __global__ void mix(int n, unsigned a, const unsigned *x, unsigned *y) {
    for (int i = 0; i < n; i++) y[i] = y[i] * 3 + x[i] + a;
  }
  __global__ void stir(int n, unsigned a, const unsigned *x, unsigned *y) {
    for (int i = 0; i < n; i++) y[i] = y[i] * 5 + (x[i] ^ a);
  }
  __global__ void fold(unsigned m, const unsigned *x, unsigned *y) { *y = (*x >> 1) % m; }
  __global__ void bump(unsigned a, unsigned *y) { y[blockIdx.x] = y[blockIdx.x] * 7 + a; }
  __global__ void look_up(int n, int size, const unsigned char *table, const unsigned *x,
                          unsigned char *y) {
    for (int i = 0; i < n * size; i++) y[i] = table[x[i / size] % 8 * size + i % size];
  }
  struct Parts { struct { int n; unsigned a; } numbers; const unsigned *const *list; unsigned *y; };
  __global__ void parts(Parts p, cudaTextureObject_t t) {
    for (int i = 0; i < p.numbers.n; i++)
      p.y[i] = p.y[i] * 3 + p.list[0][i] + p.list[1][i] * 5 + p.numbers.a +
               tex1Dfetch<unsigned>(t, i) * 7;
  }
]]

local kernels, single = {}, {}
for _, name in ipairs(module.kernels) do
  kernels[name] = module:kernel(name)
  single[name] = kernels[name] {grid = 1, block = 1}
end

local kinds = {}

-- A program draws from the lottery that `theme` names. Each new group of maps and reduces costs a
-- compilation, so only two have many. So does each new set of merged kernels, which is why that
-- theme leaves out the other kernels.
local lotteries = {plain = {}, elementwise = {}, arrays = {}, flow = {}, merged = {}, driven = {}}
operations.theme = "plain"

local function define(name, kind)
  kind.name, kinds[name] = name, kind
  for theme, lottery in pairs(lotteries) do
    local weight = kind.weights and kind.weights[theme] or kind.weight
    for _ = 1, weight do table.insert(lottery, kind) end
  end
end

local function map_args(op, convert, context)
  local converted = {}
  for name, operand in pairs(op.args) do converted[name] = convert(operand, context) end
  return converted
end

local function shallow_copy(original)
  local copy = {}
  for key, value in pairs(original) do copy[key] = value end
  return copy
end

-- Lists of operations

function operations.valid(ops, values)
  for _, op in ipairs(ops) do
    if op.kind.valid and not op.kind.valid(op, map_args(op, operands.resolve, values)) then
      return false
    end
    for _, body in ipairs(op.bodies or {}) do
      if not operations.valid(body, values) then return false end
    end
  end
  return true
end

function operations.choose(scope, count)
  local ops = {}
  scope = shallow_copy(scope)
  scope.storages = shallow_copy(scope.storages)
  while #ops < count do
    local kind = pick(lotteries[operations.theme])
    local op = kind.choose(scope)
    if op then op.kind = kind end
    if op and operations.valid({op}, scope.values) then
      table.insert(ops, op.prelude or op)
      if op.prelude then table.insert(ops, op) end
      table.insert(scope.storages, op.makes)
      table.insert(scope.storages, op.makes) -- twice, so that it is more likely to be used
    end
  end
  return ops
end

function operations.issue(ops, param)
  for _, op in ipairs(ops) do
    op.node = op.kind.issue(op, map_args(op, operands.real, param), param)
  end
end

function operations.apply(ops, values)
  for _, op in ipairs(ops) do
    if not op.disabled then op.kind.apply(op, map_args(op, operands.resolve, values), values) end
  end
end

-- Calls visit(op, list, position) on each operation, those in bodies too.
function operations.walk(ops, visit)
  for position, op in ipairs(ops) do
    visit(op, ops, position)
    for _, body in ipairs(op.bodies or {}) do operations.walk(body, visit) end
  end
end

-- The sorted names of the params that some operation uses.
function operations.params(ops)
  local used, names = {}, {}
  operations.walk(ops, function(op)
    for _, operand in pairs(op.args) do operands.note_params(operand, used) end
  end)
  for name in pairs(used) do table.insert(names, name) end
  table.sort(names)
  return names
end

-- One replay of {ops=, scratch=}, where `scratch` maps storages to the cells that they start with.
function operations.replay(graph, values)
  for storage, cells in pairs(graph.scratch) do table.move(cells, 1, #cells, 1, storage.cells) end
  operations.apply(graph.ops, values)
end

function operations.describe(ops, indent)
  local lines = {}
  for _, op in ipairs(ops) do
    local words = {}
    for name, text in pairs(map_args(op, operands.describe)) do
      table.insert(words, name .. "=" .. text)
    end
    table.sort(words)
    table.insert(words, op.state and "of " .. op.state.name)
    table.insert(words, op.case and op.case[1])
    table.insert(words, op.through and "through " .. op.through.name)
    table.insert(words, op.times and op.times .. " times")
    table.insert(words, op.makes and "-> " .. op.makes.name)
    table.insert(lines, ("%s%s %s\n"):format(indent, (op.mixer or op.variant or op.kind).name,
      table.concat(words, " ")))
    for i, body in ipairs(op.bodies or op.inner and {op.inner.ops} or {}) do
      table.insert(lines, ("%s %d:\n"):format(indent, i))
      table.insert(lines, operations.describe(body, indent .. "  "))
    end
  end
  return table.concat(lines)
end

-- Kernels, fills and copies

define("launch", launches)

local function some_count()
  if operands.wide and not one_in(4) then return pick {64, 100, 128, 128} end
  return one_in(8) and operands.PARAM_SIZE or random(4)
end

-- The kernels that a mix may have, and be edited to have. `next` gives an element of y.
local MIX = {name = "mix", kernel = kernels.mix, next = function(a, x, y) return y * 3 + x + a end}
local STIR = {name = "stir", kernel = kernels.stir,
  next = function(a, x, y) return y * 5 + (x ~ a) end}

function operations.some_mixer(states)
  if one_in(2) then return one_in(2) and MIX or STIR end
  local state = pick(states)
  return {name = "mix with " .. state.name, kernel = state.code.mix, next = function(a, x, y)
    set(state.word, 1, get(state.word, 1) * 31 + x + a)
    return y * 3 + get(state.word, 1)
  end}
end

define("mix", {
  weight = 10,
  weights = {merged = 0},
  settable = {"a", "x", "y"},
  choose = function(scope)
    local n = some_count()
    local args = {a = operands.number(scope), x = view(scope, n), y = view(scope, n)}
    return {mixer = operations.some_mixer(scope.states), args = args}
  end,
  issue = function(op, a)
    return op.mixer.kernel {grid = 1, block = 1} (op.args.y.count, a.a, a.x, a.y)
  end,
  apply = function(op, a)
    for i = 1, a.y.count do set(a.y, i, op.mixer.next(a.a, get(a.x, i), get(a.y, i))) end
  end,
})

-- A struct, a list and a texture. A kernel may not write what it samples.
local PATHS = {a = "p.numbers.a", x = "p.list[1]", z = "p.list[2]", y = "p.y"}

define("parts", {
  weight = 3,
  weights = {merged = 1, elementwise = 1, arrays = 1},
  settable = {"a", "x", "z", "y", "t"},
  choose = function(scope)
    local n = some_count()
    return {args = {a = operands.number(scope), x = view(scope, n), z = view(scope, n),
      y = view(scope, n), t = view(scope, n)}}
  end,
  valid = function(_, a) return not operands.overlap(a.t, a.y) end,
  issue = function(op, a)
    return single.parts({numbers = {n = op.args.y.count, a = a.a}, list = {a.x, a.z}, y = a.y},
      gpu.texture(a.t))
  end,
  change = function(name, value)
    return PATHS[name] and {[PATHS[name]] = value} or {t = gpu.texture(value)}
  end,
  apply = function(_, a)
    for i = 1, a.y.count do
      set(a.y, i, get(a.y, i) * 3 + get(a.x, i) + get(a.z, i) * 5 + a.a + get(a.t, i) * 7)
    end
  end,
})

define("store", {
  weight = 1,
  weights = {merged = 0},
  settable = {"a"},
  choose = function(scope)
    return {state = pick(scope.states), args = {a = operands.number(scope)}}
  end,
  issue = function(op, a) return op.state.code.store(a.a) end,
  apply = function(op, a) set(op.state.word, 1, a.a) end,
})

define("load", {
  weight = 1,
  weights = {merged = 0},
  settable = {"y"},
  choose = function(scope) return {state = pick(scope.states), args = {y = view(scope, 1)}} end,
  issue = function(op, a) return op.state.code.load(a.y) end,
  apply = function(op, a) set(a.y, 1, get(op.state.word, 1)) end,
})

define("bump", {
  weight = 3,
  weights = {merged = 0},
  settable = {"a", "y"},
  choose = function(scope)
    local y = view(scope, operands.SMALL)
    return {args = {threads = operands.small(scope), a = operands.number(scope), y = y}}
  end,
  issue = function(_, a) return kernels.bump {threads = a.threads, block = 1} (a.a, a.y) end,
  apply = function(_, a)
    for i = 1, a.threads do set(a.y, i, get(a.y, i) * 7 + a.a) end
  end,
})

-- Gives a conditional a value that is small, and often zero.
define("fold", {
  weight = 0,
  settable = {"x", "y"},
  issue = function(op, a) return single.fold(op.modulus, a.x, a.y) end,
  apply = function(op, a) set(a.y, 1, (get(a.x, 1) >> 1) % op.modulus) end,
})

local function fold_into(scope, y, modulus)
  return {kind = kinds.fold, modulus = modulus, args = {x = view(scope, 1), y = y}}
end

-- A fill of a temporary, or a copy from one, is a map, whose operands have other names.
local function as_map(operand) return operands.is_temporary(operand) and {} or nil end

define("fill", {
  weight = 2,
  settable = {"buffer", "value"},
  choose = function(scope)
    local buffer = view(scope, some_count())
    return {args = {buffer = buffer, value = operands.number(scope)}, settable = as_map(buffer)}
  end,
  issue = function(_, a) a.buffer:fill(a.value) end,
  apply = function(_, a)
    for i = 1, a.buffer.count do set(a.buffer, i, a.value) end
  end,
})

define("copy", {
  weight = 3,
  settable = {"to", "from"},
  choose = function(scope)
    local n = some_count()
    local to, from = view(scope, n), view(scope, n)
    return {args = {to = to, from = from}, settable = as_map(from)}
  end,
  valid = function(_, a) return not operands.overlap(a.to, a.from) end,
  issue = function(_, a) a.to:copy_from(a.from) end,
  apply = function(_, a)
    for i = 1, a.to.count do set(a.to, i, get(a.from, i)) end
  end,
})

-- With one rank this is a copy. spec/ranks/program.lua has random programs for several.
define("sendrecv", {
  weight = 0,
  weights = {driven = 2},
  settable = {"receive", "send"},
  choose = function(scope)
    local n = some_count()
    return {args = {receive = view(scope, n), send = view(scope, n)}}
  end,
  valid = function(_, a) return not operands.overlap(a.receive, a.send) end,
  issue = function(_, a) gpu.world():sendrecv(a.send, 0, a.receive, 0) end,
  apply = function(_, a)
    for i = 1, a.receive.count do set(a.receive, i, get(a.send, i)) end
  end,
})

-- The same in any dtype, so on parts of words and across them.

local function typed_count(dtype) return random(math.min(7, 32 // dtype.size)) end

define("typed fill", {
  weight = 2,
  weights = {merged = 1},
  settable = {"buffer", "value"},
  choose = function(scope)
    local dtype = pick(dtypes)
    local args = {buffer = operands.typed_view(scope, dtype, typed_count(dtype))}
    if one_in(2) then return {args = args, constant = dtype.some(), settable = {"buffer"}} end
    args.value = operands.number(scope)
    return {args = args}
  end,
  issue = function(op, a) a.buffer:fill(a.value or op.constant) end,
  apply = function(op, a)
    operands.set_bytes(a.buffer, a.buffer.dtype.pack(a.value or op.constant):rep(a.buffer.count))
  end,
})

define("typed copy", {
  weight = 2,
  weights = {merged = 1},
  settable = {"to", "from"},
  choose = function(scope)
    local dtype = pick(dtypes)
    local n = typed_count(dtype)
    local to, from = operands.typed_view(scope, dtype, n), operands.typed_view(scope, dtype, n)
    return {args = {to = to, from = from}}
  end,
  valid = kinds.copy.valid,
  issue = kinds.copy.issue,
  apply = function(_, a) operands.set_bytes(a.to, operands.bytes(a.from)) end,
})

-- Maps and reduces. Few lengths and places, so that neighbours often fuse and share memory.

local function aligned_view(scope, count)
  local chosen = view(scope, count)
  if type(chosen.first) == "number" and not one_in(4) then chosen.first = pick {1, 5} end
  return chosen
end

local function element(operand, i) return get(operand, operand.count == 1 and 1 or i) end

define("map", {
  weight = 0,
  weights = {elementwise = 24, merged = 1},
  settable = {"a", "x", "y"},
  choose = function(scope)
    local n = one_in(3) and 1 or 4
    local x = aligned_view(scope, one_in(3) and 1 or n)
    return {args = {a = operands.number(scope), x = x, y = aligned_view(scope, n)}}
  end,
  valid = function(_, a)
    return not operands.overlap(a.x, a.y) or a.x.first == a.y.first and a.x.count == a.y.count
  end,
  issue = function(_, a) return gpu.map("y = y * 3 + x + a + i", a) end,
  apply = function(_, a)
    for i = 1, a.y.count do set(a.y, i, get(a.y, i) * 3 + element(a.x, i) + a.a + i - 1) end
  end,
})

-- Signed overflow, which a compiler may assume away in one formula or across fused ones.
local function int32(n) return (n + (1 << 31) & 0xffffffff) - (1 << 31) end

local OVERFLOWS = {
  {"y = x * x * 40503 + 2147483647", function(x) return x * x * 40503 + 2147483647 end},
  {"y = x * 1073741824 / 1073741824", function(x) return int32(x << 30) >> 30 end},
  {"y = x + 2147483640 > x", function(x) return int32(x + 2147483640) > x and 1 or 0 end},
}

local function identical_or_apart(_, a)
  return not operands.overlap(a.x, a.y) or a.x.first == a.y.first
end

local function literal_view(scope) return aligned_view({storages = scope.storages}, 4) end

define("overflow", {
  weight = 0,
  weights = {elementwise = 8},
  settable = {},
  choose = function(scope)
    return {case = pick(OVERFLOWS), args = {x = literal_view(scope), y = literal_view(scope)}}
  end,
  valid = identical_or_apart,
  issue = function(op, a)
    return gpu.map(op.case[1], {x = a.x:view "int32", y = a.y:view "int32"})
  end,
  apply = function(op, a)
    for i = 1, 4 do set(a.y, i, op.case[2](int32(get(a.x, i)))) end
  end,
})

-- What each dtype keeps of a word.
local function signed(bits)
  return function(n) return (n + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) end
end
local function unsigned(bits) return function(n) return n % (1 << bits) end end
local function rounded(digits)
  return function(n)
    local unit = 1
    while n // unit >= 1 << digits do unit = unit * 2 end
    local low, twice_rest = n // unit, n % unit * 2
    return (low + ((twice_rest > unit or twice_rest == unit and low % 2 == 1) and 1 or 0)) * unit
  end
end

local REAL = "t = x * 2654435761u & mask; y = (long long)t"
local COMPLEX = [[t = complex((double)(x * 2654435761u & mask), -7.0);
  y = (long long)real(t) - (long long)imag(t)]]
local function both_parts(keep) return function(n) return keep(n) + 7 end end

local KEEPS = {
  {"bool", function(n) return n ~= 0 and 1 or 0 end},
  {"int8", signed(8)}, {"int16", signed(16)}, {"int32", signed(32)}, {"int64", signed(33)},
  {"uint8", unsigned(8)}, {"uint16", unsigned(16)}, {"uint32", unsigned(32)},
  {"uint64", unsigned(32)}, {"float16", rounded(11), mask = 0x7fff}, {"bfloat16", rounded(8)},
  {"float32", rounded(24)}, {"float64", rounded(53)},
  {"complex64", both_parts(rounded(24)), text = COMPLEX},
  {"complex128", both_parts(rounded(53)), text = COMPLEX},
}

define("convert", {
  weight = 0,
  weights = {elementwise = 6},
  settable = {"x", "y"},
  choose = function(scope)
    return {case = pick(KEEPS), args = {x = aligned_view(scope, 4), y = aligned_view(scope, 4)}}
  end,
  valid = identical_or_apart,
  issue = function(op, a)
    a.t, a.mask = gpu.empty(4, op.case[1]), op.case.mask or 0xffffffff
    return gpu.map(op.case.text or REAL, a)
  end,
  apply = function(op, a)
    local mask = op.case.mask or 0xffffffff
    for i = 1, 4 do set(a.y, i, op.case[2](get(a.x, i) * 2654435761 & mask)) end
  end,
})

define("reduce", {
  weight = 0,
  weights = {elementwise = 8},
  settable = {"x", "y", "out"},
  choose = function(scope)
    local y = aligned_view(scope, pick {1, 4})
    return {args = {x = aligned_view(scope, 4), y = y, out = aligned_view(scope, 1)}}
  end,
  issue = function(_, a) return (select(2, gpu.reduce("sum", "x - y", a, a.out))) end,
  apply = function(_, a)
    local sum = 0
    for i = 1, a.x.count do sum = sum + get(a.x, i) - element(a.y, i) end
    set(a.out, 1, sum)
  end,
})

-- Not every word is an index, or a float with one right sum. So these operations first let their
-- words choose from eight values, into a buffer of their own that no edit can get at.

local function look_up(choices, dtype, words)
  local chosen = gpu.empty(#words, dtype.name)
  single.look_up(#words, dtype.size, gpu.buffer(choices, dtype.name):view "uint8", words,
    chosen:view "uint8")
  return chosen
end

local function looked_up(choices, words, i) return choices[get(words, i) % 8 + 1] end

define("typed sum", {
  weight = 0,
  weights = {elementwise = 3, arrays = 3},
  settable = {"out"},
  last = "sum",
  choose = function(scope)
    local dtype, choices = pick(dtypes), {}
    for i = 1, 8 do choices[i] = dtype.some() end
    local args = {x = view(scope, 4), out = operands.typed_view(scope, dtype, 1)}
    return {choices = choices, args = args}
  end,
  issue = function(op, a) look_up(op.choices, op.args.out.dtype, a.x):sum {out = a.out} end,
  apply = function(op, a)
    local sum = looked_up(op.choices, a.x, 1)
    for i = 2, 4 do sum = a.out.dtype.add(sum, looked_up(op.choices, a.x, i)) end
    operands.set_bytes(a.out, a.out.dtype.pack(sum))
  end,
})

-- Array expressions, of eight elements. Each view shows those in its own `order`.

local VIEWS = {
  {name = "whole", order = {1, 2, 3, 4, 5, 6, 7, 8}, of = function(b) return b end},
  {name = "flip", order = {8, 7, 6, 5, 4, 3, 2, 1}, of = function(b) return b:flip() end},
  {name = "transpose", order = {1, 5, 2, 6, 3, 7, 4, 8},
    of = function(b) return b:reshape {2, 4}:transpose() end},
}

local temporaries = 0

local function new_temporary()
  temporaries = temporaries + 1
  return {cells = {0, 0, 0, 0, 0, 0, 0, 0}, name = "t" .. temporaries, temporary = true}
end

define("add", {
  weight = 0,
  weights = {arrays = 10},
  settable = {"y"},
  choose = function(scope)
    local args = {x = view(scope, 8), y = view(scope, 8)}
    return {makes = new_temporary(), through = VIEWS[one_in(4) and 2 or 1], args = args}
  end,
  issue = function(op, a) op.makes.handle = op.through.of(a.x) + a.y end,
  apply = function(op, a)
    for i, from in ipairs(op.through.order) do
      op.makes.cells[i] = get(a.x, from) + get(a.y, i) & 0xffffffff
    end
  end,
})

-- Its operands may overlap in any way.
define("assign", {
  weight = 0,
  weights = {arrays = 5},
  settable = {},
  last = "assign",
  choose = function(scope)
    return {through = pick(VIEWS), args = {x = view(scope, 8), y = view(scope, 8)}}
  end,
  issue = function(op, a)
    local x = op.through.of(a.x)
    a.y:reshape(x.shape):assign(x)
  end,
  apply = function(op, a)
    local words = {}
    for i, from in ipairs(op.through.order) do words[i] = get(a.x, from) end
    for i, word in ipairs(words) do set(a.y, i, word) end
  end,
})

local INDICES = {5, 2, 7, 0, 3, 6, 1, 4}

define("take", {
  weight = 0,
  weights = {arrays = 3},
  settable = {},
  last = "take",
  choose = function(scope)
    return {makes = new_temporary(), args = {x = view(scope, 8), at = view(scope, 8)}}
  end,
  issue = function(op, a) op.makes.handle = a.x:take(look_up(INDICES, dtypes.int32, a.at)) end,
  apply = function(op, a)
    for i = 1, 8 do op.makes.cells[i] = get(a.x, looked_up(INDICES, a.at, i) + 1) end
  end,
})

-- Indices often repeat, and the operands may overlap in any way.
define("put", {
  weight = 0,
  weights = {arrays = 3},
  settable = {},
  last = "put",
  choose = function(scope)
    local args = {x = view(scope, 8), at = view(scope, 8), y = view(scope, 8)}
    return {case = pick {{"storing"}, {"adding", add = true}}, args = args}
  end,
  issue = function(op, a)
    a.y:put(look_up(INDICES, dtypes.int32, a.at), a.x, {add = op.case.add})
  end,
  apply = function(op, a)
    local places, words = {}, {}
    for i = 1, 8 do places[i], words[i] = looked_up(INDICES, a.at, i) + 1, get(a.x, i) end
    for i, place in ipairs(places) do
      set(a.y, place, words[i] + (op.case.add and get(a.y, place) or 0))
    end
  end,
})

-- Each maps four pairs of small whole numbers to others, with no rounding.
local WHOLE = {3, 1, 4, 15, 9, 2, 6, 5}
local LIBRARY_CALLS = {}

for _, case in ipairs {
  {"fft", pair = function(x, y) return x + y, x - y end,
    call = function(x) return x:reshape {4, 2}:rfft():real() end},
  {"sparse", pair = function(x, y) return x + 2 * y, 3 * x end, call = function(x)
    local a = gpu.sparse({0, 2, 3}, {0, 1, 0}, {1, 2, 3}, {2, 2})
    return a:matmul(x:reshape {4, 2}:transpose()):transpose()
  end},
  {"solve", pair = function(x, y) return y, x - 2 * y end, call = function(x)
    return gpu.solve(gpu.buffer {{2, 1}, {1, 0}}, x:reshape {4, 2, 1})
  end},
} do
  if pcall(gpu.graph, function() case.call(gpu.empty(8)) end) then -- its library is installed
    table.insert(LIBRARY_CALLS, case)
  end
end

define("library call", {
  weight = 0,
  weights = {arrays = 2},
  settable = {},
  last = "astype",
  choose = function(scope)
    return {makes = new_temporary(), case = pick(LIBRARY_CALLS), args = {x = view(scope, 8)}}
  end,
  issue = function(op, a)
    local result = op.case.call(look_up(WHOLE, dtypes.float32, a.x))
    op.makes.handle = result:astype "int32":view "uint32":reshape(8)
  end,
  apply = function(op, a)
    for i = 1, 8, 2 do
      local x, y = op.case.pair(looked_up(WHOLE, a.x, i), looked_up(WHOLE, a.x, i + 1))
      op.makes.cells[i], op.makes.cells[i + 1] = x & 0xffffffff, y & 0xffffffff
    end
  end,
})

-- Each takes eight words, and gives the eight of its result.
local WHOLE_ROWS = {
  {"sort", run = function(x) return x:sort() end, model = table.sort},
  {"cumsum", run = function(x) return x:cumsum {dtype = "uint32"} end, model = function(words)
    for i = 2, 8 do words[i] = words[i - 1] + words[i] & 0xffffffff end
  end},
  {"select", run = function(x) return (x:select(x & 1)) end, model = function(words)
    for i = 8, 1, -1 do
      if words[i] & 1 == 0 then
        table.remove(words, i)
        words[8] = 0
      end
    end
  end},
}

for _, case in ipairs(WHOLE_ROWS) do
  define(case[1], {
    weight = 0,
    weights = {arrays = 1},
    settable = {},
    last = case[1],
    choose = function(scope) return {makes = new_temporary(), args = {x = view(scope, 8)}} end,
    issue = function(op, a) op.makes.handle = case.run(a.x) end,
    apply = function(op, a)
      for i = 1, 8 do op.makes.cells[i] = get(a.x, i) end
      case.model(op.makes.cells)
    end,
  })
end

-- Of two rows of four. Each result comes from one of the `groups` of positions.
local ALONG = {
  {"sum", axis = 1, groups = {{1, 5}, {2, 6}, {3, 7}, {4, 8}}, fold = dtypes.uint32.add},
  {"max", axis = 2, groups = {{1, 2, 3, 4}, {5, 6, 7, 8}}, fold = math.max},
}

define("reduce along an axis", {
  weight = 0,
  weights = {arrays = 3},
  settable = {"out"},
  choose = function(scope)
    local case = pick(ALONG)
    return {case = case, args = {x = view(scope, 8), out = view(scope, #case.groups)}}
  end,
  valid = function(_, a) return not operands.overlap(a.x, a.out) end,
  issue = function(op, a)
    local rows = a.x:reshape {2, 4}
    rows[op.case[1]](rows, {axis = op.case.axis, out = a.out})
  end,
  apply = function(op, a)
    for i, group in ipairs(op.case.groups) do
      local result = 0
      for _, position in ipairs(group) do result = op.case.fold(result, get(a.x, position)) end
      set(a.out, i, result)
    end
  end,
})

-- Lua steps, and other devices. A body that has one is driven from the host, which most themes
-- leave out, since they are after what the device does.

local function bodies_leave_device()
  return operations.theme == "driven" or operations.theme == "arrays"
end

define("host", {
  weight = 1,
  weights = {driven = 4},
  settable = {},
  choose = function(scope)
    if scope.depth > 0 and not bodies_leave_device() then return nil end
    local plain = operands.lasting(scope)
    return {declared = not one_in(3), args = {x = view(plain, 1), y = view(plain, 1)}}
  end,
  issue = function(op, a)
    return gpu.host(function() a.y[1] = (a.y[1] * 9 + a.x[1]) & 0xffffffff end,
      op.declared and {reads = {a.x}, writes = {a.y}} or nil)
  end,
  apply = function(_, a) set(a.y, 1, get(a.y, 1) * 9 + get(a.x, 1)) end,
})

define("detour", {
  weight = 0,
  weights = {driven = 3, arrays = 1},
  settable = {},
  last = "back",
  choose = function(scope)
    local plain = operands.lasting(scope)
    return {args = {x = view(plain, 2), y = view(plain, 2)}}
  end,
  issue = function(_, a)
    local far = gpu.empty(2, {dtype = "uint32", device = support.other_device})
    far:copy_from(a.x)
    single.mix(1, 5, far:slice(1, 1), far:slice(2, 2))
    a.y:copy_from(far, {name = "back"})
  end,
  apply = function(_, a)
    local first, second = get(a.x, 1), get(a.x, 2)
    set(a.y, 1, first)
    set(a.y, 2, second * 3 + first + 5)
  end,
})

-- Control flow

local function conditional(scope, operand, bodies)
  if scope.depth >= 2 then return nil end
  local inside = shallow_copy(scope)
  inside.depth = scope.depth + 1
  local op = {args = {[operand] = view(scope, 1)}, bodies = {}}
  local most = ({flow = 4, merged = 5, driven = 3})[operations.theme] or 2
  for i = 1, bodies do op.bodies[i] = operations.choose(inside, random(0, most)) end
  op.prelude = fold_into(scope, op.args[operand], bodies + 2)
  return op
end

local function body_functions(op, param)
  local functions = {}
  for i, body in ipairs(op.bodies) do
    functions[i] = function() operations.issue(body, param) end
  end
  return functions
end

define("if", {
  weight = 1,
  weights = {flow = 5, driven = 3},
  settable = {"flag"},
  choose = function(scope) return conditional(scope, "flag", random(2)) end,
  issue = function(op, a, param)
    return gpu.if_(a.flag, table.unpack(body_functions(op, param)))
  end,
  apply = function(op, a, values)
    operations.apply(op.bodies[get(a.flag, 1) ~= 0 and 1 or 2] or {}, values)
  end,
})

define("switch", {
  weight = 1,
  weights = {flow = 3, merged = 0, driven = 2},
  settable = {"index"},
  choose = function(scope) return conditional(scope, "index", random(3)) end,
  issue = function(op, a, param) return gpu.switch(a.index, body_functions(op, param)) end,
  apply = function(op, a, values) operations.apply(op.bodies[get(a.index, 1)] or {}, values) end,
})

define("while", {
  weight = 1,
  weights = {flow = 8, merged = 6, driven = 6},
  settable = {"flag", "max"},
  choose = function(scope)
    local op = conditional(scope, "flag", 1)
    if not op then return nil end
    op.args.max = operands.small(scope)
    if one_in(2) then op.args.count = {storage = scope.new_counter(), first = 1, count = 1} end
    if one_in(2) or operands.is_temporary(op.args.flag) then -- which a loop must write
      table.insert(op.bodies[1], fold_into(scope, op.args.flag, 3))
    end
    return op
  end,
  issue = function(op, a, param)
    return gpu.while_(a.flag, body_functions(op, param)[1], {max = a.max, count = a.count})
  end,
  apply = function(op, a, values)
    local passes = 0
    while passes < a.max and get(a.flag, 1) ~= 0 do
      operations.apply(op.bodies[1], values)
      passes = passes + 1
    end
    if a.count then set(a.count, 1, passes) end
  end,
})

-- Nesting

local function snapshot(ops)
  local copies = {}
  for i, op in ipairs(ops) do
    local copy = shallow_copy(op)
    copy.node, copy.args, copy.bodies = nil, shallow_copy(op.args), op.bodies and {}
    for j, body in ipairs(op.bodies or {}) do copy.bodies[j] = snapshot(body) end
    copies[i] = copy
  end
  return copies
end

-- How many operations a list holds in all, and whether one is a Lua step.
local function survey(ops)
  local size, has_step = 0, false
  operations.walk(ops, function(op)
    local inner_size, inner_step = 0, false
    if op.inner then inner_size, inner_step = survey(op.inner.ops) end
    size, has_step = size + 1 + inner_size, has_step or inner_step or op.kind == kinds.host
  end)
  return size, has_step
end

local function nested_values(op, a) return setmetatable(a, {__index = op.inner.values}) end

define("graph", {
  weight = 2,
  weights = {merged = 8},
  choose = function(scope)
    local graph = scope.graphs and #scope.graphs > 0 and pick(scope.graphs)
    if not graph then return nil end
    local size, has_step = survey(graph.ops)
    if size > 16 or has_step and scope.depth > 0 and not bodies_leave_device() then return nil end
    local op = {source = graph.real, args = {}, settable = {}}
    if operations.theme == "merged" then op.times = random(4) end
    op.inner = {
      ops = snapshot(graph.ops),
      values = shallow_copy(graph.values),
      scratch = shallow_copy(graph.scratch),
    }
    for _, name in ipairs(operations.params(graph.ops)) do
      if one_in(2) then
        op.args[name] = operands.is_view(graph.values[name]) and view(scope, operands.PARAM_SIZE)
          or operands.small(scope)
        table.insert(op.settable, name)
      end
    end
    return op
  end,
  valid = function(op, a) return operations.valid(op.inner.ops, nested_values(op, a)) end,
  issue = function(op, a)
    local source = op.source
    op.source = nil -- the copy must not need it
    return source:replay(a, op.times)
  end,
  apply = function(op, a)
    for _ = 1, op.times or 1 do operations.replay(op.inner, nested_values(op, a)) end
  end,
})

return operations
