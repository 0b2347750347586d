// Numbers and constant expressions.
#include <string.h>

#include "base/bits.h"
#include "base/text.h"
#include "ptx/parser.h"

enum { LONGEST_NUMBER = 400 };

static PtxOperand integer(uint64_t bits) { return (PtxOperand){.kind = PTX_INTEGER, .bits = bits}; }

static uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool read_digits(const char *p, const char *end, unsigned base, uint64_t *value) {
    *value = 0;
    if (p == end) return false;
    for (; p < end; p++) {
        const unsigned digit = *p <= '9' ? (unsigned)(*p - '0') : (unsigned)(*p | 0x20) - 'a' + 10;
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return true;
}

static bool read_decimal_float(Token token, PtxOperand *number) {
    char text[LONGEST_NUMBER] = {0};
    double value;
    if (token.length >= sizeof text) return false;
    memcpy(text, token.text, token.length);
    if (!strpbrk(text, ".eE") || !text_to_double(text, &value)) return false;
    *number = (PtxOperand){.kind = PTX_FLOAT64, .bits = double_bits(value)};
    return true;
}

static bool read_number(Token token, PtxOperand *number) {
    const char *p = token.text, *end = p + token.length;
    const int prefix = p[0] == '0' && token.length > 2 ? p[1] | 0x20 : 0;
    *number = integer(0);
    if (prefix == 'f' || prefix == 'd') {
        number->kind = prefix == 'f' ? PTX_FLOAT32 : PTX_FLOAT64;
        return end - p == (prefix == 'f' ? 10 : 18) && read_digits(p + 2, end, 16, &number->bits);
    }
    if ((end[-1] | 0x20) == 'u') end--;
    if (prefix == 'x' || prefix == 'b')
        return read_digits(p + 2, end, prefix == 'x' ? 16 : 2, &number->bits);
    return read_digits(p, end, p[0] == '0' ? 8 : 10, &number->bits) ||
           read_decimal_float(token, number);
}

static PtxOperand parse_binary(Lexer *lexer, unsigned lowest, unsigned depth);

static uint64_t as_integer(Lexer *lexer, PtxOperand value) {
    if (value.kind != PTX_INTEGER) ptx_invalid(lexer->context, "expected an integer");
    return value.bits;
}

// unary = ("-" | "+" | "~" | "!") unary | "(" binary ")" | "WARP_SZ" | number
static PtxOperand parse_unary(Lexer *lexer, unsigned depth) {
    if (++depth > MAX_SCOPE_DEPTH)
        ptx_invalid(lexer->context, "an expression nests more than %d deep", MAX_SCOPE_DEPTH);
    PtxOperand value;
    if (lexer_accept(lexer, "-")) {
        value = parse_unary(lexer, depth);
        if (value.kind == PTX_INTEGER) return integer(-value.bits);
        value.bits ^= 1ULL << (value.kind == PTX_FLOAT32 ? 31 : 63);
        return value;
    }
    if (lexer_accept(lexer, "+")) return parse_unary(lexer, depth);
    if (lexer_accept(lexer, "~")) return integer(~as_integer(lexer, parse_unary(lexer, depth)));
    if (lexer_accept(lexer, "!")) return integer(!as_integer(lexer, parse_unary(lexer, depth)));
    if (lexer_accept(lexer, "WARP_SZ")) return integer(WARP_LANES);
    if (lexer_accept(lexer, "(")) {
        value = parse_binary(lexer, 1, depth);
        lexer_expect(lexer, ")");
        return value;
    }
    if (lexer->token.kind != TOKEN_NUMBER || !read_number(lexer->token, &value))
        lexer_unexpected(lexer, "a number");
    lexer_take(lexer);
    return value;
}

// As in C. 0 for what is no binary operator.
static unsigned precedence(Token token) {
    if (token.kind != TOKEN_PUNCTUATION) return 0;
    switch (token.text[0]) {
        case '|': return 1;
        case '^': return 2;
        case '&': return 3;
        case '<':
        case '>': return token.length == 2 ? 4 : 0;
        case '+':
        case '-': return 5;
        case '*':
        case '/':
        case '%': return 6;
        default: return 0;
    }
}

static uint64_t apply(Lexer *lexer, char sign, uint64_t a, uint64_t b) {
    switch (sign) {
        case '|': return a | b;
        case '^': return a ^ b;
        case '&': return a & b;
        case '<': return b < 64 ? a << b : 0;
        case '>': return (uint64_t)((int64_t)a >> min_u64(b, 63));
        case '+': return a + b;
        case '-': return a - b;
        case '*': return a * b;
        default: break;
    }
    if (b == 0) ptx_invalid(lexer->context, "a constant is divided by zero");
    if (sign == '%') return a % b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

// binary = unary (operator unary)*
static PtxOperand parse_binary(Lexer *lexer, unsigned lowest, unsigned depth) {
    PtxOperand left = parse_unary(lexer, depth);
    for (unsigned level; (level = precedence(lexer->token)) >= lowest;) {
        const char sign = lexer_take(lexer).text[0];
        const uint64_t right = as_integer(lexer, parse_binary(lexer, level + 1, depth));
        left = integer(apply(lexer, sign, as_integer(lexer, left), right));
    }
    return left;
}

bool parse_sees_literal(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_NUMBER || lexer_sees(lexer, "-") || lexer_sees(lexer, "+") ||
           lexer_sees(lexer, "~") || lexer_sees(lexer, "(") || lexer_sees(lexer, "WARP_SZ");
}

PtxOperand parse_literal(Lexer *lexer) { return parse_binary(lexer, 1, 0); }

uint64_t parse_integer(Lexer *lexer) { return as_integer(lexer, parse_literal(lexer)); }

uint32_t parse_count(Lexer *lexer, uint32_t limit, const char *what) {
    const uint64_t count = as_integer(lexer, parse_unary(lexer, 0));
    if (count > limit) ptx_invalid(lexer->context, "%s is above the limit of %u", what, limit);
    return (uint32_t)count;
}

uint64_t parse_offset(Lexer *lexer) {
    return lexer_sees(lexer, "+") || lexer_sees(lexer, "-") ? parse_integer(lexer) : 0;
}

static double literal_value(const PtxOperand *literal) {
    const uint32_t low = (uint32_t)literal->bits;
    float single;
    double value;
    memcpy(&single, &low, sizeof single);
    memcpy(&value, &literal->bits, sizeof value);
    if (literal->kind == PTX_INTEGER) return (double)(int64_t)literal->bits;
    return literal->kind == PTX_FLOAT32 ? single : value;
}

uint64_t literal_bits(const PtxOperand *literal, unsigned bytes, bool is_float) {
    const PtxOperandKind natural = bytes == sizeof(double) ? PTX_FLOAT64 : PTX_FLOAT32;
    if (literal->kind == natural || bytes < sizeof(float) ||
        (literal->kind == PTX_INTEGER && !is_float))
        return literal->bits;
    if (natural == PTX_FLOAT64) return double_bits(literal_value(literal));
    const float single = (float)literal_value(literal);
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}
