#include "viz/paint/text_layout.hpp"

#include <pango/pangocairo.h>

#include <algorithm>
#include <hone/core/error.hpp>
#include <map>
#include <memory>
#include <tuple>

namespace hone {
namespace {

struct Unref {
  void operator()(void* object) const { g_object_unref(object); }
};

template <class T>
using Owned = std::unique_ptr<T, Unref>;

// Without hinting a text's width is in proportion to its size, so one layout serves every scale.
PangoContext* make_context() {
  PangoFontMap* fonts = pango_cairo_font_map_get_default();
  PangoFontFamily** families = nullptr;
  int count = 0;
  pango_font_map_list_families(fonts, &families, &count);
  g_free(static_cast<void*>(families));
  // Pango lists four aliases, such as "Sans", even with nothing behind them.
  if (count <= 4) {
    throw InputError("no font is installed; on Debian or Ubuntu, install fonts-dejavu-core");
  }
  PangoContext* context = pango_font_map_create_context(fonts);
  cairo_font_options_t* options = cairo_font_options_create();
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options(context, options);
  cairo_font_options_destroy(options);
  pango_context_set_round_glyph_positions(context, FALSE);
  return context;
}

// Most of a frame's text is that of the frame before, so layouts are kept.
PangoLayout* layout_of(const std::string& text, double size, bool bold) {
  constexpr std::size_t most_kept = 2000;
  thread_local const Owned<PangoContext> context(make_context());
  thread_local std::map<std::tuple<std::string, double, bool>, Owned<PangoLayout>> kept;
  if (kept.size() > most_kept) {
    kept.clear();
  }
  Owned<PangoLayout>& layout = kept[{text, size, bold}];
  if (!layout) {
    layout.reset(pango_layout_new(context.get()));
    PangoFontDescription* font = pango_font_description_new();
    pango_font_description_set_family(font, font_families);
    pango_font_description_set_weight(font, bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    pango_font_description_set_absolute_size(font, std::clamp(size, 0.1, 2000.0) * PANGO_SCALE);
    pango_layout_set_font_description(layout.get(), font);
    pango_font_description_free(font);
    pango_layout_set_text(layout.get(), printable(text).c_str(), -1);
  }
  return layout.get();
}

double width_of(PangoLayout* layout) {
  int width = 0;
  pango_layout_get_size(layout, &width, nullptr);
  return 1.0 * width / PANGO_SCALE;
}

}  // namespace

void require_font() {
  layout_of("", 1, false);
}

double text_width(const std::string& text, double size, bool bold) {
  constexpr double measured_size = 64;
  return width_of(layout_of(text, measured_size, bold)) * size / measured_size;
}

std::string fit_text(std::string text, double width, double size, bool bold) {
  if (text_width(text, size, bold) <= width) {
    return text;
  }
  constexpr std::size_t longest = 600;
  text = printable(text.substr(0, longest));
  while (!text.empty() && text_width(text + "…", size, bold) > width) {
    text.resize(g_utf8_prev_char(text.data() + text.size()) - text.data());
  }
  return text + "…";
}

std::string printable(const std::string& text) {
  char* valid = g_utf8_make_valid(text.data(), static_cast<gssize>(text.size()));
  std::string result = valid;
  g_free(valid);
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' '; }, ' ');
  return result;
}

void show_text(cairo_t* cairo, const Text& text) {
  PangoLayout* layout = layout_of(text.text, text.size, text.bold);
  cairo_save(cairo);
  cairo_translate(cairo, text.anchor.x, text.anchor.y);
  cairo_rotate(cairo, -text.angle);
  cairo_move_to(cairo, -width_of(layout) * static_cast<int>(text.align) / 2, 0);
  pango_cairo_show_layout_line(cairo, pango_layout_get_line_readonly(layout, 0));
  cairo_new_path(cairo);
  cairo_restore(cairo);
}

}  // namespace hone
