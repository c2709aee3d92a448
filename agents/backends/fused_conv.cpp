// A convolution is a matrix product with a row for each output pixel (Chellapilla, Puri and Simard
// 2006). Only a few of those rows exist at a time, so they never leave the cache.

#include "agents/backends/fused_layers.hpp"
#include "agents/kernels/flat_kernels.hpp"
#include "agents/kernels/layer_kernels.hpp"

namespace hone {
namespace {

// Where the patches lie in a few images that have their padding around them.
class PatchPlan {
 public:
  PatchPlan(const layers::Conv& layer, bool channels_first)
      : planes_(channels_first ? layer.input[0] : 1),
        height_(layer.input[1]),
        line_(layer.input[2] * layer.input[0] / planes_),
        margin_(layer.padding * layer.input[0] / planes_),
        padded_line_(line_ + 2 * margin_),
        padded_plane_((height_ + 2 * layer.padding) * padded_line_),
        first_line_(layer.padding * padded_line_ + margin_),
        run_length_(layer.kernel * layer.input[0] / planes_) {
    const std::vector<int> output = layer.output();
    pixels_ = output[1] * output[2];
    constexpr int floats_in_cache = 60'000;
    const int most_rows =
        std::clamp(floats_in_cache / (run_length_ * layer.kernel * planes_), 24, 192);
    together_ = std::clamp(std::min(most_rows / pixels_, floats_in_cache / image_floats()), 1, 64);
    chunk_ = together_ > 1 || pixels_ <= most_rows ? together_ * pixels_ : most_rows / 24 * 24;
    for (int row = 0; row < together_ * pixels_; ++row) {
      const int pixel = row % pixels_;
      starts_.push_back(row / pixels_ * image_floats() +
                        layer.stride * (pixel / output[2] * padded_line_ +
                                        pixel % output[2] * layer.input[0] / planes_));
    }
    for (int run = 0; run < planes_ * layer.kernel; ++run) {
      runs_.push_back(run / layer.kernel * padded_plane_ + run % layer.kernel * padded_line_);
    }
  }

  int pixels() const { return pixels_; }
  int image_floats() const { return planes_ * padded_plane_; }
  bool is_padded() const { return margin_ > 0; }
  // The most images, and the most patches, that are handled at once.
  int together() const { return together_; }
  int chunk() const { return chunk_; }

  // Calls `visit(unpadded, padded, length)` with the offsets of each unbroken part of some images.
  template <class Visit>
  void for_each_line(int images, const Visit& visit) const {
    if (!is_padded()) {
      visit(0, 0, images * image_floats());
      return;
    }
    for (int plane = 0; plane < images * planes_; ++plane) {
      for (int y = 0; y < height_; ++y) {
        visit((plane * height_ + y) * line_, plane * padded_plane_ + first_line_ + y * padded_line_,
              line_);
      }
    }
  }

  kernels::Patches patches(int first, int last, std::ptrdiff_t stride) const {
    return {std::span(starts_).subspan(first, last - first), runs_, run_length_, stride};
  }

 private:
  // An image with its channels last is one plane, with the channels along its lines.
  int planes_;
  int height_;
  int line_;
  int margin_;
  int padded_line_;
  int padded_plane_;
  int first_line_;
  int run_length_;
  int pixels_ = 0;
  int together_ = 0;
  int chunk_ = 0;
  std::vector<int> starts_;
  std::vector<int> runs_;
};

class FusedConv final : public FusedLayer {
 public:
  FusedConv(const layers::Conv& layer, bool reads_observations, kernels::Finish activation,
            const Parameters& parameters)
      : plan_(layer, reads_observations),
        weight_(parameters, layer.weight()),
        bias_(parameters, layer.bias()),
        activation_(activation),
        channels_(layer.channels),
        depth_(weight_.matrix.columns),
        inner_channels_(reads_observations ? 1 : layer.input[0]),
        nanoseconds_(kernels::nanoseconds_for(1.0 * plan_.pixels() * depth_ * (channels_ + 8))) {}

  void read_weights() override {
    float* ordered = ordered_.reserve(channels_, depth_);
    for_each_range(channels_, 0.3 * depth_, [&](int first, int last) {
      for (int channel = first; channel < last; ++channel) {
        const auto filter = kernels::Matrix::row_major(weight_.matrix.row(channel), inner_channels_,
                                                       depth_ / inner_channels_);
        kernels::copy_matrix(filter.transposed(), ordered + std::ptrdiff_t{channel} * depth_,
                             inner_channels_);
      }
    });
    transposed_.pack(ordered_weights().transposed());
    is_packed_ = false;
  }

  void forward(const Forward& pass) override {
    for_each_range(pass.inputs[0].rows, nanoseconds_, [&](int first, int last) {
      for_each_chunk(pass.inputs[0], first, last, [&](std::ptrdiff_t row, const auto& patches) {
        kernels::multiply(patches, transposed_, pass.output + row * channels_,
                          {.bias = bias_.values, .finish = activation_});
      });
    });
  }

  void backward(const Backward& pass) override {
    if (pass.to_weights) {
      add_weight_gradients(pass);
    }
    if (pass.sinks[0].data == nullptr) {
      return;
    }
    if (!std::exchange(is_packed_, true)) {
      packed_.pack(ordered_weights());
    }
    for_each_range(pass.delta.rows, nanoseconds_, [&](int first, int last) {
      for (; first < last; first += plan_.together()) {
        propagate(pass, first, std::min(plan_.together(), last - first));
      }
    });
  }

 private:
  // One for all layers, so that it stays in the cache.
  struct Scratch {
    float* images;
    float* patches;
  };

  Scratch scratch() const {
    thread_local std::array<kernels::Buffer, 2> buffers;
    return {buffers[0].reserve(plan_.together(), plan_.image_floats()),
            buffers[1].reserve(plan_.chunk(), depth_ + kernels::padding)};
  }

  kernels::Matrix ordered_weights() {
    return kernels::Matrix::row_major(ordered_.data(), channels_, depth_);
  }

  // Calls `visit(row, patches)` for all output pixels of these samples, from the pixel `row` on.
  template <class Visit>
  void for_each_chunk(const Operand& input, int first, int last, const Visit& visit) const {
    const auto [images, patches] = scratch();
    if (plan_.is_padded()) {
      std::fill_n(images, std::min(plan_.together(), last - first) * plan_.image_floats(), 0.0F);
    }
    // The extra floats also spread the rows over the cache's sets.
    const std::ptrdiff_t stride = depth_ + kernels::padding;
    for (std::ptrdiff_t sample = first; sample < last; sample += plan_.together()) {
      const int count = std::min<int>(plan_.together(), last - sample);
      read_images(input, sample, count, images);
      for (int row = 0; row < count * plan_.pixels(); row += plan_.chunk()) {
        const int end = std::min(row + plan_.chunk(), count * plan_.pixels());
        kernels::gather_patches(plan_.patches(row, end, stride), images, patches);
        visit(sample * plan_.pixels() + row,
              kernels::Matrix{patches, end - row, depth_, stride, 1});
      }
    }
  }

  void read_images(const Operand& input, std::ptrdiff_t sample, int count, float* images) const {
    plan_.for_each_line(count, [&](int unpadded, int padded, int length) {
      if (input.bytes != nullptr) {
        kernels::scale_bytes({images + padded, images + padded + length},
                             input.bytes + sample * input.columns + unpadded);
      } else {
        std::copy_n(input.row(sample) + unpadded, length, images + padded);
      }
    });
  }

  kernels::Matrix pixels_of(const kernels::Matrix& delta, std::ptrdiff_t first, int count) const {
    return kernels::Matrix::row_major(delta.data + first * channels_, count, channels_);
  }

  // The sums hold the weights' gradient in the patches' order, and then the bias's.
  void add_weight_gradients(const Backward& pass) {
    const std::size_t weights = std::size_t{1} * channels_ * depth_;
    float* found = sums_.reserve(channels_, depth_ + 1);
    std::fill_n(found, weights + channels_, 0.0F);
    constexpr int least_pixels = 192;
    kernels::BlockSums(pass.delta.rows, weights + channels_,
                       static_cast<int>(std::bit_ceil(1U + (least_pixels - 1) / plan_.pixels())))
        .add_to(found, nanoseconds_, [&](int first, int last, float* sums) {
          for_each_chunk(pass.inputs[0], first, last, [&](std::ptrdiff_t row, const auto& patches) {
            const kernels::Matrix delta = pixels_of(pass.delta, row, patches.rows);
            kernels::multiply(delta.transposed(), patches, sums, {.accumulate = true});
            kernels::add_column_sums(delta, sums + weights);
          });
        });
    kernels::add({bias_.gradient, bias_.gradient + channels_}, bias_.gradient, found + weights);
    const int places = depth_ / inner_channels_;
    for_each_range(channels_, 0.5 * depth_, [&](int first, int last) {
      float* gradient = weight_.gradient + std::ptrdiff_t{first} * depth_;
      for (std::ptrdiff_t channel = first; channel < last; ++channel) {
        for (int inner = 0; inner < inner_channels_; ++inner) {
          for (int place = 0; place < places; ++place) {
            *gradient++ += found[channel * depth_ + place * inner_channels_ + inner];
          }
        }
      }
    });
  }

  // The gradient for the images of `count` samples.
  void propagate(const Backward& pass, std::ptrdiff_t sample, int count) const {
    const Scratch memory = scratch();
    std::fill_n(memory.images, count * plan_.image_floats(), 0.0F);
    for (int row = 0; row < count * plan_.pixels(); row += plan_.chunk()) {
      const int end = std::min(row + plan_.chunk(), count * plan_.pixels());
      kernels::multiply(pixels_of(pass.delta, sample * plan_.pixels() + row, end - row), packed_,
                        memory.patches, {});
      kernels::add_patches_back(plan_.patches(row, end, depth_), memory.patches, memory.images);
    }
    const Operand& input = pass.inputs[0];
    plan_.for_each_line(count, [&](int unpadded, int padded, int length) {
      pass.sinks[0].take({memory.images + padded, memory.images + padded + length},
                         sample * input.columns + unpadded, input);
    });
  }

  PatchPlan plan_;
  FusedArray weight_;
  FusedArray bias_;
  kernels::Finish activation_;
  int channels_;
  // The floats of a patch, and how many neighbours among them are channels of one pixel.
  int depth_;
  int inner_channels_;
  // For one sample.
  double nanoseconds_;
  // The weights with their columns in the order of a patch, and two packed copies of that.
  kernels::Buffer ordered_;
  kernels::Packed transposed_;
  kernels::Packed packed_;
  bool is_packed_ = false;
  kernels::Buffer sums_;
};

// Puts the channels first again. It is the only reader of its input.
class FusedFlatten final : public FusedLayer {
 public:
  explicit FusedFlatten(int channels) : channels_(channels) {}

  void forward(const Forward& pass) override {
    transpose_each(pass.inputs[0], pass.inputs[0].columns / channels_, pass.output);
  }

  void backward(const Backward& pass) override {
    const GradientSink& sink = pass.sinks[0];
    transpose_each(pass.delta, channels_, sink.data);
    kernels::finish({sink.data, sink.data + pass.delta.rows * pass.delta.row_stride}, sink.slope,
                    pass.inputs[0].data);
  }

 private:
  // Each sample is a matrix with this many rows.
  static void transpose_each(const kernels::Matrix& samples, int rows, float* to) {
    for_each_range(samples.rows, 0.3 * samples.columns, [&](int first, int last) {
      for (int sample = first; sample < last; ++sample) {
        kernels::copy_matrix(
            kernels::Matrix::row_major(samples.row(sample), rows, samples.columns / rows)
                .transposed(),
            to + sample * samples.row_stride, rows);
      }
    });
  }

  int channels_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_fused_conv(const layers::Conv& layer, bool reads_observations,
                                            kernels::Finish activation,
                                            const Parameters& parameters) {
  return std::make_unique<FusedConv>(layer, reads_observations, activation, parameters);
}

std::unique_ptr<FusedLayer> make_fused_flatten(int channels) {
  return std::make_unique<FusedFlatten>(channels);
}

}  // namespace hone
