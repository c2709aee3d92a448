#include "core/log_file.hpp"

#include <hone/core/error.hpp>

#include "core/text.hpp"
#include "core/text_file.hpp"

namespace hone {

void LogLine::refuse(const std::string& cause) const {
  throw InputError(concat(file.string(), ", line ", number, ": ", cause));
}

void read_log(const std::filesystem::path& file, const std::function<void(const LogLine&)>& read,
              const std::function<bool(std::string_view)>& is_whole) {
  constexpr std::uint64_t largest_log = 2'000'000'000;
  const std::string text = read_text_file(file, largest_log);
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.empty()) {
      continue;
    }
    if (i + 1 < lines.size() || is_whole(line)) {
      read({line, file, static_cast<int>(i + 1)});
    } else {
      warn(concat(file.string(), ", line ", i + 1,
                  " is left out: it has no line end, so it may be cut short"));
    }
  }
}

}  // namespace hone
