-- b:show(): a line plot of a vector, a heat map of a matrix, or an RGB picture, in characters.
local _, import = ...
local probes, words = import "probes", import "words"

local show = {}

local STDOUT = 1
local RESET, INK, ALARM = "\27[0m", "\27[36m", "\27[31m"
local BRAILLE, DOTS = 0x2800, {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}
local SHADES = {" ", ".", ":", "-", "=", "o", "*", "#", "%", "@"}
local HEAT = {0x0d0b30, 0x4b1478, 0x96286e, 0xd94d3d, 0xf9951a, 0xfcf4a3} -- ever lighter
local WHITES = {bool = 1, uint8 = 255, uint16 = 65535} -- as when a picture is saved

---@class (private) gpugraph.Cell
---@field min number
---@field max number
---@field mean number
---@field finite integer
---@field nans integer
---@field above integer how many are infinity
---@field below integer
---@field channels gpugraph.Cell[]? red, green and blue, in a picture

---@class (private) gpugraph.Canvas
---@field width integer in characters
---@field height integer
---@field color boolean
---@field low number? the range that was asked for
---@field high number?

---@param x number
---@return string
local function figure(x) return words.number("%.4g", x) end

---@param canvas gpugraph.Canvas
---@param code string
---@param text string
---@return string
local function paint(canvas, code, text) return canvas.color and code .. text .. RESET or text end

---@param cells gpugraph.Cell[]
---@return gpugraph.Cell
local function merge(cells)
  local all = {min = math.huge, max = -math.huge, mean = 0,
    finite = 0, nans = 0, above = 0, below = 0}
  for _, cell in ipairs(cells) do
    all.min, all.max = math.min(all.min, cell.min), math.max(all.max, cell.max)
    all.finite, all.nans = all.finite + cell.finite, all.nans + cell.nans
    all.above, all.below = all.above + cell.above, all.below + cell.below
  end
  for _, cell in ipairs(cells) do
    if cell.finite > 0 then all.mean = all.mean + cell.mean * (cell.finite / all.finite) end
  end
  return all
end

---@param canvas gpugraph.Canvas
---@param all gpugraph.Cell
---@return number low, number high, fun(x: number): number to_fraction
local function scale(canvas, all)
  local low, high = canvas.low or all.min, canvas.high or all.max
  if low > high then low, high = 0, 0 end
  local shrink = high - low == math.huge and 0.5 or 1
  return low, high, function(x)
    if low == high then return 0.5 end
    return math.max(0, math.min(1, (x * shrink - low * shrink) / (high * shrink - low * shrink)))
  end
end

---@param cell gpugraph.Cell
---@return string? # the mark of a cell that holds something other than numbers
local function alarm(cell)
  return cell.nans > 0 and "?" or cell.above > 0 and "^" or cell.below > 0 and "v" or nil
end

---The dots to ink in each column: the cell's own span, stretched to meet its neighbour's.
---@param cells gpugraph.Cell[]
---@param columns integer
---@param level fun(x: number): number
---@param ink fun(x: integer, from: number, to: number)
local function trace(cells, columns, level, ink)
  local last, last_x
  for i, cell in ipairs(cells) do
    local x = #cells == 1 and 0 or (i - 1) * (columns - 1) // (#cells - 1)
    if cell.finite > 0 then
      ink(x, level(cell.min), level(cell.max))
      if last and (cell.min > last.max or cell.max < last.min or x > last_x + 1) then
        local rising = cell.min > last.max
        local from = level(rising and last.max or last.min)
        local slope = (level(rising and cell.min or cell.max) - from) / (x - last_x)
        for step = 0, x - last_x do
          ink(last_x + step, from + slope * math.max(step - 0.49, 0),
            from + slope * math.min(step + 0.49, x - last_x))
        end
      end
    end
    last, last_x = cell.finite > 0 and cell or nil, x
  end
end

---@param buffer gpugraph.Buffer
---@param canvas gpugraph.Canvas
---@return string[] lines, gpugraph.Cell all
local function line_plot(buffer, canvas)
  local MARGIN = 12 -- the longest figure, a space and the axis
  local width, height = math.max(canvas.width - MARGIN, 1), canvas.height
  local cells = probes.summarise(buffer, #buffer, 1, math.min(#buffer, 2 * width))
  local all = merge(cells)
  local low, high, fraction = scale(canvas, all)
  local grid = {}
  trace(cells, 2 * width, function(x) return (1 - fraction(x)) * (4 * height - 1) end,
    function(x, from, to)
      for y = math.floor(math.min(from, to) + 0.5), math.floor(math.max(from, to) + 0.5) do
        local at = y // 4 * width + x // 2
        grid[at] = (grid[at] or 0) | DOTS[x % 2 + 1][y % 4 + 1]
      end
    end)

  local labels = {}
  if low < high then labels[1], labels[height] = figure(high), figure(low) end
  if low == high and all.finite > 0 then labels[height // 2 + 1] = figure(low) end
  local margin, lines = math.max(#figure(high), #figure(low)), {}
  for y = 1, height do
    local row = {}
    for x = 1, width do
      local dots = grid[(y - 1) * width + x - 1]
      row[x] = dots and utf8.char(BRAILLE + dots) or " "
    end
    lines[y] = words.pad(labels[y] or "", margin) .. (labels[y] and " ┤" or " │")
      .. paint(canvas, INK, table.concat(row):match "^.*[^ ]" or "")
  end

  local axis = {}
  for i, cell in ipairs(cells) do
    local x, mark = (i - 1) * (2 * width - 1) // math.max(#cells - 1, 1) // 2 + 1, alarm(cell)
    axis[x] = mark and paint(canvas, ALARM, mark) or axis[x]
  end
  for x = 1, width do axis[x] = axis[x] or "─" end
  local indent = (" "):rep(margin + 1)
  table.insert(lines, indent .. "└" .. table.concat(axis))
  local last = #buffer > 1 and words.pad(" " .. #buffer, width - 1) or ""
  table.insert(lines, indent .. " 1" .. last)
  return lines, all
end

---The nearest of the 256 colours, unless the terminal says that it has them all.
---@param layer integer 38 for the foreground, 48 for the background
---@param red integer
---@param green integer
---@param blue integer
---@return string
local function colour(layer, red, green, blue)
  local depth = os.getenv "COLORTERM"
  if depth == "truecolor" or depth == "24bit" then
    return ("\27[%d;2;%d;%d;%dm"):format(layer, red, green, blue)
  end
  local function sixth(n) return n < 48 and 0 or n < 115 and 1 or (n - 35) // 40 end
  return ("\27[%d;5;%dm"):format(layer, 16 + 36 * sixth(red) + 6 * sixth(green) + sixth(blue))
end

---@param layer integer
---@param fraction fun(x: number): number
---@param cell gpugraph.Cell
---@return string
local function cell_colour(layer, fraction, cell)
  if not cell.channels then return colour(layer, words.blend(HEAT, fraction(cell.mean))) end
  local function level(channel)
    return math.floor(255 * fraction(cell.channels[channel].mean) + 0.5)
  end
  return colour(layer, level(1), level(2), level(3))
end

---A character is two pixels, one above the other. Without colour it shows their mean.
---@param canvas gpugraph.Canvas
---@param fraction fun(x: number): number
---@param top gpugraph.Cell
---@param bottom gpugraph.Cell?
---@return string
local function pixels(canvas, fraction, top, bottom)
  local both = merge {top, bottom}
  local mark = alarm(both)
  if mark then return canvas.color and "\27[30;106m" .. mark or mark end
  if not canvas.color then
    return SHADES[math.min(math.floor(fraction(both.mean) * #SHADES) + 1, #SHADES)]
  end
  local lower = bottom and cell_colour(48, fraction, bottom) or "\27[49m"
  return cell_colour(38, fraction, top) .. lower .. "▀"
end

---As probes.summarise, for each colour of a picture. Alpha is left out.
---@param buffer gpugraph.Buffer
---@param columns integer
---@param down integer
---@param across integer
---@return gpugraph.Cell[]
local function summarise_picture(buffer, columns, down, across)
  local shape, planes, cells = buffer.shape, {}, {}
  local axis = #shape
  while shape[axis] == 1 do axis = axis - 1 end
  for channel = 1, 3 do
    planes[channel] =
      probes.summarise(buffer:narrow(channel, 1, {axis = axis}), columns, down, across)
  end
  for i = 1, down * across do
    local channels = {planes[1][i], planes[2][i], planes[3][i]}
    cells[i] = merge(channels)
    cells[i].channels = channels
  end
  return cells
end

---@param buffer gpugraph.Buffer
---@param canvas gpugraph.Canvas
---@param rows integer
---@param columns integer
---@param channels integer? of a picture
---@return string[] lines, gpugraph.Cell all
local function image(buffer, canvas, rows, columns, channels)
  local zoom = math.min((canvas.width - 2) / columns, 2 * canvas.height / rows, 4)
  if zoom > 1 then zoom = math.max(zoom // 2 * 2, 1) end
  -- A long thin matrix gives up its proportions before it gives up its few rows or columns.
  local function fit(count, room)
    return math.min(math.max(math.floor(count * zoom + 0.5), math.min(2 * count, 8)), room)
  end
  local width, height = fit(columns, canvas.width - 2), fit(rows, 2 * canvas.height)
  local across, down = math.min(width, columns), math.min(height, rows)
  local cells = (channels and summarise_picture or probes.summarise)(buffer, columns, down, across)
  local all = merge(cells)
  local low, high, fraction = scale(canvas, all)
  local function cell(x, y)
    return y < height and cells[y * down // height * across + x * across // width + 1] or nil
  end

  local lines, frame = {}, not canvas.color and ("─"):rep(width)
  if frame then lines[1] = "┌" .. frame .. "┐" end
  for y = 0, height - 1, 2 do
    local row = {}
    for x = 0, width - 1 do
      row[x + 1] = pixels(canvas, fraction, assert(cell(x, y)), cell(x, y + 1))
    end
    table.insert(lines, frame and "│" .. table.concat(row) .. "│" or table.concat(row) .. RESET)
  end
  if frame then table.insert(lines, "└" .. frame .. "┘") end

  local key = {}
  for i = 0, 19 do
    key[i + 1] = frame and SHADES[i // 2 + 1] or colour(38, words.blend(HEAT, i / 19)) .. "█"
  end
  if low < high and not channels then
    local bar = paint(canvas, "", table.concat(key))
    table.insert(lines, ("%s [%s] %s"):format(figure(low), bar, figure(high)))
  end
  return lines, all
end

---@param buffer gpugraph.Buffer
---@param all gpugraph.Cell?
---@return string
local function caption(buffer, all)
  local parts = {words.layout(buffer)}
  if buffer.name then table.insert(parts, 1, words.clean(buffer.name, 40)) end
  if not all then return table.concat(parts, "  ") .. "  empty" end
  if buffer.dtype:find "^complex" then table.insert(parts, "magnitude") end
  if all.finite > 0 then
    for _, what in ipairs {"min", "mean", "max"} do
      table.insert(parts, what .. " " .. figure(all[what]))
    end
  end
  if all.nans > 0 then table.insert(parts, all.nans .. " nan (?)") end
  if all.above > 0 then table.insert(parts, all.above .. " inf (^)") end
  if all.below > 0 then table.insert(parts, all.below .. " -inf (v)") end
  return table.concat(parts, "  ")
end

---@param range any
---@return number?, number?
local function check_range(range)
  if range == nil then return end
  local low, high = table.unpack(type(range) == "table" and range or {}, 1, 2)
  local numbers = type(low) == "number" and type(high) == "number"
  if not (numbers and -math.huge < low and low < high and high < math.huge) then
    probes.refuse "'range' must be {low, high}: two finite numbers, the lower first"
  end
  return low + 0.0, high + 0.0
end

---@param buffer gpugraph.Buffer
---@param options gpugraph.ShowOptions?
function show.buffer(buffer, options)
  local width, height, range, color, file =
    probes.options(options, "width", "height", "range", "color", "file")
  if file ~= nil and not (pcall(function() return assert(file.write) end)) then
    probes.refuse("'file' must be something with a write method, got " .. type(file))
  end
  local axes = {}
  for _, size in ipairs(buffer.shape) do axes[#axes + 1] = size > 1 and size or nil end
  local is_picture = #axes == 3 and (axes[3] == 3 or axes[3] == 4)
  if #axes > 2 and not is_picture and #buffer > 0 then
    probes.refuse(("show takes a vector or a matrix, or a picture whose last axis has 3 or 4 "
      .. "channels, got %s: pick one with at, permute or reshape"):format(words.layout(buffer)))
  end

  local columns, rows, colors
  if not file then columns, rows, colors = probes.terminal(STDOUT) end
  if color ~= nil then colors = probes.boolean(color, "'color'") end
  local tallest = math.max(math.min(#axes >= 2 and 32 or 12, (rows or 29) - 5), 2)
  local canvas = {
    width = probes.whole(width or math.max(math.min(columns or 80, 100), 16), "'width'", 16, 1000),
    height = probes.whole(height or tallest, "'height'", 2, 500),
    color = colors or false,
  }
  canvas.low, canvas.high = check_range(range)
  if is_picture and not range and WHITES[buffer.dtype] then
    canvas.low, canvas.high = 0, WHITES[buffer.dtype]
  end

  local lines, all = {}, nil
  local plot = #axes >= 2 and image or line_plot
  if #buffer > 0 then lines, all = plot(buffer, canvas, axes[1], axes[2], axes[3]) end
  table.insert(lines, 1, caption(buffer, all))
  local text = table.concat(lines, "\n")
  if file then file:write(text .. "\n") else print(text) end
end

return show
