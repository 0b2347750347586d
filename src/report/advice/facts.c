#include "report/advice/facts.h"

#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "report/figure.h"
#include "report/text/callers.h"

enum { DIVISION_INSTRUCTIONS = 17, DIVISION_REACH = 48, USUAL_SHARED_BYTES = 48 * KIB };

// Triton's kernels have plain names, and Numba's mangled ones that tell of its arrays.
static Language language_of(const Summary *summary) {
    const ProfileKernel *kernel = summary->kernel;
    const SourcePlace *place = kernel_first_place(kernel);
    const char *extension = place ? strrchr(place->file, '.') : NULL;
    const bool is_mangled = strncmp(kernel->symbol, "_Z", 2) == 0;
    if (is_mangled && strstr(kernel->symbol, "B2v") && strstr(kernel->symbol, "5ArrayI"))
        return LANGUAGE_NUMBA;
    if (extension && strcmp(extension, ".py") == 0)
        return is_mangled ? LANGUAGE_NUMBA : LANGUAGE_TRITON;
    return kernel_is_prebuilt(kernel, kernel_caller(summary->profile, kernel)) ? LANGUAGE_PREBUILT
                                                                               : LANGUAGE_CUDA;
}

// The compiler interleaves a division with other work, but keeps its line.
static void mark_division(const Summary *summary, uint32_t first, bool *divides) {
    const ProfileKernel *kernel = summary->kernel;
    const uint64_t times = summary->sites[first].counts[COUNT_INSTRUCTIONS];
    const uint32_t end = min_u32(first + DIVISION_REACH, kernel->site_count);
    uint32_t marked = 0;
    for (uint32_t i = first; i < end && marked < DIVISION_INSTRUCTIONS; i++) {
        const Traits *traits = &kernel->sites[i].traits;
        const bool on_line =
            !kernel->sites[i].place || summary->site_lines[i] == summary->site_lines[first];
        if (i > first && (divides[i] || !on_line || traits->kind != MIX_OTHER || traits->bytes ||
                          summary->sites[i].counts[COUNT_INSTRUCTIONS] != times))
            continue;
        divides[i] = true;
        marked += traits->issues;
    }
}

static void add_site(Facts *facts, const Summary *summary, uint32_t site) {
    const Traits *traits = &summary->kernel->sites[site].traits;
    const uint64_t *counts = summary->sites[site].counts;
    const double lanes = (double)counts_enabled_lanes(counts), bytes = lanes * traits->bytes;
    const uint64_t global =
        counts[COUNT_GLOBAL_LOAD_REQUESTS] + counts[COUNT_GLOBAL_STORE_REQUESTS];
    facts->most_turns = fmax(facts->most_turns, share_of((double)global, facts->warps));
    if (counts[COUNT_GLOBAL_LOAD_REQUESTS]) {
        if (facts->global_loads == 0) facts->first_load = site;
        facts->global_loads += lanes;
        facts->global_bytes += bytes;
        facts->buffer_bytes[summary->site_buffers[site]] += bytes;
        facts->widest_global_load = max_u32(facts->widest_global_load, traits->bytes);
    } else if (counts_l1_requests(counts)) {
        facts->global_stores += lanes;
    }
    if (counts[COUNT_GLOBAL_STORE_REQUESTS])
        facts->stored_bytes[summary->site_buffers[site]] += (double)counts[COUNT_USED_BYTES];
    if (counts[COUNT_SHARED_LOAD_REQUESTS]) facts->shared_load_bytes += bytes;
    if (counts[COUNT_SHARED_STORE_REQUESTS]) facts->shared_store_bytes += bytes;
    if (traits->pipe == PIPE_SHUFFLE && traits->units)
        facts->shuffles += (double)counts[COUNT_INSTRUCTIONS];
}

static double missed_bytes(const Summary *summary, uint32_t buffer) {
    const uint64_t *counts = summary->buffers[buffer].counts;
    return ((double)counts[COUNT_GLOBAL_LOAD_SECTORS] - (double)counts[COUNT_GLOBAL_LOAD_HITS]) *
           SECTOR_BYTES;
}

// A block has in common what L1 served again, or else all of a buffer that shared memory can hold.
double buffer_rereads(const Summary *summary, const Facts *facts, uint32_t buffer) {
    const double bytes = (double)summary->kernel->buffers.items[buffer].bytes;
    const double copied =
        bytes > 0 && bytes <= USUAL_SHARED_BYTES ? bytes * facts->blocks : INFINITY;
    return share_of(facts->buffer_bytes[buffer], fmin(missed_bytes(summary, buffer), copied));
}

// Unlike a filter, or a product with a vector, it uses each element of two inputs many times.
static bool multiplies_matrices(const Summary *summary, const Facts *facts) {
    enum { USES_OF_TWO = 24, USES_OF_ONE = 128 };
    double words = 0;
    unsigned inputs = 0;
    for (uint32_t i = 1; i < summary->kernel->buffers.count; i++) {
        const double bytes =
            (double)summary->kernel->buffers.items[i].bytes * (double)summary->launches;
        if (20 * facts->buffer_bytes[i] < facts->global_bytes) continue;
        words += fmin(missed_bytes(summary, i), bytes) / sizeof(float);
        inputs++;
    }
    return inputs && facts->multiply_adds >= words * (inputs > 1 ? USES_OF_TWO : USES_OF_ONE);
}

static bool is_product(const Summary *summary, const Facts *facts) {
    const LaunchCounts *counts = &summary->total.counts;
    const uint64_t *amounts = counts->mix.amounts;
    const double others = (double)(amounts[MIX_FADD] + amounts[MIX_FMUL] + amounts[MIX_HMUL]) +
                          8.0 * WARP_LANES * (double)counts->mix.pipe_instructions[PIPE_SPECIAL];
    const double read = facts->shared_load_bytes + facts->global_bytes;
    const double fetched = (double)counts->totals[COUNT_L1_FILL_SECTORS] * SECTOR_BYTES;
    return facts->multiply_adds >= 0.1 * (double)counts->mix.active_lanes &&
           others <= 0.25 * facts->multiply_adds && read >= 4 * fetched &&
           8 * read >= facts->multiply_adds;
}

bool facts_find(Facts *facts, const Summary *summary, Arena *arena) {
    const ProfileKernel *kernel = summary->kernel;
    const uint64_t *amounts = summary->total.counts.mix.amounts;
    *facts = (Facts){.language = language_of(summary),
                     .multiply_adds = (double)amounts[MIX_FFMA] + (double)amounts[MIX_HFMA],
                     .limits = launch_block_limits(summary->profile, &summary->total),
                     .divides = arena_new(arena, bool, kernel->site_count),
                     .buffer_bytes = arena_new(arena, double, kernel->buffers.count + 1),
                     .stored_bytes = arena_new(arena, double, kernel->buffers.count + 1)};
    if (!facts->divides || !facts->buffer_bytes || !facts->stored_bytes) return false;
    FOR_EACH_LAUNCH_OF (launch, summary->profile, kernel) {
        const double blocks = (double)dim3_volume(launch->shape.grid);
        facts->blocks += blocks;
        facts->warps += blocks * (double)launch_block_warps(launch);
    }
    for (uint32_t i = 0; i < kernel->site_count; i++) {
        add_site(facts, summary, i);
        if (kernel->sites[i].traits.kind == MIX_DIVISION) mark_division(summary, i, facts->divides);
    }
    facts->is_product = is_product(summary, facts);
    facts->multiplies_matrices = facts->is_product && multiplies_matrices(summary, facts);
    return true;
}
