-- Programs that were written against a release still work. README.md has the rules.
local lfs = require "lfs"
local support = require "spec.support"

local RELEASES = support.root .. "/spec/released"
local PROGRAM, LIBRARY = support.build .. "/gpugraph", support.build .. "/libgpugraph.so"

local function names_in(folder, pattern)
  local names = {}
  for name in lfs.dir(folder) do
    if name:find(pattern) then table.insert(names, name) end
  end
  table.sort(names)
  return names
end

local function matches(text, pattern)
  local found = {}
  for match in text:gmatch(pattern) do table.insert(found, match) end
  return found
end

local function succeeds(words, options)
  local result = support.execute(words, options)
  assert(result.status == 0,
    ("%s ended with status %d\n%s%s"):format(words[1], result.status, result.stdout, result.stderr))
  return result.stdout
end

local function runs(...)
  local words = {PROGRAM, ...}
  return function() succeeds(words, {cwd = support.temp_dir(), timeout = 280}) end
end

local function setting(name)
  return support.read_file(support.build .. "/CMakeCache.txt"):match("\n" .. name .. ":%u+=(.-)\n")
end

local function run_host(path)
  local dlpack = support.read_file(setting "DLPACK_INCLUDE_DIR" .. "/dlpack/dlpack.h")
  succeeds {path, dlpack:find "define DLPACK_MAJOR_VERSION" and "versioned" or nil}
end

local releases = names_in(RELEASES, "^%d")
assert(#releases > 0, "there is no release")

for _, release in ipairs(releases) do
  local folder = RELEASES .. "/" .. release

  describe("release " .. release, function()
    it("has the files of its manifest, unchanged, and no others", function()
      succeeds({"sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"}, {cwd = folder})
      local listed = matches(support.read_file(folder .. "/SHA256SUMS"), "%x+  ([^\n]+)")
      local found = matches(succeeds({"find", ".", "!", "-type", "d", "!", "-path", "./SHA256SUMS"},
        {cwd = folder}), "%./([^\n]+)")
      table.sort(listed)
      table.sort(found)
      assert.same(listed, found)
    end)

    for _, page in ipairs(names_in(folder .. "/manual", "%.txt$")) do
      it("runs manual/" .. page, runs(folder .. "/manual/run.lua", folder .. "/manual/" .. page))
    end

    for _, name in ipairs(names_in(folder .. "/programs", "%.lua$")) do
      it("runs programs/" .. name, runs(folder .. "/programs/" .. name, PROGRAM))
    end

    it("finds its soname and its symbols in the library", function()
      local dynamic = succeeds({"readelf", "--dynamic", LIBRARY}, {env = {LC_ALL = "C"}})
      assert.equal(support.read_file(folder .. "/soname.txt"):match "%S+",
        dynamic:match "soname: %[(.-)%]")
      local exported, missing = succeeds {"nm", "-D", "--defined-only", LIBRARY}, {}
      for symbol in io.lines(folder .. "/symbols.txt") do
        if not exported:find(" " .. symbol .. "[@\n]") then table.insert(missing, symbol) end
      end
      assert.same({}, missing)
    end)

    -- A sanitized library needs its host to have the same compiler and flags.
    it("runs its host, compiled with the header of that time", function()
      local host = support.temp_dir() .. "/host"
      succeeds {setting "CMAKE_C_COMPILER", "-I" .. folder .. "/host/include",
        "-I" .. setting "LUA_INCLUDE_DIR", folder .. "/host/host.c", "-o", host,
        LIBRARY, "-Wl,-rpath," .. support.build, setting "LUA_LIBRARY", "-lm", "-ldl",
        table.unpack(matches(setting "CMAKE_C_FLAGS", "%S+"))}
      run_host(host)
    end)

    -- Here the host's static assertions judge today's header.
    it("runs its host, built by CMake against today's installation", function()
      local prefix, build = support.temp_dir(), support.temp_dir()
      succeeds {"cmake", "--install", support.build, "--prefix", prefix}
      local configure = {"cmake", "-S", folder .. "/host", "-B", build,
        "-DCMAKE_PREFIX_PATH=" .. prefix}
      for name in ("CMAKE_C_COMPILER CMAKE_C_FLAGS LUA_INCLUDE_DIR LUA_LIBRARY"):gmatch "%S+" do
        table.insert(configure, ("-D%s=%s"):format(name, setting(name)))
      end
      succeeds(configure)
      succeeds {"cmake", "--build", build}
      run_host(build .. "/host")
    end)
  end)
end
