-- C hosts with threads, forks and abrupt ends.
local hosts = require "spec.support.hosts"
local plays = hosts.plays

describe("a C host's threads", function()
  it("take turns at a state, and keep their own CUDA contexts", plays "another_thread")
  it("keep their work in order on cudaStreamPerThread", plays "per_thread_stream")
  it("each have a state of their own at once", plays "several_states")
  it("release handles and tensors while another works and closes", plays "concurrent_release")
end)

describe("a C host's fork", function()
  it("works before the first use, and after it is refused in the child", plays "forks")
end)

describe("a C host's end, with work queued", function()
  it("may release in any order after lua_close", plays "release_orders")
  for scenario, how in pairs {exit_busy = "nothing", release_at_exit = "everything in atexit"} do
    it("is quiet if it releases " .. how, function()
      assert.same({status = 3, stdout = "", stderr = ""}, hosts.run(scenario))
    end)
  end
end)
