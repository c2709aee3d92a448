#pragma once

// The vector code behind matrix.hpp, on one thread.

#include "agents/kernels/matrix.hpp"

namespace hone::kernels {

// Every instruction set's panel width divides this.
inline constexpr int widest_panel = 64;

// A product this narrow would fill few lanes, so its elements are dot products.
constexpr bool takes_dot_products(const Matrix& right) {
  return right.columns <= 4 && right.rows >= padding;
}

struct Product {
  Matrix left;
  // In panels, row-major, or column-major for dot products.
  Matrix right;
  bool is_in_panels = false;
  float* result = nullptr;
  // Of the result and of the activations.
  std::ptrdiff_t stride = 0;
  Fusion fusion;

  // Where they are not read, any matrix of the right shape will do.
  const float* activations() const {
    return fusion.activations != nullptr ? fusion.activations : result;
  }

  // A block of the result, whose first column is a multiple of `widest_panel`.
  Product part(int first_row, int last_row, int first_column, int last_column) const {
    const std::ptrdiff_t offset = first_row * stride + first_column;
    return {left.row_range(first_row, last_row),
            right.column_range(first_column, last_column),
            is_in_panels,
            result + offset,
            stride,
            {fusion.bias != nullptr ? fusion.bias + first_column : nullptr, fusion.accumulate,
             fusion.finish, activations() + offset}};
  }
};

void multiply_block(const Product& product);
// Where the left factor has many zeros, it finds the columns up to a multiple of `widest_panel`.
// Returns their number.
int multiply_sparse(const Product& product);
int panel_columns();
// Cuts `matrix` into panels of columns, each of them row-major and the last filled up with zeros.
void pack_panels(const Matrix& matrix, float* panels);
void add_block_column_sums(const Matrix& matrix, float* sums);
void copy_block(const Matrix& from, float* to, std::ptrdiff_t stride);

}  // namespace hone::kernels
