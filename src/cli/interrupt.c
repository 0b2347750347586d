#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/bits.h"

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};

// A signal handler can be given nothing.
static _Atomic(Device *) interrupted_device;
static volatile sig_atomic_t caught_signal;

static void stop_launch(int number) {
    caught_signal = number;
    device_interrupt(interrupted_device);
}

// A signal that we were started to ignore, as under nohup, stays ignored.
static void handle_with(void (*handler)(int)) {
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++) {
        struct sigaction action;
        if (sigaction(stopping_signals[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        sigaction(stopping_signals[i],
                  &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    }
}

void interrupt_begin(Device *device) {
    interrupted_device = device;
    handle_with(stop_launch);
}

void interrupt_end(void) { handle_with(SIG_DFL); }

int interrupt_signal(void) { return caught_signal; }
