#include "report/advice/remedies.h"

static const char as_in_cuda[] = "";
static const char contiguous_inputs[] =
    "The kernel is PyTorch's, so change its inputs: make them contiguous along the dimension that "
    "it works on (.contiguous(), or another order of dimensions).";
static const char larger_batch[] = "Give the operator more work at a time, such as a larger batch.";
static const char other_layout[] =
    "Triton lays out shared memory itself, mostly to turn a block from one order to another. Avoid "
    "a tl.trans or a reshape, or try other block sizes and num_warps.";
static const char smaller_block[] =
    "The block does not fit in registers. Lower its sizes, or raise num_warps.";

// For CUDA, Triton, Numba and PyTorch's own kernels.
static const char *const texts[REMEDY_COUNT][LANGUAGE_COUNT] = {
    [REMEDY_COALESCE_LOADS] =
        {"Make consecutive threads (threadIdx.x) read consecutive addresses: swap the roles of the "
         "row and column indices, keep a structure of arrays, or give each row a warp. If the "
         "indices come from data, sort them.",
         "Make the block's last axis (its tl.arange) run along the tensor's contiguous dimension, "
         "or make the tensor contiguous that way first. If the indices come from data, sort them.",
         as_in_cuda, contiguous_inputs},
    [REMEDY_WARP_FOR_ROW] =
        {"Each thread goes along a row of its own. Give each row a warp, whose lanes read "
         "consecutive elements and then combine their results with __shfl_down_sync.",
         "Each lane goes along a row of its own. Load blocks that run along the rows, and reduce "
         "over that axis.",
         "Each thread goes along a row of its own. Give each row a warp, whose lanes read "
         "consecutive elements and then combine their results with cuda.shfl_down_sync.",
         contiguous_inputs},
    [REMEDY_COALESCE_STORES] =
        {"Make consecutive threads (threadIdx.x) write consecutive addresses. If the loads need "
         "the other order, as in a transpose, pass a tile through shared memory: read it by rows, "
         "__syncthreads(), and write it by rows.",
         "Store a block whose last axis runs along the output's contiguous dimension. If the loads "
         "need the other order, load a two-dimensional block and turn it with tl.trans.",
         "Make consecutive threads (cuda.threadIdx.x) write consecutive addresses, which is the "
         "last index of an array. If the loads need the other order, pass a tile through "
         "cuda.shared.array, with cuda.syncthreads() between.",
         contiguous_inputs},
    [REMEDY_ALIGN] =
        {"Start each warp's range on a multiple of 32 bytes: pad rows (cudaMallocPitch), or shift "
         "the index and handle the first few elements apart.",
         "Start each block's range on a multiple of 32 bytes: allocate the tensor with its rows "
         "padded to that, pass their stride, and mask the padding.",
         "Start each warp's range on a multiple of 32 bytes: allocate the array with its rows "
         "padded to that, or shift the index and handle the first few elements apart.",
         "Pad the tensor's last dimension to a multiple of 32 bytes, and avoid slices that start "
         "between such multiples."},
    [REMEDY_WHOLE_SECTORS] =
        {"Write whole 32-byte sectors: keep a structure of arrays, store a thread's adjacent "
         "values at once (float4), or gather results in shared memory first.",
         "Write whole 32-byte sectors: store adjacent elements in one tl.store, joining "
         "interleaved parts with tl.join, or keep a tensor for each part.",
         "Write whole 32-byte sectors: keep an array for each field, or gather results in "
         "cuda.shared.array first.",
         contiguous_inputs},
    [REMEDY_ADJACENT_VECTORS] =
        {"These stores are as wide as they can be, but each fills half a sector. Let neighbouring "
         "threads store neighbouring vectors, and a thread's own vectors lie a warp apart.",
         "These stores are as wide as they can be, but each fills half a sector. Make the block's "
         "last axis contiguous in the output, for at least 32 bytes.",
         as_in_cuda, contiguous_inputs},
    [REMEDY_PAD] = {"Spread the lanes over the 32 banks: they go down a column of the tile, so pad "
                    "each row by one element (tile[32][33]).",
                    other_layout,
                    "Spread the lanes over the 32 banks: they go down a column of the tile, so pad "
                    "each row by one element (a shape of (32, 33)).",
                    NULL},
    [REMEDY_SWIZZLE] = {"The tile's rows have room to spare already, and these lanes still meet. "
                        "Lay a warp's lanes along one row or one column, or permute each row's "
                        "elements by its number (column ^ row).",
                        other_layout, as_in_cuda, NULL},
    [REMEDY_SPREAD_VECTORS] =
        {"These are vector accesses, so each eight lanes must cover all 32 banks. Let consecutive "
         "threads take consecutive vectors, or offset each row by one whole vector.",
         other_layout, as_in_cuda, NULL},
    [REMEDY_ADJACENT_WORDS] = {"Spread the lanes over the 32 banks: let consecutive threads take "
                               "consecutive words, or make the stride between them odd. In a "
                               "reduction, halve the step each time, and add s[t + step] to s[t].",
                               other_layout, as_in_cuda, NULL},
    [REMEDY_CONSTANT_INDEXES] =
        {"An array that is indexed at run time cannot stay in registers. Index it with constants "
         "(#pragma unroll), or move it to shared memory.",
         smaller_block,
         "A cuda.local.array that is indexed at run time cannot stay in registers. Use scalars or "
         "loops of a constant length, or move it to cuda.shared.array.",
         NULL},
    [REMEDY_SPILLS] = {"The compiler ran out of registers, or had to keep a variable in memory. "
                       "Allow it more (__launch_bounds__, -maxrregcount), keep fewer values alive "
                       "at once, and index arrays with constants.",
                       smaller_block,
                       "The compiler ran out of registers, or had to keep an array in memory. "
                       "Allow it more (max_registers), or keep fewer values alive at once.",
                       NULL},
    [REMEDY_CHANGE_STRIDE] = {"Change the stride between the lines in use, for instance by padding "
                              "each row by 128 bytes, or pack them together.",
                              as_in_cuda, as_in_cuda, as_in_cuda},
    [REMEDY_SPREAD_TRAFFIC] =
        {"Spread the traffic over more addresses: give blocks their own copies of hot data, let L1 "
         "cache it, or pad a stride that keeps returning to one place.",
         as_in_cuda, as_in_cuda, NULL},
    [REMEDY_FEWER_PAGES] = {"Keep each block within a few 2 MiB pages at a time: tile the loop, "
                            "sort the indices, or pack the data that is used together.",
                            as_in_cuda, as_in_cuda, contiguous_inputs},
    [REMEDY_COMBINE] =
        {"Combine values before they reach global memory: reduce within the warp "
         "(__shfl_down_sync) or in a shared-memory copy, and then add once a block.",
         "Combine values before they reach global memory: reduce the block with tl.sum or "
         "tl.histogram, and make one tl.atomic_add for each result.",
         "Combine values before they reach global memory: reduce within the warp "
         "(cuda.shfl_down_sync) or in a cuda.shared.array, and then add once a block.",
         "Many of its indices name the same element. Sort them and reduce by segments, or add into "
         "several copies and sum those."},
    [REMEDY_MORE_COUNTERS] = {"Reduce within the warp first (__reduce_add_sync, __match_any_sync), "
                              "or keep several copies of the counters.",
                              NULL,
                              "Reduce within the warp first (cuda.shfl_down_sync, "
                              "cuda.match_any_sync), or keep several copies of the counters.",
                              NULL},
    [REMEDY_MORE_LOADS] =
        {"Give the memory system more to do at once: launch more blocks and warps, or unroll so "
         "that several independent loads come before their first use.",
         "Give the memory system more to do at once: launch more programs, or raise the block "
         "size, num_warps or num_stages.",
         as_in_cuda, larger_batch},
    [REMEDY_FLUSH] = {"This skews a benchmark: the time belongs to the writer. To time the kernel "
                      "alone, flush first (--cache-control all); to save the traffic, fuse the two "
                      "or work in pieces that fit in L2.",
                      as_in_cuda, as_in_cuda, as_in_cuda},
    [REMEDY_LOCAL_RESULT] =
        {"Keep the result in a local variable, and store it once after the loop.", as_in_cuda,
         as_in_cuda, NULL},
    [REMEDY_TILE] = {"Keep a tile in shared memory: let the block load it once, __syncthreads(), "
                     "and read it from there.",
                     "Load a two-dimensional block once and use it for many results, with tl.dot "
                     "if it is a product.",
                     "Keep a tile in a cuda.shared.array: let the block load it once, "
                     "cuda.syncthreads(), and read it from there.",
                     NULL},
    [REMEDY_REGISTER_TILE] =
        {"Let each thread compute several results, and keep what they share in registers: first a "
         "column of 8, and then a patch of 8 x 8, for which 16 loads feed 64 multiply-adds.",
         "Raise the block's sizes or lower num_warps, so that each thread has more results.",
         as_in_cuda, NULL},
    [REMEDY_VECTORS] =
        {"Move four adjacent elements at a time, as one vector (uchar4, half2 pairs, float4). If a "
         "thread reads down a column of a tile, store the tile transposed.",
         "Give each thread more adjacent elements, with a larger block or fewer warps, and keep "
         "sizes and strides multiples of 16 so that the compiler can make vectors.",
         "View the array as one of wider elements, and let each thread take a whole word.", NULL},
    [REMEDY_SUM_FIRST] =
        {"Launch fewer blocks, and let each thread add up many elements as it loads them, in a "
         "grid-stride loop. Then finish the last 32 sums with __shfl_down_sync, which needs no "
         "barrier.",
         "Launch fewer programs, add several blocks into one accumulator in a loop, and call "
         "tl.sum once at the end.",
         "Launch fewer blocks, and let each thread add up many elements as it loads them, in steps "
         "of cuda.gridsize(1). Then finish the last 32 sums with cuda.shfl_down_sync.",
         NULL},
    [REMEDY_FLOAT_LITERALS] =
        {"Give every literal an f (0.5f, not 0.5), call the float functions (sqrtf, powf), and "
         "declare no variable double.",
         "Keep the arithmetic in tl.float32: convert float64 tensors and scalars before it, with "
         ".to(tl.float32).",
         "Python's literals and Numba's default floats are float64. Wrap each literal and "
         "accumulator as float32(0.5), and pass scalars as numpy.float32.",
         "Give the operator float32 tensors only: one float64 input promotes the rest."},
    [REMEDY_SINGLE_PRECISION] =
        {"If single precision is enough, use float, or keep double only for the sums that need it.",
         "If single precision is enough, use tl.float32, or keep float64 only for the sums that "
         "need it.",
         "If single precision is enough, use float32 arrays and literals.",
         "If single precision is enough, use float32 tensors. Those from NumPy are float64 unless "
         "you say otherwise."},
    [REMEDY_PACK_LANES] = {"Give neighbouring threads the same path: let consecutive threads take "
                           "the work (index = 2 * step * t, not t % (2 * step) == 0), branch on "
                           "whole warps, or sort the items by their case.",
                           "Choose block sizes that the data fill, so that fewer lanes are masked, "
                           "or sort the items by their case.",
                           as_in_cuda, NULL},
    [REMEDY_CONSTANT_DIVISOR] =
        {"Make the divisor a constant at compile time, as a template argument, or a power of two "
         "that a shift and a mask handle. A two-dimensional grid can spare it altogether.",
         "Make the divisor a tl.constexpr, or take the two indices from two axes of the grid.",
         "Make the divisor a global constant or a power of two, or take the two indices from "
         "cuda.grid(2).",
         NULL},
    [REMEDY_TENSOR_CORES] =
        {"If TF32, FP16 or BF16 inputs are precise enough, multiply tiles with wmma or mma.sync, "
         "or call cuBLAS or CUTLASS. The saving is for inputs of the present size.",
         "Multiply blocks of at least 16 x 16 with tl.dot, on float16 or bfloat16 inputs or with "
         "input_precision=\"tf32\".",
         "Numba cannot reach the tensor cores. If TF32 or FP16 is precise enough, call cuBLAS "
         "through CuPy or PyTorch.",
         "If TF32 or BF16 is precise enough, use torch.autocast or "
         "torch.set_float32_matmul_precision(\"high\")."},
    [REMEDY_MORE_BLOCKS] =
        {"Launch several blocks for each SM, and give each thread less of the loop. If the blocks "
         "then share a result, add their parts with atomics or a second kernel.",
         "Launch several programs for each SM, and give each less of the loop. If they then share "
         "a result, add their parts with tl.atomic_add or a second kernel.",
         as_in_cuda, larger_batch},
    [REMEDY_SPLIT_BLOCKS] =
        {"Use more and smaller blocks, so that every SM gets some, or give each launch more work.",
         "Lower the block size and num_warps, so that every SM gets some programs, or give each "
         "launch more work.",
         as_in_cuda, larger_batch},
    [REMEDY_WHOLE_WAVES] = {"Use smaller blocks, so that the last wave is a smaller part, or "
                            "launch whole waves and share the work out among them.",
                            "Lower the block size, so that the last wave is a smaller part, or "
                            "launch one program for each place and loop over the tiles.",
                            as_in_cuda, NULL},
    [REMEDY_LARGER_BLOCKS] = {"Give a block about 256 threads, and a multiple of 32.",
                              "Raise the block size, and num_warps with it.", as_in_cuda, NULL},
    [REMEDY_LESS_SHARED] =
        {"Ask for less shared memory: only what the kernel uses, smaller tiles, or one buffer for "
         "several phases.",
         "Lower num_stages or the block's sizes, so that a program needs less shared memory.",
         as_in_cuda, NULL},
    [REMEDY_FEWER_REGISTERS] =
        {"Cap the registers with __launch_bounds__(threads, blocks), or keep fewer values alive at "
         "once. Check that no local memory appears.",
         "Lower the block's sizes or raise num_warps, so that each thread holds fewer values.",
         "Cap the registers with cuda.jit(max_registers=...), or keep fewer values alive at once.",
         NULL},
    [REMEDY_FUSE] = {"Do the work of many launches in one: batch independent items in a larger "
                     "grid, or fuse neighbouring kernels. If each needs the last one's result, a "
                     "CUDA graph cuts the overhead.",
                     as_in_cuda, as_in_cuda,
                     "Batch the tensors, fuse the operators with torch.compile, or replay them as "
                     "a CUDA graph."},
};

const char *remedy_text(Remedy remedy, Language language) {
    return texts[remedy][texts[remedy][language] == as_in_cuda ? LANGUAGE_CUDA : language];
}
