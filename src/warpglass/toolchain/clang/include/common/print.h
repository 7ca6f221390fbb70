// printf where no driver supplies it. Each argument, and last the format, is an item in the launch's buffer
// that names the item before it. The host puts them together: see api/print_buffer.py.
#pragma once
#include "grid.h"

namespace __wg {
namespace print {

enum Kind : u32 { signed_integer, unsigned_integer, real, text, format };
constexpr u32 heading_words = 4;  // Of an item: the one before, kind and element size, bytes, and the block.

// Adds an item, if it fits. The buffer starts with the number of words in use and the number that it has.
template <class Word> WG_FN u32 item(u32 before, Kind kind, u32 element_bytes, u32 bytes, Word word) {
    auto *buffer = (WG_SPACE(1) u32 *)WG_HIDDEN(WG_SPACE(1) void *, printf);
    u32 words = (bytes + 3) / 4, start = atomic_add(buffer, heading_words + words);
    if (start + heading_words + words > buffer[1]) return ~0u;
    buffer[start] = before;
    buffer[start + 1] = kind | element_bytes << 8;
    buffer[start + 2] = bytes;
    buffer[start + 3] = block_rank();
    for (u32 index = 0; index < words; ++index) buffer[start + heading_words + index] = word(index);
    return start;
}

// A number, or a vector of `count` numbers of type Element.
template <class Element, class T> WG_FN u32 numbers(u32 before, T value, u32 count) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    Kind kind = __is_floating_point(Element) ? real : __is_signed(Element) ? signed_integer : unsigned_integer;
    return item(before, kind, sizeof(Element), count * sizeof(Element), [&](u32 index) { return words[index]; });
}

template <class Char> WG_FN u32 string(u32 before, Kind kind, Char *characters) {
    u32 length = 0;
    while (characters[length]) ++length;
    return item(before, kind, 1, length, [&](u32 index) {
        u32 word = 0;
        for (u32 byte = 0; byte < 4; ++byte) word |= u32(u8(characters[smaller(4 * index + byte, length)])) << 8 * byte;
        return word;
    });
}

}  // namespace print
}  // namespace __wg
