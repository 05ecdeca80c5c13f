-- cuRAND's generators give the same numbers on every back end.
local gpu = require "gpugraph"

-- From the cuRAND of CUDA 13.0.
local EXPECTED = {
  3569251815, 0.090053, 0.371003, -0.725489, -0.165440, -0.151867, -0.032862, 467312520,
  2802892451, 0.828305, 0.181736, 0.951814, -2.212069, -0.149786, -1.149986, 1212727729,
  3022990611, 0.648752, 0.760574, -1.277212, -0.495549, -1.686543, 0.298034, 1200774600,
}

describe("cuRAND", function()
  it("draws from any seed, sequence and offset as it does on a GPU", function()
    local out = gpu.zeros(#EXPECTED, "float64")
    gpu.module_file "spec/cpu/curand.cu":kernel "draws" {grid = 1, block = 1} (out)
    for i, expected in ipairs(EXPECTED) do assert.near(expected, out[i], 1e-5, "draw " .. i) end
  end)
end)
