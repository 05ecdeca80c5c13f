-- The C interface, through the hosts of spec/host/hosts. Each also checks that it leaks nothing.
local hosts = require "spec.support.hosts"
local support = require "spec.support"
local plays = hosts.plays

-- The set of the words that `pattern` finds in `text`, less those that match `except`.
local function names(text, pattern, except)
  local set = {}
  for name in text:gmatch(pattern) do set[name] = not (except and name:find(except)) or nil end
  return set
end

local function declared(except)
  return names(support.read_file "include/gpugraph.h", "\nGG_API [^(]-([%w_]+)%(", except)
end

local function symbols(library, which, except)
  local listing = support.execute {"nm", "-D", which, support.build .. "/" .. library}
  return names(support.output_of(listing), " [B-Za-z] ([%w_.]+)", except)
end

describe("the runtime", function()
  it("exports the functions that need no Lua, and the rest under a prefix", function()
    assert.same(declared "lua",
      symbols("libgpugraph-runtime.so", "--defined-only", "^gpugraph_private_"))
  end)

  it("uses nothing of Lua's", function()
    local used = symbols("libgpugraph-runtime.so", "--undefined-only")
    assert.is_true(used.dlopen)
    for name in pairs(used) do assert.is_nil(name:find "^lua", name) end
  end)
end)

describe("the header", function()
  it("declares all that the library exports, and nothing else", function()
    assert.same(declared(), symbols("libgpugraph.so", "--defined-only"))
  end)

  it("stands alone in C99 and in C++", function()
    for _, language in ipairs {{"c", "-std=c99"}, {"c++", "-std=c++11"}} do
      support.output_of(support.execute {os.getenv "CC" or "cc", "-x", language[1], language[2],
        "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "include/gpugraph.h"})
    end
  end)
end)

describe("a C host's buffers", function()
  it("describe, read and write a script's, also once Lua has closed it", plays "script_buffer")
  it("read and write a view, but give no pointer to it or to a temporary", plays "view_handles")
  it("order the host's own stream against the library's", plays "access_order")
  it("release external memory once, after queued work, on the host's thread",
    plays "release_callback")
  it("are saved with a graph only as params", plays "saving_lent")
  it("share or refuse memory that overlaps, and lose no edge", plays "overlap")
  it("refuse bad memory by name, and respect read-only memory", plays "bad_memory")
  it("take pinned and managed memory", function()
    support.only_on "cuda"
    plays "host_memory_on_gpu" ()
  end)
  it("take them as on a GPU with no concurrent managed access", function()
    support.only_on "cuda"
    support.output_of(support.execute({hosts.folder .. "/host", "host_memory_on_gpu"},
      {env = {GPUGRAPH_CUDA_VERSION = "12040"}}))
  end)
end)

describe("a C host's graphs", function()
  it("are copies that replay with new values after lua_close", plays "replay")
  it("drive a loop over two devices", plays "host_driven")
  it("follow a reloaded module", plays "follows_reload")
  it("refuse Lua steps, bad values and other states' handles", plays "graph_refusals")
  it("report a device's fault, and still release", plays "device_fault")
  it("survive the failure of any allocation", plays "failing_allocations")
end)

describe("a C host's call", function()
  it("runs at once or as a node, ordered by what it declares", plays "call")
  it("has its data released once, however it fails", plays "call_refusals")
end)
