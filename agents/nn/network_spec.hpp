#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hone {

enum class Activation : std::uint8_t { tanh, relu };
inline const std::vector<std::string> activation_names{"tanh", "relu"};

enum class Recurrence : std::uint8_t { none, lstm, gru };
inline const std::vector<std::string> recurrence_names{"none", "lstm", "gru"};

enum class WeightNoise : std::uint8_t { none, factorized, independent };
inline const std::vector<std::string> weight_noise_names{"none", "factorized", "independent"};

// What follows from the last hidden layer besides the heads.
enum class Spread : std::uint8_t {
  none,
  // A further head: the log standard deviation of state-dependent noise (Raffin et al. 2021).
  of_features,
  // The same, and its gradient reaches the hidden layers.
  of_learned_features,
};
inline const std::vector<std::string> spread_names{"none", "of_features", "of_learned_features"};

inline constexpr int widest_layer = 65'536;
inline constexpr int most_layers = 64;
inline constexpr int most_critics = 64;
inline constexpr int most_heads = 256;

// A dense layer. Its parameters are "`name`.weight", [outputs, inputs], and "`name`.bias".
struct LayerSpec {
  static constexpr int input = -1;

  std::string name;
  int inputs = 0;
  int outputs = 0;
  // The index of the layer that it reads.
  int source = input;
  // A head has no activation.
  bool is_head = false;

  std::string weight() const { return name + ".weight"; }
  std::string bias() const { return name + ".bias"; }
};

// One array of a network's parameters.
struct ArraySpec {
  enum class Role : std::uint8_t {
    weight,
    bias,
    embedding,
    gain,
    zeros,
    noise_scale,
    log_std,
    custom
  };

  std::string name;
  std::vector<std::int64_t> shape;
  Role role = Role::weight;
  // The inputs that each output of its layer reads.
  std::int64_t fan_in = 0;
  bool in_head = false;
  bool is_dense = false;
  // A custom network's buffer, which has no gradient.
  bool is_frozen = false;
};

// Square, with no padding, and followed by ReLU.
struct Convolution {
  int channels = 0;
  int kernel = 0;
  int stride = 0;

  bool operator==(const Convolution&) const = default;
};

// An architecture as data. An observation passes through an embedding, convolutions or a custom
// network, then memory, then the hidden layers, and then the linear heads. Any of these but the
// heads may be missing.
struct NetworkSpec {
  std::string name;
  int observations = 0;
  // The width of the action that joins the hidden layers' input, in a critic of actions.
  int actions = 0;
  std::vector<int> hidden;
  Activation activation = Activation::tanh;
  std::vector<int> heads;

  // Each observed value is a row of a table with this many, after a row 0 of zeros.
  int embedding_rows = 0;
  int embedding_size = 0;
  // {channels, height, width}, where there are convolutions or residual blocks.
  std::vector<int> image;
  std::vector<Convolution> convolutions;
  int residual_blocks = 0;
  int residual_channels = 0;
  Recurrence recurrence = Recurrence::none;
  int recurrent_size = 0;
  // Before each hidden layer's activation.
  bool layer_norm = false;
  // Each linear head has a last hidden layer of its own.
  bool branched = false;
  // Where positive, each head is a value plus advantages with their mean taken out (Wang et al.
  // 2016), and this is the number of outputs for each action.
  int dueling_atoms = 0;
  WeightNoise noise = WeightNoise::none;
  Spread spread = Spread::none;
  // The name that a custom network is registered under, and the shape of its input.
  std::string custom;
  std::vector<int> custom_input;

  // Throws InputError if a size is out of range, or an image too small for its convolutions. The
  // other methods rely on that.
  void validate() const;

  // The widths of the linear heads: those of `heads`, or advantages and a value for each.
  std::vector<int> linear_heads() const;
  // The hidden layers, then the branches, then the linear heads.
  std::vector<LayerSpec> layers() const;
  // All parameters. Those of the dense layers are adjacent, and their noise scales come last.
  std::vector<ArraySpec> arrays() const;
  // Floats of memory for each episode.
  int state_size() const { return recurrent_size * (recurrence == Recurrence::lstm ? 2 : 1); }
  // Floats that one row leaves in all layers.
  double activations() const;

  // The setting that the fused backend has no code for, or nothing.
  std::string beyond_fused() const;
  // As the settings that shape it, for messages.
  std::string describe() const;

  bool operator==(const NetworkSpec&) const = default;
};

struct CustomShape {
  std::vector<ArraySpec> arrays;
  std::int64_t features = 0;
};
// Of the spec's custom network. Throws InputError if that is not registered or cannot run.
const CustomShape& custom_shape(const NetworkSpec& spec);

}  // namespace hone
