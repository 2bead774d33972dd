"""The order in which a reviewer should see results."""

from outlierlab.models.outcome import Verdict


def urgency(verdict: Verdict) -> tuple[int, float]:
    """Flagged samples first, then those that could not be judged, then the rest, each by falling score."""
    return [True, None, False].index(verdict.flag), -(verdict.score or 0)
