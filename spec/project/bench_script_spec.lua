-- The benchmark's gpugraph side at small sizes, and its report. Nothing here looks at speed.
local support = require "spec.support"

local report = dofile "scripts/bench/report.lua"

describe("the benchmark", function()
  it("runs every workload, and gets the right results", function()
    if support.backend ~= "cpu" or support.shuffled then support.skip "one pass is enough" end
    local host = support.compile_c("scripts/bench/host.c", "host.so", "-shared", "-fPIC")
    local start = support.compile_c("scripts/bench/start_saved.c", "start_saved",
      "-L" .. support.build, "-lgpugraph-runtime", "-Wl,-rpath," .. support.build,
      support.sanitizer and "-fsanitize=" .. support.sanitizer or "-O2")
    assert(os.rename(start, host:match "^(.*)/" .. "/start_saved"))
    local run = support.gpugraph({"scripts/bench/main.lua", "--quick"},
      {env = {BENCH_FOLDER = host:match "^(.*)/"}})
    assert.equal(0, run.status, run.stderr)
    local rows = 0
    for ours in run.stdout:gmatch "\n| [^|]+ | ([^|]+) |" do
      assert.truthy(rows == 0 or ours:find "^%d", ours)
      rows = rows + 1
    end
    assert.equal(57, rows)
  end)

  local function row(target, ...)
    return report.table {{unit = "s", cases = {...}, targets = {target}}}:match "[^\n]*$"
  end
  local function case(label, samples, peer)
    return {label = label, samples = samples, peer = peer}
  end

  it("judges the ratio of medians, and marks a miss", function()
    local ours, c = case("gpugraph", {9, 3, 1}), case("C", {2})
    assert.equal("| t | 3.00 s ±66.7% | C 2.00 s | 1.500 | at most 1.5 × | met |  |",
      row({"t", to = "C", at_most = 1.5}, ours, c))
    support.contains(row({"t", to = "C", at_most = 1.4}, ours, c), "**missed**")
    support.contains(row({"t", at_most = 2}, ours), "at most 2 s | **missed**")
    support.contains(row({"t", to = "best peer", at_most = 1.05}, ours, case("A", {1}, "A"),
      case("B", {4}, "B")), "A 1.00 s | 3.000", "**missed**")
  end)

  it("gives no verdict on a case that failed", function()
    local ours = case("gpugraph", {1})
    ours.failure = "wrong"
    support.contains(row({"t", at_most = 2}, ours), "| failed |", "not measured")
  end)
end)
