"""Real processes, and what happens to them."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from scripts.command import run, server
from scripts.trials import kills, soak
from tests.client import KEY, connected, eventually, problem
from tests.photos import hand, palm


def who(client, person):
    return client.who(palm=[palm(person, 1)], cropped=True)


def test_two_servers_start_at_once_agree_at_once_and_outlive_postgres_and_each_other(tmp_path):
    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        starting = [server(tmp_path, LINTEL_ADMIN_KEY=KEY, LINTEL_WORKERS="2") for _ in "12"]
        servers = list(pool.map(stack.enter_context, starting))
        one, other = (connected(running, KEY) for running in servers)

        ids = [one.enrol(f"e{n}", palm=[palm(n)], cropped=True) for n in range(4)]
        assert who(other, 3) == "e3"
        one.ok("PATCH", f"people/{ids[0]}", active=False)
        assert who(other, 0) == "no_match"
        other.ok("DELETE", f"people/{ids[1]}")
        assert who(one, 1) == "no_match"
        alone = [one.identify(palm=[palm(n % 5, 1)], cropped=True) for n in range(5)]
        together = pool.map(lambda n: one.identify(palm=[palm(n % 5, 1)], cropped=True), range(40))
        assert list(together) == alone * 8

        postmaster = int((tmp_path / "postgres" / "postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGQUIT)  # as in a crash: nothing is flushed
        away = eventually(lambda: (answer := one.http.get("/readyz")).is_error and [answer])
        assert problem(away[0]) == (503, "database_unavailable")
        eventually(lambda: other.http.get("/readyz").is_success)
        assert who(one, 2) == who(other, 2) == "e2"

        def at_once(client):
            with ThreadPoolExecutor(8) as pool:
                sent = pool.map(lambda _: client.send("/v1/identify", palm=[hand(2)]), range(24))
                return [answer.status_code for answer in sent]

        assert at_once(one) == [200] * 24
        pid = servers[0].process.pid
        for worker in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(worker), signal.SIGKILL)
        assert sorted(at_once(one)) == [200] * 22 + [503] * 2  # one for each dead worker
        assert at_once(one) == [200] * 24
        servers[0].process.terminate()
        servers[0].process.wait()
        eventually(lambda: other.http.get("/readyz").is_success)
        assert who(other, 2) == "e2"
    assert not (tmp_path / "postgres" / "postmaster.pid").exists()


def test_a_site_is_whole_after_a_kill_in_each_kind_of_work():
    assert sum(kills.main(each=1).values()) == 5


def test_memory_does_not_run_away():
    assert soak.main(requests=600) < 0.25  # the long trial warms up fully, and allows less


def test_a_folder_that_cannot_be_written_is_one_sentence():
    result = run("serve", "--port=0", "--data-dir=/proc/lintel")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith("lintel: ")
