// Requests whose shape makes L1, or what lies beyond it, do more than their bytes need.
#include <string.h>

#include "report/advice/faults.h"
#include "report/advice/tiles.h"

// An offset adds a sector to each row of lanes, and so at most half as many again. Strides add
// more.
static const double most_misaligned_ratio = 1.55;
static const double least_extra_sectors = 0.4;  // For a request.
static const double coalesced_sectors = 4;      // For a warp's consecutive words.

typedef enum Shape { SHAPE_IDEAL, SHAPE_MISALIGNED, SHAPE_PARTIAL, SHAPE_SCATTERED } Shape;

static double used_share(const Suspect *s) {
    return share_of(COUNTED(s, USED_BYTES), suspect_sectors(s) * SECTOR_BYTES);
}

static Shape shape_of(const Suspect *site) {
    const double stored = COUNTED(site, GLOBAL_STORE_SECTORS);
    if (COUNTED(site, GLOBAL_LOAD_SECTORS) + stored == 0) return SHAPE_IDEAL;
    const double ideal = COUNTED(site, IDEAL_SECTORS);
    const bool extra =
        suspect_sectors(site) - ideal >= least_extra_sectors * suspect_requests(site);
    if (extra && suspect_sectors(site) <= most_misaligned_ratio * ideal) return SHAPE_MISALIGNED;
    const bool line_each = extra && suspect_sectors(site) < 1.5 * COUNTED(site, L1_LINES);
    if (stored > 0 && !line_each && 2 * COUNTED(site, PARTIAL_STORE_SECTORS) > stored)
        return SHAPE_PARTIAL;
    return extra ? SHAPE_SCATTERED : SHAPE_IDEAL;
}

// Some loads cannot be ideal, and waste nothing beyond L1: a stencil's shifted reads of its
// neighbours, and the few values that the rows of a narrow block each share.
static bool is_reuse(const Suspect *site, Shape shape) {
    if (COUNTED(site, GLOBAL_LOAD_SECTORS) == 0) return false;
    const uint64_t *counts = site->summary->buffers[site->buffer_index].counts;
    const double hits =
        share_of((double)counts[COUNT_GLOBAL_LOAD_HITS], (double)counts[COUNT_GLOBAL_LOAD_SECTORS]);
    if (shape == SHAPE_MISALIGNED) return hits >= 1.0 / 3;
    return hits >= 0.75 && suspect_sectors(site) <= coalesced_sectors * suspect_requests(site);
}

static double extra_sector_loss(const Suspect *site, Shape shape) {
    if (shape_of(site) != shape || is_reuse(site, shape)) return 0;
    return site->charge->cost * (1 - share_of(COUNTED(site, IDEAL_SECTORS), suspect_sectors(site)));
}

static double scattered_load_loss(const Suspect *site) {
    return COUNTED(site, GLOBAL_STORE_SECTORS) > 0 ? 0 : extra_sector_loss(site, SHAPE_SCATTERED);
}

static double scattered_store_loss(const Suspect *site) {
    return COUNTED(site, GLOBAL_STORE_SECTORS) > 0 ? extra_sector_loss(site, SHAPE_SCATTERED) : 0;
}

static double misaligned_loss(const Suspect *site) {
    return extra_sector_loss(site, SHAPE_MISALIGNED);
}

static double partial_loss(const Suspect *site) {
    return shape_of(site) == SHAPE_PARTIAL ? site->charge->cost * (1 - used_share(site)) : 0;
}

// Caches keep some of the waste from the stations after them, and a buffer's sites share their
// sectors: the first to touch one takes its miss. So the ideal caps the buffer's traffic as a
// whole.
static void mend_sectors(const Suspect *site, Usage *usage) {
    const Charge *buffer =
        site->buffer_index ? &site->summary->buffers[site->buffer_index] : site->charge;
    const uint64_t *counts = buffer->counts;
    const bool stores = COUNTED(site, GLOBAL_STORE_SECTORS) > 0;
    const double used = (double)counts[COUNT_USED_BYTES];
    const double stored =
        site->buffer_index ? site->facts->stored_bytes[site->buffer_index] : stores * used;
    const double wanted = (stores ? stored : used - stored) / SECTOR_BYTES;
    const Counter sent = stores ? COUNT_L2_WRITE_SECTORS : COUNT_L2_READ_SECTORS;
    const Counter moved = stores ? COUNT_DRAM_WRITE_SECTORS : COUNT_DRAM_READ_SECTORS;
    usage_scale_traffic(usage, fmin(share_of(wanted, (double)counts[sent]), 1));
    if (counts[moved]) usage_scale_dram(usage, fmin(wanted / (double)counts[moved], 1));
    usage->read_requests = fmin(usage->read_requests, usage->read_sectors / LINE_SECTORS);
    usage->partial_sectors = usage->l1_excess = usage->dram_rows = usage->dram_idle = 0;
    // The hits that go were those of sectors which a neighbouring request had wasted.
    const double past_l1 = fmin(share_of((double)counts[COUNT_L2_READ_SECTORS], wanted), 1);
    const double past_l2 = fmin(share_of((double)counts[COUNT_DRAM_READ_SECTORS], wanted), past_l1);
    usage->far =
        fmax(usage->far, usage->batches * memory_latency(suspect_gpu(site), past_l1, past_l2));
    if (stores) usage->dram_reads = 0;
}

static bool is_strided(const Suspect *site) {
    return scattered_load_loss(site) + scattered_store_loss(site) + partial_loss(site) > 0;
}

// The order of threads or of the data is at fault, so one edit mends loads and stores alike.
static void mend_likewise(const Suspect *site, Usage *usage) {
    if (is_strided(site)) mend_sectors(site, usage);
}

static const char *shared_saving_note(const Suspect *line) {
    const bool stores = COUNTED(line, GLOBAL_STORE_SECTORS) > 0;
    double others = 0;
    for (uint32_t i = 0; is_strided(line) && i < line->summary->kernel->site_count; i++) {
        const Suspect site = suspect_beside(line, i);
        if (is_strided(&site) && (COUNTED(&site, GLOBAL_STORE_SECTORS) > 0) != stores)
            others += site.charge->cost;
    }
    if (others < 0.01) return "";
    return stores ? " The saving is for mending the loads too."
                  : " The saving is for mending the stores too.";
}

// Each thread goes along a long row of its own, which L1 serves until the next sector.
static bool walks_rows(const Suspect *line) {
    const double loads = share_of(line->facts->global_loads, line->facts->warps * WARP_LANES);
    return !line->facts->multiplies_matrices && loads >= 2 * WARP_LANES &&
           line->facts->most_turns >= 2 && line->facts->shuffles + MIXED(line, BARRIER) == 0 &&
           COUNTED(line, L1_LINES) >= 0.75 * WARP_LANES * suspect_requests(line) &&
           2 * COUNTED(line, GLOBAL_LOAD_HITS) >= COUNTED(line, GLOBAL_LOAD_SECTORS);
}

// There are then 32 times the warps, and each ends by summing its lanes.
static void give_rows_warps(const Suspect *line, Scenario *scenario) {
    enum { STEPS = 5, OTHER_INSTRUCTIONS = 25 };
    if (!walks_rows(line)) return;
    const Gpu *gpu = suspect_gpu(line);
    const double warps = line->facts->warps * WARP_LANES;
    scenario_add(scenario,
                 &(Usage){.instructions = warps * (2 * STEPS + OTHER_INSTRUCTIONS),
                          .cycles = warps * OTHER_INSTRUCTIONS * gpu->pipes[PIPE_ALU].latency,
                          .near = warps * STEPS * gpu->pipes[PIPE_SHUFFLE].latency,
                          .l1 = warps * STEPS * gpu->l1.access_interval});
    scenario->warps = fmax(fmin(room_for_warps(line->summary), WARP_LANES), 1);
    scenario->blocks = WARP_LANES;
    scenario->evened_sms = 1;
}

static Remedy load_remedy(const Suspect *line) {
    return walks_rows(line) ? REMEDY_WARP_FOR_ROW : REMEDY_COALESCE_LOADS;
}

static void sector_evidence(const Suspect *line, char *text) {
    const bool partial = 2 * COUNTED(line, PARTIAL_STORE_SECTORS) > suspect_sectors(line);
    SAY("A warp's request%s%s touches %s sectors where %s would do, and uses %s of their "
        "bytes%s.%s",
        *line->buffer ? " to " : "", line->buffer,
        figure_ratio(suspect_sectors(line), suspect_requests(line)).text,
        figure_ratio(COUNTED(line, IDEAL_SECTORS), suspect_requests(line)).text,
        figure_percent(used_share(line)).text, partial ? ", so its writes are partial" : "",
        shared_saving_note(line));
}

static void partial_evidence(const Suspect *line, char *text) {
    SAY("%s of the sectors stored%s%s are written only in part, with %s of %d bytes on average. "
        "The stores are uncoalesced, and each sector travels and is written back whole.%s",
        figure_percent(share_of(COUNTED(line, PARTIAL_STORE_SECTORS), suspect_sectors(line))).text,
        *line->buffer ? " to " : "", line->buffer,
        figure_ratio(COUNTED(line, USED_BYTES), suspect_sectors(line)).text, SECTOR_BYTES,
        shared_saving_note(line));
}

static Remedy partial_remedy(const Suspect *line) {
    enum { WIDEST_STORE = 16 };
    return line->traits->bytes >= WIDEST_STORE ? REMEDY_ADJACENT_VECTORS : REMEDY_WHOLE_SECTORS;
}

static double plain_wavefronts(const Suspect *s) {
    return COUNTED(s, SHARED_LOAD_WAVEFRONTS) + COUNTED(s, SHARED_STORE_WAVEFRONTS);
}

static double bank_loss(const Suspect *site) {
    const double conflicts = (double)counts_shared_conflicts(site->charge->counts);
    const double waste = share_of(conflicts, plain_wavefronts(site));
    return waste >= 0.25 ? site->charge->cost * waste : 0;
}

static void bank_evidence(const Suspect *line, char *text) {
    const double count = COUNTED(line, SHARED_LOAD_REQUESTS) + COUNTED(line, SHARED_STORE_REQUESTS);
    const double ideal =
        plain_wavefronts(line) - (double)counts_shared_conflicts(line->charge->counts);
    SAY("A warp's request to shared memory takes %s wavefronts where %s would do, because its "
        "lanes want different words of one bank.",
        figure_ratio(plain_wavefronts(line), count).text, figure_ratio(ideal, count).text);
}

static void mend_banks(const Suspect *site, Usage *usage) {
    const double conflicts = (double)counts_shared_conflicts(site->charge->counts);
    const double least = usage->instructions * suspect_gpu(site)->l1.access_interval;
    const double left = fmin(fmax(usage->l1 - conflicts, least), usage->l1);
    usage->near -= fmin(usage->near / 2, usage->l1 - left);
    usage->l1 = left;
}

static Remedy bank_remedy(const Suspect *line) {
    const SourcePlace *place = site_place(&line->summary->kernel->sites[line->site]);
    const TileShape shape = place ? tile_shape_at(line->summary->profile, place) : TILE_UNKNOWN;
    if (shape == TILE_PADDED) return REMEDY_SWIZZLE;
    if (line->traits->bytes > WORD_BYTES) return REMEDY_SPREAD_VECTORS;
    return shape == TILE_PLAIN ? REMEDY_PAD : REMEDY_ADJACENT_WORDS;
}

static double local_sectors(const Suspect *s) {
    return COUNTED(s, LOCAL_LOAD_SECTORS) + COUNTED(s, LOCAL_STORE_SECTORS);
}

static double local_loss(const Suspect *site) {
    return site->charge->cost * share_of(local_sectors(site), suspect_sectors(site));
}

static void local_evidence(const Suspect *line, char *text) {
    const double all = TOTAL(line, LOCAL_LOAD_SECTORS) + TOTAL(line, LOCAL_STORE_SECTORS);
    SAY("Each thread keeps %s bytes in local memory, which makes %s of traffic, %s of it here.",
        figure_count(line->summary->total.shape.local_bytes).text,
        figure_bytes(all * SECTOR_BYTES).text,
        figure_percent(share_of(local_sectors(line), all)).text);
}

static void mend_local(const Suspect *site, Usage *usage) {
    usage_scale(usage, 1 - share_of(local_sectors(site), suspect_sectors(site)));
}

// The compiler spills only when it has run out of registers, and to fixed places in the frame.
static Remedy local_remedy(const Suspect *line) {
    const char *text = line->summary->kernel->sites[line->site].text;
    const bool is_fixed = strstr(text, "[R1]") || strstr(text, "[R1+");
    return is_fixed && line->summary->total.shape.registers >= 32 &&
                   line->traits->bytes <= 2 * WORD_BYTES
               ? REMEDY_SPILLS
               : REMEDY_CONSTANT_INDEXES;
}

#define OF_STRIDES .mend = mend_sectors, .mend_others = mend_likewise, .is_waste = true
const Fault access_faults[] = {
    {FINDING_UNCOALESCED, "Uncoalesced loads", scattered_load_loss, OF_STRIDES,
     .evidence = sector_evidence, .choose_remedy = load_remedy, .reshape = give_rows_warps},
    {FINDING_UNCOALESCED, "Uncoalesced stores", scattered_store_loss, OF_STRIDES,
     .evidence = sector_evidence, .remedy = REMEDY_COALESCE_STORES},
    {FINDING_MISALIGNED, "Misaligned access", misaligned_loss, mend_sectors, .is_waste = true,
     .evidence = sector_evidence, .remedy = REMEDY_ALIGN},
    {FINDING_PARTIAL_WRITES, "Partial-sector writes", partial_loss, OF_STRIDES,
     .evidence = partial_evidence, .choose_remedy = partial_remedy},
    {FINDING_BANK_CONFLICTS, "Shared-memory bank conflicts", bank_loss, mend_banks,
     .evidence = bank_evidence, .choose_remedy = bank_remedy, .is_waste = true},
    {FINDING_LOCAL_MEMORY, "Local-memory traffic", local_loss, mend_local,
     .evidence = local_evidence, .choose_remedy = local_remedy, .is_waste = true},
    {0},
};
