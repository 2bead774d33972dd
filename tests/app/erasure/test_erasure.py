from pathlib import Path

import numpy as np
import pytest
import sqlalchemy

from tests.service import batch_with_a_patient, normal_samples, refusal, unique

VALUE = 2.718281


def everything_stored(service):
    url = sqlalchemy.make_url(service.database_url)
    if url.get_backend_name() == "sqlite":
        return b"".join(path.read_bytes() for path in Path(url.database).parent.iterdir() if path.is_file())
    tables = service.sql("SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('public', 'dbos')")
    cells = [cell for (table,) in tables for row in service.sql(f"SELECT * FROM {table}") for cell in row]
    return b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)


def test_an_erased_patient_is_nowhere(service):
    patient, in_reference = unique("patient"), unique("reference")
    reference = normal_samples(60).rename(index={"s0": in_reference})
    reference.iloc[0, 0] = VALUE
    name = service.cohort(reference.assign(patient_id=[patient, *[None] * 59]))
    table = batch_with_a_patient(3)
    batch = service.batch(name, table.assign(patient_id=[patient, None, None]))
    service.http.post(f"/v1/batches/{batch['id']}/release", json={"comment": f"Phoned about {patient}."})
    service.http.put(f"/v1/results/{batch['results'][0]['id']}/outcome", json={"kind": "artefact"})
    traces = [patient.encode(), in_reference.encode(), table.index[0].encode(), np.float64(VALUE).tobytes()]
    assert all(trace in everything_stored(service) for trace in traces)

    erased = service.http.post("/v1/erasures", json={"patient_id": patient}).json()
    assert erased == {"measurements": 2, "results": 1, "orders": 0, "cohort_versions": 1}
    assert [trace for trace in traces if trace in everything_stored(service)] == []
    assert batch["results"][0]["id"] in service.get("/v1/audit", action="patient.erase")["items"][0]["subjects"]
    left = service.get(f"/v1/batches/{batch['id']}")
    assert [result["score"] for result in left["results"]] == [result["score"] for result in batch["results"][1:]]
    assert (left["n_results"], service.get(f"/v1/cohorts/{name}")["n_samples"]) == (2, 59)

    scores = [
        [r["score"] for r in service.batch(c, table[1:])["results"]] for c in (name, service.cohort(reference[1:]))
    ]
    assert scores[0] == pytest.approx(scores[1])
    refusal(service.http.post("/v1/erasures", json={"patient_id": patient}), 404)
