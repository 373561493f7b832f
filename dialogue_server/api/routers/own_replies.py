"""For a caller that writes its own replies, and uses only our understanding."""

from fastapi import APIRouter

router = APIRouter()
