-- What nodes read and write, and a graph as a table of its nodes.
local _, import = ...
local inspect, words = import "inspect", import "words"

local nodes = {}

local MOST_ROWS, EDGE_ROWS = 40, 15 -- a longer table shows only its edges
local MOST_LISTED = 6 -- in one cell

---@class gpugraph.Access
---@field storage integer its identity
---@field written boolean
---@field name string? the param's or the buffer's own
---@field alias string? what the node calls it
---@field operand string? the same, in a formula, whose names are most like the script's own
---@field variable string? what the script calls it, for a node whose formula is not the user's
---@field temporary boolean
---@field part string "[3..5]" for a view of those elements; empty for the whole
---@field layout string

---@param node gpugraph.Node
---@return gpugraph.Access[]
local function accesses_of(node)
  local packed, accesses, at = inspect.accesses(node), {}, 1
  local variables = words.operation(node) and (inspect.variables(node.graph) or {})
  while at <= #packed do
    local storage, written, first, last, whole, temporary, name, alias, layout
    storage, written, first, last, whole, temporary, name, alias, layout, at =
      string.unpack("=jjjjjjzzz", packed, at)
    if variables or temporary == 1 then alias = "" end
    accesses[#accesses + 1] = {
      storage = storage,
      written = written == 1,
      name = name ~= "" and name or nil,
      alias = alias ~= "" and node.kind ~= "copy" and node.kind ~= "fill" and alias or nil,
      operand = node.formula and alias ~= "out" and alias ~= "" and alias or nil,
      variable = variables and temporary == 0 and variables[storage] or nil,
      temporary = temporary == 1,
      part = whole == 1 and "" or ("[%d..%d]"):format(first, last),
      layout = layout,
    }
  end
  return accesses
end

---Describes the buffers that a node, with those in its bodies, writes or else reads.
---@param top gpugraph.Node
---@param written boolean
---@return string[]
function nodes.uses(top, written)
  local uses, seen = {}, {}
  local function visit(node)
    for _, access in ipairs(accesses_of(node)) do
      local key = access.storage .. access.part
      if access.written == written and not seen[key] then
        local label = (access.name or access.variable or access.alias
          or access.temporary and "temporary" or "buffer") .. access.part
        seen[key] = true
        uses[#uses + 1] = access.layout == "" and label or label .. ": " .. access.layout
      end
    end
    for _, inner in ipairs(node.nodes) do visit(inner) end
  end
  visit(top)
  return uses
end

---@class gpugraph.Row
---@field indent string
---@field node gpugraph.Node?
---@field heading string? of a body
---@field accesses gpugraph.Access[]?

---@param graph gpugraph.Graph
---@return gpugraph.Row[] rows, table<gpugraph.Node, integer> numbers, integer count
local function list_rows(graph)
  local rows, numbers, count = {}, {}, 0
  local function add(list, indent)
    for _, node in ipairs(list) do
      count = count + 1
      rows[#rows + 1], numbers[node] = {indent = indent, node = node}, count
      for i, body in ipairs(node.bodies) do
        local heading = (i > 1 or node.kind == "switch") and words.body(node.kind, i)
        if heading and #body > 0 then rows[#rows + 1] = {indent = indent, heading = heading} end
        add(body, indent .. "  ")
      end
    end
  end
  add(graph.nodes, "")
  return rows, numbers, count
end

---One name for each buffer throughout the table: its own, or else the first that a node gives it.
---Temporaries are t1, t2 and so on.
---@param rows gpugraph.Row[]
---@return table<integer, string> names by storage
local function name_buffers(rows)
  local names, taken, temporaries = {}, {}, 0
  for _, choice in ipairs {"name", "variable", "operand", "alias", "any"} do
    for _, row in ipairs(rows) do
      for _, access in ipairs(row.accesses or {}) do
        local name = choice == "any" and "buffer" or access[choice]
        if name and not names[access.storage] then
          if choice == "any" and access.temporary then
            temporaries = temporaries + 1
            name = "t" .. temporaries
          end
          taken[name] = (taken[name] or 0) + 1
          names[access.storage] = taken[name] == 1 and name or name .. "#" .. taken[name]
        end
      end
    end
  end
  return names
end

---@param graph gpugraph.Graph
---@return table<integer, string> names of all its buffers, by storage
---@return table<gpugraph.Node, gpugraph.Access[]> accesses
function nodes.buffers(graph)
  local rows, accesses = list_rows(graph), {}
  for _, row in ipairs(rows) do
    row.accesses = row.node and accesses_of(row.node)
    if row.node then accesses[row.node] = row.accesses end
  end
  return name_buffers(rows), accesses
end

---Whether a graph's nodes need their devices shown: they do unless all are on the current one.
---@param graph gpugraph.Graph
---@return boolean
function nodes.are_elsewhere(graph)
  local current = inspect.current()
  for _, row in ipairs((list_rows(graph))) do
    local device = row.node and row.node.device
    if device and device.name ~= current then return true end
  end
  return false
end

---@param items string[]
---@return string
local function cell(items)
  local distinct, seen = {}, {}
  for _, item in ipairs(items) do
    if not seen[item] then distinct[#distinct + 1], seen[item] = words.clean(item), true end
  end
  if #distinct <= MOST_LISTED then return table.concat(distinct, ", ") end
  local listed = table.concat(distinct, ", ", 1, MOST_LISTED - 1)
  return ("%s and %d more"):format(listed, #distinct - MOST_LISTED + 1)
end

---@param row gpugraph.Row
---@param numbers table<gpugraph.Node, integer>
---@param names table<integer, string>
---@return string[]
local function cells_of(row, numbers, names)
  local node, reads, writes, after = row.node, {}, {}, {}
  if not node then return {"", row.indent .. row.heading} end
  for _, access in ipairs(row.accesses or {}) do
    table.insert(access.written and writes or reads, names[access.storage] .. access.part)
  end
  for i, edge in ipairs(row.accesses and node:dependencies() or {}) do
    after[i] = tostring(numbers[edge.node])
  end
  local title = words.operation(node)
    or (node.kind == node.name or node.kind == "kernel") and node.name
    or node.kind .. " " .. node.name
  title = row.indent .. title .. (node.enabled and "" or " (disabled)")
  return {tostring(numbers[node]), words.clean(title), cell(reads), cell(writes), cell(after),
    words.clean(node.source:match "[^/]*$")}
end

---@param graph gpugraph.Graph
---@param count integer
---@return string
local function title_of(graph, count)
  local params = {}
  for name, value in pairs(graph.params) do
    local is_buffer = type(value) == "userdata"
    local _ <close> = is_buffer and value
    params[#params + 1] = name .. " = " .. (is_buffer and words.layout(value) or tostring(value))
  end
  table.sort(params)
  return ("graph%s of %s%s"):format(graph.name and " '" .. words.clean(graph.name) .. "'" or "",
    words.count(count, "node"), #params > 0 and ", with " .. cell(params) or "")
end

---What the plan merges and what it does not, with a line end before each sentence. A graph that
---cannot be planned has none.
---@param graph gpugraph.Graph
---@return string
function nodes.merges(graph)
  local planned, report = pcall(inspect.merges, graph)
  local lines = {}
  for line in (planned and report or ""):gmatch "(.-%.)\n" do
    lines[#lines + 1] = "\n" .. words.clean(line)
  end
  return table.concat(lines)
end

---@param graph gpugraph.Graph
---@return string
function nodes.tabulate(graph)
  local rows, numbers, count = list_rows(graph)
  local title = title_of(graph, count)
  if count == 0 then return title end
  if #rows > MOST_ROWS then
    local edges = table.move(rows, 1, EDGE_ROWS, 1, {})
    edges[EDGE_ROWS + 1] = {indent = "", heading = "..."}
    rows = table.move(rows, #rows - EDGE_ROWS + 1, #rows, EDGE_ROWS + 2, edges)
  end
  -- A graph that cannot run, as after a fault, still shows its nodes.
  local runs, why_not = pcall(function()
    if graph.nodes[1] then graph.nodes[1]:dependencies() end
  end)
  for _, row in ipairs(rows) do
    row.accesses = runs and row.node and accesses_of(row.node) or nil
  end
  local grid, names = {{"#", "node", "reads", "writes", "after", "source"}}, name_buffers(rows)
  for i, row in ipairs(rows) do grid[i + 1] = cells_of(row, numbers, names) end
  if nodes.are_elsewhere(graph) then
    table.insert(grid[1], 3, "device")
    for i, row in ipairs(rows) do
      table.insert(grid[i + 1], 3, tostring(row.node and row.node.device or ""))
    end
  end
  local note = runs and nodes.merges(graph)
    or "\n(" .. tostring(why_not):gsub("^gpugraph%S*:%d+: ", "") .. ")"
  return title .. "\n" .. words.columns(grid, "rllllll") .. note
end

return nodes
