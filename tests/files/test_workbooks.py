"""Excel workbooks, as openpyxl and pandas write them."""

import json
import zipfile

import openpyxl
import pandas as pd
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from detect.runs import ask, rollouts, say
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.renderer.dashboard_lib.files.containers import read_records
from support import dash


def saved(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_data_frame_is_detected_searched_and_exported(run):
    rows = [{"prompt": ask(n), "response": f"{say(n)}\n½ 梨", "correct": n < 2} for n in range(6)]
    pd.DataFrame(rows).to_excel(run / "results.xlsx")
    found = [json.loads(line) for line in dash("export", run, "-q", "梨").stdout.splitlines()]
    assert [([m["content"] for m in r["messages"]], r["score"]) for r in found] == [
        ([row["prompt"], row["response"]], row["correct"]) for row in rows
    ]


def test_a_long_sheets_rollouts_are_estimated_from_its_size(run):
    saved(run / "a.xlsx", first=[["prompt", "response"], *([ask(n), say(n)] for n in range(900))])
    [source] = detect(run).manifest["rollout_sources"]
    assert 890 < source["n_rollouts"] < 910


def test_group_names_units_and_totals_are_no_rollouts(run):
    top = [["Text", None, "Result"], ["prompt", "response", "reward"]]
    body = [[ask(n), say(n), n / 8] for n in range(8)]
    saved(run / "a.xlsx", first=[*top, *body, ["Total", None, 3.5]])
    saved(
        run / "b.xlsx",
        first=[top[1], ["-", "-", "points"], *([ask(n), say(n, 1), 1] for n in range(4))],
    )
    assert [r.score for r in rollouts(run)] == [n / 8 for n in range(8)] + [1] * 4


def test_titles_gaps_styles_and_sheets(run):
    styled = CellRichText("two ", TextBlock(InlineFont(b=True), "runs"))
    first = [["Results"], [], ["n", "text", None, "n"], [1, None, "stray", 2.5], [-3, styled]]
    wide = [["a", *[None] * 26, "b"], ["x_x000D_", *[None] * 26, False]]
    records = list(read_records(saved(run / "a.xlsx", first=first, empty=[], wide=wide)))
    assert [(record.line, record.value) for record in records] == [
        (4, {"sheet": "first", "n": 1, "text": "", "n_3": 2.5, "column 3": "stray"}),
        (5, {"sheet": "first", "n": -3, "text": "two runs", "n_3": ""}),
        (2, {"sheet": "wide", "a": "x\r", "b": False}),
    ]
    assert len({record.position for record in records}) == 3


def test_a_half_written_workbook_waits_and_another_zip_is_named(run):
    path = saved(run / "a.xlsx", first=[["n"], [1]])
    path.write_bytes(path.read_bytes()[:-30])
    assert [problem.waiting for problem in read_records(path)] == [True]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "no sheets")
    assert [problem.reason for problem in read_records(path)] == [
        "This is not an Excel workbook. Save it as .xlsx or CSV."
    ]
