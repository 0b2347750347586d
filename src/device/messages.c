// What reaches the standard streams: kernels' own text, and our messages about them.
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/printable.h"
#include "device/state.h"

// A program that faults in a loop, at a new address each time, must not flood the terminal.
enum { MAX_MESSAGES = 20 };

void device_hold_output(Device *device) { device->holds_output = true; }

void device_release_output(Device *device) {
    if (!device->output.count) return;
    fwrite(device->output.items, 1, device->output.count, stdout);
    fflush(stdout);
    device->output.count = 0;
}

void device_print(void *context, const char *text, size_t length, bool is_error) {
    Device *device = context;
    const size_t total = device->output.count + length;
    if (length == 0) return;
    if (device->holds_output && !is_error && total <= MIB && vec_reserve(&device->output, total)) {
        memcpy(device->output.items + device->output.count, text, length);
        device->output.count = total;
        return;
    }
    device_release_output(device);
    fwrite(text, 1, length, is_error ? stderr : stdout);
}

static void print_lines(const char *message) {
    Arena arena = {0};
    for (const char *line = message; *line;) {
        const size_t length = strcspn(line, "\n");
        const char *text = printable_substring(&arena, line, length);
        fprintf(stderr, "%s%s\n", line == message ? "waystation: " : "", text ? text : "");
        line += length + (line[length] != '\0');
    }
    arena_free(&arena);
}

void device_warn(Device *device, const char *message) {
    const size_t length = strlen(message);
    if (device->reported.count >= MAX_MESSAGES || name_map_find(&device->reported, message, length))
        return;
    const char *kept = arena_string(&device->arena, message);
    if (kept) name_map_insert(&device->reported, kept, length);
    device_release_output(device);
    print_lines(message);
}

void device_report(Device *device, const char *message) {
    Error error;
    device_warn(device, message);
    if (!journal_add_problem(device->journal, message, &error)) device_warn(device, error.message);
}
