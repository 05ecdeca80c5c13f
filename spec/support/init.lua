-- What the specs share. spec.support.kernels has ready-made kernels.
local assert = require "luassert"
local gpu = require "gpugraph"
local lfs = require "lfs"
local testing = require "gpugraph.testing"

local support = {
  root = lfs.currentdir(),
  build = os.getenv "GPUGRAPH_SPEC_BUILD" or lfs.currentdir() .. "/build/test",
  sanitizer = os.getenv "GPUGRAPH_SPEC_SANITIZER", -- "address", "thread" or "cuda"
  backend = gpu.device().name:match "^%a+", -- "cpu" or "cuda"
  shuffled = os.getenv "GPUGRAPH_SHUFFLE" ~= nil,
  current = {}, -- the running spec, kept by hooks.lua
}

-- A device that is not the current one.
support.other_device = gpu.device(gpu.device().name == "cpu:1" and "cpu:0" or "cpu:1")

local devices = {gpu.device(), gpu.device "cpu:0", gpu.device "cpu:1"}

-- Skipping and cleaning up

function support.skip(reason) support.current.pending(reason) end

function support.only_on(backend)
  if support.backend ~= backend then support.skip("only on " .. backend) end
end

-- Calls `fn` when the spec ends, however it ends, latest first. `finally` is the same function.
function support.defer(fn) table.insert(support.current.cleanups, fn) end

-- Until the spec ends, plans have only the plain executable.
function support.without_merging()
  testing.merge(false)
  support.defer(function() testing.merge(true) end)
end

-- Memory

-- Finishes queued work and frees all garbage; each link from a graph to a buffer takes a cycle.
function support.collect()
  for _, device in ipairs(devices) do gpu.use(device, gpu.sync) end
  local objects
  repeat
    local previous = objects
    collectgarbage()
    objects = testing.counts().objects
  until objects == previous
end

-- The bytes that are still in use on a device, by default the current one.
function support.live_bytes(device)
  support.collect()
  return (device or gpu.device()):memory().live
end

-- Everything that a leak would raise, by name.
function support.census()
  support.collect()
  local counts = {}
  for _, device in ipairs(devices) do
    counts["live bytes on " .. device.name] = device:memory().live
  end
  counts.objects = testing.counts().objects
  return counts
end

-- The library's own reading of the definitions, beside its list of what really exists.
function support.reference()
  local registry = debug.getregistry()
  local globals = registry[2]
  local print = globals.print
  globals.print = function() end
  gpu.help(gpu.zeros)
  globals.print = print
  for _, scripts in pairs(registry) do
    if type(scripts) == "table" and rawget(scripts, "help") and rawget(scripts, "reference") then
      return scripts.reference
    end
  end
end

-- Assertions

-- Asserts that a buffer holds a table's values.
function support.holds(buffer, expected) assert.same(expected, buffer:totable()) end

-- Asserts that a graph's nodes, in order, depend directly on the nodes at these positions.
function support.has_edges(graph, expected)
  local positions, actual = {}, {}
  for position, node in ipairs(graph.nodes) do
    positions[node], actual[position] = position, {}
    for i, edge in ipairs(node:dependencies()) do actual[position][i] = positions[edge.node] end
    table.sort(actual[position])
  end
  assert.same(expected, actual)
end

-- Asserts that `text` holds each of the plain strings that follow it.
function support.contains(text, ...)
  for _, word in ipairs {...} do
    assert(text:find(word, 1, true), ("expected %q in: %s"):format(word, text))
  end
end

-- Asserts that `fn` raises a message with each of the plain strings in it, and returns the message.
function support.raises(fn, ...)
  local ok, message = pcall(fn)
  assert(not ok, "expected an error, and there was none")
  -- A word must not match by being part of this spec file's name.
  support.contains(tostring(message):gsub("^[^\n:]*_spec%.lua:%d+: ", ""), ...)
  return message
end

-- Files

function support.quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

function support.read_file(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write_file(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
  return path
end

-- A new folder, which is removed when the spec ends.
function support.temp_dir()
  local mktemp <close> = assert(io.popen "mktemp -d")
  local path = assert(mktemp:read "l")
  support.defer(function() os.execute("rm -rf " .. support.quote(path)) end)
  return path
end

-- Processes

function support.needs_processes()
  if support.sanitizer == "cuda" then support.skip "compute-sanitizer follows no other process" end
end

-- Runs a list of words and returns {status=, stdout=, stderr=}; a signal gives 128 plus its number.
-- Options: env (false unsets a variable), stdin (a string), cwd, timeout (seconds).
function support.execute(words, options)
  support.needs_processes()
  options = options or {}
  local folder, quote = support.temp_dir(), support.quote
  local command = {"cd", quote(options.cwd or "."), "&&"}
  for name, value in pairs(options.env or {}) do
    table.insert(command, value and ("export %s=%s &&"):format(name, quote(value))
      or ("unset %s &&"):format(name))
  end
  table.insert(command, ("exec timeout -k 5 %d"):format(options.timeout or 120))
  for _, word in ipairs(words) do table.insert(command, quote(word)) end
  support.write_file(folder .. "/in", options.stdin or "")
  table.insert(command, (("<%s/in >%s/out 2>%s/err"):gsub("%%s", quote(folder))))
  local _, how, code = os.execute(table.concat(command, " "))
  return {
    status = how == "signal" and 128 + code or code,
    stdout = support.read_file(folder .. "/out"),
    stderr = support.read_file(folder .. "/err"),
  }
end

-- Turns the leak check off. The child of a fork leaves its parent's devices unfreed, and a kernel
-- that is stopped leaves what it took with malloc.
support.may_leak = {ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":detect_leaks=0"}

-- Runs the gpugraph program with a list of arguments.
function support.gpugraph(arguments, options)
  return support.execute({support.build .. "/gpugraph", table.unpack(arguments)}, options)
end

-- Runs Lua code in the gpugraph program, where `gpu` is the module.
function support.run(code, options) return support.gpugraph({"-e", code}, options) end

-- Runs Lua code in the stock interpreter, where it must require the module itself.
function support.run_stock(code, options)
  local search = ("package.cpath = %q .. package.cpath"):format(support.build .. "/?.so;")
  return support.execute({"lua5.4", "-e", search, "-e", code}, options)
end

-- Asserts that a process ended well and wrote nothing to stderr, and returns its stdout.
function support.output_of(result)
  assert.same({status = 0, stderr = ""}, {status = result.status, stderr = result.stderr})
  return result.stdout
end

-- Compiles a C file with Lua's headers and ours, and any further flags. Returns the output's path.
function support.compile_c(source, output, ...)
  local lua_headers = support.read_file(support.build .. "/CMakeCache.txt")
    :match "\nLUA_INCLUDE_DIR:%u+=(.-)\n"
  output = support.temp_dir() .. "/" .. output
  support.output_of(support.execute {os.getenv "CC" or "cc", "-Wall", "-Werror", "-Iinclude",
    "-I" .. lua_headers, source, "-o", output, ...})
  return output
end

-- Builds probe.c, and returns a Lua expression that loads it.
function support.probe()
  local library = support.compile_c("spec/support/probe.c", "probe.so", "-shared", "-fPIC")
  return ("assert(package.loadlib(%q, 'luaopen_probe'))()"):format(library)
end

return support
