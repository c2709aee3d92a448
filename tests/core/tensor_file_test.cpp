#include <hone/core/archive.hpp>

#include "core/io/tensorboard.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

class TensorFileTest : public testing::Test {
 protected:
  TensorFileTest() {
    TensorFile file;
    file.put<std::uint8_t>("a bytes", std::vector<std::uint8_t>{1, 2, 3});
    file.put<float>("b floats", std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
    file.put<double>("c empty", {});
    file.put_text("note", "naïve \"text\"\n");
    file.write(folder_ / "good");
    bytes_ = contents_of(folder_ / "good");
  }

  auto reading(const std::string& bytes) const {
    return [path = folder_.write("other", bytes)] { TensorFile::read(path); };
  }

  TemporaryFolder folder_;
  std::string bytes_;
};

TEST_F(TensorFileTest, GivesBackWhatWasPut) {
  const TensorFile file = TensorFile::read(folder_ / "good");
  EXPECT_THAT(listed(file.get<float>("b floats")), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(file.shape("b floats"), ElementsAre(2, 3));
  EXPECT_THAT(listed(file.get<std::uint8_t>("a bytes")), ElementsAre(1, 2, 3));
  EXPECT_TRUE(file.get<double>("c empty").empty());
  EXPECT_EQ(file.text("note"), "naïve \"text\"\n");
  EXPECT_THAT([&] { file.get<double>("b floats"); }, fails_with("is of type 'F32', not F64"));
  EXPECT_THAT([&] { file.get<float>("b floats", 5); }, fails_with("has 6 elements where 5"));
  EXPECT_THAT([&] { file.get<float>("d"); }, fails_with("has no array 'd'"));
}

TEST_F(TensorFileTest, AnyTruncationOrFlippedBitIsRefused) {
  for (std::size_t i = 0; i < bytes_.size(); ++i) {
    EXPECT_THAT(reading(bytes_.substr(0, i)), fails_with("cannot use")) << "cut at " << i;
    std::string flipped = bytes_;
    flipped[i] = static_cast<char>(flipped[i] ^ (1 << (i % 8)));
    EXPECT_THAT(reading(flipped), fails_with("cannot use")) << "flipped at " << i;
  }
  EXPECT_THAT(reading(bytes_ + "x"), fails_with("damaged"));
}

TEST_F(TensorFileTest, ALaterVersionIsRefusedAsSuch) {
  bytes_.replace(bytes_.find(R"(version":"1)"), 11, R"(version":"2)");
  EXPECT_THAT(reading(bytes_), fails_with("format version is '2'"));
}

TEST_F(TensorFileTest, AFailedWriteKeepsTheOldFile) {
  folder_.write("good.partial/obstacle", "");
  EXPECT_THAT([&] { TensorFile().write(folder_ / "good"); },
              fails_with<std::system_error>("cannot write"));
  EXPECT_EQ(contents_of(folder_ / "good"), bytes_);
}

TEST(Archive, OneMethodSavesAndLoads) {
  struct State {
    std::int64_t number = 0;
    std::vector<float> list;
    void archive(const Archive& archive) {
      archive.value("number", number);
      archive.part("inner").vector("list", list);
    }
  };
  TensorFile file;
  State{7, {1, 2}}.archive(Archive::saving(file));
  State loaded;
  loaded.archive(Archive::loading(file));
  EXPECT_EQ(loaded.number, 7);
  EXPECT_THAT(loaded.list, ElementsAre(1, 2));
  EXPECT_TRUE(file.contains("inner.list"));
}

TEST(TensorBoard, TheChecksumIsCastagnolis) {
  EXPECT_EQ(tensorboard::crc32c("123456789"), 0xe3069283);
}

}  // namespace
}  // namespace hone::test
