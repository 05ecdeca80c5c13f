-- freeze.lua FOLDER: writes the files of a new folder. README.md has the rules.
local container = require "spec.saved.container"

local folder = assert(arg[1], "usage: freeze.lua FOLDER")
assert(not io.open(folder .. "/SHA256SUMS"), "that folder is frozen")

for name, program in pairs(dofile(folder .. "/programs.lua")) do
  local path = ("%s/%s.gpugraph"):format(folder, name)
  local graph, buffers = program.record()
  graph:save(path, {buffers = buffers, targets = program.targets})
  if not program.targets then
    local file = container.read(path)
    local description = file["gpugraph.description"]
    description.bytes = description.bytes:gsub('{"record":"program".-\n', "")
    file["gpugraph.code"].bytes = " "
    container.write(path, file)
  end
end
assert(os.execute(("cd '%s' && sha256sum programs.lua *.gpugraph >SHA256SUMS"):format(folder)))
