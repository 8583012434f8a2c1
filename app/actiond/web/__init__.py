"""The page and the API docs."""

from fastapi import FastAPI


def install(app: FastAPI) -> None:
    """Add the routes of the page and the API docs."""
