from tests.service import Service, batch_with_a_patient


def test_acknowledged_batches_are_scored_once_after_a_kill(new_database, tmp_path):
    with Service(new_database(), tmp_path) as service:
        cohort, table = service.cohort(), batch_with_a_patient()
        before = service.batch(cohort, table)
        path = f"/v1/cohorts/{cohort}/batches?wait=0"
        # Its first use of PyOD keeps the fit process busy, so the kill finds jobs running and jobs queued.
        accepted = [service.upload(path, table, settings={"detector": "knn"}).json()["id"] for _ in range(4)]
        service.kill()
        service.start()

        assert [len(service.finished(id)["results"]) for id in accepted] == [6] * 4
        assert len(service.everything("/v1/results")) == 30
        after = service.batch(cohort, table)
        assert [r["score"] for r in after["results"]] == [r["score"] for r in before["results"]]
        assert service.log.read_text().count("olk_") == 1
