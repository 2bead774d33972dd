import pytest
from sqlalchemy.exc import DBAPIError

from tests.service import batch_with_a_patient


def test_changes_and_reads_are_found_by_patient_and_name_the_key(service, cohort):
    batch, made = service.batch(cohort, batch_with_a_patient(2)), service.new_key("reviewer")
    result = batch["results"][0]
    with service.client(made["key"]) as reviewer:
        reviewer.get(f"/v1/patients/{result['patient_id']}/results")
        reviewer.get(f"/v1/batches/{batch['id']}/results.csv")
        reviewer.post(f"/v1/results/{result['id']}/withdraw", json={"reason": "Test."})
        reviewer.post(f"/v1/results/{result['id']}/withdraw", json={"reason": "Refused, so not recorded."})

    trail = service.everything("/v1/audit", patient_id=result["patient_id"])[::-1]
    assert [entry["action"] for entry in trail] == [
        *("batch.upload", "batch.score", "batch.read"),
        *("result.read", "batch.read", "result.withdraw"),
    ]
    assert trail[3:] == service.everything("/v1/audit", actor=made["name"])[::-1]
    assert [entry["action"] for entry in service.everything("/v1/audit", subject=made["id"])] == ["key.create"]


@pytest.mark.parametrize("statement", ["UPDATE audit_entries SET actor = 'x'", "DELETE FROM audit_subjects"])
def test_the_database_refuses_to_rewrite_the_trail(service, statement):
    with pytest.raises(DBAPIError, match="append-only"):
        service.sql(statement)
