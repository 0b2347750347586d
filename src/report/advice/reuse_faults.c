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

static double reread_loss(const Suspect *site) {
    const bool loads = COUNTED(site, GLOBAL_LOAD_REQUESTS) > 0 && site->buffer_index;
    // A kernel that reads far more from its tiles has them already.
    return whole_loss(site, loads && rereads(site) >= LEAST_REREADS &&
                                site->facts->shared_load_bytes < site->facts->global_bytes);
}

// Each word is copied once for a tile's side, and a value that lanes share is read as a vector.
static void read_from_tile(const Suspect *site, Usage *usage) {
    const Gpu *gpu = suspect_gpu(site);
    const double lines = share_of(COUNTED(site, L1_LINES), suspect_requests(site));
    const double bytes = share_of(COUNTED(site, USED_BYTES), suspect_requests(site));
    const bool is_shared = bytes <= 2 * site->traits->bytes;
    const double copies = 1 / fmin(rereads(site), TILE_SIDE);
    const double loads = is_shared ? fmin((double)site->traits->bytes / VECTOR_BYTES, 1) : 1;
    const double passes =
        fmax(is_shared ? 2 : fmin(lines, random_wavefronts), gpu->l1.access_interval);
    const double waits = usage->far > 0 ? usage->instructions : 0;
    usage->l1 = usage->instructions * (loads * passes + 3 * copies * gpu->l1.access_interval);
    usage->l1_excess = 0;
    usage->near = waits * loads * gpu->shared.latency;
    usage->far = fmin(usage->far, usage->instructions * copies * gpu->l2.latency);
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

// From one result a thread to a column, the loads that lanes share become vectors too. A patch has
// fewer warps to hide its waits.
static double patch_gain(const Facts *facts) { return multiply_adds_a_word(facts) < 0.6 ? 4 : 2; }

// With fewer threads there is less of everything but arithmetic, and larger tiles halve the
// copying.
static void keep_in_registers(const Suspect *site, Usage *usage) {
    if (is_arithmetic(site->traits)) {
        usage->cycles = usage->instructions;
    } else if (suspect_requests(site) + COUNTED(site, SHARED_STORE_REQUESTS) == 0) {
        usage_scale(usage, 1 / patch_gain(site->facts));
    } else if (COUNTED(site, GLOBAL_STORE_REQUESTS) == 0) {
        usage_scale_in_sm(usage, 0.5);
        usage_scale_traffic(usage, 0.5);
        usage->far /= 2;
    }
}

static void halve_warps(const Suspect *line, Scenario *scenario) {
    (void)line;
    scenario->warps = 0.5;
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

// Four elements share their index and their thread.
static void share_indexes(const Suspect *site, Usage *usage) {
    if (is_elementwise(site) && !is_arithmetic(site->traits)) usage_scale_in_sm(usage, 0.25);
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
    const bool is_thin = steps_a_warp(site) >= fmax(4, loads_a_thread(facts)) &&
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
    SAY("A thread makes only %s, and then takes %s steps of barriers or shuffles to combine them, "
        "in which most threads add nothing.",
        figure_counted((uint64_t)ceil(loads_a_thread(line->facts)), "load", "loads").text,
        figure_ratio(steps_a_warp(line), 1).text);
}

const Fault reuse_faults[] = {
    {FINDING_REREADS, "Data read again and again", reread_loss, read_from_tile, drop_addresses,
     .evidence = reread_evidence, .remedy = REMEDY_TILE, .effort = EFFORT_REWRITE},
    {FINDING_SHARED_REREADS, "Too many shared-memory loads for each result", shared_reread_loss,
     keep_in_registers, keep_in_registers, halve_warps, shared_reread_evidence,
     .remedy = REMEDY_REGISTER_TILE, .effort = EFFORT_REWRITE},
    {FINDING_NARROW_ACCESSES, "Narrow loads and stores", narrow_loss, widen, share_indexes,
     start_fewer_blocks, narrow_evidence, .remedy = REMEDY_VECTORS},
    {FINDING_THIN_THREADS, "Too little work for each thread", thin_loss, combine_less,
     load_in_a_loop, shrink_grid, thin_evidence, .remedy = REMEDY_SUM_FIRST,
     .effort = EFFORT_REWRITE},
    {0},
};
