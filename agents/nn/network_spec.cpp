#include "agents/nn/network_spec.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/text.hpp"

namespace hone {
namespace {

using Role = ArraySpec::Role;

// A residual tower ends by mixing its channels down to this many.
constexpr int tower_outputs = 4;
constexpr double most_features = 1 << 24;

// Walks what comes before the dense layers.
class FrontEnd {
 public:
  explicit FrontEnd(const NetworkSpec& spec) : features(spec.observations), spec_(spec) {
    if (!spec.custom.empty()) {
      arrays = custom_shape(spec).arrays;
      features = static_cast<double>(custom_shape(spec).features);
    }
    if (spec.embedding_size > 0) {
      add("embedding", {spec.embedding_rows, spec.embedding_size}, Role::embedding, 1);
      features *= spec.embedding_size;
    }
    if (!spec.image.empty()) {
      add_convolutions();
    }
    if (spec.recurrence != Recurrence::none) {
      add_memory();
    }
    activations += features;
  }

  std::vector<ArraySpec> arrays;
  double features = 0;
  double activations = 0;

 private:
  void add(const std::string& name, std::vector<std::int64_t> shape, Role role, std::int64_t fan) {
    arrays.push_back({spec_.name + "." + name, std::move(shape), role, fan});
  }

  void add_convolution(const std::string& name, int outputs, int kernel, bool zeros = false) {
    const std::int64_t fan = channels_ * kernel * kernel;
    add(name + ".weight", {outputs, channels_, kernel, kernel}, zeros ? Role::zeros : Role::weight,
        fan);
    add(name + ".bias", {outputs}, zeros ? Role::zeros : Role::bias, fan);
    channels_ = outputs;
    activations += features;
    features = static_cast<double>(channels_) * height_ * width_;
    if (features > most_features) {
      throw InputError(concat("the layer ", name, " of ", quote(spec_.name), " would have over ",
                              with_commas(static_cast<std::int64_t>(most_features)), " outputs"));
    }
  }

  void add_convolutions() {
    channels_ = spec_.image[0];
    height_ = spec_.image[1];
    width_ = spec_.image[2];
    for (std::size_t i = 0; i < spec_.convolutions.size(); ++i) {
      const auto [channels, kernel, stride] = spec_.convolutions[i];
      if (kernel > std::min(height_, width_)) {
        throw InputError(concat("conv_kernels has ", kernel, " for a layer whose input is only ",
                                height_, " x ", width_));
      }
      height_ = (height_ - kernel) / stride + 1;
      width_ = (width_ - kernel) / stride + 1;
      add_convolution(concat("conv", i), channels, kernel);
    }
    if (spec_.residual_blocks == 0) {
      return;
    }
    add_convolution("tower.in", spec_.residual_channels, 3);
    // A block starts as the identity, which does the work of batch normalisation (Zhang et al.
    // 2019).
    for (int block = 0; block < spec_.residual_blocks; ++block) {
      add_convolution(concat("tower.block", block, ".first"), spec_.residual_channels, 3);
      add_convolution(concat("tower.block", block, ".second"), spec_.residual_channels, 3, true);
    }
    add_convolution("tower.out", tower_outputs, 1);
  }

  // In the layout of torch.nn.LSTM and torch.nn.GRU.
  void add_memory() {
    const std::int64_t size = spec_.recurrent_size;
    const std::int64_t gates = (spec_.recurrence == Recurrence::lstm ? 4 : 3) * size;
    add("memory.weight_ih", {gates, static_cast<std::int64_t>(features)}, Role::weight, size);
    add("memory.weight_hh", {gates, size}, Role::weight, size);
    add("memory.bias_ih", {gates}, Role::bias, size);
    add("memory.bias_hh", {gates}, Role::bias, size);
    activations += features + static_cast<double>(gates);
    features = static_cast<double>(size);
  }

  const NetworkSpec& spec_;
  std::int64_t channels_ = 0;
  int height_ = 0;
  int width_ = 0;
};

bool is_width(int size) {
  return size >= 1 && size <= widest_layer;
}

bool has_sound_image(const NetworkSpec& spec) {
  if (spec.image.empty()) {
    return spec.convolutions.empty() && spec.residual_blocks == 0;
  }
  const auto sound = [](const Convolution& layer) {
    return is_width(layer.channels) && is_width(layer.kernel) && is_width(layer.stride);
  };
  return spec.image.size() == 3 && std::ranges::all_of(spec.image, is_width) &&
         std::int64_t{spec.image[0]} * spec.image[1] * spec.image[2] == spec.observations &&
         spec.embedding_size == 0 && spec.convolutions.size() <= most_layers &&
         std::ranges::all_of(spec.convolutions, sound) && spec.residual_blocks >= 0 &&
         spec.residual_blocks <= most_layers &&
         (spec.residual_blocks == 0 || is_width(spec.residual_channels));
}

bool has_sound_custom(const NetworkSpec& spec) {
  if (spec.custom.empty()) {
    return spec.custom_input.empty();
  }
  double size = 1;
  for (const int side : spec.custom_input) {
    size *= std::max(side, 0);
  }
  return size == spec.observations && size <= most_features && spec.embedding_size == 0 &&
         spec.image.empty();
}

}  // namespace

void NetworkSpec::validate() const {
  const auto is_head = [this](int width) {
    return width >= 1 && width % std::max(dueling_atoms, 1) == 0;
  };
  const bool sound =
      observations >= 1 && actions >= 0 && hidden.size() <= most_layers &&
      std::ranges::all_of(hidden, is_width) && !heads.empty() && heads.size() <= most_heads &&
      std::ranges::all_of(heads, is_head) && has_sound_image(*this) && has_sound_custom(*this) &&
      (embedding_size == 0 || (is_width(embedding_size) && embedding_rows >= 1)) &&
      (recurrence == Recurrence::none ? recurrent_size == 0 : is_width(recurrent_size)) &&
      (spread == Spread::none ||
       (heads.size() == 1 && !hidden.empty() && !branched && dueling_atoms == 0));
  if (!sound) {
    throw InputError("a size in the network " + quote(name) + " is out of range");
  }
  if (FrontEnd(*this).features + actions > most_features) {
    throw InputError(concat("the first dense layer of ", quote(name), " would have over ",
                            with_commas(static_cast<std::int64_t>(most_features)), " inputs"));
  }
}

std::vector<int> NetworkSpec::linear_heads() const {
  std::vector<int> widths;
  for (const int width : heads) {
    widths.push_back(width);
    if (dueling_atoms > 0) {
      widths.push_back(dueling_atoms);
    }
  }
  return widths;
}

std::vector<LayerSpec> NetworkSpec::layers() const {
  std::vector<LayerSpec> all;
  const int features = static_cast<int>(FrontEnd(*this).features) + actions;
  const auto add = [&](const char* kind, std::size_t number, int outputs, int source) {
    const int inputs = source == LayerSpec::input ? features : all[source].outputs;
    all.push_back({name + kind + std::to_string(number), inputs, outputs, source});
  };
  const std::vector<int> widths = linear_heads();
  const bool branches = branched && !hidden.empty();
  const int shared = static_cast<int>(hidden.size()) - (branches ? 1 : 0);
  for (int i = 0; i < shared; ++i) {
    add(".layer", i, hidden[i], i - 1);
  }
  for (std::size_t i = 0; branches && i < widths.size(); ++i) {
    add(".branch", i, hidden.back(), shared - 1);
  }
  for (int i = 0; i < std::ssize(widths); ++i) {
    add(".head", i, widths[i], branches ? shared + i : shared - 1);
    all.back().is_head = true;
  }
  return all;
}

std::vector<ArraySpec> NetworkSpec::arrays() const {
  std::vector<ArraySpec> all = FrontEnd(*this).arrays;
  const std::vector<LayerSpec> dense = layers();
  for (const LayerSpec& layer : dense) {
    if (layer_norm && !layer.is_head) {
      all.push_back({layer.name + ".norm.weight", {layer.outputs}, Role::gain});
      all.push_back({layer.name + ".norm.bias", {layer.outputs}, Role::zeros});
    }
  }
  if (spread != Spread::none) {
    all.push_back({name + ".log_std", {hidden.back(), heads[0]}, Role::log_std});
  }
  const auto add_dense = [&](const char* suffix, Role weight, Role bias) {
    for (const LayerSpec& layer : dense) {
      const auto& [stem, inputs, outputs, source, is_head] = layer;
      all.push_back({layer.weight() + suffix, {outputs, inputs}, weight, inputs, is_head, true});
      all.push_back({layer.bias() + suffix, {outputs}, bias, inputs, is_head, true});
    }
  };
  add_dense("", Role::weight, Role::bias);
  if (noise != WeightNoise::none) {
    add_dense("_sigma", Role::noise_scale, Role::noise_scale);
  }
  return all;
}

double NetworkSpec::activations() const {
  double floats = FrontEnd(*this).activations;
  for (const LayerSpec& layer : layers()) {
    floats += layer.outputs;
  }
  return floats;
}

std::string NetworkSpec::beyond_fused() const {
  if (!custom.empty()) {
    return "custom_network";
  }
  if (embedding_size > 0) {
    return "embedding_size";
  }
  if (!image.empty()) {
    return convolutions.empty() ? "residual_blocks" : "conv_channels";
  }
  if (recurrence != Recurrence::none) {
    return "recurrent";
  }
  return layer_norm ? "layer_norm" : "";
}

std::string NetworkSpec::describe() const {
  std::string text = concat("net_arch=[", join(hidden, ","),
                            "] activation=", activation_names[static_cast<int>(activation)]);
  const auto note = [&](bool applies, const auto&... parts) {
    text += applies ? concat(" ", parts...) : "";
  };
  const auto listed = [this](int Convolution::* field) {
    std::vector<int> values(convolutions.size());
    std::ranges::transform(convolutions, values.begin(), field);
    return "[" + join(values, ",") + "]";
  };
  note(!custom.empty(), "custom_network=", custom);
  note(embedding_size > 0, "embedding_size=", embedding_size);
  note(!convolutions.empty(), "conv_channels=", listed(&Convolution::channels),
       " conv_kernels=", listed(&Convolution::kernel),
       " conv_strides=", listed(&Convolution::stride));
  note(residual_blocks > 0, "residual_blocks=", residual_blocks,
       " residual_channels=", residual_channels);
  note(recurrent_size > 0, "recurrent=", recurrence_names[static_cast<int>(recurrence)],
       " recurrent_size=", recurrent_size);
  note(layer_norm, "layer_norm=true");
  note(dueling_atoms > 0, "dueling=true");
  note(noise != WeightNoise::none, "noisy=", weight_noise_names[static_cast<int>(noise)]);
  note(spread != Spread::none, "use_sde=true");
  note(heads.size() > 1, "and ", heads.size(), " heads");
  return text;
}

}  // namespace hone
