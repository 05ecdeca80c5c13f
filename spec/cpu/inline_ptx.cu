// Each EXPECT has what the PTX manual says that its instruction gives. `wrong` gets the line of one
// that gives something else. The operands come by way of `zero`, so that nothing is folded away.
#define EXPECT(condition) if (!(condition)) *wrong = __LINE__
#define RESULT(T, class, expected, code, ...)                                                      \
  { T result; asm(code : class(result) : __VA_ARGS__); EXPECT(result == (T)(expected)); }
#define U32(...) RESULT(unsigned, "=r", __VA_ARGS__)
#define U64(...) RESULT(unsigned long long, "=l", __VA_ARGS__)
#define F32(...) RESULT(float, "=f", __VA_ARGS__)
#define R(x) "r"((unsigned)(x) + zero)
#define L(x) "l"((unsigned long long)(x) + zero)
#define F(x) "f"((float)(x) + zero)
#define NEAR(expected, code, x)                                                                    \
  { float y; asm(code " %0, %1;" : "=f"(y) : F(x)); EXPECT(fabsf(y - (expected)) < 1e-3f); }
#define HOLDS(expected, test, ...)                                                                 \
  U32(expected, "{ .reg .pred p; setp." test " p, %1, %2; selp.u32 %0, 1, 0, p; }", __VA_ARGS__)

__global__ void integers(int *wrong, unsigned zero) {
  U32(-2, "add.s32 %0, %1, -5;", R(3))
  U32(4, "sub.u32 %0, %1, %2;", R(7), R(3))
  U32(-21, "mul.lo.s32 %0, %1, %2;", R(-7), R(3))
  U32(-1, "mul.hi.s32 %0, %1, %2;", R(-7), R(3))
  U32(2, "mul.hi.u32 %0, %1, %2;", R(-7), R(3))
  U64(-2ll, "mul.hi.u64 %0, %1, %1;", L(-1ll))
  U64(-21ll, "mul.wide.s32 %0, %1, %2;", R(-7), R(3))
  U64(0x300000001, "mad.wide.u32 %0, %1, 4, 0x100000001;", R(1u << 31))
  U32(23, "mad.lo.u32 %0, %1, %2, 2;", R(7), R(3))
  U32(4, "mad.hi.u32 %0, %1, %2, 2;", R(-7), R(3))
  U32(-2, "div.s32 %0, %1, %2;", R(-7), R(3))
  U32(1, "rem.u32 %0, %1, %2;", R(7), R(3))
  U32(7, "abs.s32 %0, %1;", R(-7)) // apart, since ptxas 13.0 takes neg of abs to be never negative
  U32(-7, "neg.s32 %0, %1;", R(7))
  U32(-7, "min.s32 %0, %1, %2;", R(-7), R(3))
  U32(-7, "max.u32 %0, %1, %2;", R(-7), R(3))
  U32(9, "dp4a.s32.s32 %0, %1, %2, 10;", R(0x01FF), R(0x0203))
  U32(777, "dp4a.u32.u32 %0, %1, %2, 10;", R(0x01FF), R(0x0203))
  U32(13, "vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;", R(0x0501), R(0x0208), R(3))
  U32(3, "{ .reg .u32 t; add.cc.u32 t, %1, 1; addc.cc.u32 t, %1, t; addc.u32 %0, 1, 1; }", R(-1))
  U32(3, "{ .reg .u32 t; sub.cc.u32 t, %1, 1; subc.cc.u32 t, %1, 0; subc.u32 %0, 5, 1; }", R(0))
  U32(-1, "cvt.s32.s8 %0, %1;", R(255))
  U32(255, "cvt.sat.u8.s32 %0, %1;", R(300))
  U32(-128, "cvt.sat.s8.s32 %0, %1;", R(-300))
  HOLDS(1, "lt.s32", R(-1), R(0)) HOLDS(0, "lo.u32", R(-1), R(0)) HOLDS(1, "le.s32", R(2), R(2))
  HOLDS(0, "gt.s32", R(2), R(2)) HOLDS(1, "ge.s32", R(2), R(2)) HOLDS(1, "eq.b32", R(2), R(2))
  U32(8, "mov.u32 %0, 8; // a comment\n\t" "{ .reg .pred p, q; setp.ne.u32 p, %1, 0;"
         "not.pred q, p; @!q mov.u32 %0, 9; }", R(0))
  unsigned kept = 5 + zero;
  asm("add.u32 %0, %0, %1;" : "+r"(kept) : "n"(2));
  EXPECT(kept == 7);
}

__global__ void bits(int *wrong, unsigned zero) {
  U32(~0x0Bu, "and.b32 %0, %1, 0xE; or.b32 %0, %0, 1; xor.b32 %0, %0, 4; not.b32 %0, %0;", R(0xFF))
  U32(0, "shl.b32 %0, %1, %2;", R(1), R(32))
  U32(-1, "shr.s32 %0, %1, %2;", R(-8), R(40))
  U32(15, "shr.u32 %0, %1, 28;", R(-8))
  U32(33, "popc.b64 %0, %1;", L(0x1FFFFFFFF))
  U32(27, "clz.b32 %0, %1;", R(16))
  U32(0xC0000000, "brev.b32 %0, %1;", R(3))
  U32(4, "bfind.u32 %0, %1;", R(17))
  U32(-1, "bfind.u32 %0, %1;", R(0))
  U32(0xBC, "bfe.u32 %0, %1, %2, %3;", R(0xABCD), R(4), R(8))
  U32(-0x44, "bfe.s32 %0, %1, 4, 8;", R(0xABCD))
  U32(0xF, "bfe.u32 %0, %1, 28, 8;", R(-1))
  U64(-1ll, "bfe.u64 %0, %1, 0, 64;", L(-1ll))
  U32(0xA12D, "bfi.b32 %0, %1, %2, 4, 8;", R(0xF12), R(0xABCD))
  U32(0xFF550081, "prmt.b32 %0, %1, %2, 0x8490;", R(0x2281), R(0x55))
  U32(0xE8, "lop3.b32 %0, %1, %2, %3, 0xE8;", R(0xF0), R(0xCC), R(0xAA))
  U32(0x1F, "shf.l.wrap.b32 %0, %1, %2, 36;", R(0xF0000000), R(1))
  U32(0x1F000000, "shf.r.wrap.b32 %0, %1, %2, 36;", R(0xF0000000), R(1))
  U32(7, "shf.l.clamp.b32 %0, %1, %2, 36;", R(7), R(1))
  U32(1, "shf.r.clamp.b32 %0, %1, %2, 36;", R(7), R(1))
  U64(0x2FFFFFFFF, "mov.b64 %0, {%1, %2};", R(-1), R(2))
  U32(2, "{ .reg .b32 low; mov.b64 {low, %0}, %1; }", L(0x200000001))
}

__global__ void floats(int *wrong, unsigned zero) {
  F32(7.5, "fma.rn.f32 %0, %1, %2, 1.5;", F(2), F(3))
  F32(3, "add.f32 %0, %1, 0f3F800000;", F(2))
  F32(6, "mul.f32 %0, %1, 0d4000000000000000;", F(3))
  F32(0.5, "div.approx.ftz.f32 %0, %1, %2;", F(2), F(4))
  F32(2, "min.f32 %0, %1, %2;", F(NAN), F(2))
  F32(3, "abs.f32 %0, %1; max.f32 %0, %0, %2;", F(-3), F(2))
  F32(-3, "cvt.rn.f32.s32 %0, %1;", R(-3))
  RESULT(double, "=d", 1.5, "cvt.f64.f32 %0, %1;", F(1.5))
  U32(0x3F800000, "mov.b32 %0, %1;", F(1))
  U32(2, "cvt.rni.s32.f32 %0, %1;", F(2.5))
  U32(-2, "cvt.rzi.s32.f32 %0, %1;", F(-2.5))
  U32(-3, "cvt.rmi.s32.f32 %0, %1;", F(-2.5))
  U32(3, "cvt.rpi.s32.f32 %0, %1;", F(2.5))
  U32(255, "cvt.rni.sat.u8.f32 %0, %1;", F(1000))
  HOLDS(0, "ne.f32", F(NAN), F(1))
  NEAR(0.25f, "rcp.approx.f32", 4) NEAR(2, "sqrt.approx.f32", 4) NEAR(0.5f, "rsqrt.approx.f32", 4)
  NEAR(16, "ex2.approx.f32", 4) NEAR(2, "lg2.approx.f32", 4) NEAR(0.7616f, "tanh.approx.f32", 1)
  NEAR(0.8415f, "sin.approx.f32", 1) NEAR(0.5403f, "cos.approx.f32", 1)
}

// `cells` starts as 1, 2, 3, 4, 0, 0, 0, 0.
__global__ void memory(int *wrong, unsigned *cells) {
  uint4 v;
  asm volatile("prefetch.global.L2 [%0];" ::"l"(cells));
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(cells) : "memory");
  asm volatile("st.global.v2.u32 [%0 + 16], {%1, %2};" ::"l"(cells), "r"(v.w), "r"(v.x) : "memory");
  asm volatile("st.release.gpu.global.u32 [%0], 255; membar.gl;" ::"l"(cells + 6) : "memory");
  asm volatile("ld.acquire.gpu.global.s8 %0, [%1+24];" : "=r"(v.x) : "l"(cells) : "memory");
  asm volatile("atom.global.add.u32 %0, [%1], 10;" : "=r"(v.y) : "l"(cells) : "memory");
  asm volatile("red.global.add.u32 [%0], 100;" ::"l"(cells) : "memory");
  asm volatile("atom.global.exch.b32 %0, [%1], 20;" : "=r"(v.z) : "l"(cells + 1) : "memory");
  asm volatile("atom.global.cas.b32 %0, [%1], 3, 30;" : "=r"(v.w) : "l"(cells + 2) : "memory");
  EXPECT(v.x == ~0u && v.y == 1 && v.z == 2 && v.w == 3);
}

#define SPECIAL(expected, name)                                                                    \
  { unsigned x; asm("mov.u32 %0, %%" name ";" : "=r"(x)); EXPECT(x == (expected)); }
#define SHUFFLE(expected, how, by, bounds)                                                         \
  { unsigned x;                                                                                    \
    asm volatile("shfl.sync." how ".b32 %0, %1, " #by ", " #bounds ", -1;" : "=r"(x) : R(lane));   \
    EXPECT(x == (expected)); }

// For one warp.
__global__ void warp(int *wrong, unsigned zero) {
  unsigned lane = threadIdx.x, bit = 1u << lane, votes;
  SPECIAL(lane, "laneid") SPECIAL(bit, "lanemask_eq")
  SPECIAL(bit - 1, "lanemask_lt") SPECIAL(bit | (bit - 1), "lanemask_le")
  SPECIAL(~(bit - 1), "lanemask_ge") SPECIAL(~(bit - 1) ^ bit, "lanemask_gt")
  SHUFFLE(lane < 30 ? lane + 2 : lane, "down", 2, 31)
  SHUFFLE(lane % 8 >= 2 ? lane - 2 : lane, "up", 2, 0x1800)
  SHUFFLE(lane ^ 4, "bfly", 4, 31)
  SHUFFLE(lane / 8 * 8 + 3, "idx", 3, 0x181F)
  asm volatile("bar.warp.sync -1; bar.sync 0;" ::: "memory");
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 4; vote.sync.ballot.b32 %0, p, -1; }"
               : "=r"(votes) : R(lane));
  EXPECT(votes == 15);
}
