-- What the specs of gpu.load and b:save share.
local gpu = require "gpugraph"
local support = require "spec.support"

local files = {}

local folders = setmetatable({}, {__mode = "k"})

-- A path in the running spec's own folder.
function files.path(name)
  folders[support.current] = folders[support.current] or support.temp_dir()
  return folders[support.current] .. "/" .. name
end

function files.load(name, bytes, options)
  return gpu.load(support.write_file(files.path(name), bytes), options)
end

function files.saved(name, buffer, options)
  buffer:save(files.path(name), options)
  return support.read_file(files.path(name))
end

-- Asserts that loading these bytes raises a message with the file's name and the plain strings.
function files.refuses(name, bytes, ...)
  return support.raises(function() files.load(name, bytes) end, "cannot load", name, ...)
end

-- The same, while the device has no memory to give: the fault is found before any is asked for.
function files.refuses_early(...)
  local device = gpu.device()
  local _ <close> = setmetatable({}, {__close = function() device.memory_limit = nil end})
  device.memory_limit = 0
  local message = files.refuses(...)
  assert(not message:find "memory_limit", message)
end

return files
