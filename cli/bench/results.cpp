#include "cli/bench/results.hpp"

#include <locale>
#include <map>

#include "core/base/text.hpp"
#include "core/io/json.hpp"

namespace hone {
namespace {

double mean_seconds(const RowResult& result) {
  return moments_of(result.jobs, [](const BenchJob* job) { return job->train_seconds; }).mean;
}

std::string verdict_on(const RowResult& result) {
  if (!result.score) {
    return "**failed**";
  }
  if (!result.row->reference) {
    return "";
  }
  if (result.is_over_budget()) {
    return "**over budget**";
  }
  return result.passed() ? "passed" : "**missed**";
}

std::string table_line(const RowResult& result) {
  const std::optional<Reference>& reference = result.row->reference;
  const std::string& metric = result.row->score_metric;
  const std::string unit = metric.empty() ? "" : " " + markdown_text(metric);
  const std::vector<std::string> cells{
      markdown_text(result.row->env),
      markdown_text(result.row->label),
      with_commas(result.jobs[0]->budget),
      concat(result.jobs.size()),
      result.score ? score_figure(*result.score) + unit : "",
      result.score && result.jobs.size() > 1
          ? score_figure(result.interval.low) + " to " + score_figure(result.interval.high)
          : "",
      reference ? score_figure(reference->mean) : "",
      reference ? score_figure(reference->pass_mark()) : "",
      result.score ? duration_text(mean_seconds(result)) : "",
      verdict_on(result)};
  return "| " + join(cells, " | ") + " |\n";
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const auto is_word = [&](std::size_t i) {
    return i < text.size() && std::isalnum(text[i], std::locale::classic());
  };
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const bool is_within_word = letter == '_' && is_word(i - 1) && is_word(i + 1);
    // Square brackets alone are text, and GitHub makes links of bare addresses.
    const bool starts_link = (i > 0 && text[i - 1] == ']' && (letter == '(' || letter == ':')) ||
                             text.substr(i).starts_with("://") ||
                             (letter == '.' && lower_case(text.substr(0, i)).ends_with("www"));
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += letter == '&' ? "&amp;" : concat("&", letter == '<' ? "lt;" : "gt;");
    } else if (std::iscntrl(letter, std::locale::classic())) {
      escaped += ' ';
    } else {
      const bool is_markup = std::string_view("\\`*_|~$#@").find(letter) != std::string_view::npos;
      escaped += concat((is_markup && !is_within_word) || starts_link ? "\\" : "", letter);
    }
  }
  return escaped;
}

bool RowResult::is_over_budget() const {
  return row->reference && jobs[0]->budget > row->reference->steps.value_or(jobs[0]->budget);
}

bool RowResult::passed() const {
  return score && !is_over_budget() && (!row->reference || row->reference->is_met_by(*score));
}

std::vector<RowResult> results_of(const Suite& suite, const std::vector<BenchJob>& jobs) {
  std::vector<RowResult> results(suite.rows.size());
  for (const BenchJob& job : jobs) {
    RowResult& result = results[job.row - suite.rows.data()];
    result.row = job.row;
    result.jobs.push_back(&job);
  }
  std::map<std::string, std::size_t> env_order;
  for (RowResult& result : results) {
    env_order.emplace(result.row->env, env_order.size());
    std::vector<double> scores;
    for (const BenchJob* job : result.jobs) {
      if (job->score) {
        scores.push_back(*job->score);
      }
    }
    if (scores.size() == result.jobs.size()) {
      result.score = interquartile_mean(scores);
      result.interval = bootstrap(scores, interquartile_mean);
    }
  }
  std::ranges::stable_sort(results, {},
                           [&](const RowResult& result) { return env_order.at(result.row->env); });
  return results;
}

Json results_json(const std::vector<RowResult>& results) {
  Json rows = Json::array();
  for (const RowResult& result : results) {
    Json runs = Json::array();
    for (const BenchJob* job : result.jobs) {
      runs.push_back({{"seed", job->seed},
                      {"run", job->folder.path().string()},
                      {"score", job->score ? Json(*job->score) : Json()},
                      {"train_seconds", job->train_seconds},
                      {"error", job->error.empty() ? Json() : Json(job->error)}});
    }
    const std::optional<Reference>& reference = result.row->reference;
    const auto if_scored = [&](double value) { return result.score ? Json(value) : Json(); };
    rows.push_back({{"label", result.row->label},
                    {"agent", result.row->agent},
                    {"env", result.row->env},
                    {"score", if_scored(result.score.value_or(0))},
                    {"score_metric",
                     result.row->score_metric.empty() ? Json() : Json(result.row->score_metric)},
                    {"low", if_scored(result.interval.low)},
                    {"high", if_scored(result.interval.high)},
                    {"reference", reference ? Json(reference->mean) : Json()},
                    {"pass_mark", reference ? Json(reference->pass_mark()) : Json()},
                    {"passed", result.passed()},
                    {"steps", result.jobs[0]->budget},
                    {"runs", runs}});
  }
  return rows;
}

std::string results_text(const std::vector<RowResult>& results) {
  std::string text =
      "| Task | Row | Steps | Seeds | Score | 95% interval | Reference | Pass mark | Time a run | "
      "Verdict |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n";
  std::string failures;
  for (const RowResult& result : results) {
    text += table_line(result);
    for (const BenchJob* job : result.jobs) {
      failures +=
          job->error.empty()
              ? ""
              : concat("- ", markdown_text(job->folder.path().string() + ": " + job->error), "\n");
    }
  }
  return failures.empty() ? text : concat(text, "\nThese runs failed:\n\n", failures);
}

}  // namespace hone
