"""What each release stored opens whole. The recorded files are never edited: a migration makes this pass."""

import gzip
import json
from pathlib import Path

import pytest

from tests.service import Service

RECORDED = sorted(Path(__file__).parent.glob("*.db.gz"))


def like(then, now):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: like(then[name], value) for name, value in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [like(*pair) for pair in zip(then, now, strict=True)]
    return now


@pytest.mark.parametrize("database", RECORDED, ids=lambda path: path.name)
def test_a_released_database_opens_whole_and_its_jobs_finish(database, tmp_path):
    recorded = json.loads(gzip.decompress(database.with_name(database.name.replace(".db", ".json")).read_bytes()))
    (tmp_path / "old.db").write_bytes(gzip.decompress(database.read_bytes()))
    with Service(f"sqlite:///{tmp_path}/old.db", tmp_path) as service, service.client(recorded["key"]) as old_key:
        for path, then in recorded["answers"].items():
            assert like(then, old_key.get(path).raise_for_status().json()) == then, path
        assert [result["sample_id"] for result in service.finished(recorded["pending"])["results"]] == [
            "q0",
            "q1",
            "q2",
        ]
