#pragma once

#include "cli/common/subject.hpp"
#include "core/io/json.hpp"

namespace hone {

struct PositionReport {
  Json json;
  std::string text;
};

// How often the subject keeps the solver's outcome in a file's positions, beside what its network
// alone, plain search with as many simulations and a random move achieve.
PositionReport report_on_positions(const Subject& subject, const std::filesystem::path& path,
                                   int threads);

}  // namespace hone
