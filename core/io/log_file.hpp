#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace hone {

inline constexpr std::uint64_t largest_log = 2'000'000'000;

// One line of a log, which knows where it is for error messages.
struct LogLine {
  std::string_view text;
  const std::filesystem::path& file;
  int number = 0;

  [[noreturn]] void refuse(const std::string& cause) const;
};

// Calls `read` for each line that is not blank. A last line with no line break may be half written,
// so it is skipped unless `is_whole` vouches for it.
void read_log(const std::filesystem::path& file, const std::function<void(const LogLine&)>& read,
              const std::function<bool(std::string_view)>& is_whole);

}  // namespace hone
