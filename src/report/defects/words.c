#include <inttypes.h>

#include "base/bits.h"
#include "report/defects/defects.h"
#include "report/figure.h"

static const struct {
    const char *title, *remedy;
} wording[DEFECT_KIND_COUNT] = {
    [DEFECT_OUT_OF_BOUNDS] = {"Out-of-bounds access",
                              "Test the index against the buffer's length, and see that the "
                              "allocation's size is in bytes."},
    [DEFECT_USE_AFTER_FREE] = {"Use after free",
                               "Free the buffer only after the last launch that uses it."},
    [DEFECT_SHARED_OVERRUN] = {"Overrun in shared memory",
                               "Test the index, or give the array or the launch more shared "
                               "memory. A launch's size is in bytes."},
    [DEFECT_LEAK] = {"Leak", "Free it before the program ends."},
    [DEFECT_SHARED_RACE] = {"Race in shared memory",
                            "Put a __syncthreads() between the two accesses, or within a warp a "
                            "__syncwarp(), or make both atomic. A loop that refills a tile needs "
                            "one after its reads too."},
    [DEFECT_GLOBAL_RACE] = {"Race in global memory",
                            "Make both accesses atomic, write to another buffer, or order them: "
                            "by __syncthreads() within a block, and between blocks by a second "
                            "launch or a __threadfence() and a flag."},
    [DEFECT_UNAWAITED_COPY] =
        {"Read of an unfinished copy",
         "Wait for the copy first: on its mbarrier, or for its group (__pipeline_wait_prior, "
         "cp.async.wait_group), after which other warps need a barrier too."},
    [DEFECT_UNAWAITED_PRODUCT] = {"Read of an unfinished product",
                                  "Commit the wgmma and wait for its group first. ptxas adds such "
                                  "a wait itself, but may then run the products one at a time."},
    [DEFECT_UNSET_READ] = {"Read of unset memory",
                           "Set the buffer first, with a memset, a copy or a kernel. New memory "
                           "is zero here, but need not be on a GPU."},
    [DEFECT_DIVERGENT_BARRIER] = {"Divergent barrier",
                                  "Move the __syncthreads() out of the branch, so that every "
                                  "thread of the block reaches the same one."},
    [DEFECT_BAD_MASK] = {"Lane outside its mask",
                         "Name every calling lane in the mask: take it from __ballot_sync before "
                         "the branch."},
    [DEFECT_ABSENT_LANE] = {"Shuffle from an absent lane",
                            "Read a lane that is in the mask and has not exited, or keep the "
                            "whole warp in the call."},
};

const char *defect_title(DefectKind kind) { return wording[kind].title; }
const char *defect_remedy(DefectKind kind) { return wording[kind].remedy; }

const Site *defect_site(const Profile *profile, const Defect *defect, const Actor *actor) {
    return actor->deed ? &profile->kernels.items[defect->kernel].sites[actor->site] : NULL;
}

Phrase defect_heading(const Profile *profile, const Defect *defect) {
    const Site *site = defect_site(profile, defect, &defect->access);
    Phrase heading = {0};
    phrase_add(&heading, "%s", defect_title(defect->kind));
    if (site)
        phrase_add(&heading, " at %s, in %s", site_name(site).text,
                   kernel_function_name(&profile->kernels.items[defect->kernel]).text);
    else
        phrase_add(&heading, " of %s", figure_counted(defect->bytes, "byte", "bytes").text);
    return heading;
}

Phrase actor_phrase(const Actor *actor) {
    const Dim3 thread = actor->thread, block = actor->block;
    Phrase text = {0};
    if (actor->bytes) phrase_add(&text, "%u-byte ", actor->bytes);
    phrase_add(&text, "%s by thread (%u,%u,%u) of block (%u,%u,%u)", actor->deed, thread.x,
               thread.y, thread.z, block.x, block.y, block.z);
    return text;
}

Phrase defect_buffer(const Defect *defect) {
    Phrase text = {0};
    if (!defect->bytes) return text;
    if (*defect->buffer) phrase_add(&text, "%s, of ", defect->buffer);
    phrase_add(&text, "%s at 0x%" PRIx64, figure_counted(defect->bytes, "byte", "bytes").text,
               defect->address);
    if (*defect->origin) phrase_add(&text, ", allocated at %s", defect->origin);
    return text;
}

Phrase defect_account(const Profile *profile, const Defect *defect) {
    const Site *other = defect_site(profile, defect, &defect->other);
    Phrase text = {0};
    if (defect->access.deed) phrase_add(&text, "Here: %s. ", actor_phrase(&defect->access).text);
    if (other)
        phrase_add(&text, "At %s: %s. ", site_name(other).text, actor_phrase(&defect->other).text);
    if (defect->bytes) phrase_add(&text, "Buffer: %s. ", defect_buffer(defect).text);
    phrase_add(&text, "%s", defect->text);
    return text;
}

Phrase defects_verdict(const Profile *profile) {
    Phrase text = {0};
    FOR_EACH_BIT (check, profile->checks) {
        const char *joint = check == highest_bit(profile->checks) ? " and " : ", ";
        phrase_add(&text, "%s%s", *text.text ? joint : "", check_names[check]);
    }
    phrase_add(&text, " found %s",
               profile->defects.count
                   ? figure_counted(profile->defects.count, "error", "errors").text
                   : "no error");
    return text;
}
