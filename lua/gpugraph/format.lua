-- Buffers and graphs as text: what their __tostring calls.
local _, import = ...
local format = {}

---@param buffer gpugraph.Buffer
---@param excuse string? why its values cannot be shown
---@return string
function format.buffer(buffer, excuse)
  local values = excuse and "(" .. excuse .. ")" or import "format/array"(buffer)
  local shape = table.concat(buffer.shape, ", ")
  return ("%s  %s[%s] on %s"):format(values, buffer.dtype, shape, buffer.device.name)
end

---@param graph gpugraph.Graph
---@return string
function format.graph(graph) return import "format/nodes".tabulate(graph) end

---@param node gpugraph.Node
---@param written boolean
---@return string[]
function format.uses(node, written) return import "format/nodes".uses(node, written) end

return format
