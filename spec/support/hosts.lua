-- The C hosts of spec/host/hosts.
local support = require "spec.support"

local hosts = {folder = support.build .. "/spec/host/hosts"}

function hosts.run(scenario)
  local options = {env = scenario == "forks" and support.may_leak or nil}
  return support.execute({hosts.folder .. "/host", scenario}, options)
end

-- A spec's body: the scenario ends well and says nothing.
function hosts.plays(scenario)
  return function() support.output_of(hosts.run(scenario)) end
end

-- The output of a command that has no compiler on its path, and nothing in its cache.
function hosts.without_compilers(...)
  local env = {CXX = false, GPUGRAPH_CXX = false, GPUGRAPH_CROSS_COMPILE = false,
    GPUGRAPH_CACHE = support.temp_dir()}
  return support.output_of(support.execute({"env", "PATH=/nowhere", ...}, {env = env}))
end

-- An interpreter that has the packages, or nil. The first on the path need not be the system's.
function hosts.python_with(...)
  local look = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
  for _, python in ipairs {"python3", "/usr/bin/python3"} do
    if support.execute {python, "-c", look, ...}.status == 0 then return python end
  end
end

-- A spec's body: peer.py exchanges tensors with the package, which only NumPy need be there for.
function hosts.exchanges_with(package)
  return function()
    if package ~= "numpy" then support.only_on "cuda" end
    if support.sanitizer then support.skip "Python cannot load a sanitized library" end
    local python = hosts.python_with(package)
    if not python and package ~= "numpy" then support.skip(package .. " is not installed") end
    assert(python, "no python3 has NumPy")
    local command = {python, "spec/host/hosts/peer.py", hosts.folder .. "/peer.so", package}
    local result = support.execute(command, {env = {GPUGRAPH_DEVICE = support.backend}})
    assert(result.status == 0, result.stderr)
  end
end

return hosts
