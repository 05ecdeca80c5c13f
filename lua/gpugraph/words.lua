-- Names and times as they appear in reports, pictures and traces.
local _, import = ...
local inspect = import "inspect"

local words = {}

---Valid UTF-8 on one line, with no control characters, whatever bytes a user's name holds.
---@param text string
---@param limit integer? the most characters to keep
---@return string
function words.clean(text, limit)
  local parts, at = {}, 1
  while true do
    local _, bad = utf8.len(text, at)
    table.insert(parts, text:sub(at, bad and bad - 1 or -1))
    if not bad then break end
    at = bad + 1
  end
  text = table.concat(parts, "\u{FFFD}"):gsub("[\0-\31\127]", " ")
    :gsub("\xC2[\x80-\x9F]", " "):gsub("\xEF\xBF[\xBE\xBF]", "\u{FFFD}")
  if not limit or utf8.len(text) <= limit then return text end
  return text:sub(1, utf8.offset(text, limit) - 1) .. "…"
end

---The title of a node that an operator or a method of arrays made, whose formula the user never
---wrote. One of several reduces in a method says which it is, as in "softmax: max".
---@param node gpugraph.Node
---@return string? # nil for any other node, and for a plain b:sum()
function words.operation(node)
  local own, reduction = inspect.own_formula(node)
  if not own then return nil end
  return reduction and reduction ~= node.name and node.name .. ": " .. reduction or node.name
end

---A node's name, unless it has only the default one and there is something better to say.
---@param node gpugraph.Node
---@return string
function words.title(node)
  local operation = words.operation(node)
  if operation then return operation end
  local name, kind, formula = node.name, node.kind, node.formula
  formula = formula and formula:gsub("%s+", " "):match "^ ?(.-)[ ;]*$"
  if kind == "reduce" then
    local operand = node.args[formula] -- the formula of b:sum() is "x", whatever b is called
    local buffer = type(operand) == "userdata" and operand --[[@as gpugraph.Buffer|false]]
    return ("%s(%s)"):format(name, buffer and buffer.name or formula)
  end
  return name == kind and (kind == "host" and "Lua step" or formula) or name
end

---@param buffer gpugraph.Buffer
---@return string # such as "float32[2, 3]"
function words.layout(buffer)
  return ("%s[%s]"):format(buffer.dtype, table.concat(buffer.shape, ", "))
end

---`string.format` for floats, with a point even where the host's locale has a comma.
---@param pattern string
---@param x number
---@return string
function words.number(pattern, x) return (pattern:format(x):gsub(",", ".")) end

local UNITS = {{1, "s"}, {1e-3, "ms"}, {1e-6, "µs"}}

---@param seconds number
---@return string # such as "12.3 µs"
function words.duration(seconds)
  for _, unit in ipairs(UNITS) do
    local n = seconds / unit[1]
    if n >= 0.9995 then
      return words.number(n >= 99.95 and "%.0f " or n >= 9.995 and "%.1f " or "%.2f ", n) .. unit[2]
    end
  end
  return ("%.0f ns"):format(seconds * 1e9)
end

---@param count number
---@param noun string
---@param plural string?
---@return string # such as "1 pass" or "2.5 passes"
function words.count(count, noun, plural)
  local amount = words.number(count % 1 == 0 and "%.0f " or "%.1f ", count)
  return amount .. (count == 1 and noun or plural or noun .. "s")
end

---@param source string "path:line"
---@return string # without the folders
function words.place(source) return words.clean(source:match "[^/]*$", 40) end

---@param kind string a conditional's
---@param body integer
---@return string? # nil for a loop, which has only the one
function words.body(kind, body)
  if kind == "if" then return body == 1 and "then" or "else" end
  return kind == "switch" and "case " .. body or nil
end

---Pads to a width in characters: on the left, or on the right if `width` is negative.
---@param text string
---@param width integer
---@return string
function words.pad(text, width)
  local spaces = (" "):rep(math.abs(width) - utf8.len(text))
  return width < 0 and text .. spaces or spaces .. text
end

---Lines up rows of cells.
---@param rows string[][]
---@param alignment string an "l" or an "r" for each column
---@return string
function words.columns(rows, alignment)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do widths[i] = math.max(widths[i] or 0, (assert(utf8.len(cell)))) end
  end
  for r, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      cells[i] = words.pad(cell, alignment:sub(i, i) == "l" and -widths[i] or widths[i])
    end
    lines[r] = table.concat(cells, "  "):match "^.*%S" or ""
  end
  return table.concat(lines, "\n")
end

---@param stops integer[] colours, as 0xRRGGBB, at even steps
---@param fraction number from 0 to 1
---@return integer red, integer green, integer blue
function words.blend(stops, fraction)
  local position = fraction * (#stops - 1)
  local step = math.min(math.floor(position), #stops - 2)
  local function channel(shift)
    local from, to = stops[step + 1] >> shift & 255, stops[step + 2] >> shift & 255
    return math.floor(from + (to - from) * (position - step) + 0.5)
  end
  return channel(16), channel(8), channel(0)
end

return words
