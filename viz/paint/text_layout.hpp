#pragma once

// Text is set by Pango, which finds a font for any script that one is installed for.

#include <hone/core/scene.hpp>
#include <string>

// NOLINTNEXTLINE(bugprone-reserved-identifier): Cairo's own name for its context
using cairo_t = struct _cairo;

namespace hone {

inline constexpr const char* font_families = "DejaVu Sans,sans-serif";

// Throws InputError if the system has no font.
void require_font();

// In the units of `size`.
double text_width(const std::string& text, double size, bool bold = false);
// `text`, cut short with an ellipsis if it is wider than `width`.
std::string fit_text(std::string text, double width, double size, bool bold = false);
// With whatever is not UTF-8 replaced, and without control characters.
std::string printable(const std::string& text);

// `text` is in pixels. Paints in the current colour.
void show_text(cairo_t* cairo, const Text& text);

}  // namespace hone
