#include "exec/warp/services.h"

#include <stdio.h>

#include "exec/memory/target.h"
#include "exec/untimed/guard.h"
#include "exec/warp/actions.h"
#include "ir/addresses.h"

enum { LONGEST_STRING = 1 << 20 };

static const char *byte_at(Thread thread, uint64_t address) {
    static const IrSpace windows[] = {IR_SHARED, IR_LOCAL, IR_KERNEL_PARAMETER};
    const uint64_t which = (address - SHARED_WINDOW) / WINDOW_BYTES;
    if (which >= COUNT_OF(windows)) {
        const Region *region = region_find(thread.warp->sm->bounds.memory, &address, 1);
        return region ? region_host(region, address) : NULL;
    }
    const Window window = window_of(thread.warp, windows[which]);
    const uint32_t offset =
        (uint32_t)address - (windows[which] == IR_KERNEL_PARAMETER ? PARAMETER_START : 0);
    if (offset >= window.bytes) return NULL;
    return window.host ? window.host + offset : warp_local(thread.warp, thread.lane, offset);
}

void thread_read(Thread thread, uint64_t address, void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *byte = byte_at(thread, address + i);
        ((char *)bytes)[i] = (char)(byte ? *byte : 0);
    }
}

bool thread_read_string(Thread thread, uint64_t address, Text *text) {
    char c;
    text->count = 0;
    do {
        thread_read(thread, address + text->count, &c, 1);
        if (text->count == LONGEST_STRING) c = '\0';
        if (!vec_push(text, c)) return false;
    } while (c);
    return true;
}

// A result, if there is one, is in the first slot of the frame, and the arguments follow.
static uint64_t slot_address(Thread thread, const Op *op, unsigned slot) {
    return (uint64_t)warp_words(thread.warp, op, 0)[thread.lane] + FRAME_HEADER_BYTES +
           (uint64_t)slot * FRAME_ALIGNMENT;
}

// Machine code passes them in registers, and the op then has a destination.
static uint64_t argument(Thread thread, const Op *op, unsigned index) {
    if (op->destination_count)
        return ((const uint64_t *)warp_source(thread.warp, op, index))[thread.lane];
    const unsigned slot = index + ir_service_has_result((IrService)op->mode);
    uint64_t value;
    thread_read(thread, LOCAL_WINDOW + slot_address(thread, op, slot), &value, sizeof value);
    return value;
}

static void write_result(Thread thread, const Op *op, uint64_t value) {
    if (op->destination_count) {
        ((uint64_t *)warp_operand(thread.warp, op, 0))[thread.lane] = value;
        return;
    }
    const uint64_t address = slot_address(thread, op, 0);
    for (unsigned i = 0; i < sizeof value && address + i < thread.warp->sm->bounds.local_bytes; i++)
        *warp_local(thread.warp, thread.lane, address + i) = (char)(value >> 8 * i);
}

static void print(Thread thread, const Text *text, bool is_error) {
    const ExecutorOptions *options = &thread.warp->sm->launch->executor->options;
    if (text->count == 0) return;
    if (options->print)
        options->print(options->context, text->items, text->count, is_error);
    else
        fwrite(text->items, 1, text->count, is_error ? stderr : stdout);
}

static void serve_printf(Thread thread, const Op *op) {
    Text format = {0}, output = {0};
    int result = -1;
    const uint64_t address = argument(thread, op, 0);
    if (address && thread_read_string(thread, address, &format))
        result = thread_format(thread, format.items, argument(thread, op, 1), &output);
    print(thread, &output, false);
    write_result(thread, op, (uint64_t)result);
    vec_free(&format);
    vec_free(&output);
}

// The words are those of the CUDA driver, which tests may look for.
static void serve_assert(ExecWarp *warp, Thread thread, const Op *op) {
    Text condition = {0}, file = {0}, function = {0}, output = {0};
    const Dim3 block = warp_block(warp)->index;
    const Dim3 index = warp_thread_index(warp->sm->launch, warp->index, thread.lane);
    const bool read = thread_read_string(thread, argument(thread, op, 0), &condition) &&
                      thread_read_string(thread, argument(thread, op, 1), &file) &&
                      thread_read_string(thread, argument(thread, op, 3), &function);
    if (read &&
        text_append(&output,
                    "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                    file.items, (unsigned)argument(thread, op, 2), function.items, block.x, block.y,
                    block.z, index.x, index.y, index.z, condition.items))
        print(thread, &output, true);
    warp_fault(warp, op, thread.lane, ERROR_ASSERT, "the assertion '%s' failed",
               read ? condition.items : "");
    vec_free(&condition);
    vec_free(&file);
    vec_free(&function);
    vec_free(&output);
}

static void serve(ExecWarp *warp, const Op *op, unsigned lane) {
    Heap *heap = &warp->sm->launch->executor->heap;
    const Thread thread = {warp, lane};
    const uint64_t first = argument(thread, op, 0);
    switch ((IrService)op->mode) {
        case SERVICE_PRINTF: serve_printf(thread, op); break;
        case SERVICE_ASSERT: serve_assert(warp, thread, op); break;
        case SERVICE_MALLOC: write_result(thread, op, heap_allocate(heap, first, 1)); break;
        case SERVICE_ALIGNED_MALLOC:
            write_result(thread, op, heap_allocate(heap, first, argument(thread, op, 1)));
            break;
        case SERVICE_FREE:
            if (first && !heap_release(heap, first))
                warp_fault(warp, op, lane, ERROR_ILLEGAL_ADDRESS,
                           "free of 0x%llx, which malloc did not give or is free already",
                           (unsigned long long)first);
            break;
    }
}

void service_perform(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Effect unseen, *const effect = warp->sm->effect;
    warp->sm->effect = &unseen;
    FOR_EACH_BIT (lane, lanes) serve(warp, op, lane);
    warp->sm->effect = effect;
    warp->service = SERVICE_DONE;
}

bool action_service(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!lanes) return true;
    if (warp->sm->guards_writes) return warp_give_up(warp);
    if (warp->sm->direct) service_perform(warp, op, lanes);
    if (warp->service == SERVICE_DONE) {
        warp->service = SERVICE_IDLE;
        if (warp->sm->faulted) warp->sm->effect->outcome = OUTCOME_FAULT;
        return !warp->sm->faulted;
    }
    if (warp->service == SERVICE_IDLE && !log_add(warp, op, ENTRY_SERVICE, lanes, 0)) return false;
    warp->service = SERVICE_ASKED;
    return warp_retry(warp, op);
}
