-- The read-eval-print loop.
--
-- The program's Ctrl-C raises no error in this file or those under repl/, only in what they call.
local gpu, import = ...
local inspect, source = import "inspect", import "repl/source"
local new_locals, show = import "repl/locals", import "repl/values"
local hint = import "repl/hint"

local CHUNK = "=stdin"
local MOST_FRAMES = 8
local FAREWELLS = {exit = true, quit = true}
local RED, DIM = "1;31", "2"

---Where input comes from. The program hands in its own, which edits lines and knows of Ctrl-C.
---@class gpugraph.Console
---@field read fun(prompt: string?, complete: function): string|false|nil false after Ctrl-C
---@field peek? fun(): string? the next character, if it has arrived
---@field remember? fun(input: string) adds to the history
---@field calm? fun(): boolean ends the effect of any Ctrl-C, and says whether there was one
---@field persistent? boolean whether a pipe is read on after Ctrl-C

---@type gpugraph.Console
local plain_console = {
  read = function(prompt)
    if prompt then io.stdout:write(prompt):flush() end
    return io.stdin:read()
  end,
}

---@param file file*
---@param style string
---@param text string
local function write_line(file, style, text)
  local colour = inspect.is_terminal(file) and (os.getenv "NO_COLOR" or "") == ""
    and os.getenv "TERM" ~= "dumb"
  io.stdout:flush()
  if colour then text = text:gsub("[^\n]*", "\27[" .. style .. "m%0\27[0m", 1) end
  file:write(text, "\n"):flush()
end

---An error's message, and the user's functions that it came through unless it names the only one.
---@param problem any
---@return string
local function explain(problem)
  local shown, message = pcall(show, problem)
  if not shown then message = ("(error object is a %s value)"):format(type(problem)) end
  message = message:gsub("^gpugraph%.[%w/_]+:%d+: ", "")
  local frames = {}
  for level = 2, 200 do
    local call = debug.getinfo(level, "Sln")
    if not call or call.source == "=gpugraph.repl" or #frames == MOST_FRAMES then break end
    if call.currentline > 0 and not call.source:find "^=gpugraph%." then
      local name = call.name and " in " .. call.name or ""
      frames[#frames + 1] = ("\n  at %s:%d%s"):format(call.short_src, call.currentline, name)
    end
  end
  return #frames > 1 and message .. table.concat(frames) or message
end

---@class gpugraph.Session
---@field console gpugraph.Console
---@field locals gpugraph.Locals
---@field interactive boolean
---@field lines integer how many have been read
---@field held string? a line that was read ahead, and starts the next input
---@field ended boolean?
---@field failed boolean?
local Session = {}
Session.__index = Session

---@param message string
function Session:complain(message)
  self.failed = true
  write_line(io.stderr, RED, message)
end

---@param before string? the lines of this input so far
---@return string|false|nil line false after Ctrl-C, nil at the end
function Session:read_line(before)
  local line = self.held
  self.held = nil
  if line or self.ended then return line end
  local prompt = self.interactive and (before and ">> " or "> ") or nil
  local read = self.console.read(prompt, function(text)
    return import "repl/complete"(before and before .. "\n" .. text or text, self.locals)
  end)
  -- At a terminal, Ctrl-D in the middle of an input ends only that.
  self.ended = read == nil and not (before and self.interactive)
  if not read then return read end
  self.lines = self.lines + 1
  return self.lines == 1 and read:find "^#!" and "" or read:gsub("\r$", "")
end

---Takes the next line if it has arrived already, as in a paste, and goes on from `code`.
---@param code string
---@return string?
function Session:read_continuation(code)
  local character = self.console.peek and self.console.peek()
  if not character or not source.may_continue(character) then return nil end
  local line = self:read_line(code) or nil
  if line and source.continues(code, line) then return line end
  self.held = line
end

---@return string? code none if there is no more, or it was abandoned
---@return integer first_line
function Session:read_input()
  local code = self:read_line()
  local first_line = self.lines
  while code do
    local _, state = source.interpret(code)
    local line ---@type string|false|nil
    if state == "unfinished" then line = self:read_line(code) end
    if state == "whole" then line = self:read_continuation(code) end
    if line == nil then break end
    code = line and code .. "\n" .. line
  end
  return code or nil, first_line
end

---@param ... any
local function print_values(...)
  if select("#", ...) > 0 then io.stdout:write(show(...), "\n") end
end

---@param fn function
function Session:protect(fn)
  local ok, message = xpcall(fn, explain)
  io.stdout:flush()
  if ok then return end
  if self.interactive and tostring(message):find "^[^\n]*interrupted%f[\n\0]" then
    io.stderr:write "\n" -- after the terminal's own ^C
  end
  self:complain(hint.for_error(tostring(message)))
end

---@param code string
---@param first_line integer
function Session:evaluate(code, first_line)
  if self.console.remember then self.console.remember(code) end
  local word = code:match "^%s*(%l+)%s*$"
  if self.interactive and FAREWELLS[word] and not (rawget(_G, word) or self.locals.cells[word]) then
    return write_line(io.stdout, DIM, "Ctrl-D leaves.")
  end
  local chunk, message = self.locals:compile(source.interpret(code), CHUNK, first_line)
  if not chunk then return self:complain(hint.for_syntax(tostring(message), code)) end
  self:protect(function() print_values(chunk()) end)
end

function Session:greet()
  self:protect(function()
    local device = gpu.device()
    write_line(io.stdout, DIM, ("gpugraph %s on %s (%s). Try help(); Ctrl-D leaves."):format(
      gpu.version, device.name, device.model))
  end)
end

function Session:run()
  local console = self.console
  if self.interactive then self:greet() end
  while self.held or not self.ended do
    local code, first_line = self:read_input()
    if code and code:find "%S" then self:evaluate(code, first_line) end
    if console.calm and console.calm() then
      self.held = nil
      if not self.interactive and not console.persistent then
        self.ended, self.failed = true, true
      end
    end
  end
  if self.interactive then io.stdout:write("\n"):flush() end
  for i = #self.locals.closing, 1, -1 do
    self:protect(function() local _ <close> = self.locals.closing[i] end)
  end
end

local repl = {}

---@param variables table<string, any>?
---@param console gpugraph.Console?
---@return boolean
function repl.run(variables, console)
  assert(io, "the REPL needs Lua's io library")
  local locals = new_locals()
  for name, value in pairs {gpu = gpu, help = gpu.help} do
    if rawget(_G, name) == nil then locals:define(name, value) end
  end
  for name, value in pairs(variables or {}) do locals:define(name, value) end
  local session = setmetatable({
    console = console or plain_console,
    locals = locals,
    interactive = inspect.is_terminal(io.stdin),
    lines = 0,
  }, Session)
  session:run()
  return not session.failed
end

return repl
