#include "observe/journey.h"

#include "observe/event_json.h"

void journey_start(Journey *journey, const Event *issue, Following following) {
    *journey = (Journey){.following = following, .issue = *issue};
    footprint_start(&journey->footprint, issue);
}

static json_t *l2_set_json(const Event *event) {
    L2View view;
    l2_view(event->l2, event->set, &view);
    return l2_view_json(&view);
}

static bool add_stop(Stops *stops, const Event *event) {
    if (!vec_push(stops, (Stop){.event = *event})) return false;
    if (event->kind != EVENT_L2) return true;
    Stop *stop = &vec_last(stops);
    stop->after = l2_set_json(event);
    stop->before = event->l2_before ? l2_view_json(event->l2_before) : NULL;
    return stop->after && (stop->before || !event->l2_before);
}

static void free_stops(Stops *stops) {
    VEC_FOR_EACH (stop, stops) {
        json_decref(stop->before);
        json_decref(stop->after);
    }
    vec_free(stops);
}

static bool add_line(Journey *journey, const Event *event) {
    if (journey->following == FOLLOW_ONE_LINE && journey->lines.count > 0) {
        if (event->op == ACCESS_LOAD && event->hit) return true;
        free_stops(&journey->lines.items[--journey->lines.count].stops);
    }
    const LineJourney line = {.physical = event->physical,
                              .index = journey->footprint.lines.count - 1,
                              .kinds = 1U << EVENT_L1};
    return vec_push(&journey->lines, line) && add_stop(&vec_last(&journey->lines).stops, event);
}

// An atomic's passes ask for the same line, and keep their order. In a split L2, one request meets
// two slices. Returns the line's place plus 1, or 0.
static size_t find_line(const Journey *journey, const Event *event) {
    size_t last = 0;
    for (size_t i = 0; i < journey->lines.count; i++) {
        const LineJourney *line = &journey->lines.items[i];
        if (line->physical != event->physical) continue;
        if (!(line->kinds >> event->kind & 1)) return i + 1;
        last = i + 1;
    }
    return last;
}

// An atomic is a load and then a store, and its stop shows the set as the store leaves it.
static bool see_update(Journey *journey, const Event *event) {
    if (journey->at_slice == 0 || event->way == NO_WAY) return true;
    VEC_FOR_EACH (stop, &journey->lines.items[journey->at_slice - 1].stops) {
        if (stop->event.kind != EVENT_L2) continue;
        json_decref(stop->after);
        if (!(stop->after = l2_set_json(event))) return false;
    }
    return true;
}

static bool see_own(Journey *journey, const Event *event) {
    const EventKind kind = event->kind;
    if (!footprint_add(&journey->footprint, event)) return false;
    if (kind == EVENT_SHARED || kind == EVENT_COMPLETE) return add_stop(&journey->stops, event);
    if (kind == EVENT_ISSUE) return true;
    if (kind == EVENT_L2_UPDATE) return see_update(journey, event);
    if (kind == EVENT_L1) return add_line(journey, event);

    const bool at_slice =
        kind == EVENT_WRITE_BACK || kind == EVENT_DRAM_READ || kind == EVENT_DRAM_WRITE;
    const size_t place = at_slice ? journey->at_slice : find_line(journey, event);
    if (kind == EVENT_L2) journey->at_slice = place;
    if (place == 0) return true;
    LineJourney *line = &journey->lines.items[place - 1];
    line->kinds |= 1U << kind;
    if (kind == EVENT_L2 && carries_data(event->op)) {
        line->has_afterlife = true;
        line->afterlife = afterlife_start(event);
    }
    return add_stop(&line->stops, event);
}

bool journey_see(Journey *journey, const Event *event, const ObservedLaunch *launch,
                 bool *changed) {
    const bool is_own = event->id == journey->issue.id;
    const bool is_own_lookup = is_own && event->kind == EVENT_L2;
    VEC_FOR_EACH (line, &journey->lines) {
        if (line->has_afterlife && !(is_own_lookup && line->physical == event->physical))
            *changed |= afterlife_see(&line->afterlife, event, launch);
    }
    return !is_own || see_own(journey, event);
}

bool journey_lives_on(const Journey *journey) {
    VEC_FOR_EACH (line, &journey->lines)
        if (line->has_afterlife && !afterlife_is_over(&line->afterlife)) return true;
    return false;
}

static json_t *stops_json(const Stops *stops, uint64_t origin) {
    json_t *array = json_array();
    VEC_FOR_EACH (stop, stops) {
        json_t *object = event_json(&stop->event, origin);
        if (stop->before) object = json_with(object, "before", json_incref(stop->before));
        if (stop->after) object = json_with(object, "after", json_incref(stop->after));
        array = json_append(array, object);
    }
    return array;
}

json_t *journey_json(const Journey *journey, uint64_t launch_start, uint64_t now) {
    const Event *issue = &journey->issue;
    json_t *lines = json_array();
    VEC_FOR_EACH (line, &journey->lines) {
        json_t *object = json_with(json_with_count(json_object(), "index", line->index), "events",
                                   stops_json(&line->stops, issue->arrival));
        if (line->has_afterlife)
            object =
                json_with(object, "afterlife", afterlife_json(&line->afterlife, issue->arrival));
        lines = json_append(lines, object);
    }
    json_t *object = json_with_count(json_object(), "site", issue->site);
    object = json_with_count(json_with_count(object, "block", issue->block), "warp", issue->warp);
    object = json_with_count(object, "sm", issue->sm);
    object = json_with_count(object, "issue_cycle", issue->arrival - launch_start);
    object =
        json_with_count(object, "followed_until", max_u64(now, issue->arrival) - issue->arrival);
    object = json_with(object, "footprint", footprint_json(&journey->footprint));
    object = json_with(object, "events", stops_json(&journey->stops, issue->arrival));
    return json_with(object, "lines", lines);
}

void journey_free(Journey *journey) {
    VEC_FOR_EACH (line, &journey->lines) free_stops(&line->stops);
    vec_free(&journey->lines);
    free_stops(&journey->stops);
    footprint_free(&journey->footprint);
}
