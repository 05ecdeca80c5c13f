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

---The shown elements in order, read with one transfer for each run of neighbours.
---@param buffer gpugraph.Buffer
---@param axes (integer|false)[][]
---@return any[]
local function fetch(buffer, axes)
  local flat <close> = buffer:reshape(-1)
  local shape, values, first, count = buffer.shape, {}, 0, 0
  local function read_run()
    local run <close> = flat:narrow(first + 1, count)
    table.move(run:totable(), 1, count, #values + 1, values)
  end
  local function visit(axis, offset)
    if axis > #axes then
      if offset ~= first + count then
        read_run()
        first, count = offset, 0
      end
      count = count + 1
      return
    end
    for _, position in ipairs(axes[axis]) do
      if position then visit(axis + 1, offset * shape[axis] + position) end
    end
  end
  visit(1, 0)
  read_run()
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
