// Calls, branches, address spaces, and what the driver does for kernels.
#include <cassert>
#include <cstdarg>

#include "ptx_cases.cuh"

#define APART __device__ __noinline__

APART int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
APART bool is_odd(int n);
APART bool is_even(int n) { return n == 0 || is_odd(n - one); }
APART bool is_odd(int n) { return n != 0 && is_even(n - one); }

// Each level keeps an array in its frame, and reads its caller's.
APART double nest(int depth, const double *outer) {
    double own[3] = {outer[0] + 1, outer[1] * 2, outer[2]};
    return depth == 0 ? own[one] : nest(depth - 1, own) + own[one - 1];
}

KERNEL_CASE(recursion, 2, 48) {
    const int n = threadIdx.x % 9;
    int a = 0, b = 1;
    for (int i = 0; i < n; i++) b += a, a = b - a;
    EXPECT(fibonacci(n), a);
    EXPECT(is_even(n), n % 2 == 0);
    const double start[3] = {0, 1, 0};
    const int depth = n % 4;
    EXPECT(nest(depth, start), (2 << depth) + depth * (depth + 1) / 2);
}

struct Mixed {
    char tag;
    double weight;
    short parts[5];
};
struct alignas(32) Wide {
    int words[24];
};

APART Mixed reweigh(signed char step, Mixed mixed, bool flip, float4 scale) {
    mixed.tag += step;
    mixed.weight *= flip ? -scale.w : scale.x;
    mixed.parts[one + 3] -= step;
    return mixed;
}
APART Wide reversed(Wide wide) {
    Wide result;
    for (int i = 0; i < 24 * one; i++) result.words[i] = wide.words[23 - i];
    return result;
}
APART signed char narrow(short value) { return value; }
APART long long total(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    long long sum = 0;
    for (int i = 0; i < count; i++)
        sum += i % 2 ? (long long)va_arg(arguments, double) : va_arg(arguments, int);
    va_end(arguments);
    return sum;
}

KERNEL_CASE(arguments, 1, 32) {
    const int lane = threadIdx.x;
    const Mixed mixed = reweigh(-3, {'x', 1.5 * lane, {1, 2, 3, 4, 5}}, lane & 1, {2, 0, 0, 4});
    EXPECT(mixed.tag, 'u');
    EXPECT(mixed.weight, lane & 1 ? -6 * lane : 3 * lane);
    EXPECT(mixed.parts[4], 8);
    Wide wide;
    for (int i = 0; i < 24; i++) wide.words[i] = i * lane;
    EXPECT(reversed(wide).words[lane % 24], (23 - lane % 24) * lane);
    EXPECT(narrow(0x180 + lane), lane - 128);
    EXPECT(total(3 * one, lane, 1e10, -4), lane + 9999999996);
}

APART int negated(int x) { return -x; }
APART int doubled(int x) { return 2 * x; }
__device__ int (*functions[])(int) = {negated, doubled, fibonacci};
__constant__ int (*constant_function)(int) = doubled;

__global__ void apply(int (*function)(int)) {
    EXPECT(function(threadIdx.x), 2 * threadIdx.x);
    EXPECT(constant_function(7), 14);
    const int answers[] = {-6, 12, 8};
    EXPECT(functions[threadIdx.x % 3](6), answers[threadIdx.x % 3]);
    EXPECT(functions[one] == function, true);
}

CASE(function_pointers) {
    int (*function)(int);
    OK(cudaMemcpyFromSymbol(&function, functions, sizeof function, sizeof function));
    apply<<<1, 40>>>(function);
    finish();
}

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Counted {
    int *count;
    __device__ virtual ~Counted() { atomicAdd(count, 1); }
};
struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};
struct Strip : Counted, Shape {
    int length;
    __device__ Strip(int length, int *destroyed) : length(length) { count = destroyed; }
    __device__ int area() const override { return length; }
};

__global__ void make_shapes(Shape **shapes, int *destroyed) {
    const int i = threadIdx.x;
    shapes[i] = i % 4 ? static_cast<Shape *>(new Square(i)) : new Strip(i, destroyed);
}

__global__ void use_shapes(Shape **shapes) {
    const int i = blockDim.x - 1 - threadIdx.x;
    EXPECT(shapes[i]->area(), i % 4 ? i * i : i);
    delete shapes[i];
}

CASE(virtual_calls) {
    Shape **shapes = reinterpret_cast<Shape **>(device_ints(128));
    int *destroyed = device_ints(1);
    make_shapes<<<1, 64>>>(shapes, destroyed);
    use_shapes<<<1, 64>>>(shapes);
    finish();
    EQUAL(fetch(destroyed), 16);
}

KERNEL_CASE(branch_table, 1, 64) {
    int value = 0;
    asm("{ targets: .branchtargets first, second, third, first;\n"
        "brx.idx %1, targets;\n"
        "first: add.s32 %0, %0, 1;\n"
        "second: add.s32 %0, %0, 10; bra done;\n"
        "third: add.s32 %0, %0, 100;\n"
        "done: }"
        : "+r"(value)
        : "r"(threadIdx.x % 4));
    const int answers[] = {11, 10, 100, 11};
    EXPECT(value, answers[threadIdx.x % 4]);
}

KERNEL_CASE(nested_scopes, 1, 32) {
    int value = threadIdx.x;
    asm("{ .reg .b32 t<2>; .reg .pred p; mov.b32 t0, 3;\n"
        "again: { .reg .b32 t0; mov.b32 t0, 2;\n"
        "  again: add.s32 %0, %0, 1; sub.s32 t0, t0, 1; setp.ne.s32 p, t0, 0; @p bra again; }\n"
        "sub.s32 t0, t0, 1; setp.ne.s32 p, t0, 0; @p bra again; }"
        : "+r"(value));
    EXPECT(value, threadIdx.x + 6);
}

__constant__ int constants[32] = {5, 6, 7, 8};
__device__ const int *pointers[] = {constants + 2, &one};
APART int read(const int *pointer) { return *pointer; }
APART void write(int *pointer, int value) { *pointer = value; }
APART int add_one(int *pointer) { return atomicAdd(pointer, 1); }
APART int space_of(const void *pointer) {
    asm volatile("" : "+l"(pointer));
    if (__isShared(pointer) || __isLocal(pointer))
        return __isGlobal(pointer) ? -1 : 1 + int(__isLocal(pointer));
    if (__isConstant(pointer)) return 3;
    return __isGridConstant(pointer) ? 4 : __isGlobal(pointer) - 1;
}

// The lanes of one instruction are in different spaces.
__global__ void touch_spaces(int *global, const __grid_constant__ Wide wide) {
    __shared__ int shared[32];
    const int lane = threadIdx.x, which = lane % 5;
    int local[2];
    int *writable[] = {global + lane, shared + lane, local + one};
    if (which < 3) write(writable[which], 100 + lane);
    const int *pointer = which < 3 ? writable[which] : which == 3 ? constants + 3 : wide.words + 1;
    EXPECT(read(pointer), which < 3 ? 100 + lane : which == 3 ? 8 : 42);
    EXPECT(space_of(pointer), which);
    if (which < 3) {
        EXPECT(add_one(writable[which]), 100 + lane);
        EXPECT(add_one(writable[which]), 101 + lane);
    }
    EXPECT(read(pointers[lane & 1]), lane & 1 ? 1 : 7);
    EXPECT(__cvta_shared_to_generic(shared_offset(shared + lane)), shared + lane);
}

CASE(generic_addresses) {
    touch_spaces<<<1, 32>>>(device_ints(32), Wide{{41, 42}});
    finish();
}

APART int sum_on_stack(int count) {
    int *numbers = static_cast<int *>(alloca(count * sizeof(int)));
    for (int i = 0; i < count; i++) write(numbers + i, i);
    int sum = 0;
    for (int i = 0; i < count; i++) sum += read(numbers + i);
    return sum;
}

KERNEL_CASE(stack_allocation, 1, 32) {
    const int count = threadIdx.x + 1;
    EXPECT(sum_on_stack(count), count * (count - 1) / 2);
}

APART int neighbour(int value) {
    __shared__ int values[64];
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    return values[threadIdx.x ^ 32] + __shfl_xor_sync(~0U, value, 1);
}
APART void leave_if(bool leaves) {
    if (leaves) asm volatile("exit;");
}

KERNEL_CASE(waiting_inside_functions, 2, 64) {
    const int thread = threadIdx.x;
    EXPECT(neighbour(thread), (thread ^ 32) + (thread ^ 1));
    EXPECT(neighbour(-thread), -(thread ^ 32) - (thread ^ 1));
    leave_if(thread % 3 == 0);
    EXPECT(thread % 3 != 0, true);
}

KERNEL_CASE(heap, 4, 64) {
    const int count = 1 + threadIdx.x;
    int *numbers = static_cast<int *>(malloc(count * sizeof(int)));
    assert(numbers);
    EXPECT((uintptr_t)numbers % 16, 0);
    for (int i = 0; i < count; i++) numbers[i] = blockIdx.x + count;
    __syncthreads();
    for (int i = 0; i < count; i++) EXPECT(read(numbers + i), blockIdx.x + count);
    free(numbers);
    free(nullptr);
    if (threadIdx.x > 0) return;
    EXPECT(malloc(one << 30), 0);
    void *aligned = __nv_aligned_device_malloc(100, 512);
    EXPECT(aligned && (uintptr_t)aligned % 512 == 0, true);
    free(aligned);
}

// The maths library's slow paths are calls, with tables in memory.
KERNEL_CASE(mathematics, 1, 32) {
    const double x = 1e15 * (threadIdx.x + one), y = 0.5 + threadIdx.x;
    EXPECT(llrint(1e9 * (sin(x) * sin(x) + cos(x) * cos(x))), 1000000000);
    EXPECT(llrint(1e6 * log(pow(y, 3.5)) / log(y)), 3500000);
    EXPECT(llrint(1e6 * tgamma(y + 1) / tgamma(y) / y), 1000000);
    EXPECT(((__int128)one << 100) / (((__int128)one << 70) + threadIdx.x),
           (1 << 30) - !!threadIdx.x);
}

int main(int argc, char **argv) {
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    return run_cases(argc, argv);
}
