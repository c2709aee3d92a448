"""The results of the timing, as Markdown."""

from benchmarks.common import Rates, Table
from gpu_check.rows import CPU, GRAPHS, HONE, NO_GRAPHS, PEERS, Row
from gpu_check.speed import Result, Results
from gpu_check.timing import WINDOWS


def rates_of(row: Row, results: Results) -> Rates:
    found = {who: result.rates for (name, who), result in results.items() if name == row.name}
    return Rates({who: list(rates) for who, rates in found.items() if rates})


def lacks_graphs(result: Result, device: str) -> bool:
    return device == "cuda" and not result.failure and not result.graph_replays


def has_hone_failed(results: Results, device: str) -> bool:
    return any(
        (who in HONE and bool(result.failure)) or (who == GRAPHS and lacks_graphs(result, device))
        for (_, who), result in results.items()
    )


def speeds(rows: list[Row], results: Results, device: str) -> Table:
    title = "Steps per second" if device == "cuda" else "Steps per second, with the CPU as CUDA"
    table = Table([title, *HONE, *PEERS, "Graph replays"])
    for row in rows:
        rates = rates_of(row, results)
        cells = [
            rates.best(who) or ("failed" if (row.name, who) in results else "")
            for who in (*HONE, *PEERS)
        ]
        ours = results[row.name, GRAPHS]
        replays = "" if ours.graph_replays is None else f"{ours.graph_replays:,}"
        if lacks_graphs(ours, device):
            replays = f"**{replays or 'not reported'}**"
        table.rows.append([row.name, *cells, replays])
    return table


def ratios(rows: list[Row], results: Results, device: str) -> Table:
    table = Table([f"{GRAPHS}, on", "Against", "Times as fast", "Target on an H100"])
    for row in rows:
        rates = rates_of(row, results)
        if GRAPHS not in rates.of:
            continue
        for rival, target in {CPU: None, NO_GRAPHS: None, **row.targets}.items():
            if rival in rates.of:
                ratio = rates.ratio(GRAPHS, rival)
                is_judged = device == "cuda" and target
                verdict = table.judge(str(target), ratio >= (target or 0)) if is_judged else ""
                table.rows.append([row.name, rival, f"{ratio:.2f}", verdict])
        if row.target_rate and device == "cuda":
            ratio = rates.highest(GRAPHS) / row.target_rate
            rival = f"{row.target_rate:,.0f} steps per second"
            table.rows.append([row.name, rival, f"{ratio:.2f}", table.judge("1", ratio >= 1)])
    return table


def notes(results: Results, device: str) -> list[str]:
    found = []
    for (name, who), result in results.items():
        if result.failure:
            found.append(f"- {name}: {who} failed: {result.failure}")
        elif len(result.rates) < WINDOWS:
            found.append(f"- {name}: {who} had time for {len(result.rates)} of {WINDOWS} windows.")
        if who == GRAPHS and lacks_graphs(result, device):
            found.append(f"- {name}: **{who} replayed no graph**, although graphs were on.")
    return found


def report(rows: list[Row], results: Results, device: str) -> str:
    tables = [table(rows, results, device) for table in (speeds, ratios)]
    parts = [str(table) for table in tables if table.rows] + ["\n".join(notes(results, device))]
    if device != "cuda":
        parts.append("The CPU stood in at small sizes, so these figures say nothing about a GPU.")
    return "\n\n".join(filter(None, parts))
