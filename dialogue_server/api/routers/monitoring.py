"""The routes for a proxy, a supervisor and Prometheus."""

from importlib.metadata import version

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from dialogue_server.api.problems import database_needed
from dialogue_server.api.schemas import Health
from dialogue_server.api.service import LoadedService

VERSION = version("empathos")

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health(service: LoadedService) -> Health:
    """The models are loaded."""
    return Health(version=VERSION, device=service.engine.agent.device)


@router.get("/ready")
def ready(service: LoadedService) -> Health:
    """The database answers too, and the server is not shutting down."""
    with database_needed():
        service.store.keys.any_valid()
    return Health(version=VERSION, device=service.engine.agent.device)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics() -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
