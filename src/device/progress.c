#include "device/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"
#define FIRST_DELAY_SECONDS 1.0
#define REDRAW_SECONDS 0.2

static double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void draw(Progress *progress, uint64_t blocks_done, uint64_t instructions) {
    const double now = host_seconds();
    if (progress->next_drawing == 0) progress->next_drawing = now + FIRST_DELAY_SECONDS;
    if (now < progress->next_drawing) return;
    progress->next_drawing = now + REDRAW_SECONDS;
    progress->drawn = true;
    fprintf(stderr,
            ERASE_LINE "waystation: %.24s: %.0f%% of %" PRIu64 " blocks, %.1f M instructions",
            progress->kernel, 100 * (double)blocks_done / (double)progress->block_count,
            progress->block_count, (double)instructions / 1e6);
}

bool progress_update(void *context, uint64_t blocks_done, uint64_t instructions) {
    Progress *progress = context;
    if (progress->show) draw(progress, blocks_done, instructions);
    return !*progress->interrupted &&
           (!progress->max_instructions || instructions <= progress->max_instructions);
}

void progress_finish(const Progress *progress, Error *error) {
    if (progress->drawn) fputs(ERASE_LINE, stderr);
    if (!error || error->code != ERROR_STOPPED) return;
    if (*progress->interrupted)
        error_prepend(error, "interrupted: ");
    else
        error_prepend(
            error, "past the limit of %" PRIu64 " warp instructions: ", progress->max_instructions);
}
