"""The site at a glance: its policy, its gallery, and recent traffic."""

import json
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.services import rows
from app.services.action import Action, Event
from app.store.tables import EventRow, PipelineRow, SiteRow, TallyRow

HOURS, RECENT = 24, 200


class Hour(BaseModel):
    hour: datetime
    accepted: int = Field(description="Granted at a door, or matched for another key.")
    refused: int


class Traffic(BaseModel):
    hours: list[Hour] = Field(description="The last 24, oldest first.")
    refusals: dict[str, int] = Field(description="In those hours, by reason.")
    latencies_ms: list[int] = Field(description="Of the decisions among the last 200 attempts.")
    stranger_scores: dict[str, list[float]] = Field(
        description="By modality: in each of those, the best similarity of anybody not matched."
    )


def policy(session: Session) -> SiteRow:
    return session.get_one(SiteRow, 1)


def change_policy(action: Action, **fields: Any) -> None:
    if changed := rows.assign(policy(action.session), fields):
        action.session.flush()
        action.record(Event.SITE_CHANGED, **changed)


def pipelines(session: Session) -> list[PipelineRow]:
    return list(session.scalars(select(PipelineRow).order_by(PipelineRow.modality)))


def traffic(session: Session) -> Traffic:
    now = session.execute(select(func.date_trunc("hour", func.now(), "UTC"))).scalar_one()
    hours = [Hour(hour=now - timedelta(hours=back), accepted=0, refused=0) for back in range(HOURS)]
    by_hour, refusals = {one.hour: one for one in hours}, Counter[str]()
    for tally in session.scalars(
        select(TallyRow).where(TallyRow.hour.between(hours[-1].hour, now))
    ):
        if tally.outcome in ("allowed", "match"):
            by_hour[tally.hour].accepted += tally.count
        else:
            by_hour[tally.hour].refused += tally.count
            refusals[tally.outcome] += tally.count

    latest: list[tuple[int, str]] = []
    for kind in (Event.ACCESS_GRANTED, Event.ACCESS_DENIED, Event.RECOGNITION_DECIDED):
        query = select(EventRow.seq, EventRow.data).filter_by(type=kind)
        found = session.execute(query.order_by(EventRow.seq.desc()).limit(RECENT))
        latest += [(seq, data) for seq, data in found]
    decisions = [json.loads(data) for _, data in sorted(latest)[-RECENT:]]
    scores = defaultdict(list)
    for one in decisions:
        if len(one["modalities"]) == 1 and one["best_stranger"] is not None and not one["claimed"]:
            scores[one["modalities"][0]].append(one["best_stranger"])
    return Traffic(
        hours=hours[::-1],
        refusals=dict(refusals.most_common()),
        latencies_ms=[one["ms"] for one in decisions],
        stranger_scores=scores,
    )
