// Apart from csv.cpp, since logs write CSV in programs that do not link libcsv.

#include <iomanip>
#include <sstream>

#include "core/base/text.hpp"
#include "core/io/csv.hpp"

namespace hone {

std::string csv_field(std::string_view text) {
  if (text.find_first_of("=+-@") == text.find_first_not_of(" \t\r\n") && !trim(text).empty() &&
      !parse_number(text)) {
    return csv_field(concat("'", text));
  }
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::ostringstream field;
  field << std::quoted(text, '"', '"');
  return field.str();
}

}  // namespace hone
