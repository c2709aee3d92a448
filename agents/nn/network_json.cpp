#include "agents/nn/network_json.hpp"

#include "core/io/json.hpp"

namespace hone {
namespace {

const std::vector<std::string> sde_mode_names{"none", "of_features", "of_learned_features"};
// In place of the last of those where the means are clipped, so that an earlier Hone refuses the
// file.
constexpr const char* clipped_sde_mode = "of_learned_features_with_clipped_means";

// Calls `field(key, member)`, or `field(key, member, names)` for an enumeration, for each optional
// part.
template <class Spec, class Field>
void for_each_part(Spec& spec, Field field) {
  field("embedding_rows", spec.embedding_rows);
  field("embedding_size", spec.embedding_size);
  field("image", spec.image);
  field("residual_blocks", spec.residual_blocks);
  field("residual_channels", spec.residual_channels);
  field("recurrence", spec.recurrence, recurrence_names);
  field("recurrent_size", spec.recurrent_size);
  field("layer_norm", spec.layer_norm);
  field("branched", spec.branched);
  field("dueling_atoms", spec.dueling_atoms);
  field("noise", spec.noise, weight_noise_names);
  field("spread", spec.sde, sde_mode_names);
  field("custom", spec.custom);
  field("custom_input", spec.custom_input);
  field("features_dim", spec.features_dim);
  field("extractor_owner", spec.extractor_owner);
  field("frame_floats", spec.frame.floats);
  field("frame_bytes", spec.frame.bytes);
}

void save_convolutions(const std::vector<Convolution>& convolutions, SortedJson& entry) {
  for (const auto& [channels, kernel, stride] : convolutions) {
    entry["convolutions"].push_back(
        {{"channels", channels}, {"kernel", kernel}, {"stride", stride}});
  }
}

std::vector<Convolution> load_convolutions(const SortedJson& entry) {
  std::vector<Convolution> convolutions;
  for (const SortedJson& layer : entry.value("convolutions", SortedJson::array())) {
    convolutions.push_back({layer.at("channels"), layer.at("kernel"), layer.at("stride")});
  }
  return convolutions;
}

}  // namespace

SortedJson save_network(const NetworkSpec& spec) {
  SortedJson entry{{"name", spec.name},
                   {"observations", spec.observations},
                   {"actions", spec.actions},
                   {"hidden", spec.hidden},
                   {"activation", activation_names[static_cast<int>(spec.activation)]},
                   {"heads", spec.heads}};
  for_each_part(spec, [&]<class T>(const char* key, const T& value, const auto&... names) {
    if (value == T()) {
      return;
    }
    if constexpr (std::is_enum_v<T>) {
      entry[key] = (names.at(static_cast<int>(value)), ...);
    } else {
      entry[key] = value;
    }
  });
  if (spec.clip_mean > 0) {
    entry["spread"] = clipped_sde_mode;
    entry["clip_mean"] = spec.clip_mean;
  }
  save_convolutions(spec.convolutions, entry);
  for (const InputPart& part : spec.parts) {
    SortedJson stored{
        {"width", part.width}, {"is_embedded", part.is_embedded}, {"image", part.image}};
    save_convolutions(part.convolutions, stored);
    entry["parts"].push_back(stored);
  }
  return entry;
}

NetworkSpec load_network(const SortedJson& entry) {
  NetworkSpec spec{entry.at("name"),
                   entry.at("observations"),
                   entry.at("actions"),
                   entry.at("hidden"),
                   enum_named<Activation>(activation_names, entry.at("activation")),
                   entry.at("heads")};
  for_each_part(spec, [&]<class T>(const char* key, T& value, const auto&... names) {
    if (!entry.contains(key)) {
      return;
    }
    if constexpr (std::is_same_v<T, SdeMode>) {
      const bool clips = entry.at(key) == clipped_sde_mode;
      value = clips ? SdeMode::trained_features : enum_named<T>(names..., entry.at(key));
      spec.clip_mean = clips ? entry.at("clip_mean").template get<float>() : 0;
    } else if constexpr (std::is_enum_v<T>) {
      value = enum_named<T>(names..., entry.at(key));
    } else {
      entry.at(key).get_to(value);
    }
  });
  spec.convolutions = load_convolutions(entry);
  for (const SortedJson& part : entry.value("parts", SortedJson::array())) {
    spec.parts.push_back(
        {part.at("width"), part.at("is_embedded"), part.at("image"), load_convolutions(part)});
  }
  spec.validate();
  return spec;
}

}  // namespace hone
