// Accesses that are well shaped but too many: data is read again and again, or in small pieces.
#include "report/advice/faults.h"

enum { TILE_SIDE = 32, VECTOR_BYTES = 16, LEAST_REREADS = 8 };

// From here on a product's time goes to its arithmetic.
static const double enough_multiply_adds = 2.5;  // For a word that it loads.
// Random lanes meet this deep in some bank.
static const double random_wavefronts = 3.5;

static bool is_arithmetic(const Traits *traits) {
    return traits->kind >= MIX_FADD && traits->kind <= MIX_TENSOR_INTEGER;
}

static double rereads(const Suspect *site) {
    return buffer_rereads(site->summary, site->facts, site->buffer_index);
}

static double rewrites(const Suspect *site) {
    const double bytes = (double)site->summary->kernel->buffers.items[site->buffer_index].bytes;
    return share_of(site->facts->stored_bytes[site->buffer_index],
                    bytes * (double)site->summary->launches);
}

// Each warp stores to it in a loop, and no other waits for what it stores.
static bool is_rewritten(const Suspect *site) {
    const uint64_t *counts = site->summary->buffers[site->buffer_index].counts;
    return site->buffer_index && rewrites(site) >= LEAST_REREADS &&
           (double)counts[COUNT_GLOBAL_STORE_REQUESTS] >= LEAST_REREADS * site->facts->warps &&
           MIXED(site, BARRIER) == 0;
}

static double rewrite_loss(const Suspect *site) {
    return whole_loss(site, COUNTED(site, GLOBAL_STORE_REQUESTS) > 0 && is_rewritten(site));
}

static void store_once(const Suspect *site, Usage *usage) {
    usage_scale_in_sm(usage, 1 / rewrites(site));
    usage_scale_traffic(usage, 1 / rewrites(site));
}

// With no store between them, the compiler can issue the loads of several turns together.
static void load_ahead(const Suspect *site, Usage *usage) {
    if (is_rewritten(site))
        usage_scale_in_sm(usage, 1 / rewrites(site));
    else
        usage->far /= 4;
}

static void rewrite_evidence(const Suspect *line, char *text) {
    SAY("Each byte of %s is stored %s times. The compiler cannot tell that no other pointer "
        "leads there, so every turn of the loop stores, and the next turn's loads wait for that.",
        line->buffer, figure_ratio(rewrites(line), 1).text);
}

static double reread_loss(const Suspect *site) {
    const bool loads = COUNTED(site, GLOBAL_LOAD_REQUESTS) > 0 && site->buffer_index;
    // A kernel that reads far more from its tiles has them already.
    return whole_loss(site, loads && rereads(site) >= LEAST_REREADS && !is_rewritten(site) &&
                                site->facts->shared_load_bytes < site->facts->global_bytes);
}

// For a product of matrices a tile is also the way to the next steps, however little it saves.
static double product_reread_loss(const Suspect *site) {
    return site->facts->multiplies_matrices ? reread_loss(site) : 0;
}

static double other_reread_loss(const Suspect *site) {
    return site->facts->multiplies_matrices ? 0 : reread_loss(site);
}

// Each word is copied once for a tile's side, and a value that lanes share is read as a vector.
static void read_from_tile(const Suspect *site, Usage *usage) {
    const Gpu *gpu = suspect_gpu(site);
    const double lines = share_of(COUNTED(site, L1_LINES), suspect_requests(site));
    const double bytes = share_of(COUNTED(site, USED_BYTES), suspect_requests(site));
    // With no other block to fill the gaps, barriers leave L1 idle.
    const double barrier_slack = site->summary->total.counts.blocks_per_sm > 1 ? 1 : 1.2;
    const bool is_shared = bytes <= 2 * site->traits->bytes;
    const double copies = 1 / fmin(rereads(site), TILE_SIDE);
    const double loads = is_shared ? fmin((double)site->traits->bytes / VECTOR_BYTES, 1) : 1;
    const double passes =
        fmax(is_shared ? 2 : fmin(lines, random_wavefronts), gpu->l1.access_interval);
    usage->l1 = barrier_slack * usage->instructions *
                (loads * passes + 3 * copies * gpu->l1.access_interval);
    usage->l1_excess = 0;
    usage->far =
        fmin(usage->far, usage->batches * (gpu->shared.latency + 4 * copies * gpu->l2.latency));
    usage->instructions *= loads + 6 * copies;
    usage->cycles *= loads;
    const double copied = COUNTED(site, INSTRUCTIONS) * copies * site->traits->bytes;
    usage_scale_traffic(usage, fmin(share_of(copied, usage->read_sectors), 1));
}

// Offsets in a tile are constants.
static void drop_addresses(const Suspect *site, Usage *usage) {
    if (site->facts->is_product && site->traits->kind == MIX_OTHER && !site->traits->bytes)
        usage_scale(usage, 0.25);
}

static void reread_evidence(const Suspect *line, char *text) {
    SAY("Threads load each byte of %s %s times, and every one of those loads goes through L1's "
        "tags. The kernel makes %s loads from global memory for a thread.",
        line->buffer, figure_ratio(rereads(line), 1).text,
        figure_ratio(line->facts->global_loads, line->facts->warps * WARP_LANES).text);
}

static double multiply_adds_a_word(const Facts *facts) {
    return share_of(facts->multiply_adds * WORD_BYTES, facts->shared_load_bytes);
}

static bool rereads_tiles(const Facts *facts) {
    return facts->is_product && facts->shared_load_bytes >= facts->global_bytes;
}

static double shared_reread_loss(const Suspect *site) {
    return whole_loss(site, COUNTED(site, SHARED_LOAD_REQUESTS) > 0 && rereads_tiles(site->facts) &&
                                multiply_adds_a_word(site->facts) < enough_multiply_adds);
}

static bool has_one_result(const Facts *facts) { return multiply_adds_a_word(facts) < 0.6; }

// L1's cycles for a warp's multiply-add. A column of 8 needs a word and two vectors that lanes
// share. A patch of 8 x 8 needs two of those, and two vectors for each lane.
static double cycles_of_next_step(const Suspect *site) {
    const double turn = suspect_gpu(site)->l1.access_interval, shared_vector = fmax(turn, 2);
    return has_one_result(site->facts) ? (fmax(turn, 1) + 2 * shared_vector) / 8
                                       : (2 * shared_vector + 16) / 64;
}

// With fewer threads there is less of everything but arithmetic, and larger tiles halve the
// copying.
static void keep_in_registers(const Suspect *site, Usage *usage) {
    if (is_arithmetic(site->traits)) {
        usage->cycles = usage->instructions;
    } else if (suspect_requests(site) + COUNTED(site, SHARED_STORE_REQUESTS) == 0) {
        const double bytes =
            (double)counts_enabled_lanes(site->charge->counts) * site->traits->bytes;
        const double served = site->facts->multiply_adds / WARP_LANES *
                              share_of(bytes, site->facts->shared_load_bytes);
        const double before = usage->l1;
        usage_scale(usage, has_one_result(site->facts) ? 0.25 : 0.5);
        if (served > 0) usage->l1 = fmin(before, served * cycles_of_next_step(site));
    } else if (COUNTED(site, GLOBAL_STORE_REQUESTS) == 0) {
        usage_scale_in_sm(usage, 0.5);
        usage_scale_traffic(usage, 0.5);
        usage->far /= 2;
    }
}

// Blocks that wait make up for some of the threads that go.
static void have_fewer_warps(const Suspect *line, Scenario *scenario) {
    scenario->warps =
        fmin(fmax(launch_waves(line->summary->profile, &line->summary->total), 1) / 4, 0.5);
}

static void shared_reread_evidence(const Suspect *line, char *text) {
    SAY("A thread makes only %.2g multiply-adds for each word that it loads from shared memory, so "
        "those loads keep L1 busy %s of the time and set the pace.",
        multiply_adds_a_word(line->facts),
        figure_percent(line->summary->limit.busy[STATION_L1]).text);
}

static bool is_elementwise(const Suspect *site) {
    return site->facts->shared_load_bytes + site->facts->shuffles == 0 &&
           site->facts->widest_global_load < WORD_BYTES;
}

// Elements under a word in a plain kernel, or the words that a product moves one at a time.
static double narrow_loss(const Suspect *site) {
    const Facts *facts = site->facts;
    const bool is_global =
        COUNTED(site, GLOBAL_LOAD_REQUESTS) + COUNTED(site, GLOBAL_STORE_REQUESTS) > 0;
    if (!site->traits->bytes || site->traits->bytes > WORD_BYTES) return 0;
    if (rereads_tiles(facts))
        return whole_loss(site, multiply_adds_a_word(facts) >= enough_multiply_adds);
    return whole_loss(site, is_global && site->traits->bytes < WORD_BYTES && is_elementwise(site) &&
                                suspect_sectors(site) <= 1.5 * COUNTED(site, IDEAL_SECTORS));
}

static void widen(const Suspect *site, Usage *usage) {
    const double least =
        fmax(COUNTED(site, USED_BYTES) / LINE_BYTES, COUNTED(site, SHARED_STORE_REQUESTS));
    usage_scale_in_sm(usage, 0.25);
    usage->l1 = fmax(usage->l1, least);
    usage->partial_sectors /= 4;
    usage->read_requests = fmin(usage->read_requests, usage->read_sectors / LINE_SECTORS);
}

// Four elements share the work on their index, which comes before any load.
static void share_indexes(const Suspect *site, Usage *usage) {
    if (is_elementwise(site) &&
        (site->site < site->facts->first_load || site->traits->pipe == PIPE_BRANCH))
        usage_scale_in_sm(usage, 0.25);
}

static void start_fewer_blocks(const Suspect *line, Scenario *scenario) {
    if (is_elementwise(line) && line->facts->most_turns < 2) scenario->blocks = 0.25;
}

static void narrow_evidence(const Suspect *line, char *text) {
    SAY("A lane moves %s here, where one instruction can move %d. Loads and stores are %s of the "
        "kernel's instructions.",
        figure_counted(line->traits->bytes, "byte", "bytes").text, VECTOR_BYTES,
        figure_percent(
            share_of((double)line->summary->total.counts.mix.pipe_instructions[PIPE_SHUFFLE],
                     TOTAL(line, INSTRUCTIONS)))
            .text);
}

static double loads_a_thread(const Facts *facts) {
    return share_of(facts->global_loads, facts->warps * WARP_LANES);
}

static double steps_a_warp(const Suspect *site) {
    return share_of(MIXED(site, BARRIER) + site->facts->shuffles, site->facts->warps);
}

// By how much the grid can shrink: to 16 loads a thread, while it still fills the GPU.
static double thickening(const Suspect *site) {
    const double waves = launch_waves(site->summary->profile, &site->summary->total);
    return fmin(share_of(16, loads_a_thread(site->facts)), waves);
}

// A reduction: many steps of combining, few loads before them, and far fewer stores after.
static double thin_loss(const Suspect *site) {
    const Facts *facts = site->facts;
    const bool is_thin = steps_a_warp(site) >= fmax(3, loads_a_thread(facts)) &&
                         thickening(site) >= 2 && 16 * facts->global_stores <= facts->global_loads;
    return whole_loss(site, is_thin && COUNTED(site, GLOBAL_LOAD_REQUESTS) == 0);
}

static void combine_less(const Suspect *site, Usage *usage) {
    usage_scale(usage, 1 / thickening(site));
}

// A load now has a turn of a loop with it.
static void load_in_a_loop(const Suspect *site, Usage *usage) {
    (void)site;
    usage->instructions *= 6;
    usage->cycles *= 6;
}

static void shrink_grid(const Suspect *line, Scenario *scenario) {
    scenario->blocks = 1 / thickening(line);
}

static void thin_evidence(const Suspect *line, char *text) {
    SAY("A thread loads only %s of the values, and then takes %s steps of barriers or shuffles, "
        "in which most threads add nothing.",
        figure_ratio(loads_a_thread(line->facts), 1).text,
        figure_ratio(steps_a_warp(line), 1).text);
}

const Fault reuse_faults[] = {
    {FINDING_REWRITES, "A running result kept in global memory", rewrite_loss, store_once,
     load_ahead, .evidence = rewrite_evidence, .remedy = REMEDY_LOCAL_RESULT},
    {FINDING_REREADS, "Data read again and again", product_reread_loss, read_from_tile,
     drop_addresses, .evidence = reread_evidence, .remedy = REMEDY_TILE, .effort = EFFORT_REWRITE,
     .is_waste = true},
    {FINDING_REREADS, "Data read again and again", other_reread_loss, read_from_tile,
     drop_addresses, .evidence = reread_evidence, .remedy = REMEDY_TILE, .effort = EFFORT_REWRITE},
    {FINDING_SHARED_REREADS, "Too many shared-memory loads for each result", shared_reread_loss,
     keep_in_registers, keep_in_registers, have_fewer_warps, shared_reread_evidence,
     .remedy = REMEDY_REGISTER_TILE, .effort = EFFORT_REWRITE},
    {FINDING_NARROW_ACCESSES, "Narrow loads and stores", narrow_loss, widen, share_indexes,
     start_fewer_blocks, narrow_evidence, .remedy = REMEDY_VECTORS},
    {FINDING_THIN_THREADS, "Too little work for each thread", thin_loss, combine_less,
     load_in_a_loop, shrink_grid, thin_evidence, .remedy = REMEDY_SUM_FIRST,
     .effort = EFFORT_REWRITE},
    {0},
};
