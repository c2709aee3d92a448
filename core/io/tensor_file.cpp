// The safetensors layout: the header's length as 8 bytes, a JSON header, then the arrays end to
// end. Hone's header starts with its checksum, so that the checksum can cover every byte after it.

#include <algorithm>
#include <bit>
#include <hone/core/error.hpp>
#include <hone/core/tensor_file.hpp>
#include <mutex>
#include <utility>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/io/format.hpp"
#include "core/io/json.hpp"
#include "core/os/os.hpp"

namespace hone {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t length_bytes = 8;
// Most take 10 kB, and A3C's with all its workers 1.5 MB. Parsing can take 40 times the size.
constexpr std::size_t largest_header = 4'000'000;
constexpr std::string_view checksum_opening = R"({"__metadata__":{"checksum":")";
constexpr std::size_t checksum_digits = 16;
constexpr std::size_t checksum_end = checksum_opening.size() + checksum_digits;

std::string checksum_of(std::span<const std::string_view> parts) {
  return hexadecimal(hash_bytes(parts), checksum_digits);
}

// Reads a little at a time, so that a checkpoint of any size needs no memory of its own.
std::string checksum_from(const os::File& file, std::uint64_t offset) {
  std::vector<std::byte> chunk(std::min<std::uint64_t>(file.size(), 1U << 20U));
  const auto next = [&] {
    const std::uint64_t left = file.size() - std::min(offset, file.size());
    const std::span<std::byte> part(chunk.data(), std::min<std::uint64_t>(left, chunk.size()));
    file.read(std::exchange(offset, offset + part.size()), part);
    return as_chars(part);
  };
  return hexadecimal(hash_stream(next), checksum_digits);
}

// The bytes in an element of a type such as "F32", or 0 for a type that Hone does not read.
std::size_t element_bytes(std::string_view dtype) {
  const std::int64_t bits = dtype.empty() ? 0 : parse_integer(dtype.substr(1)).value_or(0);
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? bits / 8 : 0;
}

bool fills(const TensorFile::Dims& shape, std::size_t element, std::size_t bytes) {
  auto expected = static_cast<double>(element);  // a double cannot overflow here
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      return false;
    }
    expected *= static_cast<double>(extent);
  }
  return expected == static_cast<double>(bytes);
}

}  // namespace

struct TensorFile::Source {
  os::File file;
};

struct TensorFile::OnDisk {
  std::shared_ptr<const Source> source;
  std::uint64_t offset = 0;
  std::once_flag once;
  std::vector<std::byte> loaded;
};

TensorFile TensorFile::read(const std::filesystem::path& path) {
  return parse(path, true);
}

TensorFile TensorFile::read_foreign(const std::filesystem::path& path) {
  return parse(path, false);
}

TensorFile TensorFile::parse(const std::filesystem::path& path, bool ours) {
  TensorFile file;
  file.source_ = quote(path.string());
  const auto source = std::make_shared<const Source>(os::File::for_reading(path));
  const os::File& disk = source->file;
  std::uint64_t header_size = 0;
  if (disk.size() >= length_bytes) {
    disk.read(0, std::as_writable_bytes(std::span(&header_size, 1)));
  }
  if (header_size > largest_header || length_bytes + header_size > disk.size()) {
    file.refuse("it is cut short or is not a safetensors file");
  }
  std::string header(header_size, '\0');
  disk.read(length_bytes, std::as_writable_bytes(std::span(header)));
  const bool sound = file.parse_header(header, source);
  const bool is_unchecked = file.has_text("checksum") && file.text("checksum") == "none";
  file.texts_.erase("checksum");
  // A later version may have arrays that this one would take for damage.
  if (file.has_text("format_version") && !version_problem(file.text("format_version")).empty()) {
    file.refuse(version_problem(file.text("format_version")));
  }
  if (!sound) {
    file.refuse("it is damaged or cut short: its header does not describe its contents");
  }
  if (!ours) {
    return file;
  }
  if (!file.has_text("format_version")) {
    file.refuse("it is damaged or was not written by Hone");
  }
  if (is_unchecked) {
    return file;
  }
  if (!header.starts_with(
          concat(checksum_opening, checksum_from(disk, length_bytes + checksum_end)))) {
    file.refuse(
        "it is damaged: its checksum does not match; if you have edited it on purpose, save it "
        R"(with "checksum": "none" in its metadata)");
  }
  return file;
}

// False unless the arrays lie end to end and fill the data, so that their sizes are real.
bool TensorFile::parse_header(std::string_view header,
                              const std::shared_ptr<const Source>& source) try {
  const std::uint64_t start = length_bytes + header.size();
  const std::uint64_t data_size = source->file.size() - start;
  SortedJson parsed = parse_json(header);
  auto& entries = parsed.get_ref<SortedJson::object_t&>();
  if (const auto metadata = entries.extract("__metadata__")) {
    metadata.mapped().get_to(texts_);
  }
  std::vector<std::array<std::size_t, 2>> extents;
  for (const auto& [name, entry] : entries) {
    Array array{entry.at("dtype"), entry.at("shape")};
    const auto [begin, end] =
        extents.emplace_back(entry.at("data_offsets").get<std::array<std::size_t, 2>>());
    const std::size_t element = element_bytes(array.dtype);
    if (element == 0 || begin > end || end > data_size ||
        !fills(array.shape, element, end - begin) || (header.size() + begin) % element != 0) {
      return false;
    }
    array.size = end - begin;
    array.on_disk = std::make_shared<OnDisk>(source, start + begin);
    arrays_[name] = std::move(array);
  }
  std::ranges::sort(extents);
  std::size_t filled = 0;
  for (const auto [begin, end] : extents) {
    if (begin != std::exchange(filled, end)) {
      return false;
    }
  }
  return filled == data_size;
} catch (const std::exception&) {
  return false;
}

void TensorFile::write(const std::filesystem::path& path) const {
  serialize(quote(path.string()),
            [&](std::span<const std::string_view> parts) { os::replace_file(path, parts); });
}

std::vector<std::uint8_t> TensorFile::bytes() const {
  std::vector<std::uint8_t> all;
  serialize(source_, [&](std::span<const std::string_view> parts) {
    for (const std::string_view part : parts) {
      all.insert(all.end(), part.begin(), part.end());
    }
  });
  return all;
}

// Hands `take` the file's contents in parts, so that no array is copied.
template <class Take>
void TensorFile::serialize(const std::string& name_in_errors, const Take& take) const {
  SortedJson texts = texts_;
  texts["format_version"] = std::to_string(format_version);
  SortedJson entries = SortedJson::object();
  std::vector<std::string_view> parts(3);  // the length, the checksum and the rest of the header
  std::size_t offset = 0;
  // Widest first, which aligns every array without padding.
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, array] : arrays_) {
      if (element_bytes(array.dtype) == width) {
        const std::array offsets{offset, offset + array.size};
        entries[name] = {{"dtype", array.dtype}, {"shape", array.shape}, {"data_offsets", offsets}};
        parts.push_back(as_chars(contents(array)));
        offset += array.size;
      }
    }
  }
  // Both objects lose their opening brace, as they continue what the checksum opened.
  std::string rest =
      concat("\",", texts.dump().substr(1), entries.empty() ? "" : ",", entries.dump().substr(1));
  rest.append((8 - (checksum_end + rest.size()) % 8) % 8, ' ');
  parts[2] = rest;
  const std::string opening = concat(checksum_opening, checksum_of(parts));
  const std::uint64_t header_size = opening.size() + rest.size();
  if (header_size > largest_header) {
    throw std::runtime_error(concat("cannot write ", name_in_errors, ": too many arrays"));
  }
  parts[0] = as_chars(std::span(&header_size, 1));
  parts[1] = opening;
  take(parts);
}

void TensorFile::insert(const std::string& name, std::string dtype,
                        std::span<const std::byte> bytes, Dims shape, bool copy) {
  const std::size_t element = element_bytes(dtype);
  if (shape.empty()) {
    shape = {static_cast<std::int64_t>(bytes.size() / element)};
  }
  if (contains(name) || !fills(shape, element, bytes.size())) {
    throw std::logic_error("the array " + name + " is stored twice or with the wrong shape");
  }
  Array array{std::move(dtype), std::move(shape), bytes.size(), nullptr, bytes};
  if (copy) {
    const auto copied = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
    array.bytes = *copied;
    array.owner = copied;
  }
  arrays_[name] = std::move(array);
}

const TensorFile::Array& TensorFile::array(const std::string& name) const {
  const auto found = arrays_.find(name);
  if (found == arrays_.end()) {
    refuse("it has no array " + quote(name));
  }
  return found->second;
}

const TensorFile::Array& TensorFile::typed(const std::string& name,
                                           const std::string& dtype) const {
  const Array& found = array(name);
  if (found.dtype != dtype) {
    refuse(concat(quote(name), " is of type ", quote(found.dtype), ", not ", dtype));
  }
  return found;
}

std::span<const std::byte> TensorFile::contents(const Array& array) {
  if (!array.on_disk) {
    return array.bytes;
  }
  std::call_once(array.on_disk->once, [&] {
    array.on_disk->loaded.resize(array.size);
    copy_out(array, array.on_disk->loaded);
  });
  return array.on_disk->loaded;
}

void TensorFile::copy_out(const Array& array, std::span<std::byte> bytes) {
  if (array.on_disk) {
    array.on_disk->source->file.read(array.on_disk->offset, bytes);
  } else {
    std::ranges::copy(array.bytes, bytes.begin());
  }
}

void TensorFile::check_count(const std::string& name, std::size_t found,
                             std::size_t expected) const {
  if (found != expected) {
    refuse(concat(quote(name), " has ", found, " elements where ", expected, " are needed"));
  }
}

const std::string& TensorFile::text(const std::string& key) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) {
    refuse("it has no entry " + quote(key));
  }
  return found->second;
}

void TensorFile::nest(const std::string& prefix, const TensorFile& inner) {
  for (const auto& [name, array] : inner.arrays_) {
    arrays_[prefix + name] = array;
  }
  for (const auto& [key, text] : inner.texts_) {
    texts_[prefix + key] = text;
  }
}

void TensorFile::take_alike(const TensorFile& other) {
  for (auto& [name, array] : arrays_) {
    const auto found = other.arrays_.find(name);
    if (found != other.arrays_.end() && found->second.dtype == array.dtype &&
        found->second.shape == array.shape) {
      array = found->second;
    }
  }
}

TensorFile TensorFile::nested(const std::string& prefix) const {
  TensorFile inner;
  inner.source_ = source_;
  for (const auto& [name, array] : arrays_) {
    if (name.starts_with(prefix)) {  // copied, so that it does not keep a large file on the disk
      inner.insert(name.substr(prefix.size()), array.dtype, contents(array), array.shape, true);
    }
  }
  for (const auto& [key, text] : texts_) {
    if (key.starts_with(prefix)) {
      inner.texts_[key.substr(prefix.size())] = text;
    }
  }
  return inner;
}

std::uint64_t TensorFile::hash() const {
  std::vector<std::string_view> parts;
  parts.reserve(arrays_.size());
  for (const auto& [name, array] : arrays_) {
    parts.push_back(as_chars(contents(array)));
  }
  return hash_bytes(parts);
}

std::uint64_t TensorFile::data_bytes() const {
  std::uint64_t total = 0;
  for (const auto& [name, array] : arrays_) {
    total += array.size;
  }
  return total;
}

void TensorFile::refuse(const std::string& problem) const {
  throw FileError(concat("cannot use ", source_, ": ", problem));
}

}  // namespace hone
