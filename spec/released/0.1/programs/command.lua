-- The program's flags, its REPL and the environment. The one argument is the program's path.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, has, write = common.same, common.has, common.write

local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

-- Runs the program with a list of arguments, and returns its output and its status.
local function run(words)
  local command = {"env", words.env or "", quote(arg[1])}
  for _, word in ipairs(words) do table.insert(command, quote(word)) end
  write("input", words.input or "")
  local pipe = assert(io.popen(table.concat(command, " ") .. " <input 2>errors"))
  local output = pipe:read "a"
  return output, select(3, pipe:close())
end

local function output(words)
  local text, status = run(words)
  if status ~= 0 then error(("status %d: %s"):format(status, common.read "errors"), 2) end
  return text
end

local function status(words) return (select(2, run(words))) end

for _, flag in ipairs {"-v", "--version"} do has(output {flag}, "gpugraph " .. gpu.version) end
for _, flag in ipairs {"-h", "--help"} do has(output {flag}, "--device") end
has(output {"--info"}, "cpu:1")

local NAME = "io.write(gpu.device().name)"
same(output {"-e", NAME, env = "GPUGRAPH_DEVICE=cpu:1"}, "cpu:1")
for _, flag in ipairs {"-d", "--device"} do
  same(output {flag, "cpu:1", "-e", NAME, env = "GPUGRAPH_DEVICE=cpu:0"}, "cpu:1")
end
same(output {"-e", NAME, env = "-u GPUGRAPH_DEVICE CUDA_VISIBLE_DEVICES="}, "cpu:0")
same(status {"-e", NAME, env = "GPUGRAPH_DEVICE=cuda:999"}, 1)

write("script.lua", "io.write(arg[0], #arg, ...)")
same(output {"-e", "io.write(1)", "-e", "io.write(2)", "script.lua", "-v"}, "12script.lua1-v")
same(output {"-", "x", input = "io.write(...)"}, "x")
same(status {"-e", "error 'stop'"}, 1)
same(status {"absent.lua"}, 1)
same(status {"--no-such-flag"}, 2)

same(output {input = "local x = 20\nx + 1\n"}, "21\n")
same({run {input = "error 'stop'\n1 + 1\n"}}, {"2\n", 1})
has(output {"-e", "x = 6000", "-i", input = "x * 7\n", env = "XDG_STATE_HOME=\"$PWD\""}, "42000")
same(output {"-e", "assert(gpu.repl {x = 6})", input = "x * 7\n"}, "42\n")
has(output {"-e", "gpu.help(gpu.zeros)"}, "shape")
has(output {"-e", "gpu.help 'Graph:replay'"}, "times")
has(output {input = "help()\n"}, "zeros")

-- The overrun stays inside the buffer, so it is harmless, and only check mode sees it.
local CPU = "-u GPUGRAPH_CROSS_COMPILE GPUGRAPH_DEVICE=cpu "
local OVERRUN = [[
  local b = gpu.zeros(4)
  gpu.kernel "__global__ void k(float *x) { x[2] = 1; }" {grid = 1, block = 1} (b:slice(1, 2))
  io.write(tostring(b[3] == 1))]]
same(status {"--check", "-e", OVERRUN, env = CPU}, 1)
has(common.read "errors", "out-of-bounds")
same(status {"-e", OVERRUN, env = CPU .. "GPUGRAPH_CHECK=1"}, 1)
has(common.read "errors", "out-of-bounds")

local function has_files(path) return os.execute("ls " .. path .. " 2>/dev/null | grep -q .") end
local CACHE = CPU .. 'GPUGRAPH_CACHE="$PWD/kept" '
same(output {"-e", OVERRUN, env = CACHE .. "GPUGRAPH_CACHE_LIMIT=0 GPUGRAPH_CPU_THREADS=1"}, "true")
assert(not has_files "kept")
same(output {"-e", OVERRUN, env = CACHE .. "GPUGRAPH_SHUFFLE=3"}, "true")
assert(has_files "kept")
has(output {"--info", env = '-u GPUGRAPH_CACHE XDG_CACHE_HOME="$PWD/xdg"'}, "/xdg/gpugraph")
has(output {"--info", env = '-u GPUGRAPH_CACHE -u XDG_CACHE_HOME HOME="$PWD"'}, "/.cache/gpugraph")

assert(os.execute("chmod +x " .. write("named-c++", '#!/bin/sh\nexec c++ "$@"\n')))
has(output {"--info", env = 'GPUGRAPH_CXX="$PWD/named-c++"'}, "named-c++")
has(output {"--info", env = '-u GPUGRAPH_CXX CXX="$PWD/named-c++"'}, "named-c++")
