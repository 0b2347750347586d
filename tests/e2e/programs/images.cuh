// Seeded arrays for the texture and surface programs.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

struct Random {
    uint64_t state;
    explicit Random(const std::string &name) : state(1) {
        for (char c : name) state = state * 131 + c;
    }
    uint32_t next() {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return state >> 32;
    }
    float between(float low, float high) {
        return low + double(high - low) * (next() >> 12) / 0x1p20;
    }
};

inline void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    printf("failed with %s\n", cudaGetErrorName(status));
    exit(1);
}

inline size_t texel_bytes(const cudaChannelFormatDesc &format) {
    return (format.x + format.y + format.z + format.w) / 8;
}

// Floats are in [-1, 1].
inline std::vector<char> random_texels(Random &random, const cudaChannelFormatDesc &format,
                                       size_t count) {
    std::vector<char> bytes(count * texel_bytes(format));
    for (size_t at = 0; at < bytes.size(); at += format.x / 8) {
        const uint32_t bits = random.next();
        const float single = random.between(-1, 1);
        const __half half = __float2half(single);
        const void *real = format.x == 16 ? static_cast<const void *>(&half) : &single;
        memcpy(&bytes[at], format.f == cudaChannelFormatKindFloat ? real : &bits, format.x / 8);
    }
    return bytes;
}

inline cudaExtent whole_extent(cudaArray_t array, cudaChannelFormatDesc *format) {
    cudaExtent extent;
    require(cudaArrayGetInfo(format, &extent, nullptr, array));
    return {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
}

inline void transfer(cudaArray_t array, void *host, cudaMemcpyKind kind) {
    cudaChannelFormatDesc format;
    cudaMemcpy3DParms copy = {};
    copy.extent = whole_extent(array, &format);
    copy.kind = kind;
    const bool upload = kind == cudaMemcpyHostToDevice;
    (upload ? copy.dstArray : copy.srcArray) = array;
    (upload ? copy.srcPtr : copy.dstPtr) = {host, copy.extent.width * texel_bytes(format),
                                            copy.extent.width, copy.extent.height};
    require(cudaMemcpy3D(&copy));
}

inline std::vector<char> fill_array(Random &random, cudaArray_t array) {
    cudaChannelFormatDesc format;
    const cudaExtent extent = whole_extent(array, &format);
    auto texels = random_texels(random, format, extent.width * extent.height * extent.depth);
    transfer(array, texels.data(), cudaMemcpyHostToDevice);
    return texels;
}

inline cudaResourceDesc resource_of(cudaArray_t array) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    return resource;
}
