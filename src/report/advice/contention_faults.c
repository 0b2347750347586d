// Traffic that crowds one place, or that waits for memory with too little else on its way.
#include "report/advice/faults.h"

// A unit that serves this many times its fair share of enough sectors is camped on.
static const double camping_ratio = 2.5, least_camping_sectors = 1000;
// Streaming at full rate takes several times this many reads in flight from each SM.
static const double few_reads_per_sm = 24;

static double l2_sectors(const Suspect *s) { return (double)counts_l2_sectors(s->charge->counts); }

// Of L1 or L2. Misses are classified only under --analyze.
static double conflict_share(const Suspect *s, unsigned cache) {
    return cache == 1 ? share_of(COUNTED(s, L1_CONFLICT_MISSES), suspect_sectors(s))
                      : share_of(COUNTED(s, L2_CONFLICT_MISSES), l2_sectors(s));
}

static double set_conflict_loss(const Suspect *site) {
    const double waste = fmax(conflict_share(site, 1), conflict_share(site, 2));
    return waste >= 0.25 ? site->charge->cost * waste : 0;
}

static void set_conflict_evidence(const Suspect *line, char *text) {
    const unsigned cache = conflict_share(line, 2) > conflict_share(line, 1) ? 2 : 1;
    SAY("%s of the sectors%s%s miss in L%u although the cache has room for them: their lines "
        "fall into too few of its sets.",
        figure_percent(conflict_share(line, cache)).text, *line->buffer ? " of " : "", line->buffer,
        cache);
}

static void mend_sets(const Suspect *site, Usage *usage) {
    const Gpu *gpu = suspect_gpu(site);
    const double in_l1 = fmin(share_of(COUNTED(site, L1_CONFLICT_MISSES), usage->read_sectors), 1);
    const double in_l2 = fmin(share_of(COUNTED(site, L2_CONFLICT_MISSES), usage->dram_reads), 1);
    usage_scale_traffic(usage, 1 - in_l1);
    usage_scale_dram(usage, 1 - in_l2);
    usage->far *= 1 - conflict_share(site, 1) * (1 - share_of(gpu->l1.latency, gpu->l2.latency));
    usage->far *= 1 - conflict_share(site, 2) * (1 - share_of(gpu->l2.latency, gpu->dram.latency));
}

typedef struct Camp {
    const char *kind;
    size_t unit, units;
    double share;  // Of the sectors that this unit serves.
    double loss;   // Of the kernel's time.
} Camp;

static Camp camp_in(const Limit *limit, const Tally *tally, Station station, const char *kind) {
    Camp camp = {.kind = kind, .units = tally->count};
    double all = 0;
    for (size_t i = 0; i < tally->count; i++) {
        all += (double)tally->items[i];
        if (tally->items[i] > tally->items[camp.unit]) camp.unit = i;
    }
    if (all < least_camping_sectors) return camp;
    camp.share = (double)tally->items[camp.unit] / all;
    if (camp.share * (double)camp.units >= camping_ratio && limit->busiest[station] >= 0.4)
        camp.loss = limit->running * (limit->busiest[station] - limit->busy[station]);
    return camp;
}

// A camp on one slice is one on its controller too, so the slice comes first.
static Camp worst_camp(const Summary *summary) {
    const Limit *limit = &summary->limit;
    const Camp slice = camp_in(limit, &summary->kernel->slice_sectors, STATION_L2, "L2 slice");
    const Camp controller =
        camp_in(limit, &summary->kernel->controller_sectors, STATION_DRAM, "memory controller");
    return slice.loss >= controller.loss ? slice : controller;
}

static bool has_busy_atomics(const Limit *limit) {
    return limit->busiest[STATION_L2_ATOMICS] >= 0.4;
}

static double camping_loss(const Suspect *site) {
    const double plain = COUNTED(site, L2_READ_SECTORS) + COUNTED(site, L2_WRITE_SECTORS);
    // Contended atomics crowd their slice too, and have a finding of their own.
    if (plain == 0 || has_busy_atomics(&site->summary->limit)) return 0;
    const double all = (double)counts_l2_sectors(site->summary->total.counts.totals);
    return worst_camp(site->summary).loss * share_of(plain, all);
}

static void camping_evidence(const Suspect *line, char *text) {
    const Camp camp = worst_camp(line->summary);
    SAY("One %s, number %zu of %zu, serves %s of the kernel's sectors, %s times its fair share.",
        camp.kind, camp.unit, camp.units, figure_percent(camp.share).text,
        figure_ratio(camp.share * (double)camp.units, 1).text);
}

static void spread_traffic(const Suspect *line, Scenario *scenario) {
    (void)line;
    scenario->evened_l2 = 1;
}

// An SM that only fills its TLB, or fills it once more, is not thrashing.
static double tlb_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    const double fills = 2.0 * summary->limit.working_sms * summary->profile->tlb_entries *
                         (double)summary->launches;
    const double missing = share_of(COUNTED(site, TLB_MISSES), COUNTED(site, TLB_LOOKUPS));
    return missing >= 0.25 && TOTAL(site, TLB_MISSES) > fills ? site->charge->cost * missing : 0;
}

static void mend_tlb(const Suspect *site, Usage *usage) {
    (void)site;
    usage->tlb = 0;
}

static void tlb_evidence(const Suspect *line, char *text) {
    SAY("%s of the lookups%s%s miss in the TLB: an SM moves among more pages than the %u that it "
        "holds.",
        figure_percent(share_of(COUNTED(line, TLB_MISSES), COUNTED(line, TLB_LOOKUPS))).text,
        *line->buffer ? " for " : "", line->buffer, line->summary->profile->tlb_entries);
}

static double global_atomic_loss(const Suspect *site) {
    const Limit *limit = &site->summary->limit;
    if (!has_busy_atomics(limit)) return 0;
    const double share = share_of(COUNTED(site, L2_ATOMIC_SECTORS), TOTAL(site, L2_ATOMIC_SECTORS));
    return limit->running * limit->busiest[STATION_L2_ATOMICS] * share;
}

static void global_atomic_evidence(const Suspect *line, char *text) {
    const double count = COUNTED(line, L2_ATOMIC_REQUESTS);
    SAY("%s atomic requests%s%s keep the busiest of L2's atomic units working %s of the time, and "
        "each waits %s cycles behind others.",
        figure_grouped(count, 0).text, *line->buffer ? " to " : "", line->buffer,
        figure_percent(line->summary->limit.busiest[STATION_L2_ATOMICS]).text,
        figure_ratio(COUNTED(line, L2_ATOMIC_WAIT_CYCLES), count).text);
}

// A block's threads combine their values, for which each takes a few steps through shared memory.
static void mend_global_atomics(const Suspect *site, Usage *usage) {
    enum { STEPS = 6 };
    const double threads = (double)dim3_volume(site->summary->total.shape.block);
    const double each = share_of(COUNTED(site, L2_ATOMIC_SECTORS), suspect_requests(site));
    usage_scale_traffic(usage, 1 / fmax(fmin(each * threads / WARP_LANES, threads), 1));
    usage->l1_excess = 0;
    usage->far = 0;
    usage->near += usage->instructions * STEPS * suspect_gpu(site)->shared.latency;
    usage->l1 = usage->instructions * STEPS;
    usage->instructions *= 2 * STEPS;
}

static double shared_atomic_turns(const Suspect *s) {
    return share_of(COUNTED(s, SHARED_ATOMIC_WAVEFRONTS), COUNTED(s, SHARED_ATOMIC_REQUESTS));
}

// Even random addresses make three or four lanes meet in some bank.
static double shared_atomic_loss(const Suspect *site) {
    const double turns = shared_atomic_turns(site);
    return turns >= 12 ? site->charge->cost * (1 - 4 / turns) : 0;
}

static void shared_atomic_evidence(const Suspect *line, char *text) {
    SAY("A warp's atomic on shared memory takes %s wavefronts, as its lanes take turns.",
        figure_ratio(shared_atomic_turns(line), 1).text);
}

static void mend_shared_atomics(const Suspect *site, Usage *usage) {
    const double left = fmin(share_of(2, shared_atomic_turns(site)), 1);
    usage->l1 *= left;
    usage->near *= (1 + left) / 2;
}

// A kernel of one short wave waits for memory too, but no rewriting would help it.
static double few_loads_loss(const Suspect *site) {
    const Limit *limit = &site->summary->limit;
    const double reads =
        share_of(limit->reads_per_sm * limit->working_sms, site->summary->profile->sm_count);
    if (limit->kind != LIMIT_MEMORY_LATENCY || limit->running < 0.75 || reads >= few_reads_per_sm ||
        COUNTED(site, GLOBAL_LOAD_REQUESTS) == 0 || has_idle_sms(site->summary))
        return 0;
    const double waiting =
        COUNTED(site, STALL_CYCLES) * site->summary->prices.counts[COUNT_STALL_CYCLES];
    return waiting - set_conflict_loss(site);
}

static void few_loads_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    const uint64_t blocks = dim3_volume(summary->total.shape.grid);
    SAY("Warps wait %s cycles for each load here, while an SM has only %s warps and %s reads in "
        "flight. The grid has %s for %u SMs.",
        figure_ratio(COUNTED(line, STALL_CYCLES), suspect_requests(line)).text,
        figure_ratio(summary->limit.warps_per_sm, 1).text,
        figure_ratio(summary->limit.reads_per_sm, 1).text,
        figure_counted(blocks, "block", "blocks").text, summary->profile->sm_count);
}

// More warps, if there is room and a loop to share out. Else four loads at a time.
static double more_warps(const Suspect *site) {
    return fmax(fmin(room_for_warps(site->summary), site->facts->most_turns), 1);
}

static void batch_loads(const Suspect *site, Usage *usage) {
    usage->far /= fmax(4 / more_warps(site), 1);
}

static void add_warps(const Suspect *line, Scenario *scenario) {
    scenario->warps = more_warps(line);
    scenario->evened_sms = scenario->warps >= 2;
}

static double inherited_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    const double set_off =
        share_of(COUNTED(site, DRAM_WRITE_SECTORS), TOTAL(site, DRAM_WRITE_SECTORS));
    return (double)summary->total.inherited_sectors * summary->prices.written_back * set_off;
}

static void inherited_evidence(const Suspect *line, char *text) {
    const ProfileLaunch *total = &line->summary->total;
    const ProfileKernel *earlier = &line->summary->profile->kernels.items[total->inherited_from];
    uint32_t store = 0;
    for (uint32_t i = 0; i < earlier->site_count; i++)
        if (earlier->dirtied[i].later_sectors > earlier->dirtied[store].later_sectors) store = i;
    const SourcePlace *place = earlier->site_count ? site_place(&earlier->sites[store]) : NULL;
    SAY("%s of its DRAM writes are lines that an earlier launch left dirty in L2, and that this "
        "line pushes out. Most come from %.200s%s%s.",
        figure_bytes((double)total->inherited_sectors * SECTOR_BYTES).text, earlier->name,
        place ? " at " : "", place ? place_name(place).text : "");
}

static void mend_inherited(const Suspect *site, Usage *usage) {
    const double inherited = (double)site->summary->total.inherited_sectors;
    const double before = usage->dram_reads + usage->dram_writes;
    usage->dram_writes *= 1 - fmin(share_of(inherited, TOTAL(site, DRAM_WRITE_SECTORS)), 1);
    usage->dram_rows *= share_of(usage->dram_reads + usage->dram_writes, before);
    usage->dram_idle *= share_of(usage->dram_reads + usage->dram_writes, before);
}

const Fault contention_faults[] = {
    {FINDING_SET_CONFLICTS, "Cache set conflicts", set_conflict_loss, mend_sets,
     .evidence = set_conflict_evidence, .remedy = REMEDY_CHANGE_STRIDE, .is_waste = true},
    {FINDING_CAMPING, "Traffic camped on one slice or controller", camping_loss,
     .reshape = spread_traffic, .evidence = camping_evidence, .remedy = REMEDY_SPREAD_TRAFFIC,
     .is_waste = true},
    {FINDING_TLB_THRASHING, "TLB thrashing", tlb_loss, mend_tlb, .evidence = tlb_evidence,
     .remedy = REMEDY_FEWER_PAGES, .is_waste = true},
    {FINDING_CONTENDED_ATOMICS, "Contended atomics", global_atomic_loss, mend_global_atomics,
     .evidence = global_atomic_evidence, .remedy = REMEDY_COMBINE, .is_waste = true},
    {FINDING_CONTENDED_ATOMICS, "Contended shared-memory atomics", shared_atomic_loss,
     mend_shared_atomics, .evidence = shared_atomic_evidence, .remedy = REMEDY_MORE_COUNTERS,
     .is_waste = true},
    {FINDING_FEW_LOADS, "Too few loads in flight", few_loads_loss, batch_loads,
     .reshape = add_warps, .evidence = few_loads_evidence, .remedy = REMEDY_MORE_LOADS,
     .effort = EFFORT_RETUNE, .is_waste = true},
    {FINDING_INHERITED_WRITES, "Dirty lines inherited from an earlier kernel", inherited_loss,
     mend_inherited, .evidence = inherited_evidence, .remedy = REMEDY_FLUSH, .is_waste = true},
    {0},
};
