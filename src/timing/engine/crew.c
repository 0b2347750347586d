#include "timing/engine/crew.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/float_environment.h"
#include "base/threads.h"

// The gap between rounds is well under a millisecond, and a member that is late loses its tasks,
// with their data, to another core.
enum { SPINS_BEFORE_YIELDING = 2000, SPINS_BEFORE_SLEEPING = 4000 };
// Long enough for a member that is awake to claim its first task.
enum { SPINS_BEFORE_STEALING = 48 };

typedef struct Member {
    Crew *crew;
    unsigned number;
    uint64_t own_tasks;  // Taken first, so that a task's data tends to stay in one core's cache.
    pthread_t thread;
} Member;

struct Crew {
    void *context;
    CrewTask *task;
    _Atomic uint64_t unclaimed;
    atomic_uint unfinished, sleepers;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    unsigned started;
    Member members[];
};

static void relax(unsigned spins) {
    if (spins >= SPINS_BEFORE_YIELDING) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static bool claim(const Member *member, uint64_t among, unsigned *task) {
    Crew *crew = member->crew;
    for (uint64_t open; (open = atomic_load(&crew->unclaimed) & among);) {
        const uint64_t own = open & member->own_tasks;
        *task = own ? lowest_bit(own) : highest_bit(open);
        if (atomic_fetch_and(&crew->unclaimed, ~(1ULL << *task)) >> *task & 1) return true;
    }
    return false;
}

static void work_among(const Member *member, uint64_t among) {
    Crew *crew = member->crew;
    for (unsigned task = 0; claim(member, among, &task);) {
        crew->task(crew->context, task, member->number);
        atomic_fetch_sub(&crew->unfinished, 1);
    }
}

// A member that loses its task takes another's in turn, so one hasty theft can move them all.
static void work(const Member *member) {
    work_among(member, member->own_tasks);
    for (unsigned spins = 0; spins < SPINS_BEFORE_STEALING; spins++) {
        if (!atomic_load(&member->crew->unclaimed)) return;
        relax(spins);
    }
    work_among(member, UINT64_MAX);
}

// The task in hand keeps the round open.
bool crew_adopt(Crew *crew, unsigned member, unsigned *task) {
    if (!claim(&crew->members[member], crew->members[member].own_tasks, task)) return false;
    atomic_fetch_sub(&crew->unfinished, 1);
    return true;
}

static bool is_idle(Crew *crew) {
    return !atomic_load(&crew->unclaimed) && !atomic_load(&crew->stopping);
}

static void await_work(Crew *crew) {
    for (unsigned spins = 0; spins < SPINS_BEFORE_SLEEPING; spins++) {
        if (!is_idle(crew)) return;
        relax(spins);
    }
    pthread_mutex_lock(&crew->lock);
    atomic_fetch_add(&crew->sleepers, 1);
    while (is_idle(crew)) pthread_cond_wait(&crew->has_work, &crew->lock);
    atomic_fetch_sub(&crew->sleepers, 1);
    pthread_mutex_unlock(&crew->lock);
}

static void wake_sleepers(Crew *crew) {
    if (!atomic_load(&crew->sleepers)) return;
    pthread_mutex_lock(&crew->lock);
    pthread_cond_broadcast(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);
}

static void *serve(void *argument) {
    const Member *member = argument;
    pthread_setname_np(pthread_self(), OWN_THREAD_NAME);
    float_environment_enter();
    while (!atomic_load(&member->crew->stopping)) {
        work(member);
        await_work(member->crew);
    }
    return NULL;
}

Crew *crew_start(unsigned members, void *context) {
    Crew *crew = calloc(1, sizeof *crew + members * sizeof *crew->members);
    if (!crew) return NULL;
    crew->context = context;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->has_work, NULL);
    for (unsigned i = 0; i < members; i++) {
        crew->members[i] = (Member){.crew = crew, .number = i};
        for (unsigned task = i; task < 64; task += members)
            crew->members[i].own_tasks |= 1ULL << task;
    }

    // The program's signals belong to the program's threads.
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    for (crew->started = 1; crew->started < members; crew->started++) {
        Member *member = &crew->members[crew->started];
        if (pthread_create(&member->thread, NULL, serve, member) != 0) break;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (crew->started > 1) return crew;
    crew_stop(crew);
    return NULL;
}

void crew_run(Crew *crew, CrewTask *task, uint64_t tasks) {
    crew->task = task;
    atomic_store(&crew->unfinished, bit_count(tasks));
    atomic_store(&crew->unclaimed, tasks);
    wake_sleepers(crew);
    work(&crew->members[0]);
    for (unsigned spins = 0; atomic_load(&crew->unfinished); spins++) relax(spins);
}

void crew_stop(Crew *crew) {
    if (!crew) return;
    atomic_store(&crew->stopping, true);
    wake_sleepers(crew);
    for (unsigned i = 1; i < crew->started; i++) pthread_join(crew->members[i].thread, NULL);
    pthread_mutex_destroy(&crew->lock);
    pthread_cond_destroy(&crew->has_work);
    free(crew);
}
