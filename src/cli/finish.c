// The end of a run: from its journal to its outputs and its exit status, with nothing lost.
#include "base/scratch.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/observed.h"
#include "cli/outputs.h"
#include "cli/process.h"
#include "profile/demangle.h"
#include "report/figure.h"

static void explain_empty_run(const Profile *profile, const char *filter) {
    Arena arena = {0};
    Suggestion suggestion = {.typed = filter ? filter : ""};
    uint64_t skipped = 0;
    VEC_FOR_EACH (kernel, &profile->kernels) {
        const char *name = demangle(&arena, kernel->symbol, NAME_FUNCTION);
        if (name) suggestion_consider(&suggestion, name);
        skipped += kernel->skipped_launches;
    }
    const Figure launches = figure_count(skipped);
    if (skipped == 0)
        cli_note("no kernel was launched");
    else if (filter && suggestion.nearest && suggestion.distance > 0)
        cli_note("-k %s chose no launch, out of %s; did you mean '%s'?", filter, launches.text,
                 suggestion.nearest);
    else
        cli_note("the options chose no launch, out of %s", launches.text);
    arena_free(&arena);
}

// Nsight Compute's layouts have no place to say so.
static void note_estimates(const Profile *profile) {
    uint64_t sampled = 0, reused = 0;
    FOR_EACH_LAUNCH (launch, profile) {
        sampled += launch->sampled_blocks != 0;
        reused += launch->reused;
    }
    if (reused)
        cli_note("%s reused the counts of earlier ones; --reuse off times them all",
                 figure_counted(reused, "launch", "launches").text);
    if (sampled)
        cli_note("the figures of %s are estimates, from a sample",
                 figure_counted(sampled, "launch", "launches").text);
    if (profile->launches.count > 0 && profile_skipped_cycles(profile))
        cli_note("the program's own clocks gave skipped launches a rough estimate of their time");
}

static bool read_profile(const Session *session, char *const *command, const char *source_folder,
                         int status, Profile *profile) {
    Error error;
    if (!journal_add_end(session->journal, (uint32_t)status, &error)) cli_fail(&error);
    const bool signalled = status > STATUS_SIGNAL && status < STATUS_SIGNAL + NSIG;
    const bool read =
        session_profile(session, command, source_folder, profile, &error) &&
        (!signalled || profile_tell(profile, MESSAGE_PROBLEM, "a signal ended it", true) ||
         error_no_memory(&error));
    profile->exit_status = (uint32_t)status;
    if (!read) cli_fail(&error);
    return read;
}

static const char *save_elsewhere(Session *session, const Profile *profile) {
    Error ignored;
    const char *folder = scratch_create(&session->arena, &ignored);
    if (!folder) return NULL;
    const Outputs outputs = {.profile_file =
                                 arena_format(&session->arena, "%s/profile.json", folder)};
    Delivery delivery = {0};
    outputs_write_to(&outputs, TO_FILES, profile, NULL, &delivery);
    if (!delivery.saved) scratch_remove(folder);
    return delivery.saved ? outputs.profile_file : NULL;
}

// On a full disk there is still the journal. `profile` is NULL if that could not be read.
static bool rescue(Session *session, const Profile *profile) {
    const char *path = profile ? save_elsewhere(session, profile) : NULL;
    if (!path) path = session_keep(session);
    if (path) cli_note("the results are kept: `waystation report %s` shows them", path);
    return path != NULL;
}

static void deliver(const Outputs *outputs, OutputPlace place, Session *session,
                    const Profile *profile, Delivery *delivery) {
    outputs_write_to(outputs, place, profile, stderr, delivery);
    delivery->failed |= fflush(stdout) != 0 || ferror(stdout);
    if (delivery->failed && !delivery->saved &&
        profile->launches.count + profile->defects.count > 0)
        delivery->saved = rescue(session, profile);
}

static int judge(const Profile *profile, const Settings *settings) {
    if (profile->messages[MESSAGE_PROBLEM].count > 0) return STATUS_FAILED;
    if (profile->launches.count > 0 || profile->checks) return observed_status(profile, settings);
    explain_empty_run(profile, settings->kernel_filter);
    return STATUS_OK;
}

// Signals wait until the files are written and the temporary ones are gone. After that they may end
// us, as the reader of a stream may be somebody who has seen enough.
int outputs_finish(const Outputs *outputs, Session *session, char *const *command,
                   const char *source_folder, int status) {
    Outputs shown = *outputs;
    shown.text.with_hints = !session->settings.observe.analyze;
    Profile profile = {0};
    sigset_t held, before;
    process_block_signals(&held, &before);
    const bool read = read_profile(session, command, source_folder, status, &profile);
    const bool failed = status != STATUS_OK || profile.messages[MESSAGE_PROBLEM].count > 0;
    Delivery delivery = {
        .spares_old_files = failed && profile.launches.count == 0 && profile.defects.count == 0,
        .failed = !read};
    if (read)
        deliver(&shown, TO_FILES, session, &profile, &delivery);
    else
        rescue(session, NULL);
    session_clean_up(session);
    const int interruption = process_restore_signals(&held, &before);

    if (read) {
        deliver(&shown, TO_STREAMS, session, &profile, &delivery);
        outputs_note_messages(outputs, &profile, stderr);
        if (outputs->csv || outputs->metrics.count) note_estimates(&profile);
    }
    const int own_status = delivery.failed ? STATUS_ERROR : judge(&profile, &session->settings);
    profile_free(&profile);
    if (status != STATUS_OK) return status;
    return interruption ? STATUS_SIGNAL + interruption : own_status;
}
