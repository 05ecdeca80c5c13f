-- g:dot() and g:draw(). Users' names reach Graphviz only as escaped text, and paths not at all.
local _, import = ...
local inspect, probes, words = import "inspect", import "probes", import "words"

local dot = {}

local FORMATS = {svg = true, png = true, pdf = true, dot = false, gv = false} -- needs Graphviz?
local INK, FAINT, LINE, CRITICAL = "#1f2937", "#6b7280", "#7b8794", "#c2410c"
local MOST_LINES, VERBS = 4, {fill = "fill", copy = "copy to", assign = "assign to"}
local HEAT = {0xfffdf7, 0xffe9b8, 0xffc078, 0xff9066}

-- A fill and a border for each kind of node. Any other computes, like a kernel.
local COLORS = {
  kernel = {"#dbeafe", "#3b82f6"},
  copy = {"#dcfce7", "#22a35a"},
  fill = {"#dcfce7", "#22a35a"},
  host = {"#fce7f3", "#db5a9c"},
  graph = {"#f8fafc", "#94a3b8"},
  ["while"] = {"#f7f5ff", "#8b72e6"},
  ["if"] = {"#f2fbfa", "#2aa79b"},
  switch = {"#f2fbfa", "#2aa79b"},
}
local DISABLED = {"#f9fafb", "#b6bcc6"}

-- The others are solid: data flows along them, or may, since a node can read what it writes.
local EDGE_STYLES = {["write after read"] = "dashed", after = "dotted"}

local LINES = '<table border="0" cellspacing="0" cellpadding="1"><tr><td>%s</td></tr></table>'

local ESCAPES = {["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;",
  ["]"] = "&#93;", ["\\"] = "\\\\"}

---For an HTML-like label, where a backslash still starts an escape and empty text is an error.
---@param text string
---@return string
local function escape(text)
  return text == "" and " " or (words.clean(text, 48):gsub("[&<>\"'%]\\]", ESCAPES))
end

---@param text string markup
---@param size number
---@param color string
---@return string
local function font(text, size, color)
  return ('<font point-size="%d" color="%s">%s</font>'):format(size, color, text)
end

---@class (private) gpugraph.Drawing
---@field lines string[]
---@field count integer of the names given out
---@field rows table<gpugraph.Node, gpugraph.ProfileRow>
---@field names table<integer, string> of the buffers, by storage
---@field accesses table<gpugraph.Node, gpugraph.Access[]>
---@field shows_devices boolean?
---@field slowest number? the seconds of the slowest node that holds no other

---How an edge attaches to a node: at a node of the drawing, and to the box around that, if any.
---@class (private) gpugraph.Figure
---@field box string?
---@field first string
---@field ends string[] those inside it that nothing follows; edges leave from the last

---@param drawing gpugraph.Drawing
---@param depth integer
---@param pattern string
---@param ... any
local function put(drawing, depth, pattern, ...)
  table.insert(drawing.lines, ("  "):rep(depth) .. pattern:format(...))
end

---@param drawing gpugraph.Drawing
---@param prefix string
---@return string
local function new_name(drawing, prefix)
  drawing.count = drawing.count + 1
  return prefix .. drawing.count
end

---The first buffer that a node writes, or else reads, as markup after a space.
---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@param written boolean
---@return string
local function buffer_of(drawing, node, written)
  for _, access in ipairs(drawing.accesses[node]) do
    if access.written == written then return " " .. escape(drawing.names[access.storage]) end
  end
  return ""
end

---A node's title, with a line for each of a map's first few statements.
---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@return string[]
local function caption(drawing, node)
  local title, lines = words.title(node), {}
  if VERBS[title] and (title == node.kind or words.operation(node)) then
    return {VERBS[title] .. buffer_of(drawing, node, true)}
  end
  if node.kind ~= "map" or title == node.name then return {escape(title)} end
  for statement in title:gmatch "[^; ][^;]*" do
    table.insert(lines, #lines < MOST_LINES and escape(statement) or "…")
    if #lines > MOST_LINES then break end
  end
  return lines
end

---What decides a conditional, or how often a nested graph runs.
---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@return string
local function heading(drawing, node)
  local named = node.name ~= node.kind and ("%s: "):format(escape(node.name)) or ""
  if node.kind == "graph" then
    return ("<b>%s</b>%s"):format(escape(node.name), node.times == 1 and "" or " × " .. node.times)
  end
  local args = node.args
  local decider = args.flag or args.index
  local text = ("<b>%s%s%s</b>"):format(named, decider and node.kind or "repeat",
    buffer_of(drawing, node, false))
  for _, value in ipairs {decider or false, args.count} do
    if value then value:close() end
  end
  return args.max and (decider and "%s, at most %s" or "%s × %s"):format(text, args.max) or text
end

---The line beneath a node's name.
---@param node gpugraph.Node
---@param row gpugraph.ProfileRow?
---@return string
local function detail(node, row)
  if not node.enabled then return "disabled" end
  if not row then return escape(words.place(node.source)) end
  if row.calls == 0 then return "did not run" end
  local share = row.share < 0.01 and "&lt;1%" or words.number("%.0f%%", 100 * row.share)
  local text = words.duration(row.seconds) .. " · " .. share
  if node.kind ~= "while" then return text end
  return words.count(row.passes[1], "pass", "passes") .. " · " .. text
end

---The same, after the node's device where the drawing shows those.
---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@return string
local function subtitle(drawing, node)
  local device = drawing.shows_devices and node.device
  return (device and device.name .. " · " or "") .. detail(node, drawing.rows[node])
end

local draw_body

---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@param depth integer
---@param enabled boolean
---@return gpugraph.Figure
local function draw_leaf(drawing, node, depth, enabled)
  local name, row = new_name(drawing, "n"), drawing.rows[node]
  local fill, border = table.unpack(not enabled and DISABLED or COLORS[node.kind] or COLORS.kernel)
  if row and enabled then
    local heat = drawing.slowest > 0 and row.seconds / drawing.slowest or 0
    fill = ("#%02x%02x%02x"):format(words.blend(HEAT, heat))
    border = row.critical and CRITICAL or LINE
  end
  local lines, ink = caption(drawing, node), enabled and INK or DISABLED[2]
  for i, line in ipairs(lines) do lines[i] = font("<b>" .. line .. "</b>", 12, ink) end
  table.insert(lines, font(subtitle(drawing, node), 9, enabled and not row and FAINT or ink))
  local label = LINES:format(table.concat(lines, "</td></tr><tr><td>"))
  local outline = row and row.critical and ", penwidth=2" or ""
  put(drawing, depth, '%s [label=<%s>, fillcolor="%s", color="%s"%s]', name, label, fill, border,
    enabled and outline or ', style="rounded,filled,dashed"')
  return {first = name, ends = {name}}
end

---@param drawing gpugraph.Drawing
---@param depth integer
---@param label string markup
---@param colors string[]
---@param dashed boolean
---@return string
local function open_box(drawing, depth, label, colors, dashed)
  local name = new_name(drawing, "cluster")
  put(drawing, depth, "subgraph %s {", name)
  put(drawing, depth + 1, 'graph [label=<%s>, labeljust=l, margin=12, style="rounded,filled%s", '
    .. 'fillcolor="%s", color="%s"]', label, dashed and ",dashed" or "", colors[1], colors[2])
  return name
end

---@param drawing gpugraph.Drawing
---@param node gpugraph.Node
---@param depth integer
---@param enabled boolean
---@return gpugraph.Figure
local function draw_box(drawing, node, depth, enabled)
  local colors, bodies = enabled and COLORS[node.kind] or DISABLED, node.bodies
  local label = font(heading(drawing, node), 11, enabled and INK or DISABLED[2]) .. "&#160;&#160; "
    .. font(subtitle(drawing, node), 9, enabled and FAINT or DISABLED[2])
  local figure = {box = open_box(drawing, depth, label, colors, not enabled), ends = {}}
  for i, body in ipairs(bodies) do
    local branch = (#bodies > 1 or node.kind == "switch") and words.body(node.kind, i)
    if branch then
      open_box(drawing, depth + 1, font(branch, 10, FAINT), {"#ffffff", colors[2]}, true)
    end
    local inside = draw_body(drawing, body, depth + (branch and 2 or 1), enabled)
    if branch then put(drawing, depth + 1, "}") end
    figure.first = figure.first or inside.first
    table.move(inside.ends, 1, #inside.ends, #figure.ends + 1, figure.ends)
  end
  put(drawing, depth, "}")
  return figure
end

---@param drawing gpugraph.Drawing
---@param depth integer
---@param edge {node: gpugraph.Node, reason: string, buffer: string?}
---@param from gpugraph.Figure
---@param to gpugraph.Figure
---@param critical boolean?
local function draw_edge(drawing, depth, edge, from, to, critical)
  local parts = {"style=" .. (EDGE_STYLES[edge.reason] or "solid")}
  if edge.buffer then parts[2] = ("label=<&#160;%s&#160;>"):format(escape(edge.buffer)) end
  if from.box then table.insert(parts, "ltail=" .. from.box) end
  if to.box then table.insert(parts, "lhead=" .. to.box) end
  if critical then table.insert(parts, ('color="%s", penwidth=2'):format(CRITICAL)) end
  put(drawing, depth, "%s -> %s [%s]", from.ends[#from.ends], to.first, table.concat(parts, ", "))
  -- These keep what follows a box below all of it.
  for i = math.max(#from.ends - 8, 1), #from.ends - 1 do
    put(drawing, depth, "%s -> %s [style=invis]", from.ends[i], to.first)
  end
end

---@param drawing gpugraph.Drawing
---@param nodes gpugraph.Node[]
---@param depth integer
---@param enabled boolean
---@return gpugraph.Figure
function draw_body(drawing, nodes, depth, enabled)
  if #nodes == 0 then
    local name = new_name(drawing, "empty")
    put(drawing, depth, '%s [label=<%s>, shape=plain, style=""]', name,
      font("<i>nothing</i>", 10, FAINT))
    return {first = name, ends = {name}}
  end
  local figures, followed, last_critical = {}, {}, nil
  for _, node in ipairs(nodes) do
    local draw = #node.bodies > 0 and draw_box or draw_leaf
    figures[node] = draw(drawing, node, depth, enabled and node.enabled)
    local critical = drawing.rows[node] and drawing.rows[node].critical
    local causes = inspect.causes(node)
    for i, edge in ipairs(node:dependencies()) do
      local storage = string.unpack("=j", causes, (i - 1) * string.packsize "=j" + 1)
      edge.buffer = drawing.names[storage] or edge.buffer
      followed[edge.node] = true
      draw_edge(drawing, depth, edge, figures[edge.node], figures[node],
        critical and edge.node == last_critical)
    end
    last_critical = critical and node or last_critical
  end
  local ends = {}
  for _, node in ipairs(nodes) do
    local own = followed[node] and {} or figures[node].ends
    table.move(own, 1, #own, #ends + 1, ends)
  end
  return {first = figures[nodes[1]].first, ends = ends}
end

---@param graph gpugraph.Graph
---@param options gpugraph.DrawOptions?
---@return string
function dot.text(graph, options)
  local profile, direction = probes.options(options, "profile", "direction")
  if direction ~= nil and direction ~= "down" and direction ~= "right" then
    probes.refuse(("'direction' must be \"down\" or \"right\", got %s"):format(direction))
  end
  local drawing = {lines = {}, count = 0, rows = {}, slowest = 0}
  drawing.names, drawing.accesses = import "format/nodes".buffers(graph)
  drawing.shows_devices = import "format/nodes".are_elsewhere(graph)
  local title = {graph.name and font("<b>" .. escape(graph.name) .. "</b>", 15, INK)}
  if profile ~= nil then
    if import "profile".graph_of(profile) ~= graph then
      probes.refuse "'profile' must be what this graph's profile method returned"
    end
    for _, row in ipairs(profile.rows) do
      if row.node then drawing.rows[row.node] = row end
      if not row.passes then drawing.slowest = math.max(drawing.slowest, row.seconds) end
    end
    title[#title + 1] = font("all nodes " .. words.duration(profile.seconds), 10, FAINT)
    title[#title + 1] =
      font("critical path " .. words.duration(profile.critical_seconds), 10, CRITICAL)
  end

  put(drawing, 0, "digraph gpugraph {")
  put(drawing, 1, 'graph [compound=true, newrank=true, rankdir=%s, fontname="Helvetica", '
    .. "labelloc=t, pad=0.2, nodesep=0.3, ranksep=0.32]", direction == "right" and "LR" or "TB")
  if #title > 0 then put(drawing, 1, "label=<%s>", table.concat(title, "&#160;&#160; ")) end
  put(drawing, 1,
    'node [shape=box, style="rounded,filled", fontname="Helvetica", margin="0.12,0.05"]')
  put(drawing, 1,
    'edge [fontname="Helvetica", fontsize=10, fontcolor="%s", color="%s", arrowsize=0.7]',
    INK, LINE)
  draw_body(drawing, graph.nodes, 1, true)
  put(drawing, 0, "}\n")
  return table.concat(drawing.lines, "\n")
end

---@param graph gpugraph.Graph
---@param path string
---@param options gpugraph.DrawOptions?
function dot.draw(graph, path, options)
  local format = (path:match "%.(%w+)$" or ""):lower()
  if FORMATS[format] == nil then
    probes.refuse(("cannot draw to '%s': it must end in .svg, .png, .pdf or .dot"):format(path))
  end
  local text = dot.text(graph, options)
  if format == "png" then text = text:gsub("\n", "\n  dpi=144\n", 1) end
  probes.write(path, FORMATS[format] and probes.graphviz(text, "-T" .. format) or text)
end

return dot
