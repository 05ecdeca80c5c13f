-- The CUDA that people write. Every expected value is worked out in Lua, and the same specs run on
-- a GPU, so together they show that the CPU back end matches it.
local gpu = require "gpugraph"

local FULL = 0xFFFFFFFF
local ones = "float f = one; double d = one;" -- no compiler can fold these

local function lanes_where(test)
  local mask = 0
  for lane = 0, 31 do
    if test(lane) then mask = mask | 1 << lane end
  end
  return mask
end

local function sum(first, last, term)
  local total = 0
  for i = first, last do total = total + term(i) end
  return total
end

-- Makes a spec of each {expression, expected} in `cases`, all from one kernel. A function gives the
-- expected value for thread t. Floats may differ by `tolerance`, as a share of their size.
local function check_expressions(setup, cases)
  local threads, lines = setup.threads or 1, {}
  for i, case in ipairs(cases) do
    lines[i] = ("out[%d + t] = (%s)(%s);"):format((i - 1) * threads, setup.type, case[1])
  end
  local source = ([[%s
    __global__ void evaluate(%s *out, int one) {
      const int t = threadIdx.x + blockDim.x * threadIdx.y, lane = t %% 32;
      %s
      %s
    }]]):format(setup.head or "", setup.type, setup.locals or "", table.concat(lines, "\n"))

  local results
  local function evaluate()
    local out = gpu.zeros(#cases * threads, setup.type == "double" and "float64" or "int64")
    gpu.kernel(source) {grid = 1, block = setup.block or threads} (out, 1)
    return out:totable()
  end

  for i, case in ipairs(cases) do
    it(case[1], function()
      results = results or evaluate()
      for t = 0, threads - 1 do
        local got, want = results[(i - 1) * threads + t + 1], case[2]
        if type(want) == "function" then want = want(t, t % 32) end
        local slack = (case.tolerance or setup.tolerance or 0) * math.abs(want)
        assert(got == want or math.abs(got - want) <= slack,
          ("thread %d has %.17g, not %.17g"):format(t, got, want))
      end
    end)
  end
end

describe("warp and block functions:", function()
  check_expressions({type = "long long", threads = 64, block = {16, 4}}, {
    {"__shfl_sync(~0u, t, 5)", function(t) return t // 32 * 32 + 5 end},
    {"__shfl_sync(~0u, t, lane + 1, 8)", function(t) return t // 8 * 8 + (t + 1) % 8 end},
    {"__shfl_up_sync(~0u, t, 3)", function(t, lane) return lane >= 3 and t - 3 or t end},
    {"__shfl_up_sync(~0u, t, 3, 8)", function(t) return t % 8 >= 3 and t - 3 or t end},
    {"__shfl_down_sync(~0u, t, 5, 16)", function(t) return t % 16 < 11 and t + 5 or t end},
    {"__shfl_xor_sync(~0u, t * 0.5, 6) * 2", function(t) return t ~ 6 end},
    {"__shfl_xor_sync(~0u, t, 8, 8)", function(t) return t & ~8 end},
    {"__shfl_sync(~0u, 1ll << lane << 20, 31)", 1 << 51},
    {"lane < 16 ? __shfl_sync(0xFFFF, t, 2) : __shfl_sync(0xFFFF0000, -t, 18)",
      function(t, lane) return lane < 16 and t - lane + 2 or lane - t - 18 end},
    {"__ballot_sync(~0u, lane % 3 == 0)", lanes_where(function(l) return l % 3 == 0 end)},
    {"lane % 2 ? __ballot_sync(0xAAAAAAAA, lane < 8) : 0", function(t) return t % 2 * 0xAA end},
    {"__any_sync(~0u, t == 40)", function(t) return t // 32 end},
    {"__all_sync(~0u, t != 40)", function(t) return 1 - t // 32 end},
    {"__match_any_sync(~0u, t / 4)", function(_, lane) return 15 << lane // 4 * 4 end},
    {"[&] { int same; long long m = __match_all_sync(~0u, t / 40, &same); return m + same; }()",
      function(t) return t < 32 and FULL + 1 or 0 end},
    {"__reduce_add_sync(~0u, t)", function(t) return 496 + t // 32 * 1024 end},
    {"__reduce_min_sync(~0u, 5 - t)", function(t) return -26 - t // 32 * 32 end},
    {"__reduce_max_sync(0xFFu << lane / 8 * 8, t)", function(t) return t | 7 end},
    {"__reduce_or_sync(~0u, 1u << lane / 2)", 0xFFFF},
    {"__reduce_and_sync(~0u, ~(1u << lane / 2))", 0xFFFF0000},
    {"__reduce_xor_sync(~0u, lane < 3 ? 5u : 0u)", 5},
    {"(__syncwarp(), __activemask())", FULL},
    {"__syncthreads_count(t % 5 == 0)", 13},
    {"!!__syncthreads_and(t < 63) + 2 * !!__syncthreads_and(t < 64)", 2},
    {"!!__syncthreads_or(t == 63) + 2 * !!__syncthreads_or(t == 64)", 1},
    {"[&] { __shared__ int s[64]; s[t] = t; __syncwarp(); return s[t ^ 31]; }()",
      function(t) return t ~ 31 end},
  })
end)

describe("cooperative groups:", function()
  check_expressions({
    type = "long long",
    threads = 64,
    head = [[
      #include <cooperative_groups.h>
      #include <cooperative_groups/reduce.h>
      #include <cooperative_groups/scan.h>
      namespace cg = cooperative_groups;
      __device__ int rank_in(cg::thread_group g) { g.sync(); return g.thread_rank(); }]],
    locals = [[
      cg::thread_block block = cg::this_thread_block();
      cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
      auto tile = cg::tiled_partition<8>(warp);
      auto thirds = cg::labeled_partition(warp, lane % 3);]],
  }, {
    {"rank_in(block) + 100 * block.size()", function(t) return t + 6400 end},
    {"rank_in(cg::tiled_partition(block, 4))", function(t) return t % 4 end},
    {"cg::this_grid().thread_rank()", function(t) return t end},
    {"warp.meta_group_rank() + 10 * warp.meta_group_size()", function(t) return t // 32 + 20 end},
    {"tile.meta_group_rank()", function(_, lane) return lane // 8 end},
    {"tile.shfl(t, 2)", function(t) return t // 8 * 8 + 2 end},
    {"tile.shfl_down(make_int4(0, 0, 0, t), 1).w", function(t) return math.min(t + 1, t | 7) end},
    {"tile.ballot(t % 2)", 0xAA},
    {"tile.any(t == 9)", function(t) return t // 8 == 1 and 1 or 0 end},
    {"cg::reduce(tile, t, cg::plus<int>())", function(t) return t // 8 * 64 + 28 end},
    {"cg::reduce(warp, t * 0.5f, cg::greater<float>()) * 2", function(t) return t | 31 end},
    {"cg::inclusive_scan(warp, lane)", function(_, lane) return lane * (lane + 1) // 2 end},
    {"cg::exclusive_scan(tile, 3)", function(t) return t % 8 * 3 end},
    {"thirds.thread_rank()", function(_, lane) return lane // 3 end},
    {"cg::reduce(thirds, lane, cg::plus<int>())", function(_, lane)
      return sum(0, 31, function(l) return l % 3 == lane % 3 and l or 0 end)
    end},
    {"cg::binary_partition(warp, lane < 5).size()", function(_, l) return l < 5 and 5 or 27 end},
  })
end)

describe("integer intrinsics and conversions:", function()
  check_expressions({type = "long long", locals = ones}, {
    {"__popc(0xF0F1 * one) + 100 * __popcll(-one)", 6409},
    {"__clz(one) + 100 * __clz(one - 1) + 10000 * __clzll(one)", 633231},
    {"__ffs(8 * one) + 100 * __ffsll(1ll << 40 * one)", 4104},
    {"__brev(0x12345678 * one)", 0x1E6A2C48},
    {"__brevll(6 * one)", 3 << 61},
    {"__fns(0xF0F0 * one, 0, 5)", 12},
    {"__byte_perm(0x33221100 * one, 0x77665544, 0x1470)", 0x11447700},
    {"__funnelshift_l(0xAB000000u * one, 0x12, 40)", 0x12AB},
    {"__funnelshift_rc(0xAB * one, 0x12, 40)", 0x12},
    {"__mul24(0x1FFFFFF * one, 3)", -3},
    {"__mulhi(-one << 30, 64)", -16},
    {"__umulhi(~0u * one, ~0u)", FULL - 1},
    {"__umul64hi(1ull << 63 * one, 10)", 5},
    {"__rhadd(2147483647 * one, 2147483646)", 2147483647},
    {"__sad(-3 * one, 4, 10)", 17},
    {"__dp4a(0x01FF0203 * one, 0x04050607, 100)", 100 + 4 - 5 + 12 + 21},
    {"__vaddus4(0x01F00203 * one, 0x04200607)", 0x05FF080A},
    {"__vmaxs2(0x8000FFFFu * one, 0x00010002)", 0x00010002},
    {"__vcmpeq4(0x01020304 * one, 0x01000300)", 0xFF00FF00},
    {"min(-one, 2u)", 2},
    {"__float2int_rn(2.5f * f) + 10 * __float2int_rn(3.5f * f)", 42},
    {"__float2int_rd(-2.5f * f)", -3},
    {"__float2int_rz(1e20f * f)", 2147483647},
    {"__float2uint_rz(-5 * f)", 0},
    {"__float2int_rz(sqrtf(-f))", 0},
    {"__double2ll_ru(1e15 * d + 0.5)", 1000000000000001},
    {"__int2float_rz(16777219 * one)", 16777218},
    {"__int2float_ru(16777217 * one)", 16777218},
    {"__float_as_uint(-2 * f)", 0xC0000000},
    {"__float_as_int(__fadd_ru(f, 1e-20f))", 0x3F800001},
    {"__float_as_int(__fdiv_rz(f, 3))", 0x3EAAAAAA},
    {"__float_as_int(__double2float_rd(d / 3))", 0x3EAAAAAA},
    {"__double2hiint(d)", 0x3FF00000},
    {"alignof(float4) + 100 * alignof(short2) + 10000 * sizeof(double3)", 240416},
  })
end)

describe("the math library:", function()
  local exp, log, sqrt, pi = math.exp, math.log, math.sqrt, math.pi
  check_expressions({type = "double", tolerance = 1e-6, locals = ones}, {
    {"expf(f) + logf(3 * f) + sinf(f)", exp(1) + log(3) + math.sin(1)},
    {"__expf(f) + __logf(3 * f) + __cosf(f)", exp(1) + log(3) + math.cos(1), tolerance = 1e-5},
    {"pow(2 * f, 10) + pow(2.0, 0.5 * d)", 1024 + sqrt(2)},
    {"sizeof(sqrt(f)) + 10 * sizeof(sqrt(d))", 84},
    {"rsqrtf(2 * f) + rcbrt(8 * d)", 1 / sqrt(2) + 0.5},
    {"sinpi(1e6 * d) + cospif(0.5f * f)", 0},
    {"sinpif(f / 6) + cospi(2.25 * d)", 0.5 + math.cos(pi / 4)},
    {"erf(erfinv(0.3 * d)) + erf(erfinv(-0.95 * d))", -0.65, tolerance = 1e-13},
    {"erfc(erfcinv(1e-200 * d))", 1e-200, tolerance = 1e-11},
    {"normcdf(normcdfinv(0.975 * d))", 0.975, tolerance = 1e-13},
    {"erfcx(6 * d) / erfc(6 * d)", exp(36), tolerance = 1e-13},
    {"cyl_bessel_i0(2 * d)", sum(0, 20, function(k) return exp(-2 * sum(1, k, log)) end)},
    {"norm3df(2 * f, 3, 6) + rhypot(3 * d, 4.0)", 7.2},
    {"fmaf(4097 * f, 4097, -16785408)", 1},
    {"fminf(sqrtf(-f), 2) + max(3.0f, sqrtf(-f))", 5},
    {"__saturatef(7 * f) + __fdividef(f, 4)", 1.25},
    {"isnan(sqrt(-d)) + 2 * isinf(f / (f - 1)) + 4 * isfinite(d)", 7},
    {"[&] { float s, c; sincosf(f, &s, &c); return s / c; }()", math.tan(1)},
  })
end)

describe("complex numbers:", function()
  check_expressions({
    type = "double", tolerance = 1e-6, locals = ones, head = "#include <cuda/std/complex>",
  }, {
    {"tanh(cuda::std::complex<float>(-100 * f, 1)).real()", -1},
    {"tan(cuda::std::complex<double>(1, 800 * d)).imag()", 1},
    {"tanh(cuda::std::complex<double>(0, d)).imag()", math.tan(1)},
  })
end)

describe("16-bit floats:", function()
  check_expressions({
    type = "double",
    head = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>",
    locals = [[
      float f = one;
      half h = __float2half(f);
      half2 pair = __floats2half2_rn(f, 3 * f);
      __nv_bfloat16 b = __float2bfloat16(f);]],
  }, {
    {"__half_as_ushort(__float2half(f / 3))", 0x3555},
    {"__half_as_ushort(__float2half_ru(f / 3))", 0x3556},
    {"__half2float(__float2half(2049 * f)) + __half2float(__float2half(2051 * f))", 2048 + 2052},
    {"__half2float(__float2half(65519 * f))", 65504},
    {"__half2float(__float2half(65520 * f))", math.huge},
    {"__half2float(__float2half_rz(1e9f * f))", 65504},
    {"__half2float(__float2half(9e-8f * f))", 2 ^ -23},
    {"__half2int_rn(__float2half(2.5f * f))", 2},
    {"(float)((h + h) * (h + h + h) - h / (h + h))", 5.5},
    {"(float)__hadd(__int2half_rn(2048), h)", 2048},
    {"[&] { volatile half v[1]; v[0] = h; half back = v[0]; return (float)back; }()", 1},
    {"(float)hsqrt(__float2half(9 * f))", 3},
    {"(h < h + h) + 2 * __hisnan(hsqrt(-h)) + 4 * __hgeu(hsqrt(-h), h)", 7},
    {"__high2float(__hfma2(pair, pair, pair))", 12},
    {"__half22float2(__lowhigh2highlow(pair * pair)).x", 9},
    {"__low2float(__hmax2(pair, __float2half2_rn(2)))", 2},
    {"__bfloat16_as_ushort(__float2bfloat16(f / 3))", 0x3EAB},
    {"(float)(__float2bfloat16(256 * f) + b)", 256},
    {"__bfloat162float(__float2bfloat16(1e-40f * f))", 2 ^ -133},
    {"__high2float(__hmul2(__bfloat162bfloat162(b + b), __floats2bfloat162_rn(f, 5)))", 10},
  })
end)

describe("kernels that share memory", function()
  local module = gpu.module [[
    #include <cuda_fp16.h>
    __constant__ int weights[3] = {1, 10, 100};
    __device__ unsigned tickets;

    __global__ void atomics(int *i, unsigned *u, unsigned long long *wide, double *d, half *h) {
      int t = blockIdx.x * blockDim.x + threadIdx.x;
      atomicAdd(i, t), atomicSub(i + 1, 2), atomicMin(i + 2, 5 - t), atomicMax(i + 3, t);
      for (int old = 0, seen; (seen = atomicCAS(i + 4, old, old + 3)) != old;) old = seen;
      atomicAdd(i + 6, atomicExch(i + 5, 1));
      atomicInc(u, 99), atomicDec(u + 1, 99), atomicOr(u + 2, 1u << t % 20);
      atomicXor(u + 3, t == 7 || t == 9 ? t : 0), atomicAnd(u + 4, ~(1u << t % 4));
      atomicAdd_system(wide, 1ull << 32), atomicAdd(d, 0.5), atomicAdd(h, __float2half(1));
    }

    __global__ void reverse(const int *in, int *out, int n) {
      extern __shared__ int staged[];
      extern __shared__ unsigned same_place[];
      __shared__ int offset;
      if (threadIdx.x >= n) return;
      if (threadIdx.x == n - 1) offset = weights[blockIdx.x];
      staged[threadIdx.x] = __ldg(in + threadIdx.x);
      __syncthreads();
      __stcs(out + blockIdx.x * n + threadIdx.x, (int)same_place[n - 1 - threadIdx.x] + offset);
    }

    // The block that finishes last adds up what the others left.
    __global__ void last_block(int *parts, int *total) {
      parts[blockIdx.x] = blockIdx.x;
      __threadfence();
      if (atomicInc(&tickets, gridDim.x - 1) != gridDim.x - 1) return;
      for (int b = 0; b < gridDim.x; b++) *total += __ldcg(parts + b);
    }

    __global__ void relay(int *turn, int *order) {
      int mine = blockDim.x - 1 - threadIdx.x;
      while (atomicCAS(turn, mine, mine) != mine) __nanosleep(20);
      order[mine] = threadIdx.x;
      atomicAdd(turn, 1);
    }]]

  it("lose no atomic update", function()
    local i, u = gpu.zeros(7, "int32"), gpu.buffer({0, 0, 0, 0, 255}, "uint32")
    local wide, d, h = gpu.zeros(1, "uint64"), gpu.zeros(1, "float64"), gpu.zeros(1, "float16")
    module:kernel "atomics" {grid = 16, block = 64} (i, u, wide, d, h)
    assert.same({1023 * 512, -2048, -1018, 1023, 3072, 1, 1023}, i:totable())
    assert.same({24, 76, 0xFFFFF, 14, 240}, u:totable())
    assert.same({1024 << 32, 512, 1024}, {wide:item(), d:item(), h:item()})
  end)

  it("pass a barrier after some threads have returned", function()
    local out = gpu.zeros({3, 5}, "int32")
    module:kernel "reverse" {grid = 3, block = 96, shared = 20} (gpu.arange(5, "int32"), out, 5)
    assert.same({{5, 4, 3, 2, 1}, {14, 13, 12, 11, 10}, {104, 103, 102, 101, 100}}, out:totable())
  end)

  it("see other blocks' writes after a fence", function()
    local total = gpu.zeros(1, "int32")
    module:kernel "last_block" {grid = 5000, block = 1} (gpu.zeros(5000, "int32"), total)
    assert.equal(4999 * 2500, total:item())
  end)

  it("may spin for a later thread of the block", function()
    local order = gpu.zeros(4, "int32")
    module:kernel "relay" {grid = 1, block = 4} (gpu.zeros(1, "int32"), order)
    assert.same({3, 2, 1, 0}, order:totable())
  end)
end)
