"""Directing a conversation: its activity, its tools' results, and its end."""

from fastapi import APIRouter

router = APIRouter()
