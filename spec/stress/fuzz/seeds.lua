-- lua5.4 seeds.lua TARGET FOLDER: writes the inputs that a target's search starts from.
local seeds = {}

local function npy(major, header)
  return "\x93NUMPY" .. string.pack(major == 1 and "<BBs2" or "<BBs4", major, 0, header .. "\n")
end

seeds.npy = {
  npy(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"),
  npy(2, '{"shape": (9223372036854775807L,), "descr": ">c16", "fortran_order": True}'),
  npy(3, "{'descr': '|b1', 'fortran_order': False, 'shape': ()}"),
  npy(1, "{'descr': [('a', '<i4')], 'fortran_order': False, 'shape': (1,)}"),
}

local function safetensors(header, size) return string.pack("<s8", header) .. ("\1"):rep(size) end

seeds.safetensors = {
  safetensors([[{"w":{"dtype":"F32","shape":[2,3],"data_offsets":[1,25]},
    "__metadata__":{"a":"\u0000"},"b":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}} ]], 25),
  safetensors([[{"\u00e9":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]},
    "":{"dtype":"BF16","shape":[0,9223372036854775807],"data_offsets":[2,2]}}]], 2),
  safetensors([[{"a\"\\":1,"a\"\\":2}]], 0),
}

seeds.mtx = {
  "%%MatrixMarket matrix coordinate real general\n% note\n3 4 3\n3 1 -2\n1 4 1.5D3\n1 2 nan\n",
  "%%MatrixMarket matrix coordinate integer skew-symmetric\r2 2 2\r2 1 9223372036854775807\r2 1 -1",
  "\xEF\xBB\xBF%%MatrixMarket matrix coordinate pattern symmetric\r\n2 2 2\r\n2 1\r\n2.0 2\r\n",
  "%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2 3\n4 0\n",
  "%%MatrixMarket matrix array unsigned-integer general\n1 2\n18446744073709551615\n1e3\n",
}

seeds.riff = {}
for kind, order in pairs {RIFF = "<", RIFX = ">", RF64 = "<"} do
  table.insert(seeds.riff, kind .. "\0\0\0\0WAVEds64"
    .. string.pack(order .. "s4c4s4", string.pack("<i8i8", 0, 4), "data", "1234"))
end

seeds.formula = {
  "z = a*x + y",
  "z = α*x + größe\xFF",
  "β = α * -(int)q++ // \xff\0β\0q",
  "x * y > 1.5e-3f && -(i + 2) != fmaxf(x, expf(y))",
  "float t = x[0].y; if (t < 0) { z <<= 1; ++y; } sincosf(t, &x, &long_name); // done",
  "z -= ns::f(p->x, 'c', \"s\", R\"x(raw)x\") /* a */ ; y /= 0x10u",
}

local function numbers(...) return string.pack(("=I8"):rep(select("#", ...)), ...) end
local function strings(...) return string.pack(("=s8"):rep(select("#", ...)), ...) end

seeds.entry = {
  strings("", "", "") .. numbers(0, 0),
  strings("image", "ptx", "log") .. numbers(1) .. strings("k", "_Z1k") .. numbers(24, 1, 2)
    .. strings("n", "int") .. numbers(0, 3, 1, 0, 0, 0, 0, 4, 0, 0, 0)
    .. strings("y", "float4 *") .. numbers(3, 11, 4, 0, 1, 16, 8, 8, 0, 0, 0)
    .. numbers(1) .. strings("table", "table") .. numbers(64, 11, 1, 0, 0, 7) .. strings "a b ",
}

seeds.ptx = {[[
.global .align 8 .u64 n[2], p = generic(n);
.func (.param .b32 r) f(.param .b64 p);
.visible .entry k(.param .u64 y)
{
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [y];
$L1:
  // begin inline asm
  griddepcontrol.wait;
  call.uni f, (%rd1);
}
.func g() { ld.global.nc.f32 %f1, [%rd1]; }
]], ".entry k() { griddepcontrol.wait; }", [[
.extern .shared .align 16 .b8 d[];
.global .align 4 .b8 __cudart_t[2] = {1, 2};
.visible .entry m(.param .u64 y, .param .u32 n)
{
  .reg .pred %p<3>; .reg .b32 %r<9>; .reg .b64 %rd<5>; .reg .f32 %f<3>;
  .shared .align 4 .b8 s[128];
  ld.param.u64 %rd1, [y]; ld.param.u32 %r1, [n];
  mov.u32 %r2, %tid.x; mov.u32 %r3, %ctaid.x; mov.u32 %r4, d; mov.u64 %rd4, __cudart_t;
  mad.lo.s32 %r5, %r3, 32, %r2; shl.b32 %r6, %r5, 1; or.b32 %r6, %r6, 1; rem.u32 %r7, %r6, 7;
  and.b32 %r8, %r7, 3; shr.u32 %r8, %r8, 1; cvt.s64.s32 %rd2, %r8; selp.b32 %r7, 1, -2, %p2;
  bar.sync 0; shfl.sync.down.b32 %r4|%p2, %r4, 1, 31, -1;
$L1:
  mul.wide.s32 %rd2, %r5, 4; add.s64 %rd3, %rd1, %rd2;
  ld.global.nc.v2.f32 {%f1, %f2}, [%rd3+-8]; mul.f32 %f1, %f1, 0f40000000;
  st.global.f32 [%rd3], %f1; atom.global.add.u32 %r4, [%rd1+4], 1;
  add.s32 %r5, %r5, 160; setp.lt.s32 %p1, %r5, %r1;
  @!%p1 ret;
  @%p1 bra $L1;
}
]]}

seeds.source = {[[
#include <vector>
#include "common.cuh"
#define KERNEL(name) extern "C" __global__ void name(int n)
#if 0
__global__ void never() {}
#elif defined(A)
__constant__ float table[4] = {1, 2}, other;
#endif
namespace ns { template <class T, int N = (1 > 2)> __global__ void __launch_bounds__(64)
  scale(const T *__restrict__ x, void (*f)(int), T y[]) { helper(x); } }
struct S { S() : v{1} {} __device__ int operator()(int) const; std::vector<int> v; };
KERNEL(made) {}
int main() { auto s = R"x(})x"; ns::scale<float><<<1'000, 1>>>('\''); /* { */ } // \
]], "using namespace std; typedef enum { A } E; static __device__ E e; namespace { int host; }",
  "α β\tγ\xFF\n#define größe 2\nstruct Ω { int α; static int \xE9(); };\nconst float π = größe;\n"
    .. 'namespace ñ { extern "C"__global__ void λ(float *α) { *α = Ω::\xE9() * π; } }'}

table.insert(seeds.source, [=[
("{ .reg .pred p; setp.ne.u32 p, %2, 0;\n"
 "@!p ld.global.v2.u32 {%0, %1}, [%3+8]; mov.b64 %3, {%0, %%laneid}; }"
 : "=r"(x), "+r"(y) : "0"(z), "l"(at) : "memory")]=])
table.insert(seeds.source, [[
#include "absent.h"
#define PACKED __attribute__((packed))
#if N > 1
struct Wire { int a; } PACKED;
#endif
void start(Wire *w) { cudaFree(w); }
__global__ void k(Wire *w) { *w = (Wire){({ f(); 1; })}; start(w); }]])
for _, name in ipairs {"transpose.cu", "sparse.cu"} do
  local file <close> = assert(io.open("spec/cpu/corpus/" .. name))
  table.insert(seeds.source, file:read "a")
end

-- Of each frozen graph: its file, and its description and bytes as graph.c takes them.
seeds.graph = {}
local listing <close> = assert(io.popen "ls spec/saved/frozen/*/*.gpugraph")
for path in listing:lines() do
  local file <close> = assert(io.open(path, "rb"))
  local bytes = file:read "a"
  local header, start = string.unpack("<s8", bytes)
  local function text(name)
    local from, to = header:match('"gpugraph%.' .. name .. '".-"data_offsets":%[(%d+),(%d+)')
    return bytes:sub(start + from, start + to - 1)
  end
  table.insert(seeds.graph, bytes)
  table.insert(seeds.graph, text "description" .. "\0" .. text "bytes")
end

for i, bytes in ipairs(seeds[arg[1]]) do
  local file <close> = assert(io.open(("%s/seed-%d"):format(arg[2], i), "wb"))
  assert(file:write(bytes))
end
