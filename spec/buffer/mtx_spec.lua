local files = require "spec.support.files"
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

-- Semicolons stand for the ends of lines.
local function mtx(kind, lines)
  return ("%%%%MatrixMarket matrix %s\n%s\n"):format(kind, (lines:gsub("; ?", "\n")))
end

local function load(text, options) return files.load("a.mtx", text, options) end

local function parts(a)
  return {a.shape, a.offsets:totable(), a.columns:totable(), a.values:totable(), a.dtype}
end

local GENERAL = "coordinate real general"
local clean = mtx(GENERAL, "3 4 3; 3 1 -2; 1 4 1.5; 1 2 250")
local expected = {{3, 4}, {0, 2, 2, 3}, {1, 3, 0}, {250, 1.5, -2}, "float64"}

describe("a .mtx file", function()
  it("loads as a sparse matrix, in order of row and column", function()
    assert.same(expected, parts(load(clean)))
    assert.same(expected, parts(files.load("A.MTX", clean)))
    assert.same(expected, parts(files.load("a.mm", clean, {format = "mtx"})))
    assert.same({{2, 0}, {0, 0, 0}, {}, {}, "float64"}, parts(load(mtx(GENERAL, "2 0 0"))))
  end)

  it("adds up repeated entries, and keeps explicit zeros", function()
    assert.same({{1, 3}, {0, 2}, {0, 2}, {0, 7}, "float64"},
      parts(load(mtx(GENERAL, "1 3 4; 1 3 1; 1 1 0; 1 3 2; 1 3 4"))))
  end)

  it("mirrors entries from either side of the diagonal", function()
    assert.same({{3, 3}, {0, 3, 4, 5}, {0, 1, 2, 0, 0}, {9, 5, 6, 5, 6}, "int64"},
      parts(load(mtx("coordinate integer symmetric", "3 3 3; 2 1 5; 1 3 6; 1 1 9"))))
    holds(load(mtx("coordinate real skew-symmetric", "2 2 1; 2 1 5")).values, {-5, 5})
    holds(load(mtx("coordinate pattern symmetric", "2 2 2; 2 1; 2 2")).values, {1, 1, 1})
    holds(load(mtx("coordinate complex hermitian", "2 2 1; 2 1 3 4")).values:view "float64",
      {3, -4, 3, 4})
  end)

  it("loads as a buffer in the array form", function()
    holds(load(mtx("array real general", "2 3; 1; 2; 3; 4; 5; 6")), {{1, 3, 5}, {2, 4, 6}})
    holds(load(mtx("array integer symmetric", "2 2; 1; 2; 3")), {{1, 2}, {2, 3}})
    holds(load(mtx("array real skew-symmetric", "2 2; 7")), {{0, -7}, {7, 0}})
    assert.same({0, 1 << 40}, load(mtx("array real general", "0 1099511627776")).shape)
  end)

  it("keeps all 64 bits of integers", function()
    holds(load(mtx("array integer general", "2 1; 9007199254740993; -9223372036854775808")),
      {{(1 << 53) + 1}, {math.mininteger}})
    local b = load(mtx("array unsigned-integer general", "1 1; 18446744073709551615"))
    assert.same({"uint64", ("\255"):rep(8)}, {b.dtype, b:bytes()})
  end)

  it("takes a dtype, a device and a name for its values", function()
    local a = load(clean, {dtype = "float32", device = support.other_device, name = "A"})
    assert.same({"float32", "A"}, {a.dtype, a.values.name})
    assert.same({support.other_device, support.other_device}, {a.device, a.columns.device})
    holds(a.values, expected[4])
    assert.equal("float32", load(mtx("coordinate integer general", "1 1 0"), "float32").dtype)
    raises(function() load(clean, "int32") end, "cannot load", "1.5")
  end)

  it("has values that a graph restores, if it was loaded there", function()
    local seen = gpu.zeros(3, "float64")
    gpu.graph(function()
      local values = load(clean).values
      seen:copy_from(values)
      values:fill(0)
    end):replay(2)
    holds(seen, expected[4])
  end)

  it("is the same however it was typed or saved", function()
    for _, text in ipairs {
      clean:gsub("\n", "\r\n"), (clean:gsub("\n", "\r")), clean:sub(1, -2), clean:upper(),
      clean:lower(), "\xEF\xBB\xBF" .. clean, "\n% by hand\n" .. clean, clean:sub(2),
      (clean:gsub(" ", "\t ")), (clean:gsub("\n", " \n\n  ")), (clean:gsub("\n", "%% é\xff\n%%\n")),
      (clean:gsub(" ", "\u{A0} ")), (clean:gsub(" ", "\u{A0}")), "% MatrixMarket file\n" .. clean,
      mtx("coordinate double general", "3.0 4 3; 3.0e+00 +1 -2.; 01 4 .15D+01; 1 2 2.5E2"),
    } do assert.same(expected, parts(load(text)), text) end
  end)

  it("may be many pieces long, with the end of a line across two", function()
    local count, start = 300000, mtx("array integer general", "300000 1")
    for padding = 0, 3 do
      local b = load(start .. (" "):rep(padding) .. ("12\r\n"):rep(count - 1) .. "3", "uint8")
      assert.is_true(b:bytes() == ("\12"):rep(count - 1) .. "\3")
      files.refuses("a.mtx", start .. (" "):rep(padding) .. ("12\r\n"):rep(count - 1) .. "x",
        "line 300002")
    end
  end)

  it("cannot be saved", function()
    raises(function() files.saved("a.mtx", gpu.zeros {1, 1}) end, "not supported for saving")
  end)
end)

describe("a bad .mtx file", function()
  local function refuses(text, ...) files.refuses_early("a.mtx", text, ...) end

  it("is refused wherever it is cut before its last number", function()
    for size = 0, #clean - 4 do refuses(clean:sub(1, size)) end
    refuses(clean:match "^.-\n", "truncated")
    refuses(clean:gsub("1 2 250", "%% a comment"), "truncated", "after 2 of its 3 entries")
  end)

  it("has its fault named, with the line", function()
    for lines, cause in pairs {
      ["2 2 1; 3 1 1"] = "line 3: row 3 is outside the matrix, whose rows are 1 to 2",
      ["2 2 1;; 1 0 1"] = "line 4: column 0 is outside the matrix",
      ["2 2 1; -9223372036854775808 1 1"] = "outside the matrix",
      ["2 2 1; 18446744073709551617 1 1"] = "too large for int64",
      ["2 2 1; 1.5 1 1"] = "'1.5' is not an integer",
      ["2 2 1; 1 1 1,5"] = "'1,5' is not a number: it takes a point",
      ["2 2 1; 1 1 1d"] = "'1d' is not a number",
      ["2 2 1; 1 1 1e999"] = "too large for float64",
      ["2 2 1; 1,1,1"] = "expected a row, a column and a value, with spaces between, got 1 word",
      ["2 2 1; 1 1 1 1 1 1 1"] = "got 7 words",
      ["2 2 1; 1 1 1; 2 2 2"] = "line 4: there are more entries than the 1 that",
      ["2 2 2; 1 1; 2 2"] = "line 3: expected a row, a column and a value",
      ["2 2 3; 1 1 1; 2 2 1"] = "after 2 of its 3 entries",
      ["2 2 1; 1 1 1\0"] = "line 3 has a NUL",
      ["2 2"] = "line 2: expected the numbers of rows, columns and entries",
      ["2 -2 0"] = "negative",
      ["2 2 9223372036854775807; 1 1 1"] = "truncated",
      ["9223372036854775807 1 1; 1 1 1"] = "rows are too many for 1 entries",
    } do refuses(mtx(GENERAL, lines), cause) end
  end)

  it("is held to what its banner says", function()
    for _, case in ipairs {
      {"coordinate real", "1 1 0", "line 1: expected a banner"},
      {"sparse real general", "1 1 0", "expected coordinate or array, got 'sparse'"},
      {"coordinate float general", "1 1 0", "got 'float'"},
      {"coordinate real upper", "1 1 0", "got 'upper'"},
      {"array pattern general", "1 1", "cannot be a pattern"},
      {"array unsigned-integer skew-symmetric", "1 1", "cannot be skew-symmetric"},
      {"array unsigned-integer general", "1 1; -1", "negative"},
      {"coordinate pattern general", "1 1 1; 1 1 5", "expected a row and a column"},
      {"coordinate real symmetric", "2 3 0", "square"},
      {"coordinate real symmetric", "2 2 2; 1 2 5; 2 1 5", "row 1, column 2", "both sides"},
      {"coordinate integer general", "1 1 1; 1 1 0.5", "not an integer"},
      {"coordinate integer general", "1 1 2; 1 1 9223372036854775807; 1 1 1", "too large"},
      {"array integer skew-symmetric", "2 2; -9223372036854775808", "too large for int64"},
      {"array real general", "2 2; 1 2; 3 4", "one value on each line"},
      {"array real general", "4294967296 4294967296; 1", "does not fit 64 bits"},
      {"array real general", "1000000 1000000; 1", "truncated"},
    } do refuses(mtx(case[1], case[2]), table.unpack(case, 3)) end
  end)

  it("is called what it is", function()
    refuses("3 4 1\n1 1 1\n", "not a Matrix Market file", "line 1 starts with '3'")
    refuses("\27[32m" .. clean, "starts with '?[32m'")
    refuses("", "empty")
    refuses("\xFF\xFE" .. clean:gsub(".", "%0\0"), "UTF-16")
    refuses("\x1F\x8B\8\0", "gunzip")
  end)
end)
