#pragma once

#include "agents/export/program.hpp"
#include "agents/tensor/tensor.hpp"

namespace hone {

// A vector of doubles.
template <class Values>
Tensor row_from(const Values& values) {
  Tensor row = host_matrix(1, std::ssize(values), at::kDouble)[0];
  std::ranges::copy(values, elements<double>(row).begin());
  return row;
}

// Adds operations to a list. Each method gives the place of its result.
class Builder {
 public:
  using Kind = Operation::Kind;

  int emit(Kind kind, int width, std::vector<int> inputs = {}, std::vector<int> numbers = {}) {
    operations.push_back({kind, width, std::move(inputs), std::move(numbers)});
    return static_cast<int>(operations.size()) - 1;
  }
  int width_of(int x) const { return operations[x].width; }

  int constant(const Tensor& tensor) {
    const Tensor floats = tensor.to(at::kFloat).contiguous();
    const int place = emit(Kind::constant, static_cast<int>(floats.size(-1)));
    operations[place].shape = floats.sizes().vec();
    operations[place].values.assign(elements(floats).begin(), elements(floats).end());
    return place;
  }

  int apply(Kind kind, int x) { return emit(kind, width_of(x), {x}); }
  int apply(Kind kind, int x, int y) { return emit(kind, width_of(x), {x, y}); }
  int apply(Kind kind, int x, const Tensor& row) { return apply(kind, x, constant(row)); }
  int apply_number(Kind kind, int x, double number) {
    return apply(kind, x, host_matrix(1, width_of(x))[0].fill_(number));
  }

  int linear(int x, const Tensor& weight, const Tensor& bias) {
    return emit(Kind::linear, static_cast<int>(weight.size(0)),
                {x, constant(weight), constant(bias)});
  }

  int slice(int x, int first, int width) {
    return width == width_of(x) ? x : emit(Kind::slice, width, {x}, {first});
  }

  int concat(const std::vector<int>& parts) {
    int width = 0;
    for (const int part : parts) {
      width += width_of(part);
    }
    return parts.size() == 1 ? parts[0] : emit(Kind::concat, width, parts);
  }

  std::vector<Operation> operations;
};

}  // namespace hone
