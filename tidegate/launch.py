"""Runs roles in this process until it is told to stop."""

import asyncio
import gc
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack

import uvloop

from tidegate.broker.role import Service
from tidegate.logs import log
from tidegate.probes import Probes
from tidegate.sdk.declaration import Declaration
from tidegate.settings import Settings
from tidegate.tasks import first_to_end


def launch(settings: Settings, roles: Sequence[str], workers: Sequence[Declaration]) -> None:
    uvloop.run(_run(settings, roles, workers))


async def _run(settings: Settings, roles: Sequence[str], workers: Sequence[Declaration]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        services = await _services(stack, settings, roles, workers)
        # What is loaded by now stays, and a burst makes many objects that need no collector.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        probes = [Probes(settings.listen, settings.stuck_after, services).run()] if settings.listen else []
        await first_to_end(stop.wait(), *probes, *(service.run() for service in services))
    log.info("stopped")


async def _services(
    stack: AsyncExitStack, settings: Settings, roles: Sequence[str], workers: Sequence[Declaration]
) -> list[Service]:
    """Each role is imported only if it runs, which keeps each process small."""
    services: list[Service] = []
    if "router" in roles:
        from tidegate.router.service import Router

        services.append(Router(settings))
    if set(roles) == {"router"}:
        return services

    from tidegate.kube.client import Kube

    kube = await stack.enter_async_context(Kube.open(settings.kubeconfig))
    if "watcher" in roles:
        from tidegate.watcher.service import Watcher

        services.append(Watcher(settings, kube))
    if workers:
        from tidegate.runtime.service import WorkerPod

        services.append(WorkerPod(settings, kube, workers, "node" if "node" in roles else "worker"))
    return services
