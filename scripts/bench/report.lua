-- From samples to a Markdown table.
local report = {}

---@param samples number[]
---@param share number
---@return number
local function quantile(samples, share)
  table.sort(samples)
  local place = 1 + share * (#samples - 1)
  local low, high = samples[math.floor(place)], samples[math.ceil(place)]
  return low + (high - low) * (place % 1)
end

---@param case bench.Case?
---@return number?
local function median(case)
  return case and not case.failure and case.samples[1] and quantile(case.samples, 0.5) or nil
end

local units = {ns = 1e-9, us = 1e-6, ms = 1e-3, s = 1, B = 1, ["TB/s"] = 1e12}

local function rounded(x) return (x >= 100 and "%.0f" or "%#.3g"):format(x) end

---The median, and half the distance between the quartiles.
---@param case bench.Case?
---@param unit string
local function figure(case, unit)
  local middle = median(case)
  if not case or not middle then return case and case.failure and "failed" or "not run" end
  local text = rounded(middle / units[unit]) .. " " .. unit
  if #case.samples == 1 then return text end
  local spread = (quantile(case.samples, 0.75) - quantile(case.samples, 0.25)) / 2
  return ("%s ±%.1f%%"):format(text, 100 * spread / middle)
end

---@param workload bench.Workload
---@param label string
---@return bench.Case?
local function find(workload, label)
  local best, sign = nil, workload.bytes and 1 or -1 -- a rate is better high, and a time low
  for _, case in ipairs(workload.cases) do
    if case.label == label then return case end
    local value = label == "best peer" and case.peer and median(case)
    if value and (not best or sign * value > sign * median(best)) then best = case end
  end
  return best
end

---@param workload bench.Workload
---@param target bench.Target
---@return string[] cells gpugraph, the reference, the ratio, the target and the verdict
local function compare(workload, target)
  local ours, theirs = find(workload, target.of or "gpugraph"), find(workload, target.to or "")
  local limit = target.at_most or target.at_least
  local wording = target.at_most and "at most " or "at least "
  local value, base = median(ours), target.to and median(theirs)
  if not target.to then base = units[workload.unit] end
  local ratio = value and base and value / base
  local met = ratio and (target.at_most and ratio <= limit or target.at_least and ratio >= limit)
  return {
    figure(ours, workload.unit),
    target.to and (theirs and theirs.label or target.to) .. " " .. figure(theirs, workload.unit)
      or "",
    target.to and ratio and ("%.3f"):format(ratio) or "",
    wording .. limit .. " " .. (target.to and "×" or workload.unit),
    not ratio and "not measured" or met and "met" or "**missed**",
  }
end

---The cases that no target names.
---@param workload bench.Workload
local function bystanders(workload)
  local named, list = {}, {}
  for _, target in ipairs(workload.targets) do
    named[target.of or "gpugraph"], named[target.to or ""] = true, true
  end
  for _, case in ipairs(workload.cases) do
    if not named[case.label] and (case.failure or case.samples[1]) then
      list[#list + 1] = case.label .. " " .. figure(case, workload.unit)
    end
  end
  return table.concat(list, "; ")
end

---@param workloads bench.Workload[]
---@return string
function report.table(workloads)
  local lines = {
    "| Workload | gpugraph | Against | Ratio | Target | Verdict | Others |",
    "|---|---|---|---|---|---|---|",
  }
  for _, workload in ipairs(workloads) do
    for i, target in ipairs(workload.targets) do
      local cells = table.concat(compare(workload, target), " | ")
      local others = i == 1 and bystanders(workload) or ""
      lines[#lines + 1] = ("| %s | %s | %s |"):format(target[1], cells, others)
    end
  end
  return table.concat(lines, "\n")
end

return report
