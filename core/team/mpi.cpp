// A team over MPI. MPI's own errors end the job, as they do by default.

#include <mpi.h>

#include <chrono>
#include <hone/core/error.hpp>
#include <mutex>
#include <numeric>
#include <optional>
#include <thread>

#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "core/team/launch.hpp"

namespace hone {
namespace {

enum Tag : std::uint8_t { question_tag, answer_tag, farewell_tag, failure_tag };

// Between looks for a message that is in no hurry. MPI's own waiting would keep a core busy.
void nap() {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

struct Message {
  int sender = 0;
  std::string text;
};

std::optional<Message> receive(Tag tag) {
  int has_arrived = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &has_arrived, &status);
  if (has_arrived == 0) {
    return std::nullopt;
  }
  int length = 0;
  MPI_Get_count(&status, MPI_CHAR, &length);
  Message message{status.MPI_SOURCE, std::string(length, '\0')};
  MPI_Recv(message.text.data(), length, MPI_CHAR, message.sender, tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  return message;
}

void send(int rank, Tag tag, const std::string& text) {
  MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, rank, tag, MPI_COMM_WORLD);
}

Team::Place find_place() {
  Team::Place place;
  MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place.size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm cores = MPI_COMM_NULL;
  MPI_Comm_split(machine, os::first_core(), 0, &cores);
  MPI_Comm_size(cores, &place.core_sharers);
  MPI_Comm_free(&cores);
  MPI_Comm_free(&machine);
  return place;
}

class MpiTeam final : public Team {
 public:
  MpiTeam() : Team(find_place()) {}

  void average(std::span<float> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
    const float share = 1 / static_cast<float>(size());
    for (float& value : values) {
      value *= share;
    }
  }

  void broadcast(std::span<float> values) override {
    MPI_Bcast(values.data(), count_of(values), MPI_FLOAT, 0, MPI_COMM_WORLD);
  }

  std::span<const double> gather(std::span<const double> values) override {
    gathered_.resize(values.size() * size());
    MPI_Allgather(values.data(), count_of(values), MPI_DOUBLE, gathered_.data(), count_of(values),
                  MPI_DOUBLE, MPI_COMM_WORLD);
    return gathered_;
  }

  std::vector<std::string> gather_text(std::string_view text) override {
    const int length = count_of(text);
    std::vector<int> lengths(size());
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> starts(size() + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    std::string all(starts.back(), '\0');
    MPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                   MPI_CHAR, MPI_COMM_WORLD);
    std::vector<std::string> texts(size());
    for (int part = 0; part < size(); ++part) {
      texts[part] = all.substr(starts[part], lengths[part]);
    }
    return texts;
  }

  void consult(const Dialogue& answer, const std::function<void(const Dialogue&)>& work) override {
    if (!leads()) {
      Team::consult(ask_leader, work);
      send(0, farewell_tag, "");
      while (!receive(farewell_tag)) {  // leaves the core to those that still work
        nap();
      }
      return;
    }
    Team::consult(answer, [&](const Dialogue& ask) {
      std::jthread server([&](const std::stop_token& failed) { serve(ask, failed); });
      work(ask);
      server.join();
    });
    for (int other = 1; other < size(); ++other) {
      send(other, farewell_tag, "");
    }
  }

 private:
  template <class Range>
  static int count_of(const Range& values) {
    if (!std::in_range<int>(values.size())) {
      throw InputError("MPI cannot share more than 2,147,483,647 values at once");
    }
    return static_cast<int>(values.size());
  }

  static std::string ask_leader(const std::string& question) {
    send(0, question_tag, question);
    for (;; nap()) {
      if (const std::optional<Message> reply = receive(answer_tag)) {
        return reply->text;
      }
    }
  }

  void serve(const Dialogue& answer, const std::stop_token& failed) const {
    for (int working = size() - 1; working > 0 && !failed.stop_requested();) {
      if (const std::optional<Message> question = receive(question_tag)) {
        send(question->sender, answer_tag, answer(question->text));
      } else if (receive(farewell_tag)) {
        --working;
      } else {
        nap();
      }
    }
  }

  std::vector<double> gathered_;
};

class MpiLaunch final : public Launch {
 public:
  MpiLaunch() {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
    const int ranks = team_.emplace().size();
    const int processes = os::launched().processes;
    if (ranks != processes || granted < MPI_THREAD_SERIALIZED) {
      MPI_Finalize();
      throw InputError(ranks != processes
                           ? concat("MPI finds ", ranks, " of the ", processes,
                                    " processes; start them with the mpirun of the MPI that Hone "
                                    "was built with, or set HONE_ALONE=1")
                           : "this MPI does not allow threads");
    }
  }
  MpiLaunch(const MpiLaunch&) = delete;
  MpiLaunch& operator=(const MpiLaunch&) = delete;
  ~MpiLaunch() override { MPI_Finalize(); }

  Team& team() override { return *team_; }

  // The others may be waiting for this rank in a collective call, so nothing here waits for them
  // for long. Each rank that fails tells all, and listens for a while for a lower one.
  void fail(int status, const std::function<void()>& report) override {
    const int rank = team_->rank();
    std::vector<MPI_Request> notes(team_->size());
    for (int other = 0; other < team_->size(); ++other) {
      MPI_Isend(nullptr, 0, MPI_CHAR, other, failure_tag, MPI_COMM_WORLD, &notes[other]);
    }
    if (lowest_failure() == rank) {
      report();
    } else {
      for (const Stopwatch watch; watch.seconds() < 5; nap()) {  // for that one to end the job
        receive(failure_tag);
      }
    }
    MPI_Abort(MPI_COMM_WORLD, status);
  }

 private:
  // Of the ranks that fail within a second.
  int lowest_failure() const {
    int lowest = team_->rank();
    const Stopwatch watch;
    for (int silent = team_->size(); silent > 0 && watch.seconds() < 1;) {
      if (const std::optional<Message> note = receive(failure_tag)) {
        lowest = std::min(lowest, note->sender);
        --silent;
      } else {
        nap();
      }
    }
    return lowest;
  }

  std::optional<MpiTeam> team_;
};

}  // namespace

std::unique_ptr<Launch> join_launch() {
  return os::launched().processes > 1 ? std::make_unique<MpiLaunch>() : std::make_unique<Launch>();
}

}  // namespace hone
