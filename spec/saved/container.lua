-- Takes a .gpugraph file apart and puts it together again, as docs/file-format.md says.
local support = require "spec.support"
local testing = require "gpugraph.testing"

local container = {}

local PIECE = 1 << 20

-- The header, and the tensors in the order of the file.
function container.read(path)
  local bytes = support.read_file(path)
  local header, start = string.unpack("<s8", bytes)
  local file = {metadata = header:match '"__metadata__":(%b{})'}
  local entry = '"([^"]*)":{"dtype":"(%w+)","shape":(%b[]),"data_offsets":%[(%d+),(%d+)%]}'
  for name, dtype, shape, from, to in header:gmatch(entry) do
    file[name] = {name = name, dtype = dtype, shape = shape, at = start + from,
      bytes = bytes:sub(start + from, start + to - 1)}
    table.insert(file, file[name])
  end
  return file
end

function container.write(path, file)
  local entries, at = {'"__metadata__":' .. file.metadata}, 0
  for i, tensor in ipairs(file) do
    local shape = i > 1 and i <= 4 and ("[%d]"):format(#tensor.bytes) or tensor.shape
    table.insert(entries, ('"%s":{"dtype":"%s","shape":%s,"data_offsets":[%d,%d]}')
      :format(tensor.name, tensor.dtype, shape, at, at + #tensor.bytes))
    at = at + #tensor.bytes
  end
  local header = string.pack("<s8", "{" .. table.concat(entries, ",") .. "}")
  local checksums, data = {string.pack("<i8", testing.checksum(header))}, {}
  for i = 2, #file do
    local bytes = file[i].bytes
    local step = i <= 4 and #bytes or PIECE
    for first = 1, #bytes, step do
      local piece = bytes:sub(first, first + step - 1)
      table.insert(checksums, string.pack("<i8", testing.checksum(piece)))
    end
    table.insert(data, bytes)
  end
  return support.write_file(path, header .. table.concat(checksums) .. table.concat(data))
end

-- Replaces the first match of a pattern in the description, and leaves the checksums right.
function container.edit(path, pattern, replacement)
  local file = container.read(path)
  local description = file["gpugraph.description"]
  local edited, count = description.bytes:gsub(pattern, replacement, 1)
  description.bytes = edited
  assert(count == 1, "the description has no " .. pattern)
  return container.write(path, file)
end

return container
