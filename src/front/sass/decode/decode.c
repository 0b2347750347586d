// Reads an instruction's bits as a row of the tables says, and checks that none is left over.
#include <string.h>

#include "front/sass/decode/encoding.h"

enum { UNIFORM_TWIN = 0x80, FORM_SHIFT = 9, UNIFORM_BIT = 91 };

typedef struct Reader {
    SassBits bits;
    __uint128_t unread;
    SassInstruction *instruction;
    unsigned form;
} Reader;

static uint64_t take(Reader *reader, unsigned at, unsigned count) {
    reader->unread &= ~((__uint128_t)low_mask(count) << at);
    return sass_range_value((BitRange){(uint8_t)at, (uint8_t)count}, reader->bits);
}

static uint64_t take_part(Reader *reader, const SassPart *part) {
    return take(reader, part->low.at, part->low.count) |
           take(reader, part->high.at, part->high.count) << part->low.count;
}

static bool is_named(const char *names, uint64_t value) {
    for (; names && value > 0; value--)
        if ((names = strchr(names, '|'))) names++;
    return names && *names != '?';
}

// Where the sign, the absolute value and the choice of halves are, for each place of a source.
typedef struct SourceBits {
    uint8_t negated, absolute, halves;
} SourceBits;

static bool take_signs(Reader *reader, unsigned flags, SourceBits at, SassOperand *operand) {
    if (flags & NEGATES) operand->negated = take(reader, at.negated, 1);
    if (flags & HAS_ABSOLUTE) operand->absolute = take(reader, at.absolute, 1);
    if (flags & (HAS_HALVES | HAS_PART)) operand->part = (uint8_t)take(reader, at.halves, 2);
    return !(flags & HAS_HALVES) || operand->part != 1;
}

static SassOperand take_register(Reader *reader, unsigned at, bool is_uniform) {
    return (SassOperand){.kind = is_uniform ? SASS_UNIFORM : SASS_REGISTER,
                         .number = (uint8_t)take(reader, at, is_uniform ? 6 : 8)};
}

static SassOperand take_constant(Reader *reader) {
    return (SassOperand){.kind = SASS_CONSTANT,
                         .number = (uint8_t)take(reader, 54, 5),
                         .value = (int64_t)take(reader, 38, 16)};
}

static bool take_source(Reader *reader, const SassPart *part, SassOperand *operand) {
    const bool is_uniform = reader->instruction->is_uniform;
    const bool third_is_wide = FORMS_OF_C >> reader->form & 1 && reader->form != 1;
    if (part->value != ONLY_SOURCE && (part->value == THIRD_SOURCE) != third_is_wide) {
        *operand = take_register(reader, 64, is_uniform);
        const SourceBits at =
            part->flags & HAS_HALVES ? (SourceBits){84, 83, 81} : (SourceBits){75, 74, 0};
        return take_signs(reader, part->flags, at, operand);
    }
    switch (reader->form) {
        case 1: *operand = take_register(reader, 32, is_uniform); break;
        case 2:
        case 4:
            *operand =
                (SassOperand){.kind = SASS_IMMEDIATE, .value = (int64_t)take(reader, 32, 32)};
            return true;
        case 3:
        case 5:
            *operand = take_constant(reader);
            if (is_uniform) return false;
            break;
        default:
            *operand = take_register(reader, 32, true);
            if (!take(reader, UNIFORM_BIT, 1)) return false;
    }
    return take_signs(reader, part->flags, (SourceBits){63, 62, 60}, operand);
}

static SassOperand predicate_of(uint64_t bits, bool is_uniform) {
    return (SassOperand){.kind = is_uniform ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE,
                         .number = bits & SASS_PT,
                         .negated = bits >> 3};
}

static bool take_number(Reader *reader, const SassPart *part, SassOperand *operand) {
    const unsigned spare = 64U - part->low.count - part->high.count;
    uint64_t bits = take_part(reader, part);
    if (part->flags & SIGNED) bits = (uint64_t)((int64_t)(bits << spare) >> spare);
    *operand = (SassOperand){.kind = SASS_IMMEDIATE, .value = (int64_t)(bits << part->value)};
    return !part->names || is_named(part->names, bits);
}

static bool take_modifier(Reader *reader, const SassPart *part) {
    const uint64_t value = part->low.count ? take_part(reader, part) : part->value;
    reader->instruction->fields[part->place] = (uint8_t)value;
    return !part->low.count || !part->names || is_named(part->names, value);
}

static bool take_operand(Reader *reader, const SassPart *part) {
    SassOperand *operand = &reader->instruction->operands[part->place];
    const bool is_uniform = reader->instruction->is_uniform || part->kind == PART_UNIFORM ||
                            part->kind == PART_UNIFORM_PREDICATE;
    switch ((PartKind)part->kind) {
        case PART_REGISTER:
            *operand = take_register(reader, part->low.at, is_uniform);
            return take_signs(reader, part->flags, (SourceBits){72, 73, 74}, operand);
        case PART_UNIFORM:
            *operand = take_register(reader, part->low.at, true);
            return take_signs(reader, part->flags, (SourceBits){part->low.at + 6, 0, 0}, operand);
        case PART_PREDICATE:
        case PART_UNIFORM_PREDICATE:
            *operand = predicate_of(
                take_part(reader, part) ^ (part->flags & STORED_INVERTED ? SASS_PT : 0),
                is_uniform);
            return true;
        case PART_SOURCE: return take_source(reader, part, operand);
        case PART_NUMBER: return take_number(reader, part, operand);
        case PART_CONSTANT: *operand = take_constant(reader); return true;
        default: return true;
    }
}

static void take_control(Reader *reader) {
    SassInstruction *instruction = reader->instruction;
    instruction->guard = predicate_of(take(reader, 12, 4), instruction->is_uniform);
    instruction->control =
        (SassControl){(uint8_t)take(reader, 105, 4), (uint8_t)take(reader, 110, 3),
                      (uint8_t)take(reader, 113, 3), (uint8_t)take(reader, 116, 6),
                      !take(reader, 109, 1),         (uint8_t)take(reader, 122, 4)};
}

static bool decode_as(const SassEncoding *row, bool is_twin, Reader *reader) {
    *reader->instruction = (SassInstruction){.encoding = row,
                                             .bits = reader->bits,
                                             .opcode = row->opcode,
                                             .is_uniform = is_twin || row->is_uniform};
    reader->unread = (__uint128_t)reader->bits.high << 64 | reader->bits.low;
    take(reader, 0, 12);
    take_control(reader);
    if (is_twin && !(UNIFORM_FORMS >> reader->form & 1)) return false;
    if (reader->instruction->is_uniform && row->forms && row->opcode != SASS_MOV &&
        !take(reader, UNIFORM_BIT, 1))
        return false;
    for (const SassPart *part = row->parts; part < row->parts + MOST_PARTS && part->kind; part++) {
        const bool fits = part->kind == PART_FIXED      ? take_part(reader, part) == part->value
                          : part->kind == PART_MODIFIER ? take_modifier(reader, part)
                                                        : take_operand(reader, part);
        if (!fits) return false;
    }
    return reader->unread == 0 && sass_obeys_rules(reader->instruction);
}

const SassEncoding *const sass_tables[SASS_TABLES] = {
    sass_integer_encodings,  sass_float_encodings, sass_memory_encodings, sass_control_encodings,
    sass_mbarrier_encodings, sass_image_encodings, sass_hopper_encodings};

bool sass_decode(SassBits bits, uint32_t arch, SassInstruction *instruction) {
    const unsigned whole = bits.low & low_mask(12), code = whole & low_mask(FORM_SHIFT);
    Reader reader = {bits, 0, instruction, whole >> FORM_SHIFT};
    for (size_t i = 0; i < SASS_TABLES; i++) {
        for (const SassEncoding *row = sass_tables[i]; row->code; row++) {
            const bool is_twin = row->uniform_name && code == (row->code | UNIFORM_TWIN);
            if (row->forms ? (code != row->code && !is_twin) || !(row->forms >> reader.form & 1)
                           : whole != row->code)
                continue;
            if (arch >= row->first_arch && (!row->last_arch || arch <= row->last_arch) &&
                decode_as(row, is_twin, &reader))
                return true;
        }
    }
    return false;
}
