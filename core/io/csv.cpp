#include "core/io/csv.hpp"

#include <csv.h>

#include <new>
#include <utility>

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

void CsvParser::set_separator(char separator) {
  csv_set_delim(&state_->parser, static_cast<unsigned char>(separator));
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

}  // namespace hone
