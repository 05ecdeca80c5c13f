-- Past each limit comes a refusal. The cases share one process, whose processor time is capped,
-- as is its memory wherever no driver or sanitizer reserves address space. See docs/limits.md.
local support = require "spec.support"

local prelude = [[
  local gpu = require "gpugraph"
  local x, flag = gpu.zeros(4), gpu.zeros(1)
  local function wrap(times, inner, outer)
    for _ = 1, times do inner = outer(inner) end
    return inner
  end
  local function nested(graph, times) return gpu.graph(function() graph:replay(times) end) end
  local function list(n, value) return wrap(n, {}, function(t) t[#t + 1] = value return t end) end
  local function file(name, contents, size)
    local handle <close> = assert(io.open(name, "wb"))
    handle:write(contents)
    if size then handle:seek("set", size) handle:write " " end
    return name
  end
  local function operands(n)
    local named = {}
    for i = 1, n do named["v" .. i] = x end
    return named
  end
  local function npy(header) return "\x93NUMPY\2\0" .. string.pack("<s4", header) end
  local function shaped(sizes)
    return npy("{'descr': '<f4', 'fortran_order': False, 'shape': (" .. sizes .. ")}")
  end
  local function fill() x:fill(1) end
]]

-- A name, the code, and what its error says.
local cases = {
  {"the size of a source", "gpu.module((' '):rep((16 << 20) + 1))", "limit of 16777216 bytes"},
  {"the size of a source file", "gpu.module_file(file('big.cu', '', 1 << 32))", "16777216 bytes"},
  {"the size of a header", [[gpu.module('#include "big.cu"', {include = {"."}})]],
    "16777216 bytes"},
  {"the arguments of a kernel",
    "gpu.kernel 'struct S { char c[32768]; }; __global__ void k(S s) {}'",
    "32764"},
  {"dimensions", "gpu.zeros(list(33, 1))", "at most 32 dimensions"},
  {"the depth of a table", "gpu.buffer(wrap(1e5, 1, function(t) return {t} end))",
    "more than 32 deep"},
  {"the bytes of a shape", "gpu.zeros {1 << 32, 1 << 32}", "2^60 bytes"},
  {"the bytes of a table that shares its rows",
    "gpu.buffer(wrap(5, 1, function(t) return list(1000, t) end))", "memory"},
  {"the rows of an empty table", "gpu.buffer(wrap(5, {}, function(t) return list(1000, t) end))",
    "empty rows"},
  {"the rows of an empty buffer's table", "gpu.empty {1 << 30, 1 << 20, 0}:totable()",
    "empty rows"},
  {"a device's memory", "gpu.empty(1 << 50)", "out of memory"},
  {"the depth of conditionals",
    "wrap(33, fill, function(f) return function() gpu.if_(flag, f) end end)()", "at most 32 deep"},
  {"the depth of graphs", "wrap(33, gpu.graph(fill), nested)", "at most 32 deep"},
  {"the cases of a switch", "gpu.switch(flag, list(1025, fill))", "1 to 1024 cases"},
  {"the nodes of a graph", [[
    local many = gpu.graph(function() for _ = 1, 1 << 14 do fill() end end)
    local g <close> = gpu.graph()
    g:record(function() while true do many:replay() end end)]], "at most 1048576 nodes"},
  {"conflicts", [[
    local cells, copy = gpu.zeros(1 << 13), gpu.zeros(1 << 13)
    local g <close> = gpu.graph(function()
      for i = 1, #cells do cells[i] = 1 end
      for _ = 1, #cells do copy:copy_from(cells) end
    end)
    g:replay()]], "pairs of accesses"},
  {"arithmetic on a param", "wrap(64, gpu.param('a', 0), function(p) return p + p end)",
    "more than 2000 terms"},
  {"the size of a formula", "gpu.map('x = x' .. (' '):rep(1 << 16), {x = x})",
    "at most 65536 bytes"},
  {"the operands of a formula",
    "gpu.map('v1 = 0' .. ('.'):rep(65):gsub('().', ' + v%1'), operands(65))",
      "more than 64 operands"},
  {"the operands on offer", "gpu.map('v1 = 0', operands(257))", "more than 256 operands"},
  {"the dimensions of a take", "gpu.zeros(list(32, 1)):take(gpu.zeros({1, 1}, 'int32'))",
    "more than 32 axes"},
  {"the dimensions of a stack", "gpu.stack {gpu.zeros(list(32, 1))}", "32"},
  {"the bins of a histogram", "gpu.zeros(1):histogram((1 << 30) + 1)", "2^30"},
  {"the elements of a put",
    "gpu.zeros {1, 1 << 10}:put(gpu.zeros(1, 'int8'):broadcast {1 << 55}, 1)", "2^60 elements"},
  {"the indices of a put", "gpu.zeros(1 << 10):put(gpu.zeros(1, 'int8'):broadcast {1 << 55}, 1)",
    "too many indices"},
  {"the parts of a concat", "gpu.concat(list(65537, x))", "at most 65536 buffers"},
  {"the length of a concat", "gpu.concat(list(32, gpu.zeros(1, 'int8'):broadcast {1 << 59}))",
    "longer than 2^63"},
  {"the header of a .npy file", "gpu.load(file('a.npy', npy((' '):rep(1 << 17))))", "header"},
  {"the dimensions of a .npy file", "gpu.load(file('a.npy', shaped(('1, '):rep(33))))",
    "at most 32 dimensions"},
  {"a .npy file that claims more than it has", "gpu.load(file('a.npy', shaped '1099511627776,'))",
    "bytes"},
  {"a line of a .mtx file", "gpu.load(file('a.mtx', ('%'):rep(1 << 21)))", "longer than 1 MiB"},
  {"the empty rows of a .mtx file", [[gpu.load(file('a.mtx',
    '%%MatrixMarket matrix coordinate real general\n16777217 1 0'))]], "16777216 more"},
  {"the members of a .npz file", "gpu.save('a.npz', operands((1 << 18) + 1))", "262144 members"},
  {"the width of a picture", "gpu.empty({1, 1000001}, 'uint8'):save 'a.png'", "1000000"},
}

local SECONDS, KIBIBYTES = 60, 3 << 20

local function run_capped(code, env)
  local folder, caps = support.temp_dir(), ("ulimit -t %d"):format(SECONDS)
  local program = support.build .. "/gpugraph"
  local memory = ("ulimit -d %d"):format(KIBIBYTES)
  if support.backend == "cpu" and not support.sanitizer then
    caps = caps .. " && " .. memory
  end
  return support.output_of(support.execute({"sh", "-c", caps .. ' && exec "$0" "$1"', program,
    support.write_file(folder .. "/limits.lua", code)}, {cwd = folder, env = env}))
end

describe("a limit", function()
  local messages

  local function run_cases()
    local lines = {prelude}
    for _, case in ipairs(cases) do
      table.insert(lines, ("io.write(select(2, pcall(function() %s end)) or 'no error', '\\0')")
        :format(case[2]))
    end
    table.insert(lines, "assert(x:fill(3)[4] == 3)")
    local found = {}
    for message in run_capped(table.concat(lines, "\n")):gmatch "(.-)\0" do
      table.insert(found, message)
    end
    return found
  end

  for i, case in ipairs(cases) do
    it("on " .. case[1] .. " gives a refusal", function()
      support.needs_processes()
      if not messages then
        messages = {}
        messages = run_cases()
      end
      support.contains(messages[i] or "the process failed", case[3])
    end)
  end

  it("is not met just short of it", function()
    assert.equal("1.0\t1.0\t1\n", run_capped(prelude .. [[
      wrap(32, fill, function(f) return function() gpu.if_(flag:fill(1), f) end end)()
      local first = x[1]
      x:fill(0)
      wrap(32, gpu.graph(fill), nested):replay()
      print(first, x[1], #gpu.buffer(wrap(32, 1, function(t) return {t} end)))]]))
  end)

  it("on queued work makes the script wait", function()
    support.only_on "cpu" -- whose shuffled mode runs nothing until something waits
    assert.equal("true\n", run_capped(prelude .. [[
      local first = gpu.event():record()
      for _ = 1, 8192 + 64 do fill() end
      print(first:done())]], {GPUGRAPH_SHUFFLE = "1"}))
  end)
end)
