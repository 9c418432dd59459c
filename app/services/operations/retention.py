"""Erasing visitors and old records once the site's retention periods are over."""

from datetime import timedelta

from app.services.access.budget import REFILL_TIME
from app.services.audit.integrity import PRUNED_AT_ONCE, prune_log
from app.services.people.privacy import erase_person
from app.services.site import Site
from app.store import attempts, budgets, events, keys, people, photo_hashes
from app.store import site as site_store

VISITORS_AT_ONCE = 10  # doors wait while they are erased
UNMATCHED_PHOTO_RETENTION = timedelta(days=1)


def apply_retention(site: Site) -> None:
    with site.snapshot() as session:
        settings, now = site_store.get(session), site_store.now(session)
    event_cutoff = now - timedelta(days=settings.event_retention_days)
    visitor_cutoff = now - timedelta(days=settings.visitor_retention_days)
    has_more = True
    while has_more:
        with site.transaction(lock_gallery=True) as transaction:
            visitors = people.visitors_gone_before(
                transaction.session, visitor_cutoff, VISITORS_AT_ONCE
            )
            for person_id in visitors:
                erase_person(transaction, person_id, why="retention")
            has_more = prune_log(transaction, event_cutoff) == PRUNED_AT_ONCE or bool(visitors)
    # Each has its own transaction, so that a decision never waits for more than one.
    for delete, cutoff in (
        (photo_hashes.delete_unenrolled, event_cutoff),
        (photo_hashes.delete_unmatched, now - UNMATCHED_PHOTO_RETENTION),
        (events.delete_tallies, event_cutoff),
        (keys.delete_sessions, now),
        (attempts.delete_expired, now),
        (budgets.delete_of_claims, now - REFILL_TIME),
    ):
        with site.unlogged_transaction() as session:
            delete(session, cutoff)
