#include "core/os/limits.hpp"

#include <cstdlib>

#include "core/os/folder_lock.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

TEST(Quotas, TheTightestOfAVersion2GroupAndItsAncestorsCounts) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "3000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/other/memory.max", "1\n");
  EXPECT_EQ(os::read_quota(root.path()).cores, 2.5);
  EXPECT_EQ(os::read_quota(root.path()).bytes, 3000);
}

TEST(Quotas, AVersion1ContainerHasItsOwnGroupAtTheTop) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(os::read_quota(root.path()).cores, INFINITY);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(os::read_quota(root.path()).cores, 3);
  EXPECT_EQ(os::read_quota(root.path()).bytes, 5000);
}

TEST(FolderLocks, AreOnARegularFileThatGoesWithThem) {
  const TemporaryFolder folder;
  {
    const os::FolderLock lock(folder.path());
    EXPECT_TRUE(std::filesystem::is_regular_file(folder / ".lock"));
    EXPECT_THAT([&] { return os::FolderLock(folder.path()); }, fails_with("another process"));
    EXPECT_TRUE(std::filesystem::is_regular_file(folder / ".lock"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  folder.write(".lock", "");  // as kill -9 leaves it
  EXPECT_NO_THROW(os::FolderLock{folder.path()});
}

}  // namespace
}  // namespace hone::test
