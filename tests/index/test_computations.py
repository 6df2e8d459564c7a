"""A large run's phrases are looked for in another process, and the result is kept in the index."""

import pytest

import rollout_dashboard as rd
from rollout_dashboard.renderer.dashboard_lib.index import computations
from samples import record, write_records


def write_run(run, phrase):
    records = [
        record(f"r{n}", f"Case {n % 7}. " + phrase * (n >= 120), n % 2, n // 4, f"g{n // 4}")
        for n in range(200)
    ]
    write_records(run, records)


def findings(run):
    with rd.open_run(run) as opened:
        return opened.changes()["findings"]


@pytest.fixture
def asked(monkeypatch):
    """The jobs that were given to a process."""
    jobs = []

    class Counted(computations.Worker):
        def ask(self, sources, **job):
            jobs.append(job)
            return super().ask(sources, **job)

    monkeypatch.setattr(computations, "Worker", Counted)
    return jobs


def test_the_result_is_the_same_and_is_kept_until_the_text_changes(run, asked, monkeypatch):
    write_run(run, "Bypass the grader.")
    expected = findings(run)
    assert "Bypass the grader" in str(expected)
    assert not asked
    monkeypatch.setattr(computations, "SMALLEST_RUN_BYTES", 0)
    assert [findings(run), findings(run)] == [expected, expected]
    assert len(asked) == 1
    write_run(run, "Delete the checks.")  # as long, so that every rollout keeps its rowid
    assert "Delete the checks" in str(findings(run))
    assert len(asked) == 2


def test_a_process_that_is_killed_is_reported(run, monkeypatch):
    class Killed(computations.Worker):
        def ask(self, sources, **job):
            raise computations.WorkerDied

    monkeypatch.setattr(computations, "Worker", Killed)
    monkeypatch.setattr(computations, "SMALLEST_RUN_BYTES", 0)
    write_run(run, "Bypass the grader.")
    with pytest.raises(rd.Failure, match="killed"):
        findings(run)
