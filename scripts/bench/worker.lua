-- A process that measures cases when asked, so that its crash or hang costs one case only.
--
-- It greets with its version, then answers each line with "ok ..." or "error ...":
--   prepare CASE   sets the case up
--   sample CASE    runs it once: "ok MEASURE RESULT"
--   drop CASE      frees it
--   quit           has no answer
local paths = require "paths"

---@class bench.Worker
---@field command string
---@field greeting string?
---@field unanswered string[] the cases that it was told to prepare, in order
---@field prepared table<string, true|string> true, or why not
---@field requests file*?
---@field answers file*?
local Worker = {}
Worker.__index = Worker

local count = 0

---@param command string
---@return bench.Worker
function Worker.new(command)
  return setmetatable({command = command, unanswered = {}, prepared = {}}, Worker)
end

function Worker:start()
  if self.answers then return end
  count = count + 1
  local fifo = ("%s/requests-%d"):format(paths.built, count)
  assert(os.execute(paths.command("mkfifo", fifo)))
  self.answers = assert(io.popen(("exec <%s %s"):format(paths.command(fifo), self.command)))
  self.requests = assert(io.open(fifo, "w"))
  self.requests:setvbuf "line"
  self.greeting = nil
end

---Ends the process, and forgets what it had prepared.
---@return string ending
function Worker:stop()
  if not self.answers then return "not running" end
  self.requests:write "quit\n" -- later workers have inherited this end, so closing it is no signal
  self.requests:close()
  local _, how, code = self.answers:close()
  self.requests, self.answers, self.unanswered = nil, nil, {}
  for case, outcome in pairs(self.prepared) do
    if outcome == true then self.prepared[case] = nil end
  end
  return ("the process ended (%s %d)"):format(how, code)
end

---@return string? answer
---@return string? failure
function Worker:read()
  local line = self.answers:read()
  if not line then return nil, self:stop() end
  local answer = line:match "^ok (.*)"
  return answer, not answer and line:gsub("^error ", "") or nil
end

---@return string? greeting
---@return string? failure
function Worker:greet()
  self:start()
  if self.greeting then return self.greeting end
  local greeting, failure = self:read()
  self.greeting = greeting
  return greeting, failure
end

---Has the case prepared in the background.
---@param case string
function Worker:announce(case)
  self:start()
  self.requests:write("prepare ", case, "\n")
  table.insert(self.unanswered, case)
end

---Waits until everything announced is prepared, or has failed.
function Worker:settle()
  while self.unanswered[1] do
    local case = table.remove(self.unanswered, 1)
    local ok, failure = self:greet()
    if ok then ok, failure = self:read() end
    self.prepared[case] = ok and true or failure
  end
end

---@param case string
---@return number? measure
---@return number|string? result or the failure
function Worker:sample(case)
  if not self.prepared[case] then self:announce(case) end
  self:settle()
  if self.prepared[case] ~= true then return nil, tostring(self.prepared[case]) end
  self.requests:write("sample ", case, "\n")
  local answer, failure = self:read()
  if not answer then return nil, failure end
  local measure, result = answer:match "(%S+) (%S+)"
  return tonumber(measure), tonumber(result) or result
end

---@param case string
function Worker:drop(case)
  if self.prepared[case] ~= true then return end
  self.prepared[case] = nil
  self.requests:write("drop ", case, "\n")
  self:read()
end

return Worker
