-- Ties a compiler's diagnostics, which count the lines of a source string, to the script that
-- holds the string.

---@param text string
---@return string
local function with_plain_newlines(text) return (text:gsub("\r\n?", "\n")) end

---@param message string
---@param source string
---@param path string
---@return string message with a line added, if the script has the source word for word
return function(message, source, path)
  local line = tonumber(message:match("source[:(](%d+)"))
  local file <close> = line and io and io.open(path, "rb") or nil
  local script = file and with_plain_newlines(file:read("a") or "")
  local at = script and script:find(with_plain_newlines(source), 1, true)
  if not at then return message end
  local _, before = assert(script):sub(1, at - 1):gsub("\n", "")
  return ("%s\n(line %d of the source is %s:%d)"):format(message, line, path, before + line)
end
