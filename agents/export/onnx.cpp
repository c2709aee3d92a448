#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "agents/export/formats.hpp"
#include "agents/export/onnx_graph.hpp"

namespace hone {
namespace {

class OnnxPrinter {
 public:
  explicit OnnxPrinter(const Program& program) : program_(program) {}

  std::string print(const std::string& source) {
    for (const Operation& operation : program_.operations) {
      std::vector<std::string> inputs;
      inputs.reserve(operation.inputs.size());
      for (const int input : operation.inputs) {
        inputs.push_back(names_[input]);
      }
      names_.push_back(print(operation, inputs));
    }
    write_action();
    output("outputs", program_.outputs);
    if (program_.next_state) {
      output("next_state", *program_.next_state);
    }
    return graph_.model(source);
  }

 private:
  using Type = OnnxGraph::Type;
  using Integers = OnnxGraph::Integers;

  // One choice has no dimension of its own, as in Gymnasium.
  static std::vector<int> shape_of(const Space& space) {
    if (!space.layout().shape.empty()) {
      return space.layout().shape;
    }
    if (space.is_choice()) {
      return space.kind() == Space::Kind::discrete ? std::vector<int>() : std::vector{space.size()};
    }
    return space.shape();
  }

  std::string print(const Operation& operation, const std::vector<std::string>& in) {
    using enum Operation::Kind;
    static const std::map<Operation::Kind, const char*> plain{
        {add, "Add"},   {subtract, "Sub"}, {multiply, "Mul"},    {minimum, "Min"}, {maximum, "Max"},
        {relu, "Relu"}, {tanh, "Tanh"},    {sigmoid, "Sigmoid"}, {round, "Round"}};
    switch (operation.kind) {
      case obs:
        return read_observation();
      case state:
        graph_.add_input("state", Type::float32, {operation.width});
        return "state";
      case constant:
        return graph_.floats(operation.values, operation.shape);
      case slice:
        return columns(in[0], operation.numbers[0], operation.width);
      case concat:
        return graph_.node("Concat", in, {{"axis", 1}});
      case linear:
        return graph_.node("Gemm", in, {{"transB", 1}});
      case normalize:
        return graph_.node("LayerNormalization", in, {{"epsilon", Program::norm_epsilon}});
      case expect:
        return graph_.node(
            "MatMul", {graph_.node("Softmax", {reshape(in[0], {0, operation.width, -1})}), in[1]});
      case one_hot:
        return compare_with_numbers(in[0], operation.width);
      case lookup:
        return graph_.node("Gather", {in[1], cast(reshape(in[0], {-1}), Type::int64)});
      case convolve:
        return print_convolution(operation.numbers, in);
      default:
        return graph_.node(plain.at(operation.kind), in);
    }
  }

  // A part's own name, unless the graph has another use for that.
  std::string input_name(const std::string& part) const {
    const bool is_taken = part.empty() || part == "action" || part == "outputs" ||
                          part.starts_with("action.") || part.starts_with("obs.") ||
                          OnnxGraph::is_own_name(part) || (program_.masked && part == "mask") ||
                          (program_.next_state && (part == "state" || part == "next_state"));
    return is_taken ? "obs." + part : part;
  }

  std::string read_observation() {
    const bool has_parts = !program_.observation.parts().empty();
    std::vector<std::string> rows;
    for (const Space::Part& part : program_.observation.leaves()) {
      rows.push_back(read_part(has_parts ? input_name(part.name) : "obs", part.space));
    }
    if (program_.masked) {
      graph_.add_input("mask", Type::boolean, {program_.action.options()});
    }
    return joined(rows);
  }

  std::string read_part(const std::string& name, const Space& space) {
    const Type array_type = space.kind() == Space::Kind::bytes ? Type::uint8 : Type::float32;
    graph_.add_input(name, space.is_choice() ? Type::int64 : array_type, shape_of(space));
    const auto& [shape, axes, start] = space.layout();
    if (!start.empty()) {
      // A float holds the difference exactly, but not every start.
      return cast(graph_.node("Sub", {reshape(name, {-1, space.size()}), graph_.integers(start)}),
                  Type::float32);
    }
    std::string x = cast(name, Type::float32);
    if (!std::ranges::is_sorted(axes)) {
      Integers order{0};
      std::ranges::transform(axes, std::back_inserter(order), [](int axis) { return axis + 1; });
      x = graph_.node("Transpose", {x}, {{"perm", order}});
    }
    return reshape(x, {-1, space.size()});
  }

  std::string compare_with_numbers(const std::string& x, int count) {
    std::vector<float> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1.0F);
    return cast(graph_.node("Equal", {x, graph_.floats(numbers, {count})}), Type::float32);
  }

  std::string print_convolution(const std::vector<int>& numbers,
                                const std::vector<std::string>& in) {
    const std::string image = reshape(in[0], {0, numbers[0], numbers[1], numbers[2]});
    return graph_.node(
        "Flatten",
        {graph_.node("Conv", {image, in[1], in[2]},
                     {{"strides", Integers(2, numbers[3])}, {"pads", Integers(4, numbers[4])}})});
  }

  void write_action() {
    const int options = program_.action.options();
    std::string scores = options > 0 ? columns(names_[program_.outputs], 0, options) : "";
    if (program_.masked) {
      scores = graph_.node("Where", {"mask", scores, graph_.floats(std::vector{-INFINITY}, {1})});
    }
    const bool has_parts = !program_.action.parts().empty();
    int option = 0;
    int quantity = 0;
    for (const auto& [name, space, first] : program_.action.leaves()) {
      const bool is_whole = space.is_choice() || !space.integer_elements().empty();
      std::string x;
      if (space.is_choice()) {
        x = choose(space, columns(scores, option, space.options()));
        option += space.options();
      } else {
        x = columns(names_[program_.box_action.value()], quantity, space.size());
        x = is_whole ? cast(x, Type::int64) : x;
        quantity += space.size();
      }
      // A box without parts is one row, whatever its shape.
      const std::vector<int> shape =
          has_parts || space.is_choice() ? shape_of(space) : std::vector{space.size()};
      Integers batched{-1};
      batched.insert(batched.end(), shape.begin(), shape.end());
      graph_.add_output(has_parts ? "action." + name : "action", reshape(x, batched),
                        is_whole ? Type::int64 : Type::float32, shape);
    }
  }

  std::string choose(const Space& space, const std::string& scores) {
    std::vector<std::string> picks;
    for (int first = 0; const int count : space.counts()) {
      picks.push_back(graph_.node("ArgMax", {columns(scores, first, count)}, {{"axis", 1}}));
      first += count;
    }
    const Integers& start = space.layout().start;
    return start.empty() ? joined(picks)
                         : graph_.node("Add", {joined(picks), graph_.integers(start)});
  }

  std::string joined(const std::vector<std::string>& rows) {
    if (rows.size() == 1) {
      return rows[0];
    }
    return graph_.node("Concat", rows, {{"axis", 1}});
  }
  void output(const std::string& name, int place) {
    graph_.add_output(name, names_[place], Type::float32, {program_.operations[place].width});
  }
  std::string reshape(const std::string& x, const Integers& shape) {
    return graph_.node("Reshape", {x, graph_.integers(shape)});
  }
  std::string cast(const std::string& x, Type type) {
    return graph_.node("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}});
  }
  std::string columns(const std::string& x, int first, int count) {
    return graph_.node("Slice", {x, graph_.integers({first}), graph_.integers({first + count}),
                                 graph_.integers({1})});
  }

  const Program& program_;
  OnnxGraph graph_;
  std::vector<std::string> names_;
};

}  // namespace

std::string to_onnx(const Program& program, const std::string& source) {
  return OnnxPrinter(program).print(source);
}

}  // namespace hone
