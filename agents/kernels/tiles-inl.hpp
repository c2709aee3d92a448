// What the dense and the sparse product share. Highway includes it once for each instruction set,
// and flips the guard in between.

#if defined(HONE_KERNELS_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_TILES_INL
#undef HONE_KERNELS_TILES_INL
#else
#define HONE_KERNELS_TILES_INL
#endif

#include "agents/kernels/matrix_kernels.hpp"
#include "agents/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

// A tile's sums, a row of the panel and one number of the left factor fill the registers: 6 x 2
// vectors where there are 16, and 6 x 4 where there are 32. The emulated target takes the second
// shape, so that every machine tests both.
inline constexpr bool has_32_registers =
    !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX3 || HWY_TARGET > HWY_SSSE3;
inline constexpr int panel_vectors = has_32_registers ? 4 : 2;
inline constexpr int panel_width = panel_vectors * lanes;

// A column of tiles. The result and the activations share `stride`.
struct Tiles {
  Matrix left;
  const float* right;
  std::ptrdiff_t right_stride;
  // To the next panel, for a tile that is wider than one.
  std::ptrdiff_t panel_stride;
  float* result;
  std::ptrdiff_t stride;
  const float* start;  // the sums' first values, or null for zeros
  std::ptrdiff_t start_stride;
  // ReLU and its slope are applied here, and any other is left to `finish_rest`.
  Finish finish;
  const float* activations;
};

HWY_INLINE bool is_applied_in_tiles(Finish finish) {
  return finish == Finish::relu || finish == Finish::relu_slope;
}

// The tiles of a product's first panel, for these steps of its sums.
HWY_INLINE Tiles tiles_of(const Product& product, int first_step, int last_step) {
  const auto& [left, right, is_in_panels, result, stride, fusion] = product;
  const std::ptrdiff_t right_stride = is_in_panels ? panel_width : right.row_stride;
  const bool continues = first_step > 0 || fusion.accumulate;
  const bool finishes = last_step == left.columns && is_applied_in_tiles(fusion.finish);
  return {.left = left.column_range(first_step, last_step),
          .right = right.data + first_step * right_stride,
          .right_stride = right_stride,
          .panel_stride = panel_width * right.column_stride,
          .result = result,
          .stride = stride,
          .start = continues ? result : fusion.bias,
          .start_stride = continues ? stride : 0,
          .finish = finishes ? fusion.finish : Finish::none,
          .activations = product.activations()};
}

HWY_INLINE void finish_rows(const Product& product) {
  const int rows = product.left.rows;
  const int together = product.stride == product.right.columns ? rows : 1;
  for (int row = 0; product.fusion.finish != Finish::none && row < rows; row += together) {
    finish_values(product.fusion.finish, product.result + row * product.stride,
                  std::ptrdiff_t{together} * product.right.columns,
                  product.activations() + row * product.stride);
  }
}

HWY_INLINE void finish_rest(const Product& product) {
  if (!is_applied_in_tiles(product.fusion.finish)) {
    finish_rows(product);
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
