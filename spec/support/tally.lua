-- The busted output handler of scripts/test. Failures go to stdout in full. Each start and outcome
-- goes to the file GPUGRAPH_SPEC_TALLY at once, so that a crash loses nothing.
return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()
  local tally = assert(io.open(os.getenv "GPUGRAPH_SPEC_TALLY", "a"))
  local failed = false

  local function note(line)
    tally:write(line, "\n"):flush()
    return nil, true
  end

  local function on_problem(element, _, message, trace)
    failed = true
    print(("FAILED: %s\n%s%s"):format(handler.getFullName(element), message,
      trace and trace.traceback or ""))
    io.stdout:flush()
    if element.descriptor ~= "it" then note "failed" end
    return nil, true
  end

  local outcomes = {success = "passed", pending = "skipped", failure = "failed", error = "failed"}
  busted.subscribe({"test", "start"}, function(element)
    return note("started: " .. handler.getFullName(element))
  end)
  busted.subscribe({"test", "end"}, function(_, _, status) return note(outcomes[status]) end)
  busted.subscribe({"failure"}, on_problem)
  busted.subscribe({"error"}, on_problem)

  -- busted would exit with its number of failures, which a crash's status could be taken for.
  busted.subscribe({"exit"}, function()
    note(failed and "exit 1" or "exit 0")
    os.exit(not failed, true)
  end)
  return handler
end
