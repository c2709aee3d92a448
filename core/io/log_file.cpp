#include "core/io/log_file.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/io/text_file.hpp"

namespace hone {

void LogLine::refuse(const std::string& cause) const {
  throw InputError(concat(file.string(), ", line ", number, ": ", cause));
}

void read_log(const std::filesystem::path& file, const std::function<void(const LogLine&)>& read,
              const std::function<bool(std::string_view)>& is_whole) {
  constexpr std::size_t longest_line = 1'000'000;
  const std::string text = read_text_file(file, largest_log);
  std::size_t begin = 0;
  for (int number = 1; begin < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    const LogLine line{trim(std::string_view(text).substr(begin, end - begin)), file, number};
    begin = end + 1;
    if (line.text.empty()) {
      continue;
    }
    if (line.text.size() > longest_line) {
      line.refuse("it is longer than 1 MB");
    }
    if (end < text.size() || is_whole(line.text)) {
      read(line);
    } else {
      warn(concat(file.string(), ", line ", number,
                  " is left out: it has no line end, so it may be cut short"));
    }
  }
}

}  // namespace hone
