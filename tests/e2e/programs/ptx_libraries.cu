// Thrust, and so the CUB kernels beneath it, against the standard library.
// Each input spans several blocks' tiles.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "api_cases.h"

using Host = std::vector<int>;
using Device = thrust::device_vector<int>;

constexpr int kCount = 20011, kValues = 1000;

Host numbers() {
    Host all(kCount);
    for (int i = 0; i < kCount; i++) all[i] = 2654435761U * i * i % kValues;
    return all;
}

bool same(const Device &device, const Host &host) {
    Host copy(host.size());
    thrust::copy_n(device.begin(), copy.size(), copy.begin());
    return copy == host;
}

struct IsOdd {
    __host__ __device__ bool operator()(int value) const { return value & 1; }
};

// On sm_90 this loads its tiles with cp.async.bulk.
CASE(transform_and_reduce) {
    Host host = numbers();
    Device device = host, squares(kCount);
    thrust::transform(device.begin(), device.end(), device.begin(), squares.begin(),
                      cuda::proclaim_copyable_arguments(cuda::std::multiplies<int>()));
    EQUAL(thrust::reduce(device.begin(), device.end()), std::reduce(host.begin(), host.end()));
    for (int &value : host) value *= value;
    CHECK(same(squares, host));
}

CASE(scan) {
    Host host = numbers();
    Device device = host;
    thrust::inclusive_scan(device.begin(), device.end(), device.begin());
    std::partial_sum(host.begin(), host.end(), host.begin());
    CHECK(same(device, host));
}

CASE(selection) {
    Host host = numbers();
    Device device = host, kept(kCount);
    const auto end = thrust::copy_if(device.begin(), device.end(), kept.begin(), IsOdd());
    host.erase(std::stable_partition(host.begin(), host.end(), IsOdd()), host.end());
    EQUAL(end - kept.begin(), host.size());
    CHECK(same(kept, host));
}

CASE(radix_sort) {
    Host host = numbers();
    Device device = host;
    thrust::sort(device.begin(), device.end());
    std::sort(host.begin(), host.end());
    CHECK(same(device, host));
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
