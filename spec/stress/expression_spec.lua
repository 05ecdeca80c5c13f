-- Random expressions over random views, shapes and dtypes. GPUGRAPH_EXPRESSIONS says how many to
-- run, and GPUGRAPH_EXPRESSION_SEED the first seed. Each compiles a few kernels, so the default is
-- small.
--
-- An expression first runs at once, and NumPy checks each step from the operands that the step
-- really had. Errors therefore never add up, and a tolerance is that of one operation. It is then
-- recorded, with and without optimisation, and must give the same bits.
local Expression = require "spec.stress.expressions.expression"
local draw = require "spec.stress.expressions.draw"
local hosts = require "spec.support.hosts"
local moves = require "spec.stress.expressions.moves"
local support = require "spec.support"
local views = require "spec.stress.expressions.views"

local BATCH_BYTES = 64 << 20 -- of results, for one Python process
local FAILURES_SHOWN = 10

local function setting(name, default)
  local text = os.getenv(name)
  return text and assert(math.tointeger(tonumber(text)), name .. " must be an integer") or default
end

local wished_moves = {
  stencil = {moves.by_name.stencil},
  reduce = {moves.by_name.reduce, moves.by_name.reduce_and_use, moves.by_name.softmax},
  product = {moves.by_name.layer},
}

-- Returns the values to keep. The rest are left for the plan to fuse away.
local function grow(e)
  local shape, wish = draw.shape()
  local x = views.operand(e, draw.dtype(wish == "product" and "f" or nil), shape,
    {transposed = wish == "transposed"})
  local kept, length = {}, draw.weighted {{2, 1}, {5, 2}, {3, 3}, {0.7, 4}, {0.3, 7}}
  local wished_at = wished_moves[wish] and math.random(math.min(length, 2))
  for i = 1, length do
    local result = i == wished_at and draw.one_of(wished_moves[wish])(e, x)
    while not result do result = draw.weighted(moves.weighted)(e, x) end
    x = result
    kept[x] = i == length or draw.chance(0.15)
  end
  return kept
end

-- Gives the expression's source, its transcript for the oracle, and what went wrong, if anything.
local function run(seed)
  math.randomseed(seed)
  local e <close> = Expression.new()
  local ok, message = pcall(function()
    local kept = grow(e)
    for _, value in ipairs(e.values) do
      if kept[value] then table.insert(e.lines, "-- " .. value.name .. " is kept") end
    end
    e:check_recorded(kept, true)
    e:check_recorded(kept, false)
  end)
  return e:source(), table.concat(e.transcript), not ok and tostring(message) or nil
end

describe("random expressions", function()
  it("match NumPy, with the same bits at once, recorded and unoptimised", function()
    local python = assert(hosts.python_with "numpy", "no python3 has NumPy")
    local first = setting("GPUGRAPH_EXPRESSION_SEED", 1)
    local last = first + setting("GPUGRAPH_EXPRESSIONS", 30) - 1
    local failures, sources, batch, bytes = {}, {}, {}, 0

    local function fail(seed, message)
      table.insert(failures, ("with GPUGRAPH_EXPRESSION_SEED=%d GPUGRAPH_EXPRESSIONS=1:\n%s\n%s")
        :format(seed, sources[seed], message))
    end

    local function ask_numpy()
      local verdicts = support.output_of(support.execute({python,
        "spec/stress/expressions/oracle.py"}, {stdin = table.concat(batch),
        env = {OPENBLAS_NUM_THREADS = "1"}, timeout = 600}))
      local answered = 0
      for seed, verdict in verdicts:gmatch "(%S+) ([^\n]*)\n" do
        if verdict ~= "ok" then fail(tonumber(seed), verdict) end
        answered = answered + 1
      end
      assert.equal(#batch, answered)
      batch, bytes = {}, 0
    end

    for seed = first, last do
      local source, transcript, message = run(seed)
      sources[seed], bytes = source, bytes + #transcript
      table.insert(batch, ("%d\n%s\n"):format(seed, transcript))
      if message then fail(seed, message) end
      if bytes > BATCH_BYTES or seed == last then ask_numpy() end
    end
    assert(#failures == 0, ("%d failures\n\n%s"):format(#failures,
      table.concat(failures, "\n\n", 1, math.min(#failures, FAILURES_SHOWN))))
  end)
end)
