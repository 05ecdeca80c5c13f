-- Prices European calls by Monte Carlo over a sweep of strikes and volatilities. Each replay draws
-- new paths and fills one row of the results, so the host waits only once.
--   gpugraph option_pricing.lua [paths]
local gpu = require "gpugraph"

local paths = math.tointeger(tonumber(arg[1] or 1e6)) or error "paths must be a whole number"
local spot, rate = 100.0, 0.05 -- the options run for one year

local options = {}
for _, volatility in ipairs {0.1, 0.2, 0.4} do
  for strike = 80.0, 120.0, 10.0 do
    table.insert(options, {strike = strike, volatility = volatility, row = #options + 1})
  end
end

local rng = gpu.random(1)
local sums = gpu.empty({#options, 2}, "float64") -- of the payoffs, and of their squares

local simulate = gpu.graph(function()
  local z, payoff = rng:normal(gpu.empty(paths)), gpu.empty(paths)
  gpu.map([=[float price = spot * expf(rate - sigma * sigma / 2 + sigma * z);
            payoff = expf(-rate) * fmaxf(price - strike, 0)]=],
    {payoff = payoff, z = z, spot = spot, rate = rate,
      sigma = gpu.param("volatility", 0.2), strike = gpu.param("strike", spot)})
  local row = sums:at(gpu.param("row", 1))
  gpu.reduce("sum", "payoff", {payoff = payoff}, row:at(1))
  gpu.reduce("sum", "payoff * payoff", {payoff = payoff}, row:at(2))
end)
for _, option in ipairs(options) do simulate:replay(option) end

-- Lua has no erfc, and the device does.
local function normal_cdf(x)
  local p = gpu.empty(1, "float64")
  gpu.map("p = erfc(-x / sqrt(2.0)) / 2", {p = p, x = x})
  return p:item()
end

local function black_scholes(strike, sigma)
  local d = (math.log(spot / strike) + rate + sigma ^ 2 / 2) / sigma
  return spot * normal_cdf(d) - strike * math.exp(-rate) * normal_cdf(d - sigma)
end

print "volatility  strike  simulated          closed form"
for row, option in ipairs(options) do
  local price = sums:get(row, 1) / paths
  local standard_error = math.sqrt((sums:get(row, 2) / paths - price ^ 2) / paths)
  local exact = black_scholes(option.strike, option.volatility)
  print(("%10.1f  %6.0f  %7.4f +- %.4f  %11.4f"):format(option.volatility, option.strike, price,
    standard_error, exact))
  assert(math.abs(price - exact) < 5 * standard_error, "the price is off")
end
print(("The result is right, on %s (%s)."):format(sums.device.name, sums.device.model))
