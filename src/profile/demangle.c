#include "profile/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// Back-references let a short symbol stand for an enormous name, so both have a limit.
enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 4096, MOST_NODES = 1 << 16 };
enum { OPTIONS = DMGL_PARAMS | DMGL_ANSI };

typedef struct demangle_component Node;

// libiberty parses. We print, because ncu spells types as they are written in source.
typedef struct Printer {
    NameStyle style;
    char text[LONGEST_NAME];
    size_t length, nodes;
    jmp_buf give_up;
} Printer;

static Node *left(const Node *node) { return node->u.s_binary.left; }
static Node *right(const Node *node) { return node->u.s_binary.right; }

static void put_bytes(const char *text, size_t length, void *context) {
    Printer *printer = context;
    if (length >= LONGEST_NAME - printer->length) longjmp(printer->give_up, 1);
    memcpy(printer->text + printer->length, text, length);
    printer->length += length;
}

static void put(Printer *printer, const char *text) { put_bytes(text, strlen(text), printer); }

static void print(Printer *printer, Node *node);

// For the kinds of node that the two spell alike, or that are too rare to matter.
static void print_as_gnu(Printer *printer, Node *node) {
    const size_t start = printer->length;
    if (cplus_demangle_print_callback(OPTIONS, node, put_bytes, printer)) return;
    printer->length = start;
    put(printer, "?");
}

static void print_list(Printer *printer, const Node *list) {
    const size_t start = printer->length;
    for (; list; list = right(list)) {
        const size_t before = printer->length;
        if (before > start) put(printer, ", ");
        const size_t item_start = printer->length;
        print(printer, left(list));
        if (printer->length == item_start) printer->length = before;  // An empty pack.
    }
}

static void print_name(Printer *printer, const Node *node) {
    static const char anonymous[] = "(anonymous namespace)";
    const size_t length = (size_t)node->u.s_name.len;
    if (length == sizeof anonymous - 1 && memcmp(node->u.s_name.s, anonymous, length) == 0)
        put(printer, "<unnamed>");
    else
        put_bytes(node->u.s_name.s, length, printer);
}

static void print_scoped(Printer *printer, const Node *node) {
    const bool in_class_template = left(node)->type == DEMANGLE_COMPONENT_TEMPLATE;
    if (printer->style == NAME_FULL || (printer->style == NAME_SHORT && in_class_template)) {
        print(printer, left(node));
        put(printer, "::");
    }
    print(printer, right(node));
}

static void print_template(Printer *printer, const Node *node) {
    print(printer, left(node));
    if (printer->style == NAME_FUNCTION) return;
    put(printer, "<");
    print_list(printer, right(node));
    put(printer, ">");
}

static void print_function(Printer *printer, const Node *node) {
    const Node *type = right(node);
    const bool whole =
        printer->style == NAME_FULL && type && type->type == DEMANGLE_COMPONENT_FUNCTION_TYPE;
    if (whole && left(type)) {
        print(printer, left(type));
        put(printer, " ");
    }
    print(printer, left(node));
    if (!whole) return;
    put(printer, "(");
    print_list(printer, right(type));
    put(printer, ")");
}

static bool is_kind(const Node *node, enum demangle_component_type type) {
    return node && node->type == type;
}

static void print_indirect(Printer *printer, Node *node, const char *mark) {
    if (is_kind(left(node), DEMANGLE_COMPONENT_FUNCTION_TYPE) ||
        is_kind(left(node), DEMANGLE_COMPONENT_ARRAY_TYPE)) {
        print_as_gnu(printer, node);
        return;
    }
    print(printer, left(node));
    if (!is_kind(left(node), DEMANGLE_COMPONENT_POINTER)) put(printer, " ");
    put(printer, mark);
}

static void print_qualified(Printer *printer, const Node *node, const char *qualifier) {
    const bool of_pointer = is_kind(left(node), DEMANGLE_COMPONENT_POINTER);
    if (of_pointer) print(printer, left(node));
    put(printer, qualifier);
    if (of_pointer) return;
    put(printer, " ");
    print(printer, left(node));
}

static void print_template_parameter(Printer *printer, const Node *node) {
    char name[32];
    snprintf(name, sizeof name, "T%ld", node->u.s_number.number + 1);
    put(printer, name);
}

static void print(Printer *printer, Node *node) {
    if (!node) return;
    if (++printer->nodes > MOST_NODES) longjmp(printer->give_up, 1);
    switch (node->type) {
        case DEMANGLE_COMPONENT_NAME: print_name(printer, node); break;
        case DEMANGLE_COMPONENT_QUAL_NAME: print_scoped(printer, node); break;
        case DEMANGLE_COMPONENT_TYPED_NAME: print_function(printer, node); break;
        case DEMANGLE_COMPONENT_TEMPLATE: print_template(printer, node); break;
        case DEMANGLE_COMPONENT_TEMPLATE_PARAM: print_template_parameter(printer, node); break;
        case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST: print_list(printer, node); break;
        case DEMANGLE_COMPONENT_POINTER: print_indirect(printer, node, "*"); break;
        case DEMANGLE_COMPONENT_REFERENCE: print_indirect(printer, node, "&"); break;
        case DEMANGLE_COMPONENT_RVALUE_REFERENCE: print_indirect(printer, node, "&&"); break;
        case DEMANGLE_COMPONENT_CONST: print_qualified(printer, node, "const"); break;
        case DEMANGLE_COMPONENT_VOLATILE: print_qualified(printer, node, "volatile"); break;
        case DEMANGLE_COMPONENT_TAGGED_NAME: print(printer, left(node)); break;
        case DEMANGLE_COMPONENT_LITERAL: print(printer, right(node)); break;
        case DEMANGLE_COMPONENT_LITERAL_NEG:
            put(printer, "-");
            print(printer, right(node));
            break;
        case DEMANGLE_COMPONENT_PACK_EXPANSION:
            print(printer, left(node));
            put(printer, "...");
            break;
        default: print_as_gnu(printer, node);
    }
}

// A name that is too long is kept as far as it got.
static void print_within_limits(Printer *printer, Node *tree) {
    if (setjmp(printer->give_up) == 0) print(printer, tree);
}

const char *demangle(Arena *arena, const char *symbol, NameStyle style) {
    void *memory = NULL;
    const bool mangled = strncmp(symbol, "_Z", 2) == 0 && strlen(symbol) <= LONGEST_SYMBOL;
    Node *tree = mangled ? cplus_demangle_v3_components(symbol, OPTIONS, &memory) : NULL;
    if (!tree) return arena_string(arena, symbol);
    Printer printer = {.style = style};
    print_within_limits(&printer, tree);
    free(memory);
    return arena_substring(arena, printer.text, printer.length);
}
