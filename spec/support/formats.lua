-- The bytes of .npy, .npz and .png files, put together from the formats' definitions.
local formats = {}

-- `header` is the Python literal, as it is to be stored.
function formats.npy_with(header, data, version)
  version = version or 1
  return "\x93NUMPY" .. string.pack(version == 1 and "<BBs2" or "<BBs4", version, 0, header .. "\n")
    .. (data or "")
end

function formats.npy(descr, shape, data, fortran)
  local sizes = table.concat(shape, ", ") .. (#shape == 1 and "," or "")
  return formats.npy_with(("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }")
    :format(descr, fortran and "True" or "False", sizes), data)
end

local crc_table = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = crc >> 1 ~ (crc & 1) * 0xedb88320 end
  crc_table[byte] = crc
end

local function crc32(bytes)
  local crc = 0xffffffff
  for i = 1, #bytes do crc = crc_table[(crc ~ bytes:byte(i)) & 255] ~ crc >> 8 end
  return crc ~ 0xffffffff
end

-- Each member is {name, bytes}, which are stored. It may lie with size=, crc=, method= and flags=,
-- or with offset= have no bytes of its own.
function formats.zip(members)
  local body, directory = "", ""
  for _, member in ipairs(members) do
    local name, bytes = table.unpack(member)
    local shared = string.pack("<I2I2I2I4I4I4I4I2I2", 20, member.flags or 0, member.method or 0, 0,
      member.crc or crc32(bytes), #bytes, member.size or #bytes, #name, 0)
    directory = directory .. "PK\1\2\20\0" .. shared .. ("\0"):rep(10)
      .. string.pack("<I4", member.offset or #body) .. name
    if not member.offset then body = body .. "PK\3\4" .. shared .. name .. bytes end
  end
  return body .. directory .. "PK\5\6"
    .. string.pack("<I4I2I2I4I4I2", 0, #members, #members, #directory, #body, 0)
end

local function chunk(kind, data)
  return string.pack(">I4", #data) .. kind .. data .. string.pack(">I4", crc32(kind .. data))
end

-- A zlib stream of stored blocks.
local function zlib(data)
  local parts, a, b = {"\x78\x01"}, 1, 0
  for at = 1, #data, 65535 do
    local block = data:sub(at, at + 65534)
    local last = at + #block > #data and 1 or 0
    table.insert(parts, string.pack("<BI2I2", last, #block, ~#block & 0xffff) .. block)
  end
  for i = 1, #data do
    a = (a + data:byte(i)) % 65521
    b = (b + a) % 65521
  end
  return table.concat(parts) .. string.pack(">I2I2", b, a)
end

-- First row, row step, first column and column step.
local adam7 = {{0, 8, 0, 8}, {0, 8, 4, 8}, {4, 8, 0, 4}, {0, 4, 2, 4}, {2, 4, 0, 2}, {0, 2, 1, 2},
  {1, 2, 0, 1}}

local function scanlines(picture)
  local lines, size = {}, #picture.pixels // (picture.height * picture.width)
  for _, pass in ipairs(picture.interlaced and adam7 or {{0, 1, 0, 1}}) do
    for y = pass[1], picture.height - 1, pass[2] do
      local line = {}
      for x = pass[3], picture.width - 1, pass[4] do
        local at = (y * picture.width + x) * size
        table.insert(line, picture.pixels:sub(at + 1, at + size))
      end
      if #line > 0 then table.insert(lines, "\0" .. table.concat(line)) end
    end
  end
  return table.concat(lines)
end

local colour_types = {grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6}

-- {height=, width=, colour=, bits=, interlaced=, palette=, transparency=}, with either `pixels`,
-- row by row, or ready-made `scanlines`.
function formats.png(picture)
  return "\x89PNG\r\n\26\n"
    .. chunk("IHDR", string.pack(">I4I4BBBBB", picture.width, picture.height, picture.bits or 8,
      colour_types[picture.colour or "grey"], 0, 0, picture.interlaced and 1 or 0))
    .. (picture.palette and chunk("PLTE", picture.palette) or "")
    .. (picture.transparency and chunk("tRNS", picture.transparency) or "")
    .. chunk("IDAT", zlib(picture.scanlines or scanlines(picture)))
    .. chunk("IEND", "")
end

return formats
