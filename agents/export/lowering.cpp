// Whatever is linear in a head is folded into its weights here: duelling, the mean of quantiles and
// a prior's scale. So the formats need few kinds of operation.

#include "agents/export/lowering.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

#include "agents/export/builder.hpp"

namespace hone {
namespace {

template <class Values>
Tensor row_from(const Values& values) {
  Tensor row = host_matrix(1, std::ssize(values), at::kDouble)[0];
  std::ranges::copy(values, elements<double>(row).begin());
  return row;
}

// In the state, a choice is its index plus 1, so that 0 stands for a frame from before the episode.
class Lowering : Builder {
 public:
  Lowering(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights)
      : spec_(spec), encoder_(std::move(encoder)), weights_(weights) {}

  Program run() {
    Program program{encoder_.space(), spec_.action, spec_.masked};
    const int frames = stack_frames();
    program.outputs = spec_.tabular ? look_up_table(frames) : run_networks(frames);
    if (!spec_.action.is_choice()) {
      program.steering = steer(program.outputs);
    }
    if (!next_state_.empty()) {
      program.next_state = concat(next_state_);
    }
    program.operations = std::move(operations);
    return program;
  }

 private:
  Tensor array(const std::string& name) const {
    return row_from(weights_.get<float>(name)).view(weights_.shape(name));
  }

  int encode(int x) {
    const Space& space = encoder_.space();
    if (space.kind() != Space::Kind::box) {
      return space.is_choice() ? apply_number(Kind::add, x, 1)
                               : apply_number(Kind::multiply, x, 1.0 / 255);
    }
    if (!encoder_.settings().norm_obs) {
      return x;
    }
    std::vector<double> means;
    std::vector<double> scales;
    for (int i = 0; i < space.size(); ++i) {
      means.push_back(encoder_.moments().mean(i));
      scales.push_back(encoder_.moments().scale(i));
    }
    // In two parts, since one float has too few digits for a mean that is far above the spread.
    const Tensor rounded = row_from(means).to(at::kFloat);
    x = apply(Kind::subtract, apply(Kind::subtract, x, rounded), row_from(means) - rounded);
    const double bound = encoder_.settings().clip_obs;
    return apply_number(
        Kind::maximum,
        apply_number(Kind::minimum, apply(Kind::multiply, x, row_from(scales)), bound), -bound);
  }

  int stack_frames() {
    const int size = encoder_.space().size();
    const int history = (encoder_.settings().frame_stack - 1) * size;
    const int frame = encode(emit(Kind::obs, size));
    if (const int state_size = history + spec_.actor.state_size(); state_size > 0) {
      state_ = emit(Kind::state, state_size);
    }
    if (history == 0) {
      return frame;
    }
    const int frames = concat({slice(state_, 0, history), frame});
    next_state_.push_back(slice(frames, size, history));
    return frames;
  }

  // The rows are put in the order that the state's digits give; see `table_rows` for their own.
  int look_up_table(int frames) {
    const LayerSpec layer = spec_.actor.layers()[0];
    const int base = encoder_.space().options() + 1;
    std::vector<std::int64_t> shape(width_of(frames), base);
    shape.push_back(layer.outputs);
    Tensor table = (array(layer.weight()).t() + array(layer.bias())).reshape(shape);
    std::vector<double> places(width_of(frames));
    for (int frame = 0; frame < width_of(frames); ++frame) {
      table = table.roll(1, frame);
      places[frame] = std::pow(base, width_of(frames) - 1 - frame);
    }
    const int row = linear(frames, row_from(places).unsqueeze(0), host_matrix(1, 1)[0]);
    return emit(Kind::lookup, layer.outputs, {row, constant(table.flatten(0, -2))});
  }

  int spread_choices(const NetworkSpec& network, int frames) {
    const std::vector<int>& counts = encoder_.space().counts();
    const Tensor all = network.embedding_size > 0 ? array(network.name + ".embedding") : Tensor();
    std::vector<int> tables;
    for (int choice = 0, first = 1; network.embedding_size > 0 && choice < std::ssize(counts);
         ++choice) {
      tables.push_back(
          constant(at::cat({all.narrow(0, 0, 1), all.narrow(0, first, counts[choice])})));
      first += counts[choice];
    }
    std::vector<int> parts;
    for (int i = 0; i < width_of(frames); ++i) {
      const int number = slice(frames, i, 1);
      const std::size_t choice = i % counts.size();
      parts.push_back(tables.empty()
                          ? emit(Kind::one_hot, counts[choice], {number})
                          : emit(Kind::lookup, network.embedding_size, {number, tables[choice]}));
    }
    return concat(parts);
  }

  // As `perceive` does.
  int convolve_all(const NetworkSpec& network, int x) {
    std::vector<int> image = network.image;
    const auto layer = [&](int input, const std::string& name, int stride, int padding) {
      const Tensor weight = array(network.name + name + ".weight");
      const std::vector<int> numbers{image[0], image[1], image[2], stride, padding};
      const auto side = [&](int old) {
        return (old + 2 * padding - static_cast<int>(weight.size(2))) / stride + 1;
      };
      image = {static_cast<int>(weight.size(0)), side(image[1]), side(image[2])};
      return emit(Kind::convolve, image[0] * image[1] * image[2],
                  {input, constant(weight), constant(array(network.name + name + ".bias"))},
                  numbers);
    };
    for (std::size_t i = 0; i < network.convolutions.size(); ++i) {
      x = apply(Kind::relu,
                layer(x, ".conv" + std::to_string(i), network.convolutions[i].stride, 0));
    }
    if (network.residual_blocks == 0) {
      return x;
    }
    x = apply(Kind::relu, layer(x, ".tower.in", 1, 1));
    for (int block = 0; block < network.residual_blocks; ++block) {
      const std::string name = ".tower.block" + std::to_string(block);
      const int inner = apply(Kind::relu, layer(x, name + ".first", 1, 1));
      x = apply(Kind::relu, apply(Kind::add, x, layer(inner, name + ".second", 1, 1)));
    }
    return apply(Kind::relu, layer(x, ".tower.out", 1, 0));
  }

  // With the gates in the order of torch.nn.LSTM and torch.nn.GRU.
  int remember(const NetworkSpec& network, int x) {
    const int size = network.recurrent_size;
    const int first = width_of(state_) - network.state_size();
    const int hidden = slice(state_, first, size);
    const std::string stem = network.name + ".memory.";
    const int from_input = linear(x, array(stem + "weight_ih"), array(stem + "bias_ih"));
    const int from_memory = linear(hidden, array(stem + "weight_hh"), array(stem + "bias_hh"));
    const auto part = [&](int all, int number) { return slice(all, number * size, size); };
    const auto gate = [&](int number, Kind squash = Kind::sigmoid) {
      return apply(squash, apply(Kind::add, part(from_input, number), part(from_memory, number)));
    };
    if (network.recurrence == Recurrence::gru) {
      const int recalled = apply(Kind::multiply, gate(0), part(from_memory, 2));
      const int fresh = apply(Kind::tanh, apply(Kind::add, part(from_input, 2), recalled));
      const int change = apply(Kind::subtract, hidden, fresh);
      return next_state_.emplace_back(
          apply(Kind::add, fresh, apply(Kind::multiply, gate(1), change)));
    }
    const int old_cell = slice(state_, first + size, size);
    const int kept = apply(Kind::multiply, gate(1), old_cell);
    const int input_gate = gate(0);
    const int cell = apply(Kind::add, kept, apply(Kind::multiply, input_gate, gate(2, Kind::tanh)));
    const int output_gate = gate(3);
    const int output = apply(Kind::multiply, output_gate, apply(Kind::tanh, cell));
    next_state_.insert(next_state_.end(), {output, cell});
    return output;
  }

  int features_of(const NetworkSpec& network, int frames) {
    int x = encoder_.space().is_choice() ? spread_choices(network, frames) : frames;
    x = network.image.empty() ? x : convolve_all(network, x);
    return network.recurrence == Recurrence::none ? x : remember(network, x);
  }

  int run_hidden(const NetworkSpec& network, const LayerSpec& layer, int x) {
    x = linear(x, array(layer.weight()), array(layer.bias()));
    if (network.layer_norm) {
      x = emit(Kind::normalize, layer.outputs,
               {x, constant(array(layer.name + ".norm.weight")),
                constant(array(layer.name + ".norm.bias"))});
    }
    return apply(network.activation == Activation::tanh ? Kind::tanh : Kind::relu, x);
  }

  // `index` counts linear heads, which under duelling are advantages and a value in turn.
  int run_head(const NetworkSpec& network, const LayerSpec& layer, int index, int x, double scale) {
    const int atoms = spec_.returns.atoms;
    Tensor rows = scale * at::cat({array(layer.weight()), array(layer.bias()).unsqueeze(1)}, 1)
                              .unflatten(0, {-1, atoms});
    if (network.dueling_atoms > 0) {
      rows = index % 2 == 0 ? rows - rows.mean(0) : rows.expand({spec_.action.options(), -1, -1});
    }
    rows = spec_.returns.kind == ReturnModel::Kind::quantile ? rows.mean(1) : rows.flatten(0, 1);
    return linear(x, rows.slice(1, 0, -1), rows.select(1, -1));
  }

  // Adds the network's part of each head in `sums`.
  void add_network(const NetworkSpec& network, int frames, double scale,
                   std::vector<std::optional<int>>& sums) {
    const int features = features_of(network, frames);
    const int streams = network.dueling_atoms > 0 ? 2 : 1;
    std::vector<int> hidden;
    int index = 0;
    for (const LayerSpec& layer : network.layers()) {
      const int x = layer.source == LayerSpec::input ? features : hidden[layer.source];
      if (!layer.is_head) {
        hidden.push_back(run_hidden(network, layer, x));
      } else if (index / streams < std::ssize(sums)) {
        std::optional<int>& sum = sums[index / streams];
        const int own = run_head(network, layer, index++, x, scale);
        sum = sum ? apply(Kind::add, *sum, own) : own;
      }
    }
  }

  int run_networks(int frames) {
    std::vector<std::optional<int>> heads(
        spec_.rule == ActionRule::greedy ? spec_.actor.heads.size() : 1);
    add_network(spec_.actor, frames, 1, heads);
    if (spec_.prior()) {
      add_network(*spec_.prior(), frames, spec_.prior_scale, heads);
    }
    std::optional<int> total;
    for (std::optional<int> head : heads) {
      if (spec_.returns.kind == ReturnModel::Kind::categorical) {
        head = emit(Kind::expect, spec_.action.options(),
                    {*head, constant(spec_.returns.support(at::kCPU))});
      }
      total = total ? apply(Kind::add, *total, *head) : *head;
    }
    return heads.size() == 1
               ? *total
               : apply_number(Kind::multiply, *total, 1 / static_cast<double>(heads.size()));
  }

  int steer(int x) {
    const Tensor low = row_from(spec_.action.low());
    const Tensor high = row_from(spec_.action.high());
    if (spec_.rule != ActionRule::gaussian) {
      x = apply(Kind::add, apply(Kind::multiply, apply(Kind::tanh, x), (high - low) / 2),
                (high + low) / 2);
    }
    return apply(Kind::maximum, apply(Kind::minimum, x, high), low);
  }

  const PolicySpec& spec_;
  ObservationEncoder encoder_;
  const TensorFile& weights_;
  int state_ = 0;
  std::vector<int> next_state_;
};

}  // namespace

Program lower(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights) {
  return Lowering(spec, std::move(encoder), weights).run();
}

}  // namespace hone
