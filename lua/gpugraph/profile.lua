-- g:profile(): from the core's counters to rows, a critical path and a table.
local _, import = ...
local measure, probes, words = import "measure", import "probes", import "words"

local profile = {}

local REPLAYS = 10
local PRINTED_ROWS, BAR = 60, 12
local EIGHTHS = {[0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}

local methods = {}
local Profile = {__name = "gpugraph.Profile", __index = methods}

---What a profile keeps besides its public fields.
---@alias gpugraph.Measured {graph: gpugraph.Graph, spans: table[], cut: boolean, merges: string}

---@type table<gpugraph.Profile, gpugraph.Measured>
local hidden = setmetatable({}, {__mode = "k"})

---@param counters table[] each gains its `row`
---@param replays integer
---@return gpugraph.ProfileRow[] # depth first; `seconds` is as yet a row's own
local function make_rows(counters, replays)
  local rows = {}
  for _, counter in ipairs(counters) do
    local parent, node = counters[counter.parent], counter.node
    local calls, seconds = counter.count / replays, counter.seconds / replays
    calls = math.tointeger(calls) or calls
    if counter.body > 0 then
      counter.row, parent.body_now = parent.row, counter.body
      parent.row.passes[counter.body] = calls
      parent.row.seconds = parent.row.seconds + seconds
    elseif node or calls > 0 then
      local row = {node = node, kind = node and node.kind or "restore",
        name = node and node.name or "restore", source = counter.source, calls = calls,
        seconds = seconds, critical = false, depth = parent and parent.row.depth + 1 or 0,
        parent = parent and parent.row, body = parent and (parent.body_now or 1)}
      row.title = node and words.title(node) or row.name
      if row.kind == "graph" then
        row.calls = not node.enabled and 0 or row.parent and row.parent.passes[row.body] or 1
        row.passes = {row.calls * node.times}
      elseif node and #node.bodies > 0 then
        row.passes = {}
      end
      counter.row = row
      table.insert(rows, row)
    end
  end
  return rows
end

---The slowest chain of dependent nodes in one body.
---@param nodes gpugraph.Node[]
---@param row_of table<gpugraph.Node, gpugraph.ProfileRow>
---@return number seconds
---@return table? link its last, which leads to the one `before` and to `inner` paths
local function longest_path(nodes, row_of)
  local ends, last = {}, nil
  for _, node in ipairs(nodes) do
    local row = row_of[node]
    local link = {row = row, seconds = row.own_seconds, inner = {}}
    for i, body in ipairs(node.bodies) do
      local seconds
      seconds, link.inner[i] = longest_path(body, row_of)
      link.seconds = link.seconds + seconds
    end
    for _, edge in ipairs(node:dependencies()) do
      local before = ends[edge.node]
      if not link.before or before.seconds > link.before.seconds then link.before = before end
    end
    link.seconds = link.seconds + (link.before and link.before.seconds or 0)
    ends[node] = link
    if not last or link.seconds >= last.seconds then last = link end
  end
  return last and last.seconds or 0, last
end

---@param link table? the end of a path
local function mark_path(link)
  while link do
    link.row.critical = link.row.calls > 0
    for _, inner in pairs(link.inner) do mark_path(inner) end
    link = link.before
  end
end

---@param graph gpugraph.Graph
---@param options gpugraph.ProfileOptions?
---@return gpugraph.Profile
function profile.take(graph, options)
  local replays = probes.options(options, "replays")
  replays = probes.whole(replays or REPLAYS, "'replays'", 1, 1 << 30)
  local measured = measure(graph, replays)
  local rows = make_rows(measured.counters, replays)

  local total, row_of = 0.0, {}
  for _, row in ipairs(rows) do
    row.own_seconds = math.max(row.seconds, 0.0)
    row.seconds, total = 0.0, total + row.own_seconds
    local holder = row
    repeat
      holder.seconds, holder = holder.seconds + row.own_seconds, holder.parent
    until not holder
    if row.node then row_of[row.node] = row end
  end
  local critical_seconds, path = longest_path(graph.nodes, row_of)
  mark_path(path)
  local critical_path = {}
  for _, row in ipairs(rows) do
    row.share = total > 0 and math.min(row.seconds / total, 1.0) or 0.0
    if row.critical then table.insert(critical_path, row) end
  end

  for _, span in ipairs(measured.spans) do
    local counter = measured.counters[span.counter]
    span.row, span.body = counter.row, counter.body
  end
  local result = setmetatable({name = graph.name, replays = replays, rows = rows, seconds = total,
    critical_path = critical_path, critical_seconds = critical_seconds,
    stamps = measured.stamps / replays, overhead = measured.overheads}, Profile)
  hidden[result] = {merges = import "format/nodes".merges(graph), graph = graph,
    spans = measured.spans, cut = measured.cut}
  return result
end

---@param value any
---@return gpugraph.Graph? # nil unless the value is a profile
function profile.graph_of(value) return hidden[value] and hidden[value].graph end

---@param path string
---@param extra nil
function methods:save(path, extra)
  if extra ~= nil then probes.refuse "Profile:save(path): too many arguments" end
  if not hidden[self] then probes.refuse "save is a method: write profile:save(path)" end
  probes.write(path, import "trace"(self, hidden[self].spans, hidden[self].cut))
end

---@param row gpugraph.ProfileRow
---@return string[]
local function cells(row)
  local branch = row.parent and words.body(row.parent.kind, row.body)
  local name = words.clean(row.title, 40)
  name = ("  "):rep(row.depth) .. (branch and branch .. ": " or "") .. name
  if row.kind == "while" and row.calls > 0 then
    name = ("%s (%s)"):format(name, words.count(row.passes[1], "pass", "passes"))
  end
  local place = row.node and words.place(row.source) or "a buffer made in the graph"
  if row.calls == 0 then return {"", name, "0", "", "", "", "", place} end
  local eighths = math.floor(row.share * BAR * 8 + 0.5)
  return {row.critical and "*" or "", name,
    words.number(row.calls % 1 == 0 and "%.0f" or row.calls < 1 and "%.2g" or "%.1f", row.calls),
    words.duration(row.seconds / row.calls), words.duration(row.seconds),
    words.number("%.1f%%", 100 * row.share), ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8], place}
end

---Of too many rows, the slowest. A row is never faster than one inside it.
---@param rows gpugraph.ProfileRow[]
---@return gpugraph.ProfileRow[]
local function worth_printing(rows)
  if #rows <= PRINTED_ROWS then return rows end
  local order = {}
  for i = 1, #rows do order[i] = i end
  table.sort(order, function(a, b)
    return rows[a].seconds > rows[b].seconds or rows[a].seconds == rows[b].seconds and a < b
  end)
  local kept = table.move(order, 1, PRINTED_ROWS, 1, {})
  table.sort(kept)
  for i, position in ipairs(kept) do kept[i] = rows[position] end
  return kept
end

---@param result gpugraph.Profile
---@return string
function Profile.__tostring(result)
  local lines = {{"", "node", "calls", "each", "time", "share", "", "source"}}
  local shown = worth_printing(result.rows)
  for i, row in ipairs(shown) do lines[i + 1] = cells(row) end
  local parts = {
    ("%s ran %s, with its nodes one by one and unfused. Per replay:"):format(
      result.name and ("Graph '%s'"):format(words.clean(result.name, 40)) or "The graph",
      words.count(result.replays, "time")),
    words.columns(lines, "llrrrrll"),
  }
  if #shown < #result.rows then
    local rest = words.count(#result.rows - #shown, "faster node")
    table.insert(parts, ("   … and %s, in .rows"):format(rest))
  end
  table.insert(parts, ("All nodes take %s, and the critical path (*) %s.")
    :format(words.duration(result.seconds), words.duration(result.critical_seconds)))
  local costs = {}
  for device, seconds in pairs(result.overhead) do
    table.insert(costs, ("%s on %s"):format(words.duration(seconds), device))
  end
  table.sort(costs)
  if #costs > 0 then
    table.insert(parts, ("Measuring added %s of %s, which these times leave out.")
      :format(words.count(result.stamps, "stamp"), table.concat(costs, " and ")))
  end
  local merges = hidden[result] and hidden[result].merges or ""
  if merges ~= "" then table.insert(parts, "In a replay, with nodes numbered as in print(g):") end
  return table.concat(parts, "\n") .. merges
end

return profile
