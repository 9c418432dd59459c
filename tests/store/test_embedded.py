import subprocess

from sqlalchemy import text

from app.store.database import connect
from app.store.embedded import embedded_postgres


def test_a_process_id_left_from_before_a_reboot_is_never_signalled(tmp_path):
    record = tmp_path / "postgres" / "postmaster.pid"
    with embedded_postgres(tmp_path) as url:
        lines = record.read_text().splitlines()
        engine = connect(url)
        with engine.connect() as connection:
            assert connection.scalar(text("SHOW listen_addresses")) == ""
        engine.dispose()
    with subprocess.Popen(["sleep", "60"]) as bystander:
        record.write_text("\n".join([str(bystander.pid), *lines[1:]]) + "\n")
        try:
            with embedded_postgres(tmp_path):
                assert bystander.poll() is None
        finally:
            bystander.kill()
