// The runtime API, a case for each part.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "api_cases.h"

__device__ int counter = 5;
__constant__ int weights[4] = {1, 2, 3, 4};
__managed__ int shared_with_host = 7;

__global__ void add(int *values, int amount) {
    values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

// The result tells the order in which these ran.
__global__ void append_digit(int *number, int digit) { *number = *number * 10 + digit; }

__global__ void use_variables() {
    counter += weights[3];
    shared_with_host *= 2;
}

__global__ void __launch_bounds__(256) use_shared(int *out, int index) {
    __shared__ int fixed[256];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = 1;
    dynamic[index] = 2;
    __syncthreads();
    *out = fixed[index % blockDim.x] + dynamic[index];
}

// Looks like one of the runtime's own, which are redirected.
extern "C" __attribute__((noinline)) int cudaMineAlone(int x) { return x + (getpid() > 0); }

CASE(own_functions_are_left_alone) { EQUAL(cudaMineAlone(1), 2); }

CASE(two_digits) {
    int *number = device_ints(1);
    for (int digit : {4, 2}) append_digit<<<1, 1>>>(number, digit);
    EQUAL(fetch(number), 42);
}

CASE(devices) {
    int count = 0, version = 0;
    OK(cudaGetDeviceCount(&count));
    FAILS(cudaSetDevice(count), cudaErrorInvalidDevice);
    OK(cudaRuntimeGetVersion(&version));
    EQUAL(version / 1000, CUDART_VERSION / 1000);
    size_t limit = 0;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    EQUAL(limit, 4096);
    EQUAL(strcmp(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress"), 0);
}

static int attribute(cudaDeviceAttr which) {
    int value = -1;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

CASE(properties_agree_with_attributes) {
    cudaDeviceProp p;
    OK(cudaGetDeviceProperties(&p, 0));
    EQUAL(p.warpSize, 32);
    EQUAL(p.maxGridSize[2], 65535);
    EQUAL(p.totalConstMem, 65536);
    EQUAL(p.major, attribute(cudaDevAttrComputeCapabilityMajor));
    EQUAL(p.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
    EQUAL(p.maxTexture2DLinear[2], attribute(cudaDevAttrMaxTexture2DLinearPitch));
    EQUAL(p.maxTexture3DAlt[2], attribute(cudaDevAttrMaxTexture3DDepthAlt));
    EQUAL(p.maxSurfaceCubemapLayered[1], attribute(cudaDevAttrMaxSurfaceCubemapLayeredLayers));
    EQUAL(p.memoryBusWidth, attribute(cudaDevAttrGlobalMemoryBusWidth));
    EQUAL(p.l2CacheSize, attribute(cudaDevAttrL2CacheSize));
    EQUAL(p.maxThreadsPerMultiProcessor, attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
    EQUAL(p.sharedMemPerMultiprocessor, attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    EQUAL(p.cooperativeLaunch, 1);
    EQUAL(p.sharedMemPerBlockOptin, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EQUAL(p.maxBlocksPerMultiProcessor, attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
    EQUAL(p.reservedSharedMemPerBlock, attribute(cudaDevAttrReservedSharedMemoryPerBlock));
    EQUAL(p.memoryPoolsSupported, 1);
}

CASE(bad_pointers) {
    int *device = device_ints(4), host[8] = {0};
    void *huge = nullptr;
    FAILS(cudaMalloc(&huge, size_t{1} << 50), cudaErrorMemoryAllocation);
    FAILS(cudaMemcpy(host, device, 1 << 30, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(device, host, 4, cudaMemcpyKind(9)), cudaErrorInvalidMemcpyDirection);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    FAILS(cudaFree(device + 1), cudaErrorInvalidValue);
    OK(cudaFree(device));
    FAILS(cudaFree(device), cudaErrorInvalidValue);
    OK(cudaFree(nullptr));
    OK(cudaGetLastError());
}

static int type_of(const void *pointer) {
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void add_through_mapping(int *host) {
    int *device = nullptr;
    OK(cudaHostGetDevicePointer(&device, host, 0));
    host[31] = 1;
    add<<<1, 32>>>(device, 2);
    OK(cudaDeviceSynchronize());
    EQUAL(host[31], 3);
    EQUAL(type_of(host + 5), cudaMemoryTypeHost);
}

CASE(host_memory) {
    int *pinned = nullptr;
    OK(cudaHostAlloc(&pinned, 128, cudaHostAllocMapped));
    add_through_mapping(pinned);
    OK(cudaFreeHost(pinned));

    std::vector<int> own(100);
    EQUAL(type_of(own.data()), cudaMemoryTypeUnregistered);
    OK(cudaHostRegister(own.data(), 400, cudaHostRegisterMapped));
    FAILS(cudaHostRegister(own.data(), 400, 0), cudaErrorHostMemoryAlreadyRegistered);
    add_through_mapping(own.data());
    OK(cudaHostUnregister(own.data()));
    FAILS(cudaHostUnregister(own.data()), cudaErrorHostMemoryNotRegistered);
}

CASE(managed_memory) {
    int *values = nullptr, read_mostly = 0;
    OK(cudaMallocManaged(&values, 256));
    EQUAL(type_of(values), cudaMemoryTypeManaged);
    values[63] = 4;
#if CUDART_VERSION >= 13000
    const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    OK(cudaMemPrefetchAsync(values, 256, gpu, 0));
#else
    const int gpu = 0;
    OK(cudaMemPrefetchAsync(values, 256, gpu));
#endif
    OK(cudaMemAdvise(values, 256, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaMemRangeGetAttribute(&read_mostly, 4, cudaMemRangeAttributeReadMostly, values, 256));
    EQUAL(read_mostly, 1);
    add<<<2, 32>>>(values, 1);
    OK(cudaDeviceSynchronize());
    EQUAL(values[63], 5);
    OK(cudaFree(values));
}

CASE(pitched_copies) {
    unsigned char host[3][4][10], back[3][4][10] = {};
    for (int i = 0; i < 120; i++) (&host[0][0][0])[i] = i;
    cudaPitchedPtr device;
    const cudaExtent whole = make_cudaExtent(10, 4, 3);
    OK(cudaMalloc3D(&device, whole));
    OK(cudaMemset3D(device, 200, whole));

    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host, 10, 10, 4);
    copy.srcPos = make_cudaPos(1, 1, 0);
    copy.dstPtr = device;
    copy.dstPos = make_cudaPos(2, 0, 1);
    copy.extent = make_cudaExtent(5, 2, 2);
    copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    OK(cudaMemset2D(device.ptr, device.pitch, 201, 1, 2));
    OK(cudaMemcpy2D(back, 10, device.ptr, device.pitch, 10, 12, cudaMemcpyDeviceToHost));
    EQUAL(back[2][1][6], host[1][2][5]);
    EQUAL(back[2][1][7], 200);
    EQUAL(back[0][1][0], 201);
    EQUAL(back[0][2][0], 200);
    FAILS(cudaMemcpy2D(back, 5, device.ptr, device.pitch, 10, 2, cudaMemcpyDeviceToHost),
          cudaErrorInvalidPitchValue);
}

CASE(symbols_and_reset) {
    for (int round = 0; round < 2; round++) {
        const int forty = 40;
        int result = 0, *address = nullptr;
        size_t bytes = 0;
        if (round == 0) shared_with_host++;
        OK(cudaMemcpyToSymbol(weights, &forty, 4, 12));
        FAILS(cudaMemcpyToSymbol(weights, &forty, 4, 16), cudaErrorInvalidValue);
        FAILS(cudaMemcpyToSymbol(forty, &forty, 4), cudaErrorInvalidSymbol);
        use_variables<<<1, 1>>>();
        OK(cudaMemcpyFromSymbol(&result, counter, 4));
        EQUAL(result, 45);
        if (round == 0) EQUAL(shared_with_host, 16);
        OK(cudaGetSymbolAddress((void **)&address, counter));
        EQUAL(fetch(address), 45);
        OK(cudaGetSymbolSize(&bytes, weights));
        EQUAL(bytes, 16);
        OK(cudaDeviceReset());
    }
}

CASE(streams_and_events) {
    cudaStream_t first, second;
    cudaEvent_t start, end, untimed;
    int *number = device_ints(1), calls = 0;
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    float time = 0;
    FAILS(cudaEventElapsedTime(&time, start, end), cudaErrorInvalidResourceHandle);

    OK(cudaEventRecord(start, first));
    append_digit<<<1, 1, 0, first>>>(number, 1);
    OK(cudaEventRecord(untimed, first));
    OK(cudaStreamWaitEvent(second, untimed));
    append_digit<<<1, 1, 0, second>>>(number, 2);
    OK(cudaLaunchHostFunc(
        second, [](void *count) { *(int *)count += 1; }, &calls));
    OK(cudaStreamAddCallback(
        second, [](cudaStream_t, cudaError_t, void *count) { *(int *)count *= 5; }, &calls, 0));
    OK(cudaEventRecord(end, second));
    OK(cudaEventSynchronize(end));
    OK(cudaStreamQuery(second));
    EQUAL(fetch(number), 12);
    EQUAL(calls, 5);
    OK(cudaEventElapsedTime(&time, start, end));
    CHECK(time > 0);
    FAILS(cudaEventElapsedTime(&time, start, untimed), cudaErrorInvalidResourceHandle);
    OK(cudaStreamDestroy(first));
    OK(cudaEventDestroy(start));
}

CASE(pools) {
    cudaMemPool_t pool;
    int *values = nullptr;
    uint64_t used = 0;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMallocAsync(&values, 1024, 0));
    OK(cudaMemsetAsync(values, 0, 1024));
    add<<<1, 32>>>(values, 9);
    EQUAL(fetch(values + 31), 9);
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    EQUAL(used, 1024);
    OK(cudaFreeAsync(values, 0));
    OK(cudaDeviceSynchronize());
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    EQUAL(used, 0);
}

CASE(attributes_and_occupancy) {
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, use_shared));
    EQUAL(attributes.sharedSizeBytes, 1024);
    EQUAL(attributes.maxThreadsPerBlock, 256);
    EQUAL(attributes.maxDynamicSharedSizeBytes, 47 * 1024);

    int *out = device_ints(1), blocks = 0, grid = 0, block = 0;
    const int large = 80 * 1024;
    use_shared<<<1, 32, large>>>(out, 0);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    use_shared<<<1, 512, 4>>>(out, 0);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    FAILS(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20),
          cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, large));
    use_shared<<<1, 32, large>>>(out, large / 4 - 1);
    EQUAL(fetch(out), 3);

    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, 32, large));
    EQUAL(blocks, attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / (large + 2048));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    EQUAL(grid * block, attribute(cudaDevAttrMultiProcessorCount) *
                            attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
}

CASE(other_ways_to_launch) {
    int *values = device_ints(64), amount = 3;
    void *arguments[] = {&values, &amount};
    OK(cudaLaunchKernel((void *)add, 2, 32, arguments));
    OK(cudaLaunchCooperativeKernel((void *)add, 2, 32, arguments));
    FAILS(cudaLaunchCooperativeKernel((void *)add, 1 << 20, 32, arguments),
          cudaErrorCooperativeLaunchTooLarge);
    FAILS(cudaLaunchKernel((void *)add, 0, 32, arguments),
          CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration);
    const cudaLaunchConfig_t config = {2, 32};
    OK(cudaLaunchKernelEx(&config, add, values, 1));
    EQUAL(fetch(values + 63), 7);
}

CASE(capture) {
    cudaStream_t side, origin = cudaStreamPerThread;
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *number = device_ints(1), *scratch = nullptr;
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&fork));
    OK(cudaEventCreate(&join));

    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 4, origin));
    OK(cudaMemcpyAsync(scratch, number, 4, cudaMemcpyDeviceToDevice, origin));
    OK(cudaEventRecord(fork, origin));
    OK(cudaStreamWaitEvent(side, fork));
    append_digit<<<1, 1, 0, side>>>(scratch, 1);
    OK(cudaEventRecord(join, side));
    OK(cudaStreamWaitEvent(origin, join));
    append_digit<<<1, 1, 0, origin>>>(scratch, 2);
    OK(cudaMemcpyAsync(number, scratch, 4, cudaMemcpyDeviceToDevice, origin));
    OK(cudaFreeAsync(scratch, origin));
    OK(cudaStreamEndCapture(origin, &graph));
    EQUAL(fetch(number), 0);

    size_t count = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &count));
    EQUAL(count, 6);
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, origin));
    OK(cudaStreamSynchronize(origin));
    EQUAL(fetch(number), 1212);
    OK(cudaGraphExecDestroy(executable));

    OK(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    FAILS(cudaStreamSynchronize(side), cudaErrorStreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(side, &graph), cudaErrorStreamCaptureInvalidated);

    OK(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    FAILS(cudaMalloc(&scratch, 4), cudaErrorStreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(side, &graph), cudaErrorStreamCaptureInvalidated);
    OK(cudaStreamBeginCapture(side, cudaStreamCaptureModeRelaxed));
    OK(cudaMalloc(&scratch, 4));
    FAILS(cudaDeviceSynchronize(), cudaErrorStreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(side, &graph), cudaErrorStreamCaptureInvalidated);

    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(fork, origin));
    OK(cudaStreamWaitEvent(side, fork));
    append_digit<<<1, 1, 0, side>>>(number, 1);
    FAILS(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureUnjoined);
}

CASE(graphs_built_by_hand) {
    int *number = device_ints(1), digit = 1, result = 0;
    void *arguments[] = {&number, &digit};
    const cudaKernelNodeParams launch = {(void *)append_digit, 1, 1, 0, arguments};
    const cudaMemsetParams clear = {number, 0, 7, 4, 1, 1};
    cudaGraph_t graph, outer;
    cudaGraphNode_t last, first, fill, child, copy;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&last, graph, nullptr, 0, &launch));
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &clear));
    digit = 2;
    OK(cudaGraphAddKernelNode(&first, graph, &fill, 1, &launch));
#if CUDART_VERSION >= 13000
    OK(cudaGraphAddDependencies(graph, &first, &last, nullptr, 1));
#else
    OK(cudaGraphAddDependencies(graph, &first, &last, 1));
#endif
    cudaKernelNodeParams read_back;
    OK(cudaGraphKernelNodeGetParams(last, &read_back));
    EQUAL(*(int *)read_back.kernelParams[1], 1);

    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    const auto run = [&] {
        OK(cudaGraphLaunch(executable, 0));
        OK(cudaDeviceSynchronize());
        return fetch(number);
    };
    EQUAL(run(), 721);
    digit = 3;
    OK(cudaGraphExecKernelNodeSetParams(executable, last, &launch));
    EQUAL(run(), 723);
    cudaGraphExecUpdateResultInfo update;
    OK(cudaGraphKernelNodeSetParams(first, &launch));
    OK(cudaGraphExecUpdate(executable, graph, &update));
    EQUAL(run(), 731);
    OK(cudaGraphNodeSetEnabled(executable, first, 0));
    EQUAL(run(), 71);

    OK(cudaGraphCreate(&outer, 0));
    OK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
    OK(cudaGraphAddMemcpyNode1D(&copy, outer, &child, 1, &result, number, 4, cudaMemcpyDefault));
    FAILS(cudaGraphExecUpdate(executable, outer, &update), cudaErrorGraphExecUpdateFailure);
    OK(cudaGraphInstantiate(&executable, outer));
    run();
    EQUAL(result, 731);
}

CASE(graphs_keep_user_objects_and_can_be_drawn) {
    static std::atomic<bool> destroyed;
    cudaUserObject_t object;
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaGraphExec_t executable;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
    OK(cudaGraphAddEmptyNode(&second, graph, &first, 1));
    OK(cudaGraphDebugDotPrint(graph, "graph.dot", 0));
    EQUAL(system("grep -c -e '->' graph.dot | grep -qx 1"), 0);

    const cudaHostFn_t destroy = [](void *) { destroyed = true; };
    OK(cudaUserObjectCreate(&object, &graph, destroy, 1, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    CHECK(!destroyed);
    OK(cudaGraphExecDestroy(executable));
    for (int i = 0; i < 1000 && !destroyed; i++) usleep(1000);
    CHECK(destroyed);
}

CASE(large_memsets_clear_exactly_their_bytes) {
    const size_t count = 5 << 20;
    int *values = device_ints(count);
    OK(cudaMemset(values, 1, 4 * count));
    OK(cudaMemset(values + 1, 0, 4 * (count - 2)));
    for (size_t i : {size_t{0}, size_t{1}, count / 2, count - 2, count - 1})
        EQUAL(fetch(values + i), i % (count - 1) ? 0 : 0x01010101);
    OK(cudaFree(values));
}

CASE(host_threads) {
    std::vector<std::thread> threads;
    int *values = device_ints(4 * 32);
    for (int t = 0; t < 4; t++)
        threads.emplace_back([=] {
            for (int i = 0; i < 5; i++) add<<<1, 32, 0, cudaStreamPerThread>>>(values + 32 * t, t);
            OK(cudaStreamSynchronize(cudaStreamPerThread));
            EQUAL(cudaSetDevice(-1), cudaErrorInvalidDevice);
        });
    for (std::thread &thread : threads) thread.join();
    OK(cudaGetLastError());
    EQUAL(fetch(values + 127), 15);
}

CASE(forked_children_cannot_use_the_device) {
    OK(cudaFree(nullptr));
    void *memory = nullptr;
    int status = 0;
    if (fork() == 0) _exit(cudaMalloc(&memory, 4));
    wait(&status);
    EQUAL(WEXITSTATUS(status), cudaErrorInitializationError);
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
