#pragma once

#include <cstddef>
#include <span>

namespace hone {

// One row of a row-major matrix that is stored flat.
template <class Matrix>
auto row_of(Matrix&& matrix, std::size_t row, std::size_t width) {
  return std::span(matrix).subspan(row * width, width);
}

}  // namespace hone
