// Samples seeded textures in every way, and prints a line for each. textures.expected holds what an
// H100 prints. An argument sets the samples in a line, and also prints where they were taken.
#include "images.cuh"

enum Fetch {
    FETCH_1D,
    TEX_1D,
    TEX_2D,
    TEX_3D,
    LAYERED_1D,
    LAYERED_2D,
    CUBE,
    LAYERED_CUBE,
    LOD_1D,
    LOD_2D,
    LOD_3D,
    LOD_LAYERED_2D,
    LOD_CUBE,
    GRAD_1D,
    GRAD_2D,
    GRAD_3D,
    GRAD_CUBE,
    GATHER_RED,
    GATHER_BLUE,
    GATHER_CUBE,
    OFFSET_2D,
    WHOLE_2D,
    HALVES_2D,
    QUERY,
};

struct Sample {
    float x, y, z, lod;
    int layer;
    float4 dx, dy;
};

#define INTO(v) "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)

__device__ float4 fetch_by_ptx(Fetch fetch, cudaTextureObject_t t, const Sample &s) {
    float4 v = {};
    int q[4];
    __half2 halves[2];
    switch (fetch) {
        case GATHER_CUBE:
            asm("tld4.g.cube.v4.f32.f32 {%0,%1,%2,%3}, [%4, {%5,%6,%7,%7}];"
                : INTO(v)
                : "l"(t), "f"(s.x), "f"(s.y), "f"(s.z));
            return v;
        case OFFSET_2D:
            asm("tex.2d.v4.f32.f32 {%0,%1,%2,%3}, [%4, {%5,%6}], {%7,%8};"
                : INTO(v)
                : "l"(t), "f"(s.x), "f"(s.y), "r"(s.layer - 2), "r"(1));
            return v;
        case WHOLE_2D:
            asm("tex.2d.v4.f32.s32 {%0,%1,%2,%3}, [%4, {%5,%6}];"
                : INTO(v)
                : "l"(t), "r"(int(floorf(s.x))), "r"(int(floorf(s.y))));
            return v;
        case HALVES_2D:
            asm("tex.2d.v2.f16x2.f32 {%0,%1}, [%2, {%3,%4}];"
                : "=r"(q[0]), "=r"(q[1])
                : "l"(t), "f"(s.x), "f"(s.y));
            memcpy(halves, q, sizeof halves);
            return {halves[0].x, halves[0].y, halves[1].x, halves[1].y};
        default:
            asm("txq.width.b32 %0, [%4]; txq.height.b32 %1, [%4]; txq.depth.b32 %2, [%4];"
                "txq.level.width.b32 %3, [%4], %5;"
                : "=r"(q[0]), "=r"(q[1]), "=r"(q[2]), "=r"(q[3])
                : "l"(t), "r"(0));
            return make_float4(q[0], q[1], q[2], q[3]);
    }
}

__device__ float4 fetch_real(Fetch fetch, cudaTextureObject_t t, const Sample &s) {
    switch (fetch) {
        case FETCH_1D: return tex1Dfetch<float4>(t, int(floorf(s.x)));
        case TEX_1D: return tex1D<float4>(t, s.x);
        case TEX_2D: return tex2D<float4>(t, s.x, s.y);
        case TEX_3D: return tex3D<float4>(t, s.x, s.y, s.z);
        case LAYERED_1D: return tex1DLayered<float4>(t, s.x, s.layer);
        case LAYERED_2D: return tex2DLayered<float4>(t, s.x, s.y, s.layer);
        case CUBE: return texCubemap<float4>(t, s.x, s.y, s.z);
        case LAYERED_CUBE: return texCubemapLayered<float4>(t, s.x, s.y, s.z, s.layer);
        case LOD_1D: return tex1DLod<float4>(t, s.x, s.lod);
        case LOD_2D: return tex2DLod<float4>(t, s.x, s.y, s.lod);
        case LOD_3D: return tex3DLod<float4>(t, s.x, s.y, s.z, s.lod);
        case LOD_LAYERED_2D: return tex2DLayeredLod<float4>(t, s.x, s.y, s.layer, s.lod);
        case LOD_CUBE: return texCubemapLod<float4>(t, s.x, s.y, s.z, s.lod);
        case GRAD_1D: return tex1DGrad<float4>(t, s.x, s.dx.x, s.dy.x);
        case GRAD_2D: return tex2DGrad<float4>(t, s.x, s.y, {s.dx.x, s.dx.y}, {s.dy.x, s.dy.y});
        case GRAD_3D: return tex3DGrad<float4>(t, s.x, s.y, s.z, s.dx, s.dy);
        case GRAD_CUBE: return texCubemapGrad<float4>(t, s.x, s.y, s.z, s.dx, s.dy);
        case GATHER_RED: return tex2Dgather<float4>(t, s.x, s.y, 0);
        case GATHER_BLUE: return tex2Dgather<float4>(t, s.x, s.y, 2);
        default: return fetch_by_ptx(fetch, t, s);
    }
}

__global__ void sample_reals(Fetch fetch, cudaTextureObject_t t, const Sample *samples,
                             float4 *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = fetch_real(fetch, t, samples[i]);
}

__global__ void sample_integers(Fetch fetch, cudaTextureObject_t t, const Sample *samples,
                                int4 *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Sample s = samples[i];
    out[i] = fetch == FETCH_1D ? tex1Dfetch<int4>(t, int(floorf(s.x))) : tex2D<int4>(t, s.x, s.y);
}

constexpr int kBlock = 8;
int sample_count = kBlock;
bool verbose;

enum Content { NOISE, ONE_HOT, LEVEL_NUMBER };
enum Storage { ARRAY, MIPMAP, LINEAR, PITCHED };

struct Case {
    std::string name;
    Fetch fetch = TEX_2D;
    cudaExtent extent = {7, 5, 0};
    unsigned flags = 0;
    Storage storage = ARRAY;
    Content content = NOISE;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaTextureDesc sampler = {};
    cudaResourceViewDesc view = {};
};

// ONE_HOT gives each texel of a 2 x 2 square in the first slice a channel, to show its weight.
void paint(const Case &c, Random &random, cudaArray_t array, int level) {
    std::vector<char> bytes = fill_array(random, array);
    for (size_t i = 0; verbose && c.content == NOISE && i < bytes.size(); i++)
        printf("%s%02x%s", i ? "" : "texels ", uint8_t(bytes[i]), i + 1 < bytes.size() ? "" : "\n");
    if (c.content == NOISE) return;
    std::vector<float> values(bytes.size() / sizeof(float), c.content == ONE_HOT ? 0 : level);
    for (size_t i = 0; c.content == ONE_HOT && i < 4 && i * 5 < values.size(); i++)
        values[i * 5] = 1;
    transfer(array, values.data(), cudaMemcpyHostToDevice);
}

cudaResourceDesc make_memory(const Case &c, Random &random) {
    const size_t row = c.extent.width * texel_bytes(c.format),
                 rows = std::max<size_t>(c.extent.height, 1);
    const std::vector<char> bytes = random_texels(random, c.format, c.extent.width * rows);
    void *memory;
    size_t pitch;
    require(cudaMallocPitch(&memory, &pitch, row, rows));
    require(cudaMemcpy2D(memory, pitch, bytes.data(), row, row, rows, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {};
    resource.resType = c.storage == LINEAR ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
    if (c.storage == LINEAR)
        resource.res.linear = {memory, c.format, row};
    else
        resource.res.pitch2D = {memory, c.format, c.extent.width, rows, pitch};
    return resource;
}

cudaResourceDesc make_resource(const Case &c, Random &random) {
    constexpr int kLevels = 4;
    cudaArray_t array;
    if (c.storage == LINEAR || c.storage == PITCHED) return make_memory(c, random);
    if (c.storage == ARRAY) {
        require(cudaMalloc3DArray(&array, &c.format, c.extent, c.flags));
        paint(c, random, array, 0);
        return resource_of(array);
    }
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeMipmappedArray;
    require(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &c.format, c.extent, kLevels,
                                     c.flags));
    for (int level = 0; level < kLevels; level++) {
        require(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        paint(c, random, array, level);
    }
    return resource;
}

// Every other sample is inside the texture, and every fourth is on a quarter of a texel.
Sample make_sample(const Case &c, Random &random, int index) {
    const auto place = [&](size_t size) {
        if (c.flags & cudaArrayCubemap) return random.between(-1, 1);
        const float texels = std::max<size_t>(size, 1);
        const float at = texels * (index % 2 ? random.between(-1.25, 2.25) : random.between(0, 1));
        const float snapped = index % 8 < 2 ? int(at * 4) / 4.0f : at;
        return c.sampler.normalizedCoords ? snapped / texels : snapped;
    };
    const float reach = index % 2 ? 0.5 : 0.2;
    const auto slope = [&] { return random.between(-reach, reach); };
    return {place(c.extent.width),         place(c.extent.height),
            place(c.extent.depth),         random.between(-0.5, 4),
            int(random.next() % 5) - 1,    {slope(), slope(), slope(), 0},
            {slope(), slope(), slope(), 0}};
}

void run(const Case &c) {
    static Sample *samples;
    static float4 *out;
    if (!samples) require(cudaMallocManaged(&samples, sample_count * sizeof *samples));
    if (!out) require(cudaMallocManaged(&out, sample_count * sizeof *out));
    Random random(c.name);
    const cudaResourceDesc resource = make_resource(c, random);
    cudaTextureObject_t texture;
    const cudaError_t status =
        cudaCreateTextureObject(&texture, &resource, &c.sampler, c.view.width ? &c.view : nullptr);
    if (status != cudaSuccess) {
        printf("%s: %s\n", c.name.c_str(), cudaGetErrorName(cudaGetLastError()));
        return;
    }
    for (int i = 0; i < sample_count; i++) {
        const Sample &s = samples[i] = make_sample(c, random, i);
        if (verbose)
            printf("at %.9g %.9g %.9g %.9g %d %.9g %.9g %.9g %.9g %.9g %.9g\n", s.x, s.y, s.z,
                   s.lod, s.layer, s.dx.x, s.dx.y, s.dx.z, s.dy.x, s.dy.y, s.dy.z);
    }
    const bool whole = c.format.f <= cudaChannelFormatKindUnsigned &&
                       c.view.format != cudaResViewFormatFloat1 &&
                       (c.sampler.readMode == cudaReadModeElementType || c.format.x == 32);
    if (whole)
        sample_integers<<<sample_count / kBlock, kBlock>>>(c.fetch, texture, samples, (int4 *)out);
    else
        sample_reals<<<sample_count / kBlock, kBlock>>>(c.fetch, texture, samples, out);
    require(cudaDeviceSynchronize());
    printf("%s:", c.name.c_str());
    for (int i = 0; i < sample_count * 4; i++)
        whole ? printf(" %d", ((int *)out)[i]) : printf(" %.9g", ((float *)out)[i]);
    printf("\n");
    require(cudaDestroyTextureObject(texture));
}

Case named(Case c, const std::string &suffix) {
    c.name += " " + suffix;
    return c;
}

void with_filters(Case c) {
    run(named(c, "point"));
    c.sampler.filterMode = cudaFilterModeLinear;
    run(named(c, "linear"));
}

void with_addressing(Case c) {
    const char *const modes[] = {"wrap", "clamp", "mirror", "border"};
    for (int mode = 0; mode < 4; mode++)
        for (int normalized = 0; normalized < 2; normalized++) {
            std::fill_n(c.sampler.addressMode, 3, cudaTextureAddressMode(mode));
            c.sampler.borderColor[0] = 0.3f;
            c.sampler.borderColor[1] = -2;
            c.sampler.normalizedCoords = normalized;
            with_filters(named(c, std::string(modes[mode]) + (normalized ? " normalized" : "")));
        }
}

void geometries() {
    const auto four = cudaCreateChannelDesc<float4>();
    with_addressing({"1d", TEX_1D, {7, 0, 0}});
    with_addressing({"2d"});
    with_addressing({"3d", TEX_3D, {4, 3, 5}});
    with_addressing({"pitched", TEX_2D, {8, 4, 0}, 0, PITCHED});
    with_addressing({"gather", GATHER_RED, {7, 5, 0}, cudaArrayTextureGather});
    with_addressing({"whole", WHOLE_2D});
    with_addressing({"fetch", FETCH_1D, {9, 0, 0}, 0, LINEAR});
    with_addressing({"cube", CUBE, {4, 4, 6}, cudaArrayCubemap});
    with_filters({"layered 1d", LAYERED_1D, {7, 0, 3}, cudaArrayLayered});
    with_filters({"layered 2d", LAYERED_2D, {7, 5, 3}, cudaArrayLayered});
    with_filters({"layered cube", LAYERED_CUBE, {4, 4, 18}, cudaArrayCubemap | cudaArrayLayered});
    with_filters({"1d of 2d", TEX_1D});
    with_filters({"2d of 1d", TEX_2D, {7, 0, 0}});
    with_filters({"offset", OFFSET_2D});
    with_filters({"halves", HALVES_2D, {7, 5, 0}, 0, ARRAY, NOISE, four});
    with_filters({"weights 1d", TEX_1D, {2, 0, 0}, 0, ARRAY, ONE_HOT, four});
    with_filters({"weights 2d", TEX_2D, {2, 2, 0}, 0, ARRAY, ONE_HOT, four});
    with_filters({"weights 3d", TEX_3D, {2, 2, 2}, 0, ARRAY, ONE_HOT, four});
    run({"gather blue", GATHER_BLUE, {7, 5, 0}, cudaArrayTextureGather, ARRAY, NOISE, four});
    run({"gather cube", GATHER_CUBE, {4, 4, 6}, cudaArrayCubemap, ARRAY, NOISE, four});
    Case seamless = {"seamless cube", CUBE, {4, 4, 6}, cudaArrayCubemap};
    seamless.sampler.seamlessCubemap = 1;
    with_filters(seamless);
    run({"query 2d", QUERY});
    run({"query 3d", QUERY, {4, 3, 5}});
    run({"query layered", QUERY, {7, 5, 3}, cudaArrayLayered});
    run({"query cube", QUERY, {4, 4, 6}, cudaArrayCubemap});
    run({"query linear", QUERY, {9, 0, 0}, 0, LINEAR});
}

void formats() {
    for (int kind = 0; kind < 3; kind++)
        for (int bits = kind == cudaChannelFormatKindFloat ? 16 : 8; bits <= 32; bits *= 2)
            for (int channels = 1; channels <= 4; channels *= 2) {
                Case c = {"suf"[kind] + std::to_string(bits) + "x" + std::to_string(channels)};
                c.format = {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                            channels > 2 ? bits : 0, cudaChannelFormatKind(kind)};
                c.sampler.addressMode[0] = cudaAddressModeBorder;
                std::fill_n(c.sampler.borderColor, 4, channels == 2 ? 0.3f : 0);
                with_filters(c);
                c.sampler.readMode = cudaReadModeNormalizedFloat;
                with_filters(named(c, "scaled"));
                c.fetch = FETCH_1D, c.extent = {9, 0, 0}, c.storage = LINEAR;
                run(named(c, "scaled fetch"));
            }
    Case c = {"srgb"};
    c.format = cudaCreateChannelDesc<uchar4>();
    c.sampler.readMode = cudaReadModeNormalizedFloat;
    c.sampler.sRGB = 1;
    with_filters(c);
    c = {"unorm"};
    c.format = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized8X2>();
    c.sampler.readMode = cudaReadModeNormalizedFloat;
    with_filters(c);
}

void with_levels(Case c) {
    c.storage = MIPMAP;
    c.sampler.normalizedCoords = 1;
    c.sampler.maxMipmapLevelClamp = 3;
    // For a cubemap's gradients only the level is checked: it is too rough for the texels to match.
    const bool shows_texels = c.fetch != GRAD_CUBE;
    if (shows_texels) with_filters(named(c, "nearest level"));
    c.sampler.mipmapFilterMode = cudaFilterModeLinear;
    if (shows_texels) with_filters(named(c, "blended"));
    c.content = LEVEL_NUMBER;
    run(named(c, "level"));
    c.sampler.disableTrilinearOptimization = 1;
    run(named(c, "exact level"));
    c.sampler.mipmapLevelBias = 0.3f;
    c.sampler.minMipmapLevelClamp = 0.6f;
    c.sampler.maxMipmapLevelClamp = 2.2f;
    run(named(c, "biased level"));
}

void mipmaps() {
    with_levels({"base", TEX_2D, {16, 12, 0}});
    with_levels({"lod 1d", LOD_1D, {19, 0, 0}});
    with_levels({"lod 2d", LOD_2D, {16, 12, 0}});
    with_levels({"lod 3d", LOD_3D, {8, 8, 9}});
    with_levels({"lod layered", LOD_LAYERED_2D, {8, 8, 3}, cudaArrayLayered});
    with_levels({"lod cube", LOD_CUBE, {8, 8, 6}, cudaArrayCubemap});
    with_levels({"grad 1d", GRAD_1D, {19, 0, 0}});
    with_levels({"grad 2d", GRAD_2D, {16, 12, 0}});
    with_levels({"grad 3d", GRAD_3D, {8, 8, 9}});
    with_levels({"grad cube", GRAD_CUBE, {8, 8, 6}, cudaArrayCubemap});
    Case c = {"view of levels and layers", LOD_LAYERED_2D, {8, 8, 3}, cudaArrayLayered};
    c.view = {cudaResViewFormatFloat1, 8, 8, 3, 1, 2, 1, 2};
    with_levels(c);
}

int main(int argc, char **argv) {
    verbose = argc > 1;
    if (verbose) sample_count = atoi(argv[1]);
    geometries();
    formats();
    mipmaps();
}
