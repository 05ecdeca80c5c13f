-- The programs of the model-based specs, with each replay repeated by a saved and loaded twin.
-- A few of each kind run by default. With GPUGRAPH_MODEL_SAVED=all, all of those specs' do.
local files = require "spec.support.files"
local saved = require "spec.saved"
local series = require "spec.stress.model.series"

local plain = series.setting("GPUGRAPH_MODEL_PROGRAMS", 400)
local fused = series.setting("GPUGRAPH_MODEL_FUSED_PROGRAMS", 12)
local merged = series.setting("GPUGRAPH_MODEL_MERGED_PROGRAMS", 40)
local size = os.getenv "GPUGRAPH_MODEL_SAVED" == "all" and "all" or "sample"

local kinds = {
  {theme = "plain", optimize = true, sample = 20, all = plain},
  {theme = "flow", optimize = true, sample = 5, all = plain // 4 + 1},
  {theme = "elementwise", optimize = true, sample = 0, all = fused},
  {theme = "elementwise", optimize = false, sample = 0, all = fused},
  {theme = "arrays", optimize = true, sample = 1, all = fused // 4 + 1},
  {theme = "arrays", optimize = false, sample = 0, all = plain // 4 + 1},
  {theme = "merged", optimize = true, sample = 2, all = merged},
  {theme = "merged", optimize = false, sample = 0, all = merged // 20 + 1},
}

describe("random programs, once saved and loaded,", function()
  for _, kind in ipairs(kinds) do
    if kind[size] > 0 then
      it(("match the model, with optimize = %s #%s"):format(kind.optimize, kind.theme), function()
        local saves = {path = files.path "twin.gpugraph", run = saved.run_afresh, replays = 0}
        local failure = series.first_failure(series.setting("GPUGRAPH_MODEL_SEED", 1), kind[size],
          {theme = kind.theme, optimize = kind.optimize, saves = saves})
        assert(not failure, failure)
        assert.is_true(saves.replays > 0)
      end)
    end
  end
end)
