"""Looking after a site from its server's shell."""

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
    """Check the database, the key, the log, the models, the device and the calibrations."""
    settings = existing(data_dir)

    from app.services.operations.doctor import check_installation

    findings = list(check_installation(settings))
    for one in findings:
        print(f"{'ok' if one.is_ok else 'FAULT':<6}{one.part}: {one.detail}")
    raise typer.Exit(0 if all(one.is_ok for one in findings) else 1)


def reembed(data_dir: DataDir = None) -> None:
    """Make every template again from its kept region, while the doors go on working."""
    with background_site_in(data_dir) as site:
        from app.biometrics.region import Modality
        from app.progress import progress_bar
        from app.services.gallery.reembedding import reembed_now

        for modality in Modality:
            with progress_bar(modality) as advance:
                reembed_now(site, modality, advance)
    print("The gallery is re-embedded.")


def backup(file: Annotated[Path, Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Write all of the site but its encryption key into FILE, while it runs."""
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
    replace: Annotated[bool, Option("--replace", help="Even if the site has people.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Go back to a backup. Over the same site, later erasures and revocations still hold."""
    from app.services.operations import backups
    from app.services.site import Site
    from app.store.sessions import open_database

    settings = settings_for(data_dir)
    with open_database(settings) as engine:
        restored = backups.restore(Site(settings, engine), file, key_file, replace=replace)
    print(f"Restored the site as it was at {restored.made_at:%Y-%m-%d %H:%M:%S %Z}.")
    if restored.reapplied is None:
        print("Whatever was erased, suspended or revoked after that is back. Do those again.")
    else:
        print(f"Applied {restored.reapplied} later erasures and revocations again.")


def rotate(data_dir: DataDir = None) -> None:
    """Encrypt the site with a new key, from the server's shell. Doors go on working."""
    with site_in(data_dir) as site:
        from app.services.operations.backups import rotate_encryption_key

        print(
            f"Moved {rotate_encryption_key(site)} samples to the new key. Earlier backups need the old one."
        )
        if site.settings.next_encryption_key:
            print("Now make LINTEL_NEXT_ENCRYPTION_KEY the LINTEL_ENCRYPTION_KEY, on every server.")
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
    head: Annotated[str | None, Option(help="One saved earlier, to notice a cut-off end.")] = None,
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
    """Print the end of the chain, to be saved where a database writer cannot reach it."""
    with site_in(data_dir) as site, site.snapshot() as session:
        from app.services.audit.integrity import log_head

        print(log_head(session))
