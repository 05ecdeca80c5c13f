-- Starts processes in check mode.
local support = require "spec.support"

local check = {}

function check.options(env)
  env.GPUGRAPH_CHECK, env.GPUGRAPH_DEVICE = env.GPUGRAPH_CHECK or "1", env.GPUGRAPH_DEVICE or false
  env.GPUGRAPH_CROSS_COMPILE, env.GPUGRAPH_SPEC_TALLY = false, false
  return {env = env}
end

-- Asserts that a file of specs passes in check mode.
function check.passes(file, compiler)
  if support.backend == "cuda" then support.skip "check mode runs on the CPU" end
  if support.execute {"sh", "-c", "command -v " .. compiler}.status ~= 0 then
    support.skip("there is no " .. compiler)
  end
  local options = check.options {GPUGRAPH_CXX = compiler}
  if file:find "planted" then options.env.ASAN_OPTIONS = support.may_leak.ASAN_OPTIONS end
  options.stdin = 'require "busted.runner" {standalone = false}'
  local result = support.execute({"lua5.4", "-", "--output=TAP", file}, options)
  assert(result.status == 0, result.stdout:gsub("%f[^\n%z]ok [^\n]*\n", "") .. result.stderr)
  support.contains(result.stdout, "\nok 10 ")
end

return check
