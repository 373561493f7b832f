"""What the console watches: every live conversation, and the alerts."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import APIRouter, Response, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.live.roster import Changed, Live
from dialogue_server.api.schemas import TurnIndex
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.store.database import StorageError
from dialogue_server.store.reviews import Alert

router = APIRouter(tags=["watch"])

_ROSTER_SECONDS, _DELETION_SECONDS = 1.0, 2.0
_FORBIDDEN = 1008


@router.websocket("/v1/watch")
async def watch(service: LoadedService, socket: WebSocket) -> None:
    origin = socket.headers.get("origin")
    # Browsers let any site open a WebSocket, and this one needs no id to hear everything.
    if origin and urlsplit(origin).netloc != socket.headers.get("host"):
        return await socket.close(_FORBIDDEN)
    await socket.accept()
    tasks = [asyncio.create_task(_relay(service.live, socket)), asyncio.create_task(_wait(socket))]
    noticing = asyncio.create_task(_notice_deletions(service))  # alarms never wait for it
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in (*tasks, noticing):
            task.cancel()


async def _relay(live: Live, socket: WebSocket) -> None:
    clock = asyncio.get_running_loop().time
    with live.watcher() as watcher, suppress(RuntimeError, WebSocketDisconnect):
        while watcher.keeps_up:
            await socket.send_text(live.roster().model_dump_json())
            until = clock() + _ROSTER_SECONDS
            with suppress(TimeoutError):
                while watcher.keeps_up and clock() < until:
                    async with asyncio.timeout_at(until):
                        news = await watcher.news.get()
                    await socket.send_text(news.model_dump_json())


async def _notice_deletions(service: Service) -> None:
    """A command tells no server what it has deleted."""
    while True:
        await asyncio.sleep(_DELETION_SECONDS)
        listed = [each.id for each in service.live.roster().conversations]
        with suppress(StorageError):
            if listed and (gone := await run_in_threadpool(service.store.archive.missing, listed)):
                service.forget(gone)


async def _wait(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


@router.get("/v1/alerts")
def list_alerts(service: LoadedService) -> list[Alert]:
    """Those that no operator has acknowledged, the latest first."""
    return service.store.reviews.alerts()


@router.delete("/v1/alerts/{session_id}/{index}", status_code=204, response_class=Response)
def acknowledge_alert(service: LoadedService, session_id: str, index: TurnIndex) -> None:
    """Acknowledge it. The turn keeps its `safety`."""
    service.store.reviews.acknowledge(session_id, index)
    service.live.tell(Changed(acknowledged=[(session_id, index)]))


@router.put("/v1/alerts/{session_id}/{index}", status_code=204, response_class=Response)
def raise_alert_again(service: LoadedService, session_id: str, index: TurnIndex) -> None:
    """Take back its acknowledgement."""
    service.store.reviews.acknowledge(session_id, index, seen=False)
    service.live.tell(Changed())
