"""Pages of rollouts, and of groups of them."""

from __future__ import annotations

from array import array
from typing import Any

from ..index.query import QueryError, quote
from ..index.selection import Selection
from ..manifest import suggestion
from ..question import Question
from ..run import Run

_MOST_ROLLOUTS, _MOST_GROUPS, _MOST_MEMBERS = 500, 100, 64
_GROUP_ORDERS = {
    "step": ["step"],
    "score": ["avg(score)"],
    "spread": ["max(score) - min(score)"],
    "group": ["length(grp)", "grp"],
}


def rollouts(run: Run, question: Question) -> dict[str, Any]:
    offset, limit = question.integer("offset", 0), question.integer("limit", 50, _MOST_ROLLOUTS)
    with run.select(question) as chosen:
        rowids = list(chosen.rowids(question.text("sort"), offset, limit))
        rows = chosen.rows(rowids)
        _add_snippets(run, chosen, dict(zip(rowids, rows, strict=True)))
        is_all = not offset and len(rows) < limit  # which spares a second pass to count them
        return {"total": len(rows) if is_all else chosen.count(), **chosen.status, "rollouts": rows}


def groups(run: Run, question: Question) -> dict[str, Any]:
    """The groups in which any rollout matches, each with all its members."""
    offset, limit = question.integer("offset", 0), question.integer("limit", 20, _MOST_GROUPS)
    sort = question.text("sort", "-step")
    with run.select(question) as chosen:
        order = chosen.remembered(("groups", sort), lambda: _one_of_each_group(chosen, sort))
        best_matches: dict[int, dict[str, Any]] = {}
        page = [_group(chosen, rowid, best_matches) for rowid in order[offset : offset + limit]]
        _add_snippets(run, chosen, best_matches)
        return {"total": len(order), **chosen.status, "groups": page}


def group_query(row: dict[str, Any]) -> str:
    """The query that selects a rollout's group."""
    step = "none" if row["step"] is None else row["step"]
    group = "none" if row["group"] is None else quote(row["group"])
    return f"source:{quote(row['source'])} step:{step} group:{group}"


def _one_of_each_group(chosen: Selection, sort: str) -> array[int]:
    name, direction = sort.removeprefix("-"), " DESC" if sort.startswith("-") else ""
    if name not in _GROUP_ORDERS:
        raise QueryError(f"Cannot sort groups by {name!r}.{suggestion(name, _GROUP_ORDERS)}")
    keys = _GROUP_ORDERS[name]
    order = ", ".join([f"({keys[0]}) IS NULL", *(key + direction for key in keys)])
    by_group = "GROUP BY source, step, grp"
    sql = f"SELECT min(r.rowid) FROM rollouts r WHERE {chosen.where} {by_group}"
    if name in ("score", "spread"):  # of the whole group, as it is shown, not of its matches
        sql = f"SELECT min(CASE WHEN {chosen.where} THEN r.rowid END) AS member FROM rollouts r"
        sql += f" {by_group} HAVING member IS NOT NULL"
    found = chosen.query(f"{sql} ORDER BY {order}, 1")
    return array("q", (rowid for (rowid,) in found))


def _group(chosen: Selection, member: int, snippeted: dict[int, dict[str, Any]]) -> dict[str, Any]:
    siblings = (
        "FROM rollouts m CROSS JOIN rollouts r"
        " ON r.source = m.source AND r.step IS m.step AND r.grp IS m.grp WHERE m.rowid = :member"
    )
    is_match = f"({chosen.where}) IS 1"
    size, matches, mean = chosen.query(
        f"SELECT count(*), sum({is_match}), avg(r.score) {siblings}", member=member
    ).fetchone()
    # A group too large to list shows its matches, and both ends of its scores.
    members: dict[int, bool] = {}
    for end in "r.score DESC, r.rowid", "r.score, r.rowid DESC":
        sql = f"SELECT r.rowid, {is_match} {siblings} ORDER BY 2 DESC, {end} LIMIT :most"
        most = _MOST_MEMBERS // 2 if size > _MOST_MEMBERS else size - len(members)
        members.update(chosen.query(sql, member=member, most=most))
    rows = {n: row | {"match": bool(members[n])} for n in members if (row := chosen.row(n))}
    ranked = sorted(rows, key=lambda n: (rows[n]["score"] is None, -(rows[n]["score"] or 0), n))
    matching = [rowid for rowid in ranked if members[rowid]]
    snippeted.update({rowid: rows[rowid] for rowid in matching[:1] + matching[-1:]})
    first = rows[ranked[0]]
    return {
        **{name: first[name] for name in ("source", "step", "group", "prompt")},
        "query": group_query(first),
        "size": size,
        "matches": matches,
        "score_mean": mean,
        "rollouts": [rows[rowid] for rowid in ranked],
    }


def _add_snippets(run: Run, chosen: Selection, rows: dict[int, dict[str, Any]]) -> None:
    for row, places in zip(rows.values(), run.index.locate(chosen, list(rows), 1), strict=True):
        if places:
            row["snippet"] = places[0]
