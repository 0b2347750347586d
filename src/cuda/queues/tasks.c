// Work as jobs for the device's schedule: what each kind costs, and what it does at its end.
#include <string.h>

#include "cuda/graphs/graph.h"
#include "cuda/memory/blocks.h"
#include "cuda/memory/tensors.h"
#include "cuda/modules/functions.h"
#include "cuda/queues/queues.h"
#include "cuda/streams/device_runtime.h"

Queues queues;

static const Gpu *gpu(void) { return device_gpu(cuda.device); }

static uint64_t cycles(double nanoseconds) {
    return queues.is_bare ? 0 : schedule_cycles(&queues.schedule, nanoseconds);
}

void queues_charge(double nanoseconds) { queues.schedule.host += cycles(nanoseconds); }

static uint64_t launch_cycles(Origin origin) {
    const double savings[] = {[FROM_PARENT] = gpu()->queue.stream_saving_ns,
                              [FROM_STREAM] = gpu()->queue.stream_saving_ns,
                              [FROM_GRAPH] = gpu()->queue.graph_saving_ns,
                              [FROM_KERNEL_BEFORE] = gpu()->queue.dependent_saving_ns};
    const uint64_t alone = (uint64_t)gpu()->launch.overhead + gpu()->fence.system;
    const uint64_t saved = cycles(savings[origin]);
    return (saved < alone ? alone - saved : 0) +
           (origin == FROM_PARENT ? cycles(gpu()->queue.child_ns) : 0);
}

static Status plan_kernel(Task *task, Origin origin) {
    const KernelWork *work = &task->work.kernel;
    Job *job = &task->job;
    job->kind = JOB_KERNEL;
    job->cycles = launch_cycles(origin);
    job->launch = (LaunchRequest){.config = work->config,
                                  .stand_in = work->stand_in,
                                  .priority = work->priority,
                                  .window = work->window,
                                  .is_hidden = queues.is_hidden};
    if (work->stand_in) return STATUS_OK;
    job->launch.guarded_parts = tensors_guarded(work->tensors, &job->launch.guarded_count);
    Function *function;
    TRY(function_resolve(work->handle, &function));
    REQUIRE(function->kernel->parameter_bytes == work->parameter_bytes, INVALID_DEVICE_FUNCTION);
    Error error;
    if (!device_check_launch(cuda.device, function->kernel, &work->config, &error))
        return context_reject(
            error.code == ERROR_INPUT ? STATUS_INVALID_VALUE : STATUS_LAUNCH_OUT_OF_RESOURCES, "%s",
            error.message);
    job->launch.module = function->library->module;
    job->launch.kernel = function->kernel;
    task->library = function->library;
    task->library->tasks++;
    device_runtime_prepare(task->library);
    job->has_children = task->library->has_device_runtime;
    queues.has_many |= kernel_signals_next(function->kernel);
    job->launch.watcher = migration_watcher(&task->touched);
    task->listens = !job->parent && !queues.has_many && kernel_may_poll(function->kernel) &&
                    memory_is_shared_with_host(device_memory(cuda.device));
    queues.listeners += task->listens;
    return STATUS_OK;
}

static void plan_transfer(Job *job, ActivityKind activity, Extent extent, double fixed_ns,
                          double gb_per_s) {
    job->bytes = extent.row_bytes * extent.rows * extent.slices;
    if (!job->bytes) return;
    job->kind = JOB_TRANSFER;
    job->activity = activity;
    job->cycles = schedule_cycles(&queues.schedule, fixed_ns + (double)job->bytes / gb_per_s);
}

static double dram_gb_per_s(void) { return engine_dram_gb_per_s(device_engine(cuda.device)); }

static Status plan_copy(Task *task) {
    const CopyWork *copy = &task->work.copy;
    Error error;
    if (!device_check_copy(cuda.device, copy->to, copy->from, copy->extent, &error))
        return context_reject(STATUS_INVALID_VALUE, "%s: %s", this_thread.call, error.message);
    const Side to = pointer_side(copy->to.pointer), from = pointer_side(copy->from.pointer);
    if (queues.copies_are_free || (to != SIDE_DEVICE && from != SIDE_DEVICE)) return STATUS_OK;
    const bool is_pageable = to == SIDE_PAGEABLE || from == SIDE_PAGEABLE;
    const double link_gb_per_s = is_pageable ? gpu()->host.pageable_gb_per_s : gpu()->host.gb_per_s;
    plan_transfer(&task->job,
                  to == from          ? ACTIVITY_MOVE
                  : to == SIDE_DEVICE ? ACTIVITY_UPLOAD
                                      : ACTIVITY_DOWNLOAD,
                  copy->extent, gpu()->queue.copy_ns,
                  to == from ? dram_gb_per_s() / 2 : link_gb_per_s);
    return STATUS_OK;
}

static Status plan_fill(Task *task) {
    const FillWork *fill = &task->work.fill;
    Error error;
    if (!device_check_fill(cuda.device, fill->to, fill->extent, fill->value_bytes, &error))
        return context_reject(STATUS_INVALID_VALUE, "%s: %s", this_thread.call, error.message);
    const bool on_device = pointer_side(fill->to.pointer) == SIDE_DEVICE;
    plan_transfer(&task->job, on_device ? ACTIVITY_FILL : ACTIVITY_DOWNLOAD, fill->extent,
                  gpu()->queue.fill_ns, on_device ? dram_gb_per_s() : gpu()->host.gb_per_s);
    return STATUS_OK;
}

static Status plan_event(Task *task) {
    CudaEvent *event = task->work.event;
    REQUIRE(handle_is(event, HANDLE_EVENT), INVALID_HANDLE);
    if (task->work.kind == WORK_WAIT_EVENT) {
        task_follow(task, event->job);
        return STATUS_OK;
    }
    if (event_has_time(event)) task->job.cycles = cycles(gpu()->queue.event_ns);
    job_hold(&event->job, &task->job);
    event->capture_id = 0;
    return STATUS_OK;
}

// The host knows at once what is allocated. The task holds the bytes until its turn has come.
static Status plan_memory(const Task *task) {
    Block *block = work_block(&task->work);
    REQUIRE(block, INVALID_VALUE);
    block->freed = task->work.kind == WORK_MEM_FREE;
    return STATUS_OK;
}

static Status plan(Task *task, Origin origin) {
    Job *job = &task->job;
    switch (task->work.kind) {
        case WORK_KERNEL: return plan_kernel(task, origin);
        case WORK_MEMCPY: return plan_copy(task);
        case WORK_MEMSET: return plan_fill(task);
        case WORK_WAIT_EVENT:
        case WORK_EVENT_RECORD: return plan_event(task);
        case WORK_MEM_ALLOC:
        case WORK_MEM_FREE: return plan_memory(task);
        case WORK_HOST:
            job->kind = JOB_HOST;
            job->activity = ACTIVITY_HOST_FUNCTION;
            job->cycles = cycles(gpu()->queue.host_function_ns);
            queues.functions++;
            return STATUS_OK;
        case WORK_BATCH_MEM_OP:
            job->kind = task->work.word.waits ? JOB_POLL : JOB_DELAY;
            job->cycles = cycles(gpu()->queue.fill_ns);
            return STATUS_OK;
        case WORK_PREFETCH:
            job->kind = JOB_TRANSFER;
            job->activity = ACTIVITY_MIGRATION;
            return STATUS_OK;
        default: return STATUS_OK;
    }
}

Status task_create(Task **out, Work *work, uint64_t stream, Origin origin, Job *parent) {
    Task *task = *out = (Task *)job_create(&queues.schedule, sizeof *task, parent);
    if (task) {
        task->work = *work;
        task->job.when.stream = stream;
        work->kind = WORK_EMPTY;
    }
    work_free(work);
    REQUIRE(task, OUT_OF_MEMORY);
    const Status status = plan(task, origin);
    if (status == STATUS_OK) return status;
    work_free(&task->work);
    job_cancel(&queues.schedule, &task->job);
    return status;
}

void task_follow(Task *task, Job *earlier) {
    if (!job_follow(&queues.schedule, &task->job, earlier)) cuda.fault = STATUS_OUT_OF_MEMORY;
}

void task_submit(Task *task) {
    if (cuda.ending) cuda.fault = STATUS_DEINITIALIZED;
    schedule_submit(&queues.schedule, &task->job);
}

// Unlike a host function, a callback runs after a fault too.
static bool start_function(Task *task) {
    if (cuda.fault && (!task->callback || cuda.fault == STATUS_DEINITIALIZED)) return false;
    if (functions_call(task)) return true;
    context_report("a host function was not called: no thread could be started for it");
    cuda.fault = STATUS_OUT_OF_MEMORY;
    return false;
}

static bool start(Job *job) {
    Task *task = (Task *)job;
    if (job->kind == JOB_HOST) return start_function(task);
    if (cuda.fault) return false;
    if (task->work.kind == WORK_PREFETCH)
        job->cycles = schedule_cycles(&queues.schedule,
                                      migration_prefetch(&task->work.prefetch, &job->bytes));
    if (job->kind == JOB_KERNEL) tensors_claim(task->work.kernel.tensors);
    return true;
}

static bool is_met(Job *job) { return cuda.fault || word_is_met(&((Task *)job)->work.word); }

static void watch(Job *job) { device_runtime_collect(((Task *)job)->library); }

static uint64_t surcharge(Job *job, bool was_watched) {
    Task *task = (Task *)job;
    return schedule_cycles(
        &queues.schedule,
        migration_after_launch(&task->touched, was_watched ? NULL : &task->work.kernel));
}

static Status fault_status(ErrorCode code) {
    switch (code) {
        case ERROR_ILLEGAL_ADDRESS: return STATUS_ILLEGAL_ADDRESS;
        case ERROR_ILLEGAL_INSTRUCTION: return STATUS_ILLEGAL_INSTRUCTION;
        case ERROR_MISALIGNED_ADDRESS: return STATUS_MISALIGNED_ADDRESS;
        case ERROR_ASSERT: return STATUS_ASSERT;
        case ERROR_UNSUPPORTED: return STATUS_ILLEGAL_INSTRUCTION;
        // A GPU would hang, until a watchdog ended the kernel.
        case ERROR_DEADLOCK:
        case ERROR_STOPPED: return STATUS_LAUNCH_TIMEOUT;
        default: return STATUS_LAUNCH_FAILED;
    }
}

static void note_fault(const Error *error) {
    if (error->code == ERROR_STOPPED && cuda.ending) {
        context_tell(device_omit, "the program ended while a kernel was running: %s",
                     error->message);
        cuda.fault = STATUS_DEINITIALIZED;
        return;
    }
    context_report("%s", error->message);
    cuda.fault = fault_status(error->code);
}

// Its memory was there when it was submitted.
static void transfer(const Work *work) {
    Error error;
    const CopyWork *copy = &work->copy;
    const FillWork *fill = &work->fill;
    const bool is_copy = work->kind == WORK_MEMCPY;
    if (is_copy ? device_copy(cuda.device, copy->to, copy->from, copy->extent, &error)
                : device_fill(cuda.device, fill->to, fill->extent, fill->value, fill->value_bytes,
                              &error))
        migration_after_transfer(is_copy ? copy->to : fill->to,
                                 is_copy ? copy->extent : fill->extent);
    else
        context_tell(device_reject, "memory was freed before its %s: %s",
                     is_copy ? "copy" : "memset", error.message);
}

static void act(Job *job) {
    Task *task = (Task *)job;
    if (cuda.fault) return;
    switch (task->work.kind) {
        case WORK_MEMCPY:
        case WORK_MEMSET: transfer(&task->work); break;
        case WORK_KERNEL: device_runtime_launch_tails(task); break;
        case WORK_CONDITIONAL: conditional_act(task); break;
        case WORK_BATCH_MEM_OP: word_write(&task->work.word); break;
        case WORK_GRAPH_START: graph_reset_conditions(task->launched); break;
        default: break;
    }
    task->has_acted = true;
}

static void clear(Job *job) {
    Task *task = (Task *)job;
    queues.listeners -= task->listens;
    queues.functions -= job->kind == JOB_HOST;
    if (task->library && --task->library->tasks == 0) device_runtime_rest(task->library);
    VEC_FOR_EACH (work, &task->tail_launches) work_free(work);
    vec_free(&task->tail_launches);
    job_hold(&task->last_child, NULL);
    free(task->staged);
    migration_forget(&task->touched);
    work_free(&task->work);
    if (task->launched) graph_let_go(task->launched);
}

void queues_start(void) {
    static const ScheduleOps ops = {start, is_met, watch, surcharge, note_fault, act, clear};
    queues.schedule = (Schedule){.device = cuda.device, .ops = &ops};
}
