-- A profile in the Trace Event Format, which Perfetto opens. Each device is a track, and so is Lua.
local _, import = ...
local words = import "words"

local SLICE = '{"ph":"X","pid":1,"tid":%d,"name":%s,"cat":%s,"ts":%s,"dur":%s%s}'
local DETAILS = ',"args":{"source":%s,"critical":%s}'
local NAME = '{"ph":"M","pid":1,"tid":%d,"name":"%s_name","args":{"name":%s}}'

---@class (private) gpugraph.Span
---@field row gpugraph.ProfileRow
---@field body integer the one that a conditional is about to run, or 0
---@field start integer nanoseconds
---@field stop integer
---@field replay integer
---@field track string

---@param text string
---@return string
local function quote(text) return '"' .. words.clean(text):gsub('["\\]', "\\%0") .. '"' end

---@param nanoseconds integer
---@return string
local function microseconds(nanoseconds)
  return ("%d.%03d"):format(nanoseconds // 1000, nanoseconds % 1000)
end

---@class (private) gpugraph.Track
---@field id integer
---@field events string[] shared by all tracks
---@field open table[] the slices that hold the next one, outermost first: a replay, then rows
---@field now integer when its last slice ended

---@param track gpugraph.Track
---@param name string
---@param row gpugraph.ProfileRow?
---@param start integer
local function open(track, name, row, start)
  table.insert(track.events, "") -- its place, ahead of the slices that it holds
  table.insert(track.open, {name = name, row = row, start = start, place = #track.events})
end

---Ends the open slices, all but `depth` of them.
---@param track gpugraph.Track
---@param depth integer
local function close(track, depth)
  while #track.open > depth do
    local slice = table.remove(track.open)
    local row = slice.row
    track.events[slice.place] = SLICE:format(track.id, quote(slice.name),
      quote(row and row.kind or "replay"), microseconds(slice.start),
      microseconds(track.now - slice.start),
      row and DETAILS:format(quote(row.source), row.critical) or "")
  end
end

---Opens a slice for the row and for each that holds it, unless they are open.
---@param track gpugraph.Track
---@param row gpugraph.ProfileRow
---@param start integer
local function enter(track, row, start)
  local slice = track.open[row.depth + 2]
  if slice and slice.row == row then return end
  if row.parent then enter(track, row.parent, start) end
  close(track, row.depth + 1)
  open(track, row.title, row, start)
end

---@param profile gpugraph.Profile
---@param spans gpugraph.Span[]
---@param cut boolean whether spans are missing from the end
---@return string
return function(profile, spans, cut)
  local events, tracks = {NAME:format(0, "process", quote(profile.name or "gpugraph"))}, {}
  for _, span in ipairs(spans) do
    local track = tracks[span.track]
    if not track then
      track = {id = #tracks + 1, events = events, open = {}, now = 0}
      tracks[span.track], tracks[track.id] = track, track
      table.insert(events, NAME:format(track.id, "thread", quote(span.track)))
    end
    local start = math.max(span.start, track.now)
    if track.replay ~= span.replay then
      close(track, 0)
      open(track, "replay " .. span.replay, nil, start)
      track.replay = span.replay
    end
    enter(track, span.row, start)
    close(track, span.row.depth + 2)
    track.now = math.max(span.stop, start)
    -- A conditional has an interval as each pass begins, and once more as it ends.
    if span.body == 0 then close(track, span.row.depth + 1) end
  end
  for _, track in ipairs(tracks) do close(track, 0) end
  return ('{"displayTimeUnit":"ns","otherData":{"truncated":%s},"traceEvents":[\n%s\n]}\n')
    :format(cut, table.concat(events, ",\n"))
end
