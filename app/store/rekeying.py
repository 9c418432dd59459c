"""Moving everything that is encrypted or rotated from one key to another."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.store import recipes, samples
from app.store.direct import driver
from app.store.gallery import Gallery
from app.store.site_key import SECRETS_CONTEXT
from app.store.tables import PipelineRow, SiteRow, TemplateRow, WebhookRow
from app.store.vault import Vault


def webhook_encryption_context(webhook: WebhookRow) -> str:
    return f"secret of webhook {webhook.id}"


def rekey_gallery(session: Session, old: Vault, new: Vault) -> int:
    """The slow part of a key rotation. It does not block doors. Return the number of samples."""
    pipelines, count = session.scalars(select(PipelineRow)).all(), 0
    for row in pipelines:
        row.fitted = _reencrypt(row.fitted, recipes.encryption_context(row), old, new)
    for page in samples.pages(session):
        ids, count = [sample.id for sample in page], count + len(page)
        for sample in page:
            sample.region = _reencrypt(sample.region, samples.encryption_context(sample), old, new)
        by_pipeline = [
            Gallery(driver(session), old, row.version).of_samples(ids) for row in pipelines
        ]
        session.execute(delete(TemplateRow).where(TemplateRow.sample_id.in_(ids)))
        for row, templates in zip(pipelines, by_pipeline, strict=True):
            if templates:
                gallery = Gallery(driver(session), new, row.version)
                gallery.add(list(templates), list(templates.values()))
    return count


def rekey_site(session: Session, old: Vault, new: Vault) -> SiteRow:
    site = session.get_one(SiteRow, 1, populate_existing=True)
    site.key_fingerprint = new.fingerprint
    site.secrets = _reencrypt(site.secrets or b"", SECRETS_CONTEXT, old, new)
    for webhook in session.scalars(select(WebhookRow)):
        webhook.secret = _reencrypt(webhook.secret, webhook_encryption_context(webhook), old, new)
    session.flush()
    return site


def _reencrypt(ciphertext: bytes, context: str, old: Vault, new: Vault) -> bytes:
    return new.encrypt(old.decrypt(ciphertext, context), context)
