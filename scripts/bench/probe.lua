-- The result of a workload whose output is an array. A plain total would be the same for a wrong
-- order, so this weighs 64 scattered elements unequally. peers/common.py has the same.

---@param length integer
---@param element fun(i: integer): number counts from 0, in row-major order
---@return number
return function(length, element)
  local sum = 0
  for k = 1, 64 do sum = sum + k * element(length - 1 - (k - 1) * (k - 1) * 7990271 % length) end
  return sum
end
