"""The routes for a proxy, a supervisor and Prometheus."""

from importlib.metadata import version
from shutil import disk_usage

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from dialogue_server.api.problems import database_needed
from dialogue_server.api.schemas import Health
from dialogue_server.api.service import LoadedService

VERSION = version("empathos")
_LEAST_FREE = 1_000_000  # bytes

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health(service: LoadedService) -> Health:
    """The models are loaded."""
    return Health(version=VERSION, device=service.engine.agent.device)


@router.get("/ready")
def ready(service: LoadedService) -> Health:
    """The database answers too and has room, and the server is not shutting down."""
    with database_needed():
        service.store.keys.any_valid()
    home = service.engine.settings.home
    if service.journal.is_behind or (home.is_dir() and disk_usage(home).free < _LEAST_FREE):
        raise HTTPException(503, "Turns cannot be stored: check the disk and the database.")
    return Health(version=VERSION, device=service.engine.agent.device)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics() -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
