#include "cli/filter.h"

#include <string.h>

#include "device/selection.h"

typedef struct Tallied {
    bool matches;
    uint64_t invocations;
} Tallied;

bool filter_splits_kernels(const Settings *settings) {
    return settings->launch_skip || settings->launch_count || settings->skip_before_match ||
           settings->invocations || settings->streams || settings->range_includes ||
           settings->range_excludes;
}

// Its sites stay, since other kernels' write-backs may be charged to it.
static void forget_kernel(ProfileKernel *kernel) {
    kernel->rows.count = kernel->slice_sectors.count = kernel->controller_sectors.count = 0;
    kernel->skipped_launches = kernel->skipped_cycles = 0;
}

static void keep_defects(Profile *profile, const Tallied *kernels) {
    size_t kept = 0;
    VEC_FOR_EACH (defect, &profile->defects)
        if (defect->kind == DEFECT_LEAK || kernels[defect->kernel].matches)
            profile->defects.items[kept++] = *defect;
    profile->defects.count = kept;
}

static bool keep_launches(Profile *profile, Selection *selection, Tallied *kernels) {
    Profile all = *profile;
    profile->launches = (__typeof__(profile->launches)){0};
    profile->series = (Map){0};
    bool ok = true;
    FOR_EACH_LAUNCH (launch, &all) {
        Tallied *kernel = &kernels[launch->kernel];
        if (selection_has_begun(selection) && kernel->matches &&
            selection_admits(selection, ++kernel->invocations, launch->when.stream,
                             profile_label(profile, launch->label)) &&
            selection_take(selection))
            ok &= profile_add_launch(profile, launch);
    }
    vec_free(&all.launches);
    map_free(&all.series);
    return ok;
}

bool filter_profile(Profile *profile, const Settings *settings, Error *error) {
    if (!settings->kernel_filter && !filter_splits_kernels(settings)) return true;
    Selection selection;
    if (!selection_start(&selection, settings, error)) return false;
    Tallied *kernels = calloc(profile->kernels.count + 1, sizeof *kernels);
    for (size_t i = 0; kernels && i < profile->kernels.count; i++) {
        kernels[i].matches = selection_matches(&selection, profile->kernels.items[i].symbol);
        if (!kernels[i].matches) forget_kernel(&profile->kernels.items[i]);
    }
    if (kernels) keep_defects(profile, kernels);
    const bool ok = kernels && keep_launches(profile, &selection, kernels);
    free(kernels);
    selection_free(&selection);
    return ok || error_no_memory(error);
}
