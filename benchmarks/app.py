"""How soon the workbench starts and answers.

    python -m benchmarks.app --data FOLDER --samples FOLDER [--scale SHARE] [SECTION ...]

public  five simulated national years of Part B lines
claims  fifty million lines of a health plan, as in `benchmarks.plan`
"""

import re
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace, RawTextHelpFormatter
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

import claimsift
from benchmarks import plan as health_plan
from benchmarks.measure import made_once, print_table, results_of, run_sections
from benchmarks.public_files import PART_B_PROVIDERS, YEARS, simulated

REQUESTS = 200  # of each kind
Request = tuple[str, dict[str, object]]


def plan(folder: Path, count: int) -> dict[str, list[Request]]:
    """`count` requests of each kind. No provider is asked for twice."""
    latest = max((folder / "details").glob("providers.*.parquet"))
    who = pl.read_parquet(latest, columns=["provider_id", "name", "specialty", "state"])
    others = who.sample(min(2 * count, len(who)), seed=0, shuffle=True).to_dicts()
    searched, opened = others[::2], [row["provider_id"] for row in others[1::2]]
    leads = pl.read_parquet(folder / "details" / "leads.parquet")["provider_id"]
    opened = list(dict.fromkeys([*leads[: count // 2], *opened]))[:count]

    def view(number: int, row: dict[str, str | None]) -> dict[str, object]:
        filters = [{}, {"specialty": row["specialty"]}, {"state": row["state"]}, {"finding": "any"}]
        sort = ("risk", "expected", "paid")[number % 3]
        return filters[number % 4] | {"sort": sort, "page": 1 + number % 5}

    def words(number: int, row: dict[str, str | None]) -> str:
        name = row["name"] or row["provider_id"] or ""
        return (name, row["provider_id"] or "", name[:3])[number % 3]

    findings = pl.read_parquet(folder / "details" / "findings.parquet").filter(pl.col("period").is_null())
    cited = findings.sample(min(count, len(findings)), seed=0, shuffle=True)["provider_id", "kind"].rows()
    return {
        "Queue of leads": [("/", view(*each)) for each in enumerate(searched)],
        "Queue of all providers": [("/", view(*each) | {"view": "all"}) for each in enumerate(searched)],
        "Search": [("/", {"q": words(*each)}) for each in enumerate(searched)],
        "Provider": [("/provider", {"id": each}) for each in opened],
        "A finding's lines": [("/claims", {"id": each, "finding": kind}) for each, kind in cited],
        "All a provider's lines": [("/claims", {"id": each}) for each in opened if cited],
    }


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    """The printed address of `claimsift serve`, and its process."""
    command = [sys.executable, "-m", "claimsift", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = (re.search(r"http://\S+", line) for line in server.stdout or ())
            yield next(filter(None, printed))[0], psutil.Process(server.pid)
        finally:
            server.terminate()


def milliseconds(client: httpx.Client, request: Request) -> float:
    """Time one request, until the whole page has arrived."""
    start = time.perf_counter()
    client.get(request[0], params=request[1]).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def later_reasons(client: httpx.Client, request: Request) -> Request | None:
    """What a browser asks for once a page of the queue is shown: the reasons of those who are not leads."""
    html = client.get(request[0], params=request[1]).text
    if ids := [unescape(each) for each in re.findall(r'data-reasons-of="(.*?)"', html)]:
        return "/reasons", {"run": re.findall(r'/reasons\?run=(.*?)"', html)[0], "id": ids}
    return None


def rank(folder: Path, files: list[Path], mapping: Path | None = None) -> None:
    claimsift.run(files, folder, mapping=mapping)


def public(options: Namespace) -> None:
    size = round(PART_B_PROVIDERS * options.scale)
    lines, lists = simulated(options.data, "part_b", size, YEARS)
    pages(made_once(results_of(lines[0].parent), rank, lines + lists))


def claims(options: Namespace) -> None:
    files, mapping = health_plan.files(options, 10), options.samples / "health_plan" / "mapping.toml"
    pages(made_once(results_of(files), rank, [files], mapping))


def pages(folder: Path) -> None:
    requests = plan(folder, REQUESTS)
    scores = pl.scan_parquet(folder / "scores.parquet")
    providers, periods = scores.select(pl.col("provider_id", "period").n_unique()).collect().row(0)
    print(f"{providers:,} providers in {periods} periods\n")

    with httpx.Client(follow_redirects=True, trust_env=False, timeout=300) as client:
        start = time.perf_counter()
        with serving(folder) as (address, server):
            firsts = {"Address printed": time.perf_counter() - start}
            client.base_url = client.get(address).raise_for_status().url
            firsts["First queue"] = time.perf_counter() - start
            for kind in ("Provider", "Search"):
                milliseconds(client, requests[kind].pop())
                firsts[f"First {kind.lower()} page"] = time.perf_counter() - start
            while "still being counted" in client.get("/provider", params=requests["Provider"][0][1]).text:
                time.sleep(1)
            firsts["All roles counted"] = time.perf_counter() - start
            times = {kind: [milliseconds(client, each) for each in own] for kind, own in requests.items()}
            later = [later_reasons(client, each) for each in requests["Queue of all providers"][:20]]
            filled = [milliseconds(client, each) for each in later if each]
            memory = server.memory_info().rss / 1e9

    print_table(("Since launch", "Seconds"), [(name, f"{seconds:.2f}") for name, seconds in firsts.items()])
    rows = [
        (kind, str(len(own)), *(f"{each:.0f}" for each in np.percentile(own, [50, 95, 100])))
        for kind, own in (times | {"Reasons of non-leads, after the page": filled}).items()
        if own
    ]
    print_table(("Page", "Requests", "Median ms", "95th percentile ms", "Slowest ms"), rows)
    print(f"The server held {memory:.2f} GB at the end.\n")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("--samples", type=Path, required=True, help="the folder of outside samples")
    run_sections(parser, {"public": public, "claims": claims})
