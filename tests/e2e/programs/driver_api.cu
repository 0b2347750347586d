// The driver API, a case for each part.
#include <cuda.h>

#include "api_cases.h"

#ifdef WITH_NVRTC
#include <nvrtc.h>
#endif

#define PTX_HEADER ".version 7.0\n.target sm_80\n.address_size 64\n"

// out[0] = combine(out[0], amount) + bias, where combine is in the second text.
static const char caller_ptx[] = PTX_HEADER R"(
.extern .func (.param .b32 result) combine(.param .b32 a, .param .b32 b);
.visible .global .u32 bias = 100;
.visible .entry update(.param .u64 out, .param .u32 amount) {
    .reg .b32 %r<5>;
    .reg .b64 %p;
    ld.param.u64 %p, [out];
    ld.param.u32 %r0, [amount];
    ld.u32 %r1, [%p];
    {
        .param .b32 a;
        .param .b32 b;
        .param .b32 result;
        st.param.b32 [a], %r1;
        st.param.b32 [b], %r0;
        call (result), combine, (a, b);
        ld.param.b32 %r2, [result];
    }
    ld.global.u32 %r3, [bias];
    add.u32 %r4, %r2, %r3;
    st.u32 [%p], %r4;
    ret;
})";

static const char callee_ptx[] = PTX_HEADER R"(
.visible .func (.param .b32 result) combine(.param .b32 a, .param .b32 b) {
    .reg .b32 %r<3>;
    ld.param.b32 %r0, [a];
    ld.param.b32 %r1, [b];
    mul.lo.u32 %r2, %r0, %r1;
    st.param.b32 [result], %r2;
    ret;
})";

static CUmodule link_module() {
    CUlinkState linker;
    CUmodule module = nullptr;
    void *image = nullptr;
    OK(cuLinkCreate(0, nullptr, nullptr, &linker));
    for (const char *text : {caller_ptx, callee_ptx})
        OK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, nullptr, 0,
                         nullptr, nullptr));
    size_t bytes = 0;
    OK(cuLinkComplete(linker, &image, &bytes));
    OK(cuModuleLoadData(&module, image));
    OK(cuLinkDestroy(linker));
    return module;
}

static void update(CUmodule module, CUdeviceptr out, unsigned amount) {
    CUfunction function = nullptr;
    void *arguments[] = {&out, &amount};
    OK(cuModuleGetFunction(&function, module, "update"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

CASE(contexts) {
    CUcontext primary, own, current;
    OK(cuCtxGetCurrent(&primary));
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&own, nullptr, 0, 0));
#else
    OK(cuCtxCreate(&own, 0, 0));
#endif
    OK(cuCtxGetCurrent(&current));
    CHECK(current == own && own != primary);
    OK(cuCtxDestroy(own));
    OK(cuCtxGetCurrent(&current));
    CHECK(current == primary);
}

CASE(linking_and_launching) {
    const CUmodule module = link_module();
    CUfunction function;
    CUdeviceptr out, bias;
    EQUAL(cuModuleGetFunction(&function, module, "missing"), CUDA_ERROR_NOT_FOUND);
    OK(cudaGetLastError());
    OK(cuMemAlloc(&out, 4));
    OK(cuMemsetD32(out, 3, 1));
    update(module, out, 5);
    EQUAL(fetch((int *)out), 115);

    OK(cuModuleGetGlobal(&bias, nullptr, module, "bias"));
    OK(cuMemsetD16(bias, 1, 1));
    struct {
        CUdeviceptr out;
        unsigned amount;
    } buffer = {out, 2};
    size_t bytes = 12;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    OK(cuModuleGetFunction(&function, module, "update"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    EQUAL(fetch((int *)out), 231);
    EQUAL(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra),
          CUDA_ERROR_INVALID_VALUE);
    OK(cuModuleUnload(module));
}

CASE(entry_points) {
    void *address = nullptr;
    CUdriverProcAddressQueryResult result;
    OK(cuGetProcAddress("cuMemAlloc", &address, 12000, 0, &result));
    CUdeviceptr memory = 0;
    OK(((decltype(&cuMemAlloc))address)(&memory, 16));
    CUmemorytype type;
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory + 15));
    EQUAL(type, CU_MEMORYTYPE_DEVICE);
    EQUAL(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type),
          CUDA_ERROR_INVALID_VALUE);

    void *older = nullptr;
    OK(cuGetProcAddress("cuMemAdvise", &older, 12000, 0, &result));
    OK(cuGetProcAddress("cuMemAdvise", &address, 12020, 0, &result));
    CHECK(older && address && older != address);
    OK(cuGetProcAddress("cuNoSuchCall", &address, 12000, 0, &result));
    EQUAL(result, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

CASE(one_page_mapped_twice) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t page = 0;
    CUdeviceptr base;
    CUmemGenericAllocationHandle backing;
    OK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    OK(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
    OK(cuMemCreate(&backing, page, &properties, 0));
    OK(cuMemMap(base, page, 0, backing, 0));
    OK(cuMemMap(base + page, page, 0, backing, 0));
    OK(cuMemRelease(backing));
    OK(cuMemSetAccess(base, 2 * page, &access, 1));

    const int across[2] = {6, 7};
    OK(cuMemcpyHtoD(base + page - 4, across, sizeof across));
    update(link_module(), base + page, 2);
    EQUAL(fetch((int *)base), 114);
    EQUAL(fetch((int *)(base + 2 * page - 4)), 6);
    OK(cuMemUnmap(base, 2 * page));
    OK(cuMemAddressFree(base, 2 * page));
}

CASE(values_in_streams) {
    int *flag = device_ints(1);
    OK(cuStreamWriteValue32(nullptr, (CUdeviceptr)flag, 8, 0));
    OK(cuStreamWaitValue32(nullptr, (CUdeviceptr)flag, 7, CU_STREAM_WAIT_VALUE_GEQ));
    EQUAL(fetch(flag), 8);
}

#ifdef WITH_NVRTC
CASE(cubins_from_nvrtc) {
    int major = 0, minor = 0;
    OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    const std::string target = "-arch=sm_" + std::to_string(10 * major + minor);
    const char *option = target.c_str();
    nvrtcProgram program;
    size_t bytes = 0;
    OK(nvrtcCreateProgram(&program, "extern \"C\" __global__ void fill(int *p) { *p = 42; }",
                          "fill.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, 1, &option));
    OK(nvrtcGetCUBINSize(program, &bytes));
    std::string cubin(bytes, '\0');
    OK(nvrtcGetCUBIN(program, cubin.data()));

    CUlibrary library;
    CUkernel kernel;
    int *out = device_ints(1);
    void *arguments[] = {&out};
    OK(cuLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cuLibraryGetKernel(&kernel, library, "fill"));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    EQUAL(fetch(out), 42);
}
#endif

int main(int argc, char **argv) {
    CUcontext primary;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    return run_cases(argc, argv);
}
