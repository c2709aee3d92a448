#include "core/io/csv.hpp"

#include <csv.h>

#include <new>
#include <utility>

#include "core/base/text.hpp"

namespace hone {

struct CsvParser::State {
  csv_parser parser{};
  std::vector<std::string> fields;
  bool is_complete = false;
};

CsvParser::CsvParser() : state_(std::make_unique<State>()) {
  csv_init(&state_->parser, 0);
  csv_set_blk_size(&state_->parser, 1 << 16);  // its buffer grows by this much at a time
}

CsvParser::~CsvParser() {
  csv_free(&state_->parser);
}

bool CsvParser::read_line(std::string_view line) {
  if (std::exchange(state_->is_complete, false)) {
    state_->fields.clear();
  }
  const auto on_field = [](void* text, std::size_t size, void* state) {
    static_cast<State*>(state)->fields.emplace_back(static_cast<const char*>(text), size);
  };
  const auto on_row = [](int /*last*/, void* state) {
    static_cast<State*>(state)->is_complete = true;
  };
  for (const std::string_view part : {line, std::string_view("\n")}) {
    if (csv_parse(&state_->parser, part.data(), part.size(), on_field, on_row, state_.get()) !=
        part.size()) {
      throw std::bad_alloc();  // its only error, unless it is told to be strict
    }
  }
  return state_->is_complete;
}

const std::vector<std::string>& CsvParser::fields() const {
  return state_->fields;
}

std::string csv_field(std::string_view text) {
  if (text.find_first_of("=+-@") == text.find_first_not_of(" \t\r\n") && !trim(text).empty() &&
      !parse_number(text)) {
    return csv_field(concat("'", text));
  }
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace hone
