-- Where things are. Loading this file lets `require` find the benchmark's own modules.
local paths = {
  program = arg[-1],
  source = debug.getinfo(1, "S").source:match "^@(.*)/" or ".",
  built = assert(os.getenv "BENCH_FOLDER", "start the benchmark with scripts/bench/run"),
}

package.loaded.paths = paths
package.path = paths.source .. "/?.lua;" .. package.path
package.cpath = paths.built .. "/?.so;" .. package.cpath

---A shell command of these words.
---@param ... string|number
---@return string
function paths.command(...)
  local words = {...}
  for i, word in ipairs(words) do words[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end
  return table.concat(words, " ")
end

return paths
