-- Explains the syntax error that follows when a kernel's x[idx[i]] has ended a long string. The
-- program has the same rule and hint for scripts, in src/cli/chunks.c.

local HINT = "\n(the ]] of an index such as x[idx[i]] ends a [[ string: use [=[ and ]=])"

---@param message string of a syntax error
---@param code string
---@return string message with the hint, if a [[ string ends while a bracket within it is open
return function(message, code)
  for text in code:gmatch "%[%[(.-)%]%]" do
    if select(2, text:gsub("%[", "")) > select(2, text:gsub("%]", "")) then
      return message .. HINT
    end
  end
  return message
end
