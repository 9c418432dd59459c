"""A summary of recent decisions, for the console's overview."""

import json
from collections import Counter, defaultdict
from datetime import timedelta

from app.services.audit.schemas import Hour, Traffic
from app.services.event_types import EventType
from app.store import events
from app.store.sessions import Session

HOURS, RECENT_DECISIONS = 24, 200
DECISION_EVENTS = (EventType.ACCESS_GRANTED, EventType.ACCESS_DENIED, EventType.RECOGNITION_DECIDED)


def summarise_traffic(session: Session) -> Traffic:
    last = events.current_hour(session)
    starts = [last - timedelta(hours=back) for back in reversed(range(HOURS))]
    hours = {start: Hour(hour=start, accepted=0, refused=0) for start in starts}
    refusals = Counter[str]()
    for tally in events.tallies_between(session, starts[0], last):
        if tally.outcome in ("allowed", "match"):
            hours[tally.hour].accepted += tally.count
        elif tally.type in (*DECISION_EVENTS, EventType.PHOTO_REFUSED):
            hours[tally.hour].refused += tally.count
            refusals[tally.outcome] += tally.count

    latest = map(json.loads, events.latest_data(session, DECISION_EVENTS, RECENT_DECISIONS))
    decisions = [data for data in latest if data]  # `liveness_required` has none
    stranger_scores = defaultdict(list)
    for decision in decisions:
        modality, *others = decision["modalities"]
        if not others and decision["best_stranger"] is not None and not decision["claimed"]:
            stranger_scores[modality].append(decision["best_stranger"])
    return Traffic(
        hours=list(hours.values()),
        refusals=dict(refusals.most_common()),
        latencies_ms=[decision["ms"] for decision in decisions],
        stranger_scores=stranger_scores,
    )
