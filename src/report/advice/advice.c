#include "report/advice/advice.h"

#include <string.h>

#include "report/advice/faults.h"
#include "report/roofline.h"

#define FINDING_KEY(NAME, name) #name,
const char *const finding_keys[] = {FINDING_KINDS(FINDING_KEY)};

// A fault is looked into if it touches this share of the time for which warps run.
static const double least_loss = 0.03;
static const double least_saving = 0.05;
static const double effort_weights[EFFORT_COUNT] = {1, 0.3, 0.12, 0.001};
static const double tie_break = 1e-6;  // Findings that share a saving go by their losses.
static const double near_peak = 0.6;   // Of the roofline.

typedef struct Search {
    const Summary *summary;
    Facts facts;
    Forecast forecast;
    double *site_losses, *line_losses;  // To the fault in hand.
} Search;

static Suspect suspect_at(const Search *search, uint32_t site) {
    const Suspect kernel = {
        .summary = search->summary, .facts = &search->facts, .forecast = &search->forecast};
    return suspect_beside(&kernel, site);
}

// False if it is too little.
static bool find_losses(const Search *search, const Fault *fault, Finding *finding) {
    const Summary *summary = search->summary;
    memset(search->line_losses, 0, summary->lines.count * sizeof *search->line_losses);
    double lost = 0;
    for (uint32_t i = 0; i < summary->kernel->site_count; i++) {
        const Suspect site = suspect_at(search, i);
        const double loss = search->site_losses[i] = fmax(fault->loss(&site), 0);
        lost += loss;
        search->line_losses[summary->site_lines[i]] += loss;
    }
    if (!(lost > (fault->is_waste ? least_loss * summary->limit.running : 0))) return false;
    size_t worst = 0;
    for (size_t i = 0; i < summary->lines.count; i++)
        if (search->line_losses[i] > search->line_losses[worst]) worst = i;
    for (size_t i = 0; i < summary->lines.count; i++)
        finding->other_lines += i != worst && search->line_losses[i] >= lost / 20;
    finding->rank = tie_break * lost;
    if (fault->is_of_launch) finding->other_lines = 0;
    finding->line = &summary->lines.items[worst];
    return true;
}

static Suspect suspect_line(const Search *search, const LineCharge *line, Charge *charge) {
    const Summary *summary = search->summary;
    uint32_t worst = line->site;
    for (uint32_t i = 0; i < summary->kernel->site_count; i++) {
        const double loss = search->site_losses[i];
        if (loss <= 0 || &summary->lines.items[summary->site_lines[i]] != line) continue;
        charge_add(charge, &summary->sites[i]);
        if (loss > search->site_losses[worst]) worst = i;
    }
    Suspect suspect = suspect_at(search, worst);
    suspect.charge = charge;
    return suspect;
}

static double saving_of(const Search *search, const Fault *fault, const Suspect *line) {
    Scenario scenario = EMPTY_SCENARIO;
    for (uint32_t i = 0; i < search->summary->kernel->site_count; i++) {
        const Suspect site = suspect_at(search, i);
        Usage usage = search->forecast.sites[i];
        void (*mend)(const Suspect *, Usage *) =
            search->site_losses[i] > 0 ? fault->mend : fault->mend_others;
        if (mend) mend(&site, &usage);
        scenario_add(&scenario, &usage);
    }
    if (fault->reshape) fault->reshape(line, &scenario);
    return forecast_saving(&search->forecast, &scenario);
}

static bool look_for(const Search *search, const Fault *fault, Finding *finding) {
    *finding = (Finding){.kind = fault->kind, .title = fault->title};
    if (!find_losses(search, fault, finding)) return false;
    Charge charge = {0};
    const Suspect line = suspect_line(search, finding->line, &charge);
    finding->remedy = remedy_text(
        fault->choose_remedy ? fault->choose_remedy(&line) : fault->remedy, search->facts.language);
    if (!finding->remedy) return false;
    finding->cost = saving_of(search, fault, &line);
    finding->rank += finding->cost * effort_weights[fault->effort];
    fault->evidence(&line, finding->evidence);
    return fault->is_waste || finding->cost >= least_saving;
}

static void insert_by_rank(Advice *advice, const Finding *finding) {
    size_t place = advice->count;
    if (advice->count < MOST_FINDINGS) advice->count++;
    for (; place > 0 && advice->findings[place - 1].rank < finding->rank; place--)
        if (place < MOST_FINDINGS) advice->findings[place] = advice->findings[place - 1];
    if (place < MOST_FINDINGS) advice->findings[place] = *finding;
}

static bool saves_much(const Advice *advice) {
    for (size_t i = 0; i < advice->count; i++)
        if (advice->findings[i].cost >= least_saving) return true;
    return false;
}

static void give_verdict(const Summary *summary, Advice *advice) {
    Phrase *verdict = &advice->verdict;
    const Limit *limit = &summary->limit;
    const Roofline roofline = roofline_of(summary->profile, &summary->total);
    const Figure reached = figure_percent(roofline.reached);
    advice->is_fast = roofline.reached >= near_peak;
    if (advice->is_fast) {
        phrase_add(verdict,
                   "%s to fix: it reaches %s of the roofline, and only less work would make "
                   "it much faster.",
                   advice->count ? "Little" : "Nothing", reached.text);
    } else if (limit->kind == LIMIT_OVERHEAD) {
        phrase_add(verdict,
                   "The launch is too small to pay: %s of its time is overhead. Give it more work, "
                   "or fuse it with a neighbour.",
                   figure_percent(1 - limit->running).text);
    } else if (roofline.reached > 0) {
        const LineCharge *line = summary->lines.items;
        phrase_add(verdict,
                   "It reaches %s of the roofline, and no known fault explains the rest. It is "
                   "limited by %s.",
                   reached.text, limit->text);
        if (line && line->place)
            phrase_add(verdict, " Start at %s, which takes %s of the time.",
                       line_name(summary, line).text, figure_percent(line->charge.cost).text);
    }
}

bool advice_for(const Summary *summary, Advice *advice) {
    static const Fault *const tables[] = {access_faults, contention_faults, reuse_faults,
                                          arithmetic_faults, launch_faults};
    const ProfileKernel *kernel = summary->kernel;
    *advice = (Advice){0};
    if (summary->total.status != LAUNCH_COMPLETE || kernel->code.kind == RAN_STAND_IN) return true;
    Arena arena = {0};
    Search search = {
        .summary = summary,
        .site_losses = arena_new(&arena, double, kernel->site_count),
        .line_losses = arena_new(&arena, double, summary->lines.count),
    };
    const bool allocated = search.site_losses && search.line_losses &&
                           facts_find(&search.facts, summary, &arena) &&
                           forecast_start(&search.forecast, summary, &arena);
    for (size_t i = 0; allocated && i < COUNT_OF(tables); i++) {
        for (const Fault *fault = tables[i]; fault->title; fault++) {
            Finding finding;
            if (look_for(&search, fault, &finding)) insert_by_rank(advice, &finding);
        }
    }
    if (!saves_much(advice)) give_verdict(summary, advice);
    arena_free(&arena);
    return allocated;
}
