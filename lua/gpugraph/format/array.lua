-- A buffer's values, laid out as NumPy does. Only the elements that are shown are fetched.
local _, import = ...
local elements = import "format/elements"

local THRESHOLD = 1000 -- a buffer with more elements shows only its edges
local EDGE = 3
local MOST_SHOWN = 10000 -- with many short axes, even the edges are too much
local LINE_WIDTH = 75
local GAP = "..."

---The positions on an axis that are shown, from 0, with `false` for the gap.
---@param size integer
---@param elide boolean
---@return (integer|false)[]
local function shown_positions(size, elide)
  local positions, cut = {}, elide and size > 2 * EDGE
  for i = 1, cut and 2 * EDGE + 1 or size do
    positions[i] = cut and i > EDGE and size - 2 * EDGE - 2 + i or i - 1
  end
  if cut then positions[EDGE + 1] = false end
  return positions
end

---@param nested any[]
---@param depth integer
---@param values any[] where its elements are added
local function flatten(nested, depth, values)
  for _, item in ipairs(nested) do
    if depth > 1 then flatten(item, depth - 1, values) else values[#values + 1] = item end
  end
end

---The shown elements in order. Past the last axis with a gap, each block is one read.
---@param buffer gpugraph.Buffer
---@param axes (integer|false)[][]
---@return any[]
local function fetch(buffer, axes)
  local values, last_gap = {}, 0
  for axis, positions in ipairs(axes) do
    if positions[EDGE + 1] == false then last_gap = axis end
  end
  local function read(block) flatten(block:totable(), #block.shape, values) end
  local function visit(part, axis)
    if axis == last_gap then
      local head <close> = part:narrow(1, EDGE)
      local tail <close> = part:narrow(-EDGE, EDGE)
      read(head)
      read(tail)
      return
    end
    for _, position in ipairs(axes[axis]) do
      if position then
        local row <close> = part:at(position + 1)
        visit(row, axis + 1)
      end
    end
  end
  if last_gap == 0 then read(buffer) else visit(buffer, 1) end
  return values
end

---@param words string[]
---@param indent string
---@param width integer
---@return string
local function wrap(words, indent, width)
  local lines, line = {}, words[1]
  for i = 2, #words do
    if #indent + #line + 1 + #words[i] > width then
      lines[#lines + 1], line = line:match "^(.-) *$", words[i]
    else
      line = line .. " " .. words[i]
    end
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n" .. indent)
end

---@param axes (integer|false)[][]
---@param texts string[]
---@return string
local function nest(axes, texts)
  local used = 0
  local function lay_out(axis)
    if axis > #axes then
      used = used + 1
      return texts[used]
    end
    local parts, indent = {}, (" "):rep(axis)
    for i, position in ipairs(axes[axis]) do parts[i] = position and lay_out(axis + 1) or GAP end
    if axis == #axes then return "[" .. wrap(parts, indent, LINE_WIDTH - axis) .. "]" end
    return "[" .. table.concat(parts, ("\n"):rep(#axes - axis) .. indent) .. "]"
  end
  return lay_out(1)
end

---@param buffer gpugraph.Buffer
---@return string
return function(buffer)
  if #buffer == 0 then return "[]" end
  local axes, shown = {}, 1
  for axis, size in ipairs(buffer.shape) do
    axes[axis] = shown_positions(size, #buffer > THRESHOLD)
    shown = shown * math.min(size, 2 * EDGE)
  end
  if #axes == 0 then return elements.lone(buffer:item(), buffer.dtype) end
  if shown > MOST_SHOWN then return "[" .. GAP .. "]" end
  return nest(axes, elements.align(fetch(buffer, axes), buffer.dtype))
end
