// Reads and writes surfaces, and copies to and from arrays. surfaces.expected holds what an H100
// prints.
#include "images.cuh"

enum Geometry { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES };

// x counts bytes, and z is a slice, a layer or a face.
template <typename T, cudaSurfaceBoundaryMode mode>
__device__ void exchange(Geometry geometry, cudaSurfaceObject_t from, cudaSurfaceObject_t to, int x,
                         int y, int z, bool write, T *value) {
#define EITHER(kind, ...) \
    write ? kind##write(*value, to, __VA_ARGS__, mode) : kind##read(value, from, __VA_ARGS__, mode)
    switch (geometry) {
        case LINE: return EITHER(surf1D, x);
        case PLANE: return EITHER(surf2D, x, y);
        case VOLUME: return EITHER(surf3D, x, y, z);
        case LINES: return EITHER(surf1DLayered, x, z);
        case PLANES: return EITHER(surf2DLayered, x, y, z);
        case CUBE: return EITHER(surfCubemap, x, y, z);
        case CUBES: return EITHER(surfCubemapLayered, x, y, z);
    }
}

// Each thread is at its own index less one, so that the outermost are off the surface. What they
// write depends only on where it is clamped to.
template <typename T, cudaSurfaceBoundaryMode mode>
__global__ void copy_surface(Geometry geometry, cudaSurfaceObject_t from, cudaSurfaceObject_t to,
                             int3 margin, T *seen) {
    const int x = (int(threadIdx.x) - margin.x) * int(sizeof(T));
    const int y = int(threadIdx.y) - margin.y, z = int(blockIdx.x) - margin.z;
    T *value = &seen[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
    exchange<T, mode>(geometry, from, to, x, y, z, false, value);
    exchange<T, mode>(geometry, from, to, x, y, z, true, value);
}

__global__ void reduce_and_query(cudaSurfaceObject_t surface, int *sizes) {
    const int x = threadIdx.x % 4 * 4, y = threadIdx.x / 4 % 3, value = threadIdx.x * 77777777;
    if (y == 0)
        asm volatile("sured.b.add.2d.u32.trap [%0, {%1,%2}], %3;" ::"l"(surface), "r"(x), "r"(y),
                     "r"(value));
    if (y == 1)
        asm volatile("sured.b.min.2d.s32.clamp [%0, {%1,%2}], %3;" ::"l"(surface), "r"(x), "r"(y),
                     "r"(value));
    if (y == 2)
        asm volatile("sured.b.or.2d.b32.zero [%0, {%1,%2}], %3;" ::"l"(surface), "r"(x * 3), "r"(y),
                     "r"(value));
    asm volatile("sured.p.add.2d.b32.trap [%0, {%1,%2}], %3;" ::"l"(surface), "r"(x / 4), "r"(3),
                 "r"(value));
    asm("suq.width.b32 %0, [%2]; suq.height.b32 %1, [%2];"
        : "=r"(sizes[0]), "=r"(sizes[1])
        : "l"(surface));
}

__global__ void store_formatted(cudaSurfaceObject_t surface, bool real) {
    const int i = threadIdx.x, whole = (i - 9) * 37, x = i % 6, y = i / 6;
    const int value = real ? __float_as_int(whole / 300.0f) : whole;
    asm volatile("sust.p.2d.v4.b32.trap [%0, {%1,%2}], {%3,%4,%3,%4};" ::"l"(surface), "r"(x),
                 "r"(y), "r"(value), "r"(0));
}

__global__ void read_outside(cudaSurfaceObject_t surface, int *out) {
    surf2Dread(out, surface, 4000, 0, cudaBoundaryModeTrap);
}

void show(const std::string &name, const void *data, size_t bytes) {
    uint32_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ static_cast<const uint8_t *>(data)[i]) * 16777619;
    printf("%s %08x\n", name.c_str(), hash);
    for (size_t i = 0; getenv("VERBOSE") && i < bytes; i++)
        printf("%02x%s", static_cast<const uint8_t *>(data)[i], i + 1 < bytes ? "" : "\n");
}

struct Surface {
    cudaArray_t array;
    cudaSurfaceObject_t object;
    std::vector<char> bytes;

    Surface(const std::string &name, cudaChannelFormatDesc format, cudaExtent extent,
            unsigned flags = 0) {
        Random random(name);
        require(cudaMalloc3DArray(&array, &format, extent, flags | cudaArraySurfaceLoadStore));
        bytes = fill_array(random, array);
        const cudaResourceDesc resource = resource_of(array);
        require(cudaCreateSurfaceObject(&object, &resource));
    }
    ~Surface() {
        cudaDestroySurfaceObject(object);
        cudaFreeArray(array);
    }
    void show(const std::string &name) {
        transfer(array, bytes.data(), cudaMemcpyDeviceToHost);
        ::show(name, bytes.data(), bytes.size());
    }
};

void *scratch;

template <typename T, cudaSurfaceBoundaryMode mode, typename Texel = T>
void copy(std::string name, Geometry geometry, cudaExtent extent, unsigned flags) {
    name += " of " + std::to_string(sizeof(T)) + " bytes, mode " + std::to_string(mode);
    Surface from(name, cudaCreateChannelDesc<Texel>(), extent, flags);
    Surface to("", cudaCreateChannelDesc<Texel>(), extent, flags);
    const int outside = mode != cudaBoundaryModeTrap;
    const int3 margin = {outside, extent.height ? outside : 0, geometry == VOLUME ? outside : 0};
    const dim3 block(extent.width * sizeof(Texel) / sizeof(T) + 2 * margin.x,
                     std::max<int>(extent.height, 1) + 2 * margin.y);
    const int blocks = std::max<int>(extent.depth, 1) + 2 * margin.z;
    copy_surface<T, mode>
        <<<blocks, block>>>(geometry, from.object, to.object, margin, (T *)scratch);
    require(cudaDeviceSynchronize());
    show(name + " reads", scratch, sizeof(T) * block.x * block.y * blocks);
    to.show(name + " writes");
}

template <typename T, cudaSurfaceBoundaryMode mode>
void geometries() {
    copy<T, mode>("1d", LINE, {6, 0, 0}, 0);
    copy<T, mode>("2d", PLANE, {6, 4, 0}, 0);
    copy<T, mode>("3d", VOLUME, {6, 4, 3}, 0);
    copy<T, mode>("layered 1d", LINES, {6, 0, 3}, cudaArrayLayered);
    copy<T, mode>("layered 2d", PLANES, {6, 4, 3}, cudaArrayLayered);
    copy<T, mode>("cube", CUBE, {4, 4, 6}, cudaArrayCubemap);
    copy<T, mode>("layered cube", CUBES, {4, 4, 12}, cudaArrayCubemap | cudaArrayLayered);
}

void formatted(const char *name, cudaChannelFormatDesc format) {
    Surface surface(name, format, {6, 4, 0});
    store_formatted<<<1, 24>>>(surface.object, format.f >= cudaChannelFormatKindFloat);
    surface.show(name);
}

void copies() {
    Surface a("a", cudaCreateChannelDesc<int>(), {6, 4, 0}),
        b("b", cudaCreateChannelDesc<int>(), {6, 4, 0});
    int host[24];
    for (int i = 0; i < 24; i++) host[i] = i;
    require(cudaMemcpy2DToArray(a.array, 4, 1, host, 16, 12, 2, cudaMemcpyHostToDevice));
    a.show("cudaMemcpy2DToArray");
    require(cudaMemcpy2DArrayToArray(b.array, 8, 2, a.array, 0, 0, 16, 2));
    b.show("cudaMemcpy2DArrayToArray");
    require(cudaMemcpy2DFromArray(host, 24, b.array, 4, 1, 20, 3, cudaMemcpyDeviceToHost));
    show("cudaMemcpy2DFromArray", host, sizeof host);
    require(cudaMemcpyToArray(a.array, 8, 0, host, 60, cudaMemcpyHostToDevice));
    a.show("cudaMemcpyToArray");
    require(cudaMemcpyArrayToArray(b.array, 4, 1, a.array, 12, 0, 64));
    b.show("cudaMemcpyArrayToArray");
    require(cudaMemcpyFromArray(host, b.array, 16, 1, 44, cudaMemcpyDeviceToHost));
    show("cudaMemcpyFromArray", host, sizeof host);
    printf("copy past the edge %d\n",
           cudaMemcpy2DToArray(a.array, 16, 0, host, 12, 12, 1, cudaMemcpyHostToDevice));
    printf("copy past the end %d\n",
           cudaMemcpyToArray(a.array, 0, 3, host, 28, cudaMemcpyHostToDevice));
}

void refusals() {
    const auto allocate = [](const char *name, cudaChannelFormatDesc format, cudaExtent extent,
                             unsigned flags) {
        cudaArray_t array;
        printf("%s %d\n", name, cudaMalloc3DArray(&array, &format, extent, flags));
    };
    const auto one = cudaCreateChannelDesc<float>();
    allocate("three channels", {8, 8, 8, 0, cudaChannelFormatKindUnsigned}, {4, 4, 0}, 0);
    allocate("unequal channels", {8, 16, 0, 0, cudaChannelFormatKindUnsigned}, {4, 4, 0}, 0);
    allocate("8-bit floats", {8, 0, 0, 0, cudaChannelFormatKindFloat}, {4, 4, 0}, 0);
    allocate("no width", one, {0, 4, 0}, 0);
    allocate("depth without height", one, {4, 0, 4}, 0);
    allocate("too wide", one, {1 << 20, 4, 0}, 0);
    allocate("oblong cube", one, {4, 5, 6}, cudaArrayCubemap);
    allocate("five faces", one, {4, 4, 5}, cudaArrayCubemap);
    allocate("no layers", one, {4, 4, 0}, cudaArrayLayered);
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    require(cudaMallocMipmappedArray(&mipmap, &one, {9, 4, 0}, 20));
    printf("last level %d\n", cudaGetMipmappedArrayLevel(&level, mipmap, 3));
    printf("past the last level %d\n", cudaGetMipmappedArrayLevel(&level, mipmap, 4));
    printf("free a mipmap %d\n", cudaFreeMipmappedArray(mipmap));
    printf("free no array %d\n", cudaFreeArray(nullptr));
    cudaGetLastError();
}

int main() {
    require(cudaMallocManaged(&scratch, 1 << 16));
    geometries<int, cudaBoundaryModeTrap>();
    geometries<uchar2, cudaBoundaryModeClamp>();
    geometries<float4, cudaBoundaryModeZero>();
    copy<char, cudaBoundaryModeZero>("2d", PLANE, {6, 4, 0}, 0);
    copy<ushort4, cudaBoundaryModeClamp>("2d", PLANE, {6, 4, 0}, 0);
    copy<char, cudaBoundaryModeTrap, uchar4>("parts of texels", PLANE, {6, 4, 0}, 0);
    copies();
    refusals();
    Surface surface("reductions", cudaCreateChannelDesc<int>(), {6, 4, 0});
    int *sizes = static_cast<int *>(scratch);
    reduce_and_query<<<1, 64>>>(surface.object, sizes);
    surface.show("reductions");
    printf("size %d x %d\n", sizes[0], sizes[1]);
    formatted("formatted u8", cudaCreateChannelDesc<uchar4>());
    formatted("formatted s8", cudaCreateChannelDesc<char2>());
    formatted("formatted half", cudaCreateChannelDescHalf4());
    formatted("formatted float", cudaCreateChannelDesc<float>());
    formatted("formatted unorm",
              cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized8X4>());
    read_outside<<<1, 1>>>(surface.object, sizes);
    printf("trap %d\n", cudaDeviceSynchronize());
}
