#include "viz/charts/legend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.hpp"
#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

constexpr std::size_t line_patterns = 3;

// Of a curve its last value, and against a setting its best.
double height_of(const Series& series, const Chart& chart) {
  if (series.points.empty()) {
    return -INFINITY;
  }
  return chart.marks.empty() ? series.points.back().mean
                             : std::ranges::max(series.points, {}, &Estimate::mean).mean;
}

// Each run of words that all labels have becomes one ellipsis.
std::vector<std::string> without_shared_words(const std::vector<std::string>& labels) {
  std::vector<std::string> shortened;
  for (const std::string& label : labels) {
    std::vector<std::string_view> kept;
    for (const std::string_view word : split(label, ' ')) {
      const bool is_shared = std::ranges::all_of(labels, [&](const std::string& other) {
        return std::ranges::count(split(other, ' '), word) > 0;
      });
      if (!is_shared || kept.empty() || kept.back() != "…") {
        kept.push_back(is_shared ? "…" : word);
      }
    }
    shortened.push_back(kept.size() == 1 && kept[0] == "…" ? label : join(kept, " "));
  }
  return shortened;
}

// For labels that are one long word, as paths are. It cuts at separators, with a few letters to
// spare.
void drop_shared_ends(std::vector<std::string>& labels) {
  constexpr std::string_view separators = "_-/ ";
  constexpr std::size_t spare = 8;
  const std::string first = labels[0];
  std::size_t front = first.size();
  std::size_t back = first.size();
  for (const std::string& label : labels) {
    front = std::min<std::size_t>(front, std::ranges::mismatch(first, label).in1 - first.begin());
    const auto ends =
        std::ranges::mismatch(first.rbegin(), first.rend(), label.rbegin(), label.rend());
    back = std::min<std::size_t>(back, ends.in1 - first.rbegin());
  }
  if (front == first.size()) {
    return;
  }
  front = front > spare ? first.find_last_of(separators, front - spare) + 1 : 0;
  back =
      first.size() - std::min(first.find_first_of(separators, first.size() - back), first.size());
  for (std::string& label : labels) {
    const std::size_t end = std::max(label.size() - back, front);
    label = concat(front > 0 ? "…" : "", label.substr(front, end - front), back > 0 ? "…" : "");
  }
}

// Takes letters off the longest name before an "=", or else out of the middle, since values and the
// ends of paths are what differs.
std::string squeeze(const std::string& label, double width, double size) {
  if (text_width(label, size) <= width) {
    return label;
  }
  for (std::size_t letters = 12; letters > 0; --letters) {
    std::vector<std::string> words;
    for (const std::string_view word : split(label, ' ')) {
      const std::size_t equals = word.find('=');
      const bool is_long = equals != std::string_view::npos && equals > letters + 1;
      words.push_back(is_long ? printable(concat(word.substr(0, letters), "…", word.substr(equals)))
                              : std::string(word));
    }
    if (const std::string shorter = join(words, " "); text_width(shorter, size) <= width) {
      return shorter;
    }
  }
  std::string tail =
      printable(label.substr(label.size() - std::min<std::size_t>(label.size(), 200)));
  while (!tail.empty() && (text_width(tail, size) > 0.6 * width ||
                           (static_cast<unsigned char>(tail[0]) >> 6U) == 2)) {
    tail.erase(0, 1);
  }
  return fit_text(label, 0.4 * width, size) + tail;
}

}  // namespace

std::vector<std::string> fit_labels(std::vector<std::string> labels, double width, double size) {
  const auto is_too_wide = [&](const std::string& label) {
    return text_width(label, size) > width;
  };
  if (std::ranges::any_of(labels, is_too_wide)) {
    labels = without_shared_words(labels);
    if (std::ranges::any_of(labels, is_too_wide)) {
      drop_shared_ends(labels);
    }
    for (std::string& label : labels) {
      label = squeeze(label, width, size);
    }
  }
  return labels;
}

void add_stroke(Scene& scene, std::vector<Point> path, const Pen& pen, double em) {
  Line line{std::move(path), pen.color, (pen.is_faint ? 0.07 : 0.14) * em};
  if (pen.pattern == 0) {
    scene.add(std::move(line));
  } else {
    add_dashed(scene, line, (pen.pattern == 1 ? 0.45 : 0.04) * em, 0.27 * em);
  }
}

Legend::Legend(const Chart& chart, const ChartStyle& style, double width, double most_height)
    : em_(style.text_size), width_(width), labels_(chart.series.size()) {
  std::ranges::transform(chart.series, labels_.begin(), &Series::label);
  labels_ = fit_labels(labels_, width - swatch_width(), text_size());
  std::vector<std::size_t> named(chart.series.size());
  std::iota(named.begin(), named.end(), 0);
  lay_out(chart, style, named);
  if (named.size() <= 1 ||
      (named.size() <= line_patterns * style.series.size() && height() <= most_height)) {
    return;
  }
  std::ranges::stable_sort(named, std::greater(), [&](std::size_t index) {
    return height_of(chart.series[index], chart);
  });
  named.resize(std::min(named.size(), style.series.size() + 1));
  do {
    named.pop_back();
    lay_out(chart, style, named);
  } while (named.size() > 1 && height() > most_height);
}

void Legend::lay_out(const Chart& chart, const ChartStyle& style,
                     const std::vector<std::size_t>& named) {
  const std::size_t unnamed = chart.series.size() - named.size();
  const Pen faint{palette::mix(style.background, style.ink, 0.25), 0, true};
  pens_.assign(chart.series.size(), faint);
  entries_.clear();
  for (std::size_t rank = 0; rank < named.size(); ++rank) {
    const std::size_t look = unnamed > 0 ? rank : chart.series[named[rank]].look.value_or(rank);
    const Pen pen{style.series[look % style.series.size()],
                  static_cast<int>(look / style.series.size() % line_patterns)};
    pens_[named[rank]] = pen;
    if (!labels_[named[rank]].empty()) {
      entries_.push_back({labels_[named[rank]], Key::line, pen});
    }
  }
  const auto add_if = [&](auto has, const char* label, Key key) {
    if (std::ranges::any_of(chart.series, has)) {
      entries_.push_back({label, key, {style.ink}});
    }
  };
  if (unnamed > 0) {
    entries_.push_back(
        {concat(unnamed, unnamed == 1 ? " other line" : " other lines"), Key::line, faint});
  }
  add_if([](const Series& series) { return !series.recorded.empty(); }, "recorded", Key::recorded);
  add_if([](const Series& series) { return series.reference.has_value(); }, "reference",
         Key::reference);
  add_if([](const Series& series) { return series.final_score.has_value(); }, "final score",
         Key::final_score);

  // A long legend stands in columns.
  const auto width_of = [this](const Entry& entry) {
    return swatch_width() + text_width(entry.label, text_size());
  };
  double column = 0;
  for (const Entry& entry : entries_) {
    column = named.size() > 6 ? std::max(column, width_of(entry)) : 0;
  }
  double used = 0;
  int row = 0;
  for (Entry& entry : entries_) {
    const double needed = std::max(column, width_of(entry));
    if (used > 0 && used + needed > width_) {
      used = 0;
      ++row;
    }
    entry.x = used;
    entry.row = row;
    used += needed + 1.4 * em_;
  }
}

}  // namespace hone
