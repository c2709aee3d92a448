#pragma once

// Reading CSV with libcsv, and writing its fields.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Splits lines into fields. A quoted field may hold commas and go on over several lines.
class CsvParser {
 public:
  CsvParser();
  ~CsvParser();

  // It is a comma unless this is called.
  void set_separator(char separator);
  // Takes a line without its end. Returns whether that completes a row.
  bool read_line(std::string_view line);
  // Of the row that was just completed, without their quotes and the spaces around them.
  const std::vector<std::string>& fields() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `text` as one field, in quotes where it needs them. An apostrophe goes in front of what a
// spreadsheet would run as a formula.
std::string csv_field(std::string_view text);

}  // namespace hone
