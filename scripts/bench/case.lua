-- Makes the cases of a workload.

---@param label string
---@param name string
---@param numbers (integer|string)[]
---@param fields table?
---@return bench.Case
return function(label, name, numbers, fields)
  fields = fields or {}
  fields.label, fields.samples = label, {}
  fields.request = table.concat({name, table.unpack(numbers)}, " ")
  return fields
end
