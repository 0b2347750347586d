#include "exec/signature.h"

#include "exec/warp/actions.h"

void signature_start_block(ExecBlock *block, uint64_t index) {
    FOR_EACH_BIT (i, block->live)
        block->warps[i].extras->trail = mix_bits(index * MAX_BLOCK_WARPS + i);
}

static void add_access(const ExecWarp *warp, const Access *access) {
    uint16_t policy;
    memcpy(&policy, &access->policy, sizeof policy);
    signature_add(warp, (uint64_t)access->lanes << 32 | (uint64_t)policy << 16 |
                            (uint64_t)access->space << 8 | access->pattern);
    signature_add(warp, access->pattern == PATTERN_SCATTERED
                            ? warp->sm->launch->program->digest_addresses(access)
                            : access->base);
}

// A run that is tried again starts elsewhere the second time, so runs are known by their ends.
void signature_add_run(ExecWarp *warp) {
    ExecSm *sm = warp->sm;
    const Effect *effect = sm->effect;
    if (effect->outcome >= OUTCOME_RETRY) return;
    if (effect->outcome == OUTCOME_EXITED) {
        sm->signature += mix_bits(warp->extras->trail);
        return;
    }
    for (unsigned i = 0; i < effect->access_count; i++) add_access(warp, &sm->desk->accesses[i]);
    // Which block is last to arrive, and so does the work that remains, changes nothing.
    const Program *program = sm->launch->program;
    if (UNLIKELY(program->draws_lots) && warp->pc > program->ops &&
        warp->pc[-1].kind == IR_BARRIER) {
        sm->signature += mix_bits(warp->extras->trail);
        warp->extras->trail = warp->index;
    }
    signature_add(warp, (uint64_t)warp->active << 32 |
                            (uint32_t)((uintptr_t)warp->pc - (uintptr_t)program->ops));
}

uint64_t launch_signature(const Launch *launch) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < launch->sm_count; i++) sum += launch->residence->sms[i].signature;
    return sum;
}
