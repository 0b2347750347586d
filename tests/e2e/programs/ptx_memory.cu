// Every spelling of loads, stores, fences and cache control gives the right data, and special
// registers hold what they should.
#include "ptx_cases.cuh"

#define RESULT(Type, constraint, text, ...)                                   \
    [&] {                                                                     \
        Type result;                                                          \
        asm volatile(text : "=" constraint(result) : __VA_ARGS__ : "memory"); \
        return result;                                                        \
    }()
#define WORD(text, ...) RESULT(int, "r", text, __VA_ARGS__)
#define LONG(text, ...) RESULT(long long, "l", text, __VA_ARGS__)

#define STORE_THEN_LOAD(store, load)                                                           \
    EXPECT(WORD("st" store ".b32 [%1], %2; ld" load ".b32 %0, [%1];", "l"(own), "r"(++value)), \
           value)

KERNEL_CASE(cache_operators_and_scopes, 1, 32) {
    int *own = memory + threadIdx.x, value = threadIdx.x;
    STORE_THEN_LOAD(".global.wb", ".global.ca");
    STORE_THEN_LOAD(".global.cg", ".global.cg.L2::256B");
    STORE_THEN_LOAD(".cs", ".cs");
    STORE_THEN_LOAD(".weak.global.wt", ".weak.global.cv");
    STORE_THEN_LOAD(".global.L1::no_allocate", ".global.lu");
    STORE_THEN_LOAD(".global.L1::evict_first", ".global.L1::evict_last.L2::64B");
    STORE_THEN_LOAD(".L1::evict_normal", ".L1::evict_unchanged");
    STORE_THEN_LOAD(".volatile.global", ".volatile.global.L2::128B");
    STORE_THEN_LOAD(".relaxed.cta.global", ".global.acquire.cta");
    STORE_THEN_LOAD(".release.gpu", ".relaxed.gpu.L1::no_allocate");
    STORE_THEN_LOAD(".global.release.sys", ".acquire.sys.global");
    STORE_THEN_LOAD(".mmio.relaxed.sys.global", ".mmio.relaxed.sys.global");
    asm volatile(
        "membar.cta; membar.gl; membar.sys; fence.sc.cta; fence.acq_rel.gpu; fence.sys;\n"
        "fence.proxy.alias; membar.proxy.alias; nanosleep.u32 40; pmevent 1; pmevent.mask 3;\n"
        "prefetch.global.L1 [%0]; prefetch.L2 [%0 + 4096]; prefetchu.L1 [%0];\n"
        "prefetch.global.L2::evict_last [%0]; prefetch.global.L2::evict_normal [%0];\n"
        "applypriority.global.L2::evict_normal [%0], 128; discard.global.L2 [%0 + 1024], 128;" ::
            "l"(memory)
        : "memory");
    EXPECT(WORD("ldu.global.b32 %0, [%1 + 512];", "l"(memory)), 0);
    EXPECT(WORD("ld.global.nc.L1::no_allocate.L2::128B.b32 %0, [%1 + 512];", "l"(own)), 0);
    EXPECT(*(volatile int *)own, value);
}

#define WITH_POLICY(creation)                                              \
    EXPECT(WORD("{ .reg .b64 policy; createpolicy" creation ";\n"          \
                "st.global.L2::cache_hint.b32 [%1], %2, policy;\n"         \
                "red.global.add.L2::cache_hint.s32 [%1], 2, policy;\n"     \
                "atom.global.add.L2::cache_hint.s32 _, [%1], 3, policy;\n" \
                "ld.global.L2::cache_hint.b32 %0, [%1], policy; }",        \
                "l"(memory + threadIdx.x), "r"(++value), "l"(memory)),     \
           value + 5)

KERNEL_CASE(cache_policies, 1, 32) {
    int value = threadIdx.x;
    WITH_POLICY(".fractional.L2::evict_last.b64 policy");
    WITH_POLICY(".fractional.L2::evict_first.b64 policy, 1.0");
    WITH_POLICY(".fractional.L2::evict_unchanged.L2::evict_first.b64 policy, 0.25");
    WITH_POLICY(".fractional.L2::evict_normal.L2::evict_unchanged.b64 policy, 0f3F000000");
    WITH_POLICY(".range.global.L2::evict_last.L2::evict_first.b64 policy, [%3], 4096, 8192");
}

KERNEL_CASE(narrow_and_wide_registers, 1, 1) {
    *(volatile long long *)memory = 0x8081828384858687;
    EXPECT(LONG("ld.global.s8 %0, [%1 + 1];", "l"(memory)), -0x7a);
    EXPECT(LONG("ld.global.u16 %0, [%1 + 2];", "l"(memory)), 0x8485);
    EXPECT(LONG("ld.global.s32 %0, [%1 + -4];", "l"(memory + 2)), (int)0x80818283);
    EXPECT(WORD("{ .reg .b16 h; ld.global.s8 h, [%1]; cvt.u32.u16 %0, h; }", "l"(memory)), 0xff87);
    EXPECT(WORD("{ .reg .b8 b<4>; ld.global.v4.u8 {b3, b2, b1, b0}, [%1];\n"
                "mov.b32 %0, {b0, b1, b2, b3}; }",
                "l"(memory)),
           (int)0x87868584);
    EXPECT(WORD("ld.global.v2.s16 {_, %0}, [%1];", "l"(memory)), (short)0x8485);
    EXPECT(
        WORD("{ .reg .v4 .b16 v; ld.global.v4.b16 v, [%1]; mov.b32 %0, {v.w, v.x}; }", "l"(memory)),
        (int)0x86878081);
    EXPECT(LONG("st.global.u8 [%1], %2; st.global.v2.u16 [%1 + 4], {1, 2}; ld.b64 %0, [%1];",
                "l"(memory), "l"(0x1234LL * one)),
           0x0002000184858634);
    EXPECT(LONG("{ .reg .b128 q; .reg .b64 low; mov.b128 q, {%2, %1}; st.global.b128 [%1], q;\n"
                "ld.global.b128 q, [%1]; mov.b128 {%0, low}, q; }",
                "l"(memory), "l"(-5LL * one)),
           -5);
    EXPECT(LONG("cvt.s8.s32 %0, %1;", "r"(0x180 * one)), -128);
    EXPECT(WORD("cvt.s32.s8 %0, %1;", "l"(0x1f0LL * one)), -16);
    EXPECT(WORD("cvt.rni.sat.u8.f32 %0, %1;", "f"(300.0F * one)), 255);
}

KERNEL_CASE(vector_registers, 1, 1) {
    EXPECT(WORD("{ .reg .v2 .b32 a, b; mov.v2.b32 a, {%1, 7}; mov.v2.b32 b, a;\n"
                "mov.v2.b32 {a.x, a.y}, {b.y, b.x}; sub.s32 %0, a.x, a.y; }",
                "r"(one)),
           6);
    EXPECT(LONG("{ .reg .v2 .b32 a; mov.b64 a, %1; add.s32 a.g, a.g, a.r; mov.b64 %0, a; }",
                "l"(0x200000003LL * one)),
           0x500000003);
}

KERNEL_CASE(array_elements, 1, 1) {
    EXPECT(WORD("{ .local .u32 a[4]; .reg .b64 p; .reg .b32 t; st.local.u32 a[1], %1;\n"
                "st.local.u32 [a + 8], 20; mov.u64 p, a[3]; ld.local.u32 t, [p + -8];\n"
                "ld.local.u32 %0, a[4 - 2]; add.s32 %0, %0, t; }",
                "r"(one)),
           21);
}

KERNEL_CASE(constant_expressions, 1, 1) {
    EXPECT(WORD("add.s32 %0, %1, (1 << 4 | 0b11) * -010 / 3 + WARP_SZ;", "r"(one)), -17);
    EXPECT(WORD("add.s32 %0, %1, (3 > 2 && 1 != 1 || 2 <= 2) ? 10 : 20;", "r"(one)), 11);
    EXPECT(WORD("add.s32 %0, %1, (-1 < 0) + (-1 < 0U) * 2 + ((.u64)-1 >> 62) * 4;", "r"(one)), 14);
    EXPECT(WORD("add.s32 %0, %1, (-8 >> 1) + (~0 >> 63) + (.s64)~0 / 2 + !0;", "r"(one)), -1);
    EXPECT(RESULT(float, "f", "mul.f32 %0, %1, (1.5 + 2.5e1) * 2.0 - 1.0 / 0.5;", "f"(1.0F * one)),
           51);
}

#define SPECIAL(name) WORD("mov.u32 %0, %%" name ";", "n"(0))

__global__ void read_specials(int sms) {
    const int thread = threadIdx.x + 3 * threadIdx.y + 15 * threadIdx.z, lane = thread % 32;
    EXPECT(SPECIAL("laneid"), lane);
    EXPECT(SPECIAL("lanemask_eq"), 1 << lane);
    EXPECT(SPECIAL("lanemask_le") ^ SPECIAL("lanemask_lt"), 1 << lane);
    EXPECT(SPECIAL("lanemask_ge") & SPECIAL("lanemask_le"), 1 << lane);
    EXPECT(SPECIAL("lanemask_gt"), ~SPECIAL("lanemask_le"));
    EXPECT(SPECIAL("warpid") < SPECIAL("nwarpid"), true);
    EXPECT(SPECIAL("smid") < SPECIAL("nsmid") && SPECIAL("nsmid") >= sms, true);
    EXPECT(SPECIAL("dynamic_smem_size"), 100);
    EXPECT(SPECIAL("total_smem_size") >= 100, true);
    EXPECT(WORD("{ .reg .v4 .u32 v; mov.v4.u32 v, %%ntid; mad.lo.s32 %0, v.x, v.y, v.z; }", "n"(0)),
           19);
    EXPECT(WORD("{ .reg .u16 h; mov.u16 h, %%nctaid.y; cvt.u32.u16 %0, h; }", "n"(0)), 2);
    const long long cycles = clock64(), time = LONG("mov.u64 %0, %%globaltimer;", "n"(0));
    while (LONG("mov.u64 %0, %%globaltimer;", "n"(0)) < time + 2000) __nanosleep(500);
    EXPECT(clock64() > cycles + 500, true);
}

CASE(special_registers) {
    int sms;
    OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    read_specials<<<dim3(1, 2), dim3(3, 5, 4), 100>>>(sms);
    finish();
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
