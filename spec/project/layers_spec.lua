-- The check of includes that scripts/lint makes, on trees with planted faults.
local support = require "spec.support"

-- Checks a sound tree that has one more file, which includes `name`.
local function check(file, name)
  local root = support.temp_dir()
  local function add(path, text)
    path = root .. "/src/" .. path
    assert(os.execute("mkdir -p " .. support.quote(path:match "^(.*)/")))
    support.write_file(path, text)
  end
  for _, header in ipairs {"base/mem.h", "backend/backend.h", "backend/cpu/device.h",
    "backend/cpu/check/races.h", "backend/cuda/driver.h", "core/device/stream.h",
    "core/plan/plan.h", "kernels/cpu/abi.h"} do
    add(header, "#include <stddef.h>\n")
  end
  add(file, ('/* Planted. */\n#include "%s"\n'):format(name))
  return support.execute {"scripts/lib/layers.sh", root}
end

describe("the check of layers", function()
  for _, case in ipairs {
    {"core/plan/a.c", "core/device/stream.h"},
    {"core/plan/a.c", "core/plan/plan.h"},
    {"core/plan/a.c", "backend/backend.h"},
    {"backend/cpu/a.c", "backend/cpu/check/races.h"},
    {"backend/cpu/check/a.c", "backend/cpu/device.h"},
    {"backend/cpu/compile/a.c", "kernels/cpu/abi.h"},
    {"backend/cuda/nvrtc/a.c", "nvrtc.h"},
    {"api/lua.c", "lua.h"},
    {"cli/a.c", "gpugraph.h"},
  } do
    it(("lets %s include %s"):format(table.unpack(case)), function()
      support.output_of(check(table.unpack(case)))
    end)
  end

  for _, case in ipairs {
    {"core/device/a.c", "core/plan/plan.h", "src/core/plan is above src/core/device"},
    {"backend/cpu/compile/a.h", "backend/cpu/device.h", "is above"},
    {"backend/cuda/a.c", "backend/cpu/device.h", "a back end's folders are its own"},
    {"backend/cpu/a.c", "backend/cuda/driver.h", "a back end's folders are its own"},
    {"core/plan/a.c", "backend/cpu/check/races.h", "a back end's folders are its own"},
    {"backend/a.c", "cpu/device.h", "a back end's folders are its own"},
    {"core/plan/a.c", "kernels/cpu/abi.h", "only for the CPU back end"},
    {"core/plan/a.c", "../device/stream.h", "may not have ../"},
    {"core/plan/a.c", "lauxlib.h", "Lua's headers"},
    {"core/plan/a.c", "cuda.h", "CUDA's headers"},
    {"cli/a.c", "base/mem.h", "cli sees only gpugraph.h"},
  } do
    local file, name, reason = table.unpack(case)
    it(("does not let %s include %s"):format(file, name), function()
      local result = check(file, name)
      assert.equal(1, result.status)
      support.contains(result.stderr, ("src/%s:2: includes %s"):format(file, name), reason)
    end)
  end

  it("refuses a folder that is not listed, even inside one that is", function()
    local result = check("core/plan/extra/a.c", "stddef.h")
    assert.equal(1, result.status)
    support.contains(result.stderr, "src/core/plan/extra is not in the list")
  end)
end)
