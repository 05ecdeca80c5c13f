-- The gpugraph program on a pseudo-terminal.
local assert = require "luassert"
local support = require "spec.support"

local PATIENCE = 60 -- seconds of silence after which it counts as hung

local pty

local Terminal = {}
Terminal.__index = Terminal

function Terminal:type(keys)
  assert(pty.send(self.descriptor, keys))
  return self
end

-- Waits for plain text, and returns what came before it. Carriage returns are left out.
function Terminal:expect(text)
  while true do
    local first, last = self.unread:find(text, 1, true)
    if first then
      local before = self.unread:sub(1, first - 1)
      self.unread = self.unread:sub(last + 1)
      return before
    end
    local more = pty.receive(self.descriptor, PATIENCE)
    assert(more, ("expected %q after: %s"):format(text, self.unread))
    self.unread = self.unread .. more:gsub("\r", "")
  end
end

-- Types keys and Enter, and returns what is printed below that line, up to the next prompt.
function Terminal:enter(keys)
  self:type(keys .. "\r"):expect "\n"
  self.unread = "\n" .. self.unread
  return self:expect "\n> ":sub(2)
end

-- Waits for the program to end, and returns its status.
function Terminal:wait()
  if not self.status then
    while pty.receive(self.descriptor, self.patience or PATIENCE) do end
    self.status = pty.finish(self.descriptor, self.process)
  end
  return self.status
end

-- Options: env, and `script`, if there is no prompt to wait for. It is killed when the spec ends.
return function(arguments, options)
  pty = pty or assert(package.loadlib(
    support.compile_c("spec/support/terminal.c", "terminal.so", "-shared", "-fPIC"),
    "luaopen_terminal"))()
  options = options or {}
  local home = support.temp_dir()
  local env = {TERM = "dumb", NO_COLOR = "", XDG_STATE_HOME = home, EDITRC = home .. "/editrc"}
  for name, value in pairs(options.env or {}) do env[name] = value end
  local words = {"exec env"}
  for name, value in pairs(env) do table.insert(words, name .. "=" .. support.quote(value)) end
  for _, word in ipairs {support.build .. "/gpugraph", table.unpack(arguments or {})} do
    table.insert(words, support.quote(word))
  end
  local terminal = setmetatable({unread = ""}, Terminal)
  terminal.descriptor, terminal.process = pty.start(table.concat(words, " "))
  assert(terminal.descriptor, terminal.process)
  support.defer(function()
    terminal.patience = 0
    terminal:wait()
  end)
  if not options.script then terminal.banner = terminal:expect "\n> " end
  return terminal
end
