"""Putting the routes together."""

from importlib.metadata import version

from fastapi import FastAPI

from app.api import health, people, problems, recognition
from app.services.site import Site


def create_api(site: Site) -> FastAPI:
    api = FastAPI(
        title="Lintel",
        summary="Recognises people at doors from a photo of their palm or their eyes.",
        version=version("lintel-biometrics"),
        generate_unique_id_function=lambda route: route.name,
        # The stock viewers load their scripts from a third party, into a page that takes a key.
        docs_url=None,
        redoc_url=None,
    )
    api.state.site = site
    problems.add_handlers(api)
    for module in (health, people, recognition):
        api.include_router(module.router)
    return api
