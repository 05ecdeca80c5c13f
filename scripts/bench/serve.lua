-- The process that holds gpugraph and the C baseline. It speaks the protocol of worker.lua.
dofile((arg[0]:gsub("serve%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"

local PATIENCE = 60

local samplers = {}
local verbs = {}

---@param case string "module.name", then its arguments
function verbs.prepare(case)
  local module, name, rest = case:match "^(%w+)%.(%S+)(.*)"
  local arguments = {}
  for word in rest:gmatch "%S+" do arguments[#arguments + 1] = tonumber(word) or word end
  samplers[case] = require("cases." .. module)[name](table.unpack(arguments))
  return ""
end

function verbs.sample(case) return ("%.17g %.17g"):format(samplers[case]()) end

function verbs.drop(case)
  samplers[case] = nil
  collectgarbage()
  return ""
end

io.stdout:setvbuf "line"
print("ok " .. gpu.device().name)
for line in io.lines() do
  if line == "quit" then break end
  local verb, case = line:match "^(%a+) (.*)"
  host.deadline(PATIENCE)
  local ok, answer = pcall(verbs[verb], case)
  host.deadline(0)
  print((ok and "ok " or "error ") .. tostring(answer):gsub("\n", " "))
end
