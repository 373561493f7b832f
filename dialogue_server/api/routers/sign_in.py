"""A browser's way in: it cannot put a header on a WebSocket or a download, so it gets a cookie."""

from fastapi import APIRouter, Request, Response

from dialogue_server.api.middleware.callers import COOKIE, Caller, Calling

router = APIRouter(tags=["access"])


@router.get("/v1/caller")
async def get_caller(caller: Calling) -> Caller:
    """Who the server takes you for."""
    return caller


@router.post("/v1/sign-in")
async def sign_in(caller: Calling, request: Request, response: Response) -> Caller:
    """Keep the request's key in a cookie that no script can read, until the browser closes."""
    if key := request.state.key:
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, key, secure=secure, httponly=True, samesite="strict")
    return caller


@router.delete("/v1/sign-in", status_code=204, response_class=Response)
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE)
