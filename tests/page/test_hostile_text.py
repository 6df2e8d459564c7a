"""Markup in any text, key, name or note stays text, in every view."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from support import chat, write, write_json, write_jsonl, write_manifest


def markup(name):
    """It has no slash, so that it can be a file's name."""
    return f"\"'><img src=x data-planted onerror=alert(1)>{name}"


def write_hostile_run(run):
    for step in 1, 2:
        records = [
            {
                "id": markup(f"id{n}"),
                "group": markup("group"),
                "step": step,
                markup("score"): n,
                markup("key"): markup("value"),
                "messages": chat(markup("prompt"), markup("answer")),
            }
            for n in range(2)
        ]
        write_jsonl(run / markup("folder") / f"{step}.jsonl", records)
    write(run / markup("folder") / "3.jsonl", markup("line") + "\n")
    write_jsonl(
        run / f"{markup('metrics')}.jsonl", [{"step": n, markup("series"): n} for n in (1, 2)]
    )
    write_json(run / f"{markup('config')}.json", {markup("setting"): markup("choice")})
    fields = {"content": "messages", "id": "id", "group": "group", "step": "step"}
    source = {
        "glob": f"{markup('folder')}/*.jsonl",
        "format": "conversation_list",
        "fields": fields | {"score": markup("score")},
        "notes": markup("guess"),
    }
    write_manifest(
        run,
        source | {"name": markup("source")},
        source | {"name": "Again"},
        run_id=markup("run"),
        metrics={"file": f"{markup('metrics')}.jsonl"},
        config={"file": f"{markup('config')}.json"},
        ignored=[{"path": markup("ignored"), "reason": markup("reason")}],
    )


def test_markup_stays_text(page, run, serve, visit):
    write_hostile_run(run)
    server = serve(run)
    key = server.get("rollouts", sort="-step")["rollouts"][0]["key"]
    server.post("notes", {"key": key, "text": markup("note"), "add_tags": [markup("tag")]})
    screens = [
        ({}, "run source group prompt answer tag"),
        ({"layout": "list", "pins": markup("pin")}, "id0 answer pin"),
        ({"q": f"/{markup('query')}/"}, "query"),
        ({"view": "metrics"}, "metrics series"),
        ({"view": "config"}, "config setting choice"),
        ({"view": "files"}, "source folder score guess ignored reason metrics config"),
        ({"view": "notes"}, "note tag answer"),
    ]
    for state, names in screens:
        visit(server, urlencode(state))
        for name in names.split():
            expect(page.locator("body")).to_contain_text(markup(name))
        assert page.locator("[data-planted]").count() == 0

    visit(server)
    page.locator(".row-squares .square").first.hover()
    expect(page.locator(".tooltip")).to_contain_text(markup("answer"))
    page.locator(".chart").first.hover()
    expect(page.locator(".tooltip")).to_contain_text(markup("source"))
    for tab in page.locator("nav a").all():
        tab.click()
        expect(page.locator("main .view > *").first).to_be_attached()
        assert page.locator("[data-planted]").count() == 0
