-- The manual: its examples run and print what they say, its links lead somewhere, and its reference
-- is complete.
local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

local function files_in(folder, pattern, found)
  found = found or {}
  for name in lfs.dir(folder) do
    local path = folder .. "/" .. name
    if name:find(pattern) then
      table.insert(found, path)
    elseif name:sub(1, 1) ~= "." and lfs.attributes(path, "mode") == "directory" then
      files_in(path, pattern, found)
    end
  end
  table.sort(found)
  return found
end

local manual = files_in("docs", "%.md$")
local pages = {"README.md", table.unpack(manual)}

local function prose_of(page) return (support.read_file(page):gsub("\n```.-\n```", "")) end

-- Each block is preceded by blank lines, so that errors give the page's own line.
local function blocks_of(page)
  local text, blocks = support.read_file(page), {}
  for at, code in text:gmatch "\n```lua\n()(.-)\n```" do
    table.insert(blocks, text:sub(1, at - 1):gsub("[^\n]", "") .. code)
  end
  return blocks
end

local function squeezed(text) return (text:gsub("%s+", " ")) end

-- Runs a page's blocks as the REPL would: a local that starts a line lasts to the later blocks.
local function run_page(page, blocks)
  local globals, printed = debug.getregistry()[2], nil
  local print = globals.print
  support.defer(function() globals.print = print end)
  function globals.print(...)
    for i = 1, select("#", ...) do table.insert(printed, tostring((select(i, ...)))) end
  end
  local env = setmetatable({gpu = gpu}, {__index = globals})
  for _, code in ipairs(blocks) do
    local names = {}
    for list in code:gmatch "\nlocal ([%w_, ]+)" do
      for name in list:gsub("^function ", ""):gmatch "[%w_]+" do
        table.insert(names, ("_ENV.%s = %s"):format(name, name))
      end
    end
    printed = {}
    assert(load(code .. "\n;" .. table.concat(names, ";"), "@" .. page, "t", env))()
    local rest = " " .. squeezed(table.concat(printed, " "))
    for expected in code:gmatch "%-%->([^\n]*)" do
      local _, last = rest:find(squeezed(expected), 1, true)
      assert(last, ("%s: expected%s in:%s"):format(page, expected, rest))
      rest = rest:sub(last + 1)
      assert(not rest:find "^%w", ("%s: expected%s without: %s"):format(page, expected, rest))
    end
  end
end

describe("the examples of", function()
  local has_graphviz = os.execute "command -v dot >/dev/null"

  for _, page in ipairs(pages) do
    local blocks = blocks_of(page)
    if #blocks > 0 then
      it(page .. " run, and print what they say", function()
        for i, code in ipairs(has_graphviz and {} or blocks) do
          blocks[i] = code:gsub("\n[%w_]+:draw[^\n]*", "\n")
        end
        lfs.chdir(support.temp_dir())
        finally(function() lfs.chdir(support.root) end)
        finally(function() gpu.device().memory_limit = nil end)
        run_page(page, blocks)
      end)
    end
  end
end)

describe("the manual", function()
  local function has_heading(page, anchor)
    for heading in ("\n" .. prose_of(page)):gmatch "\n#+ ([^\n]*)" do
      if heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") == anchor then return true end
    end
    return false
  end

  it("has links that lead to a file, and to a heading in it", function()
    local broken, count = {}, 0
    for _, page in ipairs(pages) do
      local prose = prose_of(page):gsub(' src="(.-)"', "](%1)")
      for file, anchor in prose:gmatch "%]%(([^):#]*)#?([^):]*)%)" do
        local path = file == "" and page or page:gsub("[^/]*$", "") .. file
        if not lfs.attributes(path) or anchor ~= "" and not has_heading(path, anchor) then
          table.insert(broken, ("%s: %s#%s"):format(page, file, anchor))
        end
        count = count + 1
      end
    end
    assert.same({}, broken)
    assert.is_true(count >= #manual)
  end)

  it("has each page in the README's table", function()
    local listed = {}
    for page in prose_of "README.md":gmatch "\n| %b[]%((docs/.-)%)" do
      table.insert(listed, page)
    end
    table.sort(listed)
    assert.same(manual, listed)
  end)
end)

describe("the reference", function()
  local reference = support.read_file "docs/reference.md"

  local function assert_lists(names)
    local missing = {}
    for name in pairs(names) do
      if not reference:find("`" .. name:gsub("%p", "%%%0") .. "[`( ]") then
        table.insert(missing, name)
      end
    end
    assert.same({}, missing)
    assert.is_not_nil(next(names))
  end

  it("has every function, method and field", function()
    local variables = {Buffer = "b", Device = "dev", Generator = "rng", Graph = "g", Kernel = "k",
      Module = "mod", Sparse = "a", Texture = "t"}
    local names = {}
    for name in pairs(gpu) do names["gpu." .. name] = true end
    for class, members in pairs(support.reference().members) do
      local noun = class:match "%w+$"
      for name, member in pairs(members) do
        local owner = name == "close" and "" or variables[noun] or noun:lower()
        names[owner .. (type(member) == "function" and ":" or ".") .. name] = true
      end
    end
    assert_lists(names)
  end)

  it("has every flag", function()
    local names = {}
    for flag in support.output_of(support.gpugraph {"--help"}):gmatch " (%-%-?%l+)" do
      names[flag] = true
    end
    assert_lists(names)
  end)

  it("has every environment variable", function()
    local names = {}
    for _, path in ipairs(files_in("src", "%.[ch]$", files_in("lua", "%.lua$"))) do
      local code = path:find "definitions" and "" or support.read_file(path)
      for name in code:gmatch 'getenv[( ]"([%u_]+)"' do names[name] = true end
      for name in code:gmatch '"(GPUGRAPH_[%u_]+)"' do names[name] = true end
    end
    assert_lists(names)
  end)
end)
