"""Exports and reports, to download."""

from collections.abc import Iterator
from tempfile import TemporaryFile

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, StreamingResponse

from dialogue_server.api.service import LoadedService
from dialogue_server.export.bundle import export_archive
from dialogue_server.export.report import report
from dialogue_server.store.archive import Scope
from dialogue_server.store.store import Store

router = APIRouter(tags=["export"])

_PRIVATE = {"Cache-Control": "no-store"}
_PIECE = 1 << 16


@router.get("/v1/studies/{name}/export", response_class=StreamingResponse)
def export_study(service: LoadedService, name: str) -> StreamingResponse:
    """A ZIP of the files that `empathos export` writes."""
    name = service.store.studies.get(name).name
    return _zipped(service.store, Scope(study=name), name)


@router.get("/v1/sessions/{session_id}/export", response_class=StreamingResponse)
def export_session(service: LoadedService, session_id: str) -> StreamingResponse:
    session_id = service.store.load(session_id, 0).id
    return _zipped(service.store, Scope(session=session_id), session_id)


@router.get("/v1/studies/{name}/report", response_class=HTMLResponse)
def report_study(service: LoadedService, name: str) -> HTMLResponse:
    return HTMLResponse(report(service.store, Scope(study=name)), headers=_PRIVATE)


@router.get("/v1/sessions/{session_id}/report", response_class=HTMLResponse)
def report_session(service: LoadedService, session_id: str) -> HTMLResponse:
    return HTMLResponse(report(service.store, Scope(session=session_id)), headers=_PRIVATE)


def _zipped(store: Store, scope: Scope, name: str) -> StreamingResponse:
    # Whole before it is sent, so that a failure is an error and not a short file.
    file = TemporaryFile()  # noqa: SIM115
    export_archive(store, scope, file)
    file.seek(0)

    def pieces() -> Iterator[bytes]:
        with file:
            while piece := file.read(_PIECE):
                yield piece

    headers = _PRIVATE | {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingResponse(pieces(), media_type="application/zip", headers=headers)
