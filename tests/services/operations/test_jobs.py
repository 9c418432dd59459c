import asyncio

from app.services.operations.jobs import background_jobs


def test_the_worker_stops_wherever_in_its_start_it_is_told_to(client):
    async def start_and_stop(after_s):
        async with background_jobs(client.site):
            await asyncio.sleep(after_s)

    async def at_many_moments():
        for step in range(30):
            await asyncio.wait_for(start_and_stop(step / 1000), 30)
        return [task.get_coro().__qualname__ for task in asyncio.all_tasks()]

    assert "_work_until_cancelled" not in asyncio.run(at_many_moments())
