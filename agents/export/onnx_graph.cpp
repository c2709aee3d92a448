#include "agents/export/onnx_graph.hpp"

#include <hone/core/error.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/base/hash.hpp"
#include "core/base/overloaded.hpp"

namespace hone {
namespace {

using protozero::pbf_writer;

// Field numbers of onnx.proto.
namespace onnx_field {
constexpr int model_ir_version = 1;
constexpr int model_producer = 2;
constexpr int model_doc = 6;
constexpr int model_graph = 7;
constexpr int model_opset = 8;
constexpr int opset_version = 2;
constexpr int graph_node = 1;
constexpr int graph_name = 2;
constexpr int graph_initializer = 5;
constexpr int graph_input = 11;
constexpr int graph_output = 12;
constexpr int node_input = 1;
constexpr int node_output = 2;
constexpr int node_type = 4;
constexpr int node_attribute = 5;
constexpr int attribute_name = 1;
constexpr int attribute_float = 2;
constexpr int attribute_int = 3;
constexpr int attribute_ints = 8;
constexpr int attribute_type = 20;
constexpr int tensor_dims = 1;
constexpr int tensor_type = 2;
constexpr int tensor_name = 8;
constexpr int tensor_raw = 9;
constexpr int value_name = 1;
constexpr int value_type = 2;
constexpr int type_tensor = 1;
constexpr int type_element = 1;
constexpr int type_shape = 2;
constexpr int shape_dim = 1;
constexpr int dim_size = 1;
constexpr int dim_name = 2;
}  // namespace onnx_field

void write_attribute(pbf_writer& node, const OnnxGraph::Attribute& attribute) {
  using namespace onnx_field;
  enum AttributeType : std::uint8_t { one_float = 1, one_int = 2, many_ints = 7 };
  pbf_writer out(node, node_attribute);
  out.add_string(attribute_name, attribute.name);
  std::visit(Overloaded{[&](std::int64_t number) {
                          out.add_int64(attribute_int, number);
                          out.add_enum(attribute_type, one_int);
                        },
                        [&](float number) {
                          out.add_float(attribute_float, number);
                          out.add_enum(attribute_type, one_float);
                        },
                        [&](const OnnxGraph::Integers& numbers) {
                          out.add_packed_int64(attribute_ints, numbers.begin(), numbers.end());
                          out.add_enum(attribute_type, many_ints);
                        }},
             attribute.value);
}

}  // namespace

void OnnxGraph::add_input(const std::string& name, Type type, const std::vector<int>& shape) {
  declare(onnx_field::graph_input, name, type, shape);
}

void OnnxGraph::add_output(const std::string& name, const std::string& value, Type type,
                           const std::vector<int>& shape) {
  declare(onnx_field::graph_output, node("Identity", {value}, {}, name), type, shape);
}

void OnnxGraph::declare(int field, const std::string& name, Type type,
                        const std::vector<int>& shape) {
  using namespace onnx_field;
  pbf_writer graph(graph_);
  pbf_writer value(graph, field);
  value.add_string(value_name, name);
  pbf_writer kind(value, value_type);
  pbf_writer tensor(kind, type_tensor);
  tensor.add_enum(type_element, static_cast<int>(type));
  pbf_writer dims(tensor, type_shape);
  pbf_writer(dims, shape_dim).add_string(dim_name, "batch");
  for (const int side : shape) {
    pbf_writer(dims, shape_dim).add_int64(dim_size, side);
  }
}

std::string OnnxGraph::floats(std::span<const float> values, const Integers& shape) {
  return constant(Type::float32, shape, as_chars(values));
}

std::string OnnxGraph::integers(const Integers& values) {
  return constant(Type::int64, {std::ssize(values)}, as_chars(std::span(values)));
}

std::string OnnxGraph::constant(Type type, const Integers& shape, std::string_view bytes) {
  using namespace onnx_field;
  if (constexpr std::size_t most = 2'000'000'000; graph_.size() + bytes.size() > most) {
    throw InputError("an ONNX file cannot hold over 2 GB of weights");
  }
  std::string name = new_name();
  pbf_writer graph(graph_);
  pbf_writer tensor(graph, graph_initializer);
  tensor.add_packed_int64(tensor_dims, shape.begin(), shape.end());
  tensor.add_enum(tensor_type, static_cast<int>(type));
  tensor.add_string(tensor_name, name);
  tensor.add_bytes(tensor_raw, bytes.data(), bytes.size());
  return name;
}

std::string OnnxGraph::node(const std::string& type, const std::vector<std::string>& inputs,
                            const std::vector<Attribute>& attributes, std::string output) {
  using namespace onnx_field;
  output = output.empty() ? new_name() : output;
  pbf_writer graph(graph_);
  pbf_writer out(graph, graph_node);
  for (const std::string& input : inputs) {
    out.add_string(node_input, input);
  }
  out.add_string(node_output, output);
  out.add_string(node_type, type);
  for (const Attribute& attribute : attributes) {
    write_attribute(out, attribute);
  }
  return output;
}

std::string OnnxGraph::model(const std::string& description) const {
  using namespace onnx_field;
  std::string named = graph_;
  pbf_writer(named).add_string(graph_name, "policy");
  std::string bytes;
  pbf_writer out(bytes);
  out.add_int64(model_ir_version, 8);
  out.add_string(model_producer, "Hone");
  out.add_string(model_doc, description);
  out.add_message(model_graph, named);
  pbf_writer(out, model_opset).add_int64(opset_version, 17);
  return bytes;
}

}  // namespace hone
