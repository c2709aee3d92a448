#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <hone/core/error.hpp>
#include <hone/core/settings.hpp>
#include <hone/core/tensor_file.hpp>
#include <random>

#include "core/base/text.hpp"
#include "core/io/config.hpp"
#include "core/os/os.hpp"

namespace hone::test {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

template <class Error = InputError>
auto fails_with(const std::string& part) {
  return testing::ThrowsMessage<Error>(HasSubstr(part));
}

template <class Range>
auto listed(const Range& range) {
  return std::vector(range.begin(), range.end());
}

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    os::replace_file(path_ / name, contents);
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / concat("hone-test-", std::random_device()());
};

inline std::string contents_of(const std::filesystem::path& path) {
  return os::read_file(path, 100'000'000);
}

// The folder of other people's data. Empty where the test must skip, which under HONE_NO_SKIPS is a
// failure.
inline std::filesystem::path reference_folder() {
  const std::string folder = os::environment("HONE_REFERENCE_DIR");
  EXPECT_TRUE(!folder.empty() || os::environment("HONE_NO_SKIPS").empty())
      << "HONE_NO_SKIPS is set, and this test needs HONE_REFERENCE_DIR";
  return folder;
}

inline TensorFile fixture(const std::string& name) {
  return TensorFile::read_foreign(concat(HONE_FIXTURES, "/", name, ".safetensors"));
}

// Of words such as "gamma=0.9 n_envs=2".
inline std::vector<Assignment> assignments_in(std::string_view text) {
  std::vector<Assignment> assignments;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) {
      assignments.push_back(parse_assignment(word, "test"));
    }
  }
  return assignments;
}

// Applies settings such as "gamma=0.5 n_envs=2" to anything that declares some.
template <class Declarer>
void configure(Declarer& declarer, std::string_view text) {
  Settings settings;
  declarer.declare(settings);
  settings.apply(assignments_in(text));
  settings.refuse_idle();
}

// For the names of parameterised tests.
inline std::string identifier(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

}  // namespace hone::test
