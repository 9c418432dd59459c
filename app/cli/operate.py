"""Maintenance commands that run on the server's machine."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.cli.local import DataDir, background_site_in, existing, settings_for, site_in

audit = typer.Typer(help="Check the event log, from the server's shell.", no_args_is_help=True)


def models() -> None:
    """Download the detection models, and print their folder."""
    from app.biometrics.mediapipe.files import SHA256, read_model

    folder = settings_for(None).model_dir
    for name in SHA256:
        read_model(folder, name)
    print(folder)


def doctor(data_dir: DataDir = None) -> None:
    """Check the database, key, log, doors, models, device and calibrations."""
    settings = existing(data_dir)

    from app.services.operations.doctor import check_installation

    findings = list(check_installation(settings))
    for finding in findings:
        label = "WARN" if finding.is_warning else "ok" if finding.is_ok else "FAULT"
        print(f"{label:<6}{finding.part}: {finding.detail}")
    raise typer.Exit(0 if all(finding.is_ok for finding in findings) else 1)


def reembed(data_dir: DataDir = None) -> None:
    """Extract every template again from its stored region. Doors keep working."""
    with background_site_in(data_dir) as site:
        from app.biometrics.region import Modality
        from app.progress import progress_bar
        from app.services.gallery.reembedding import reembed_now

        for modality in Modality:
            with progress_bar(modality) as advance:
                reembed_now(site, modality, advance)
    print("The gallery is re-embedded.")


def backup(file: Annotated[Path, Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Back up the site to FILE, without its encryption key. The server can keep running."""
    with site_in(data_dir) as site:
        from app.services.operations.backups import back_up

        manifest = back_up(site, file)
    print(f"Wrote {file}. It holds names and events in the clear. {manifest.note}")
    print(f"The key that it needs has the fingerprint {manifest.key_fingerprint[:12]}.")


def restore(
    file: Annotated[Path, Argument(exists=True, dir_okay=False)],
    key_file: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The backup's encryption key.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Restore even if the site has people.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Restore a backup. On the same site, later erasures and revocations are applied again."""
    from app.services.operations import backups
    from app.services.site import Site
    from app.store.sessions import open_database

    settings = settings_for(data_dir)
    with open_database(settings) as engine:
        restored = backups.restore(Site(settings, engine), file, key_file, replace=replace)
    print(f"Restored the site as it was at {restored.made_at:%Y-%m-%d %H:%M:%S %Z}.")
    if restored.reapplied is None:
        print("Anything erased, suspended or revoked after that time is back. Do those again.")
    else:
        print(f"Applied {restored.reapplied} later erasures and revocations again.")


def rotate(data_dir: DataDir = None) -> None:
    """Encrypt the site with a new key, from the server's shell. Doors keep working."""
    with site_in(data_dir) as site:
        from app.services.operations.backups import rotate_encryption_key

        moved = rotate_encryption_key(site)
        print(f"Moved {moved} samples to the new key. Earlier backups need the old one.")
        if site.settings.next_encryption_key:
            print("Now copy LINTEL_NEXT_ENCRYPTION_KEY to LINTEL_ENCRYPTION_KEY on every server.")
        else:
            print(f"Keep a copy of {site.keyring.file}. The old key is in retired-keys beside it.")


def new_admin_key(data_dir: DataDir = None) -> None:
    """Revoke every admin key, and print a new one."""
    with site_in(data_dir) as site:
        from app.services.auth.service import replace_admin_keys

        with site.transaction() as transaction:
            key = replace_admin_keys(transaction)
    print(key.secret)


@audit.command()
def verify(
    head: Annotated[
        str | None, Option(help="A head saved earlier, to detect removal of the newest events.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Find an event that was altered or removed."""
    with site_in(data_dir) as site:
        from app.services.audit.integrity import verify_log

        verdict = verify_log(site, head)
    print(verdict.fault or f"All {verdict.events} events are intact. Head: {verdict.head}")
    raise typer.Exit(0 if verdict.intact else 1)


@audit.command("head")
def print_head(data_dir: DataDir = None) -> None:
    """Print the head of the event chain. Save it where database users cannot change it."""
    with site_in(data_dir) as site, site.snapshot() as session:
        from app.services.audit.integrity import log_head

        print(log_head(session))
