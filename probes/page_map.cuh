// Lists of lines chosen by physical address, for the few probes that cannot do without.
//
// `map=FILE` names a file that has a name and then numbers on each line. `bytes` is the size of the
// program's first allocation, and every other list holds offsets in it.
#pragma once

#include "probe.cuh"

inline bool has_page_map() { return *text_setting("map"); }

inline Numbers map_numbers(const char *name) {
    FILE *file = fopen(text_setting("map"), "r");
    if (!file) fail("map=FILE", "this experiment needs a page map");
    Numbers numbers;
    char word[64];
    for (bool wanted = false; fscanf(file, "%63s", word) == 1;) {
        if (!isdigit(*word))
            wanted = strcmp(word, name) == 0;
        else if (wanted)
            numbers.push_back(atof(word));
    }
    fclose(file);
    if (numbers.empty()) fail(name, "the page map has no such list");
    return numbers;
}

// Must be called before anything else is allocated.
inline char *mapped_memory() {
    static Buffer<> memory(map_numbers("bytes")[0]);
    return memory.data;
}

inline Lines mapped_lines(const char *name) {
    Lines lines;
    for (double offset : map_numbers(name)) lines.push_back(mapped_memory() + (size_t)offset);
    return lines;
}

// The same lines, counted in lines from the start of the mapped memory.
inline std::vector<unsigned> mapped_places(const char *name) {
    std::vector<unsigned> places;
    for (char *line : mapped_lines(name)) places.push_back((line - mapped_memory()) / LINE);
    return places;
}
