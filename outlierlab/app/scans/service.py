import math

from sqlalchemy.orm import Session

from outlierlab.app.audit.service import record
from outlierlab.app.cohorts.reference import load_reference_table
from outlierlab.app.cohorts.service import find_version
from outlierlab.app.jobs import fitting
from outlierlab.app.scans.schemas import ScannedSample, ScanRequest, ScanView
from outlierlab.models.scan.scanning import scan_table


def scan_cohort(session: Session, cohort: str, asked: ScanRequest, version_number: int | None = None) -> ScanView:
    """Score a version's samples against each other. Nothing is stored, since the same request gives the same answer."""
    version, scanner = find_version(session, cohort, version_number), asked.scanner()
    scan = fitting.batches.run(scan_table, load_reference_table(session, version), scanner)
    results = [ScannedSample(sample_id=sample_id, score=score, flag=flag) for sample_id, score, flag in scan.rows]
    record(session, "cohort.scan", version.id)
    return ScanView(
        cohort=version.name,
        cohort_version=version.version,
        detector=asked.detector,
        params=scan.params,
        warnings=scan.warnings,
        n_flagged=sum(result.flag is True for result in results),
        results=sorted(results, key=lambda result: -math.inf if result.score is None else -result.score),
    )
