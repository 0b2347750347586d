#include "device/reuse/reuse.h"

#include <math.h>

#include "base/map.h"
#include "device/reuse/history.h"
#include "device/reuse/packed.h"
#include "device/reuse/trials.h"

enum {
    LEAST_LAPS = 2,
    MOST_LAPS = 16,
    // Two trials do for a lap that costs so many instructions and sectors. Others can afford more.
    COSTLY_LAP = 50000000,
    COSTLY_TRIALS = 2,
    CHEAP_TRIALS = 4,
    // A twin is timed again after this many reuses for each trial that agreed.
    REUSES_FOR_A_TRIAL = 12,
    MOST_TWINS_OF_A_KEY = 32,
    MOST_TWINS = 16384,
    MOST_KEPT_BYTES = 512 << 20,
    LONGEST_REST = 1024,
};

// Sums over all launches so far.
typedef struct Mileage {
    Measure measure;
    uint64_t work;
} Mileage;

struct Twin {
    uint64_t what, deed;  // The second is the number of its latest, timed or not.
    Mileage mileage;      // Before that.
    Trials trials;
    uint64_t reuses;  // Since its last trial.
    // Of that trial, if it has settled.
    uint32_t launch_id;
    PackedCounts counts;
    Imprint *imprint;
    size_t bytes;
};

// The launches with one key.
typedef struct Family {
    uint64_t parameters;
    bool has_varied;           // Its parameters have, or they do not say all.
    unsigned rest, rest_left;  // Launches that are not tried, after one that was has missed.
    VEC(Twin *) twins;
} Family;

struct Reuse {
    Engine *engine;
    uint64_t l2_sectors;
    double refresh_cycles;
    Map family_of;  // From a key to an index.
    VEC(Family) families;
    size_t twin_count, kept_bytes;
    uint64_t longest_cycles;
    Mileage mileage;
    History history;
};

Reuse *reuse_create(Engine *engine, const Gpu *gpu) {
    Reuse *reuse = calloc(1, sizeof *reuse);
    if (!reuse) return NULL;
    reuse->engine = engine;
    reuse->l2_sectors = gpu_l2_bytes(gpu) / SECTOR_BYTES;
    reuse->refresh_cycles = gpu_cycles_of_ns(gpu, gpu->dram.refresh_ns);
    reuse->history.horizon = FILLS_TO_FORGET * reuse->l2_sectors;
    return reuse;
}

static void strip(Reuse *reuse, Twin *twin) {
    packed_counts_free(&twin->counts);
    imprint_release(twin->imprint);
    reuse->kept_bytes -= twin->bytes;
    twin->imprint = NULL;
    twin->bytes = 0;
}

static void forget_twins(Reuse *reuse) {
    VEC_FOR_EACH (family, &reuse->families) {
        VEC_FOR_EACH (twin, &family->twins) {
            strip(reuse, *twin);
            vec_free(&(*twin)->trials.measures);
            free(*twin);
        }
        vec_free(&family->twins);
    }
    reuse->families.count = reuse->twin_count = 0;
    map_clear(&reuse->family_of);
}

void reuse_destroy(Reuse *reuse) {
    if (!reuse) return;
    forget_twins(reuse);
    vec_free(&reuse->families);
    map_free(&reuse->family_of);
    free(reuse);
}

// Whatever of it does not fit in L2 must have missed.
void reuse_note_copy(Reuse *reuse, uint64_t address, uint64_t bytes, unsigned kind) {
    if (!reuse) return;
    const uint64_t sectors = divide_up(bytes, SECTOR_BYTES);
    history_add(&reuse->history, (Deed){mix_bits(mix_bits(address + kind) + bytes), sectors,
                                        sectors - min_u64(sectors, reuse->l2_sectors)});
}

void reuse_note_flush(Reuse *reuse) {
    if (reuse) history_add(&reuse->history, (Deed){0, UINT32_MAX, reuse->history.horizon});
}

uint64_t reuse_longest_cycles(const Reuse *reuse) { return reuse ? reuse->longest_cycles : 0; }

static Family *find_family(const Reuse *reuse, const Repeat *repeat) {
    const uint64_t *index = map_find(&reuse->family_of, repeat->key >> 1);
    return index ? &reuse->families.items[*index] : NULL;
}

// A twin that took some laps to settle stands only for launches that are as far into their loop.
static bool can_stand_in(const Reuse *reuse, const Twin *twin, uint64_t free_cycles) {
    const Trials *trials = &twin->trials;
    const uint64_t unsettled = trials->measures.count - trials->settled;
    return twin->imprint && twin->reuses < (uint64_t)REUSES_FOR_A_TRIAL * trials->settled &&
           trials->mean_cycles < (double)free_cycles &&
           history_repeats(&reuse->history, twin->deed,
                           (unsigned)min_u64(LEAST_LAPS + unsettled, MOST_LAPS));
}

void repeat_sign(Repeat *repeat, uint64_t signature) {
    repeat->what = mix_bits(repeat->key + mix_bits(signature));
}

bool reuse_consider(Reuse *reuse, Repeat *repeat, uint64_t free_cycles,
                    uint64_t *most_instructions) {
    Family *family = find_family(reuse, repeat);
    if (family) family->has_varied |= family->parameters != repeat->parameters;
    const bool is_known = repeat->is_predictable && !(family && family->has_varied);
    repeat->needs_signature = !is_known && repeat->has_run_before;
    repeat_sign(repeat, is_known ? repeat->parameters : reuse->history.count);
    if (!family || !repeat->may_be_reused) return false;
    *most_instructions = 0;
    VEC_FOR_EACH (twin, &family->twins)
        if ((!is_known || (*twin)->what == repeat->what) && can_stand_in(reuse, *twin, free_cycles))
            *most_instructions =
                max_u64(*most_instructions, (*twin)->counts.rest.totals[COUNT_INSTRUCTIONS] + 1);
    if (!*most_instructions || !family->rest_left) return *most_instructions;
    family->rest_left--;
    return false;
}

void reuse_note_miss(Reuse *reuse, const Repeat *repeat) {
    Family *family = find_family(reuse, repeat);
    family->rest_left = family->rest;
    family->rest = min_u32(2 * family->rest + 1, LONGEST_REST);
}

static uint64_t l2_sectors_of(const LaunchCounts *counts) {
    const uint64_t *totals = counts->totals;
    return totals[COUNT_L2_READ_SECTORS] + totals[COUNT_L2_WRITE_SECTORS] +
           totals[COUNT_L2_ATOMIC_SECTORS];
}

static uint64_t dram_sectors_of(const LaunchCounts *counts) {
    return counts->totals[COUNT_DRAM_READ_SECTORS] + counts->totals[COUNT_DRAM_WRITE_SECTORS];
}

// `twin` may be NULL.
static void add_deed(Reuse *reuse, Twin *twin, uint64_t what, const LaunchCounts *counts) {
    if (twin) {
        twin->deed = reuse->history.count;
        twin->mileage = reuse->mileage;
    }
    history_add(&reuse->history, (Deed){what, l2_sectors_of(counts), dram_sectors_of(counts)});
    reuse->mileage.measure.cycles += (double)counts->cycles;
    reuse->mileage.measure.dram_sectors += (double)dram_sectors_of(counts);
    reuse->mileage.work += counts->totals[COUNT_INSTRUCTIONS] + l2_sectors_of(counts);
}

static bool repeat_twin(Reuse *reuse, Twin *twin, uint32_t launch_id, LaunchCounts *counts) {
    if (!counts_unpack(&twin->counts, counts)) return false;
    counts->start_cycle = 0;
    counts->cycles = (uint64_t)llround(twin->trials.mean_cycles);
    VEC_FOR_EACH (row, &counts->write_backs)
        if (row->launch_id != LAUNCH_OF_COPIES) row->launch_id += launch_id - twin->launch_id;
    twin->reuses++;
    add_deed(reuse, twin, twin->what, counts);
    engine_repeat(reuse->engine, twin->imprint, launch_id);
    return true;
}

bool reuse_take(Reuse *reuse, const Repeat *repeat, uint64_t free_cycles, uint32_t launch_id,
                LaunchCounts *counts) {
    Family *family = find_family(reuse, repeat);
    VEC_FOR_EACH (twin, &family->twins) {
        if ((*twin)->what != repeat->what || !can_stand_in(reuse, *twin, free_cycles)) continue;
        family->rest /= 2;
        return repeat_twin(reuse, *twin, launch_id, counts);
    }
    return false;
}

// Makes room by dropping what has not been used in this twin's latest lap.
static bool has_room_for(Reuse *reuse, const Twin *twin) {
    if (reuse->kept_bytes - twin->bytes < MOST_KEPT_BYTES) return true;
    VEC_FOR_EACH (family, &reuse->families)
        VEC_FOR_EACH (other, &family->twins)
            if ((*other)->deed < twin->deed) strip(reuse, *other);
    return reuse->kept_bytes - twin->bytes < MOST_KEPT_BYTES;
}

static unsigned least_trials(const Reuse *reuse, const Twin *twin) {
    return reuse->mileage.work - twin->mileage.work >= COSTLY_LAP ? COSTLY_TRIALS : CHEAP_TRIALS;
}

// An imprint costs time, so it is taken only of a trial that may be the last.
void reuse_prepare(Reuse *reuse, Repeat *repeat) {
    const Family *family = repeat->may_be_reused ? find_family(reuse, repeat) : NULL;
    for (size_t i = 0; family && !repeat->imprint && i < family->twins.count; i++) {
        const Twin *twin = family->twins.items[i];
        if (twin->trials.measures.count + 1 >= least_trials(reuse, twin) &&
            history_repeats(&reuse->history, twin->deed, LEAST_LAPS) && has_room_for(reuse, twin))
            repeat->imprint = imprint_create(reuse->engine);
    }
}

static Family *provide_family(Reuse *reuse, const Repeat *repeat) {
    if (max_u64(reuse->twin_count, reuse->families.count) >= MOST_TWINS) forget_twins(reuse);
    Family *family = find_family(reuse, repeat);
    if (family || !vec_reserve(&reuse->families, reuse->families.count + 1)) return family;
    uint64_t *index = map_insert(&reuse->family_of, repeat->key >> 1);
    if (!index) return NULL;
    *index = reuse->families.count++;
    vec_last(&reuse->families) = (Family){.parameters = repeat->parameters};
    return &vec_last(&reuse->families);
}

// A new one takes the place of the one that has been idle for longest.
static Twin *provide_twin(Reuse *reuse, Family *family, uint64_t what) {
    Twin *twin = NULL;
    VEC_FOR_EACH (other, &family->twins) {
        if ((*other)->what == what && history_repeats(&reuse->history, (*other)->deed, LEAST_LAPS))
            return *other;
        if (!twin || (*other)->deed < twin->deed) twin = *other;
    }
    if (twin && family->twins.count == MOST_TWINS_OF_A_KEY) {
        strip(reuse, twin);
        vec_free(&twin->trials.measures);
    } else if ((twin = malloc(sizeof *twin)) && vec_push(&family->twins, twin)) {
        reuse->twin_count++;
    } else {
        free(twin);
        return NULL;
    }
    *twin = (Twin){.what = what, .mileage = reuse->mileage};
    return twin;
}

static void add_trial(Reuse *reuse, Twin *twin, Repeat *repeat, const LaunchCounts *counts) {
    const Mileage now = reuse->mileage, then = twin->mileage;
    const Standard standard = {.lap = {now.measure.cycles - then.measure.cycles,
                                       now.measure.dram_sectors - then.measure.dram_sectors},
                               .least = least_trials(reuse, twin),
                               .refresh_cycles = reuse->refresh_cycles,
                               .l2_sectors = (double)l2_sectors_of(counts)};
    trials_add(&twin->trials, (Measure){(double)counts->cycles, (double)dram_sectors_of(counts)},
               &standard);
    twin->reuses = 0;
    strip(reuse, twin);
    if (!twin->trials.settled || !repeat->imprint || !imprint_bytes(repeat->imprint) ||
        !counts_pack(counts, &twin->counts))
        return;
    twin->imprint = repeat->imprint;
    repeat->imprint = NULL;
    twin->bytes = imprint_bytes(twin->imprint) + twin->counts.words.count * sizeof(uint64_t);
    reuse->kept_bytes += twin->bytes;
    reuse->longest_cycles = max_u64(reuse->longest_cycles, (uint64_t)twin->trials.mean_cycles + 1);
}

void reuse_learn(Reuse *reuse, Repeat *repeat, bool is_typical, uint32_t launch_id,
                 const LaunchCounts *counts) {
    Family *family = is_typical ? provide_family(reuse, repeat) : NULL;
    Twin *twin = family && repeat->may_be_reused ? provide_twin(reuse, family, repeat->what) : NULL;
    if (family) family->has_varied |= !repeat->is_predictable;
    if (twin) {
        twin->launch_id = launch_id;
        add_trial(reuse, twin, repeat, counts);
    }
    add_deed(reuse, twin, is_typical ? repeat->what : ~reuse->history.count, counts);
    imprint_release(repeat->imprint);
    repeat->imprint = NULL;
}
