local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"
local launch = require "spec.support.kernels".launch
local contains, raises = support.contains, support.raises

local function named(name, dtype) return gpu.zeros(1, {name = name, dtype = dtype}) end

local function needs_graphviz()
  if not os.execute "command -v dot >/dev/null" then support.skip "Graphviz is not installed" end
end

-- The edges that can be seen, as "from>to style label".
local function edges(text)
  local found = {}
  for from, to, style, rest in text:gmatch "(%w+) %-> (%w+) %[style=(%a+)(.-)%]\n" do
    local label = rest:match "label=<&#160;(.-)&#160;>" or ""
    if style ~= "invis" then table.insert(found, ("%s>%s %s %s"):format(from, to, style, label)) end
  end
  return found
end

local function boxes()
  local x, going, case = named "x", named("going", "int32"), named("case", "int32")
  local inner = gpu.graph(function() launch.add(x, 1) end, {name = "inner"})
  return gpu.graph(function()
    going:fill(1)
    gpu.while_(going, function()
      inner:replay(3)
      gpu.if_(case, function() launch.scale(x, 2) end, function() end)
    end, {max = 2})
    gpu.switch(case, {function() x:fill(0) end})
    gpu.host(function() end)
  end)
end

describe("g:dot", function()
  it("calls the reduction of a named buffer by that name", function()
    local heat = named "heat"
    contains(gpu.graph(function() heat:max() end):dot(), "max(heat)")
  end)

  it("labels each edge with its buffer, and styles it by its reason", function()
    local x, y, z = named "x", named "y", named "z"
    local g = gpu.graph(function()
      local first = launch.set(x, 1)
      launch.copy(y, x)
      launch.set(z, 1):after(first)
      launch.set(x, 2)
    end)
    assert.same({"n1>n2 solid x", "n1>n3 dotted ", "n2>n4 dashed x"}, edges(g:dot()))
  end)

  it("gives a buffer with no name the same one throughout", function()
    local a, b = gpu.zeros(1), gpu.zeros(1)
    local text = gpu.graph(function()
      a:fill(1)
      b:copy_from(a)
      gpu.map("float t = p; q += t;", {p = a, q = b})
    end):dot()
    assert.same({"n1>n2 solid p", "n2>n3 solid q"}, edges(text))
    contains(text, "<b>fill p</b>", "<b>copy to q</b>", "<b>float t = p</b>", "<b>q += t</b>")
  end)

  it("makes boxes of loops, branches and nested graphs", function()
    local text = boxes():dot()
    contains(text, "<b>while going</b>, at most 2", "<b>inner</b> × 3", "<b>if case</b>", ">then<",
      ">else<", "nothing", "<b>switch case</b>", ">case 1<", "Lua step", "lhead=", "ltail=")
    assert.equal(7, select(2, text:gsub("subgraph cluster", "")))
  end)

  it("dashes what is disabled, and all inside it", function()
    local g = boxes()
    assert.is_nil(g:dot():find "<b>add</b>[^\n]*dashed")
    g:node "inner".enabled = false
    contains(g:dot(), "disabled")
    assert.matches("<b>add</b>[^\n]*dashed", g:dot())
  end)

  it("shows a profile's times and critical path, but only its own", function()
    local g = boxes()
    local profile = g:profile {replays = 1}
    contains(g:dot {profile = profile}, "critical path", "2 passes", "did not run", "penwidth=2")
    raises(function() boxes():dot {profile = profile} end, "this graph's profile")
    raises(function() g:dot {profile = true} end, "this graph's profile")
    raises(function() g:dot {direction = "up"} end, "'direction'")
  end)

  it("neither runs the graph nor holds its buffers", function()
    local before, g = support.live_bytes(), boxes()
    g:dot()
    assert.same({0, 0}, {g:stats().replays, g:stats().instantiations})
    g:close()
    assert.equal(before, support.live_bytes())
  end)
end)

describe("node.bodies", function()
  it("lists the nodes of each body", function()
    local g = boxes()
    local nested, branch = table.unpack(g:node "while".bodies[1])
    assert.same({{g:node "scale"}, {}}, branch.bodies)
    assert.same({{g:node "add"}}, nested.bodies)
    assert.same({}, g.nodes[1].bodies)
    assert.same({3}, {nested.times, branch.times})
  end)
end)

describe("g:draw", function()
  it("writes the format that the name says", function()
    needs_graphviz()
    local folder, g = support.temp_dir(), boxes()
    local options = {profile = g:profile {replays = 1}, direction = "right"}
    for ending, start in pairs {svg = "<?xml", PNG = "\137PNG", pdf = "%PDF", dot = "digraph"} do
      g:draw(folder .. "/g." .. ending, options)
      assert.equal(start, support.read_file(folder .. "/g." .. ending):sub(1, #start))
    end
    gpu.graph():draw(folder .. "/empty.svg")
  end)

  it("keeps names and paths as text", function()
    needs_graphviz()
    local folder = support.temp_dir()
    local path = folder .. "/-o $(touch x) 'a\" ;.svg"
    for name, shown in pairs {
      ['"]; x -> y <b>&amp;'] = "&quot;]; x &#45;&gt; y &lt;b&gt;&amp;amp;",
      ["\\N\\l %s\\"] = "\\N\\l %s\\",
      ["é\n\255\u{FFFF}\1."] = "é \u{FFFD}\u{FFFD} .",
      [("é"):rep(20000)] = ("é"):rep(47) .. "…",
      [""] = "",
    } do
      local x = named(name, "int32")
      local g = gpu.graph(function()
        launch.add_int(x, 1).name = name
        gpu.if_(x, function() end)
      end, {name = name})
      g:draw(path)
      local _, count = support.read_file(path):gsub(shown:gsub("%p", "%%%0"), "")
      assert(count >= 4, shown) -- the title, the node, the edge and the box
    end
    assert.equal(3, select(2, support.execute {"ls", "-a", folder}.stdout:gsub("\n", "")))
  end)

  it("leaves an old file whole if Graphviz is missing or fails", function()
    local empty, broken = support.temp_dir(), support.temp_dir()
    local path = support.write_file(support.temp_dir() .. "/g.svg", "old")
    support.write_file(broken .. "/dot", "#!/bin/sh\necho half; echo no fonts >&2; exit 1")
    support.execute {"chmod", "+x", broken .. "/dot"}
    for folder, words in pairs {[empty] = "install graphviz", [broken] = "dot failed: no fonts"} do
      local code = ("gpu.graph():draw(%q) gpu.graph():draw(%q)"):format(empty .. "/g.dot", path)
      local program = support.build .. "/gpugraph"
      contains(support.execute {"env", "PATH=" .. folder, program, "-e", code}.stderr, words)
      assert.equal("old", support.read_file(path))
    end
    assert.equal("file", lfs.attributes(empty .. "/g.dot", "mode"))
  end)

  it("refuses a name that it cannot write", function()
    local g, folder = gpu.graph(), support.temp_dir()
    raises(function() g:draw(folder .. "/g.jpeg") end, "g.jpeg", ".svg")
    raises(function() g:draw(folder .. "/no/g.dot") end, "no/g.dot", "No such")
    raises(function() g:draw(folder .. "/a\0.dot") end, "path")
  end)
end)
