-- The search for the toolkit's libraries and headers, among stand-ins.
local support = require "spec.support"

describe("a library of the toolkit", function()
  ---Makes the files under one folder, whose "home" is CUDA_HOME and whose "system" is on the
  ---loader's path, and returns what a search for libblas finds there.
  ---@param files string[]
  ---@param options? {driver: string?, linked: string?} only the loader knows `linked`
  ---@return string
  local function found_among(files, options)
    options = options or {}
    local root = support.output_of(support.execute {"realpath", support.temp_dir()}):match "[^\n]+"
    local source = support.write_file(root .. "/empty.c", "int nothing;")
    local empty = support.compile_c(source, "empty.so", "-shared")
    for _, file in ipairs(files) do
      support.output_of(support.execute {"install", "-D", empty, root .. "/" .. file})
    end
    local program = support.compile_c("spec/host/hosts/find_library.c", "find", "-Isrc",
      "-D_GNU_SOURCE", "src/backend/cuda/loader/toolkit.c", "src/base/error.c", "-ldl",
      "-Wl,-rpath," .. root .. "/" .. (options.linked or "none"))
    local env = {CUDA_HOME = root .. "/home", CUDA_PATH = false,
      LD_LIBRARY_PATH = root .. "/system"}
    local result = support.execute({program, "blas", options.driver or "13"}, {env = env})
    return (support.output_of(result):gsub(root:gsub("%p", "%%%0") .. "/", ""))
  end

  local nvrtc = "home/lib/libnvrtc.so.12"

  it("comes from beside NVRTC, as the installer or pip lays it out", function()
    for _, beside in ipairs {"home/lib/libblas.so.12", "blas/lib/libblas.so.12"} do
      assert.equal(beside,
        found_among {nvrtc, beside, "system/libblas.so.13", "system/libblas.so.12"})
    end
  end)

  it("is otherwise of NVRTC's version, or else of any that the driver runs", function()
    assert.equal("system/libblas.so.12",
      found_among {nvrtc, "system/libblas.so.13", "system/libblas.so.12"})
    assert.equal("system/libblas.so.13", found_among {nvrtc, "system/libblas.so.13"})
    support.contains(found_among({nvrtc, "system/libblas.so.13"}, {driver = "12"}),
      "libblas.so.12: cannot open")
  end)

  it("is found beside an NVRTC that only the loader knows of", function()
    assert.equal("blas/lib/libblas.so.15",
      found_among({"far/lib/libnvrtc.so.15", "blas/lib/libblas.so.15"},
        {driver = "15", linked = "far/lib"}))
  end)
end)

describe("the toolkit's headers", function()
  it("are found in each of the packages that pip spreads CUDA 12 over", function()
    local real = (os.getenv "CUDA_HOME" or "/usr/local/cuda") .. "/lib64"
    if not require "lfs".attributes(real .. "/libnvrtc.so") then support.skip "it needs NVRTC" end
    local root = support.temp_dir()
    local empty = support.write_file(root .. "/empty.c", "")
    local function install(from, to)
      support.output_of(support.execute {"install", "-D", from, root .. "/" .. to})
    end
    -- A symbolic link would be followed home, so this is a library that only needs the real one.
    install(support.compile_c(empty, "nvrtc.so", "-shared", "-Wl,--no-as-needed", "-L" .. real,
      "-Wl,-rpath," .. real, "-lnvrtc"), "cuda_nvrtc/lib/libnvrtc.so.12")
    install(empty, "cuda_runtime/include/cuda_fp16.h")
    local function compile()
      return support.run([=[gpu.module [[
        #ifdef __CUDACC_RTC__
        #include <cuda/from_cccl>
        #include <crt/from_nvcc.h>
        #endif
        __global__ void k() {}]]]=], {env = {CUDA_HOME = root .. "/cuda_nvrtc",
        GPUGRAPH_DEVICE = "cpu", GPUGRAPH_CROSS_COMPILE = "sm_90"}})
    end
    local first = compile()
    if first.status == 0 then support.skip "this build has no CUDA back end" end
    support.contains(first.stderr, "cannot open source file", "from_cccl")
    install(empty, "cuda_cccl/include/cuda/from_cccl")
    support.contains(compile().stderr, "cannot open source file", "from_nvcc.h")
    install(empty, "cuda_nvcc/include/crt/from_nvcc.h")
    support.output_of(compile())
  end)
end)
