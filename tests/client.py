"""Short ways to call the API in tests."""

import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
from sqlalchemy import text

from app.services.site import Site
from app.store.direct import snapshot
from tests.photos import encode

KEY = "a-key-that-only-the-tests-use"


@dataclass
class Client:
    http: object
    site: Site | None = None
    key: str | None = None  # in place of the connection's own

    @property
    def models(self):
        return self.site.models

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def call(self, method, url, /, **body):
        return self.http.request(method, f"/v1/{url}", json=body or None, headers=self.headers)

    def ok(self, method, url, /, **body):
        response = self.call(method, url, **body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def holding(self, key):
        return replace(self, key=key)

    def role(self, role):
        return self.holding(self.ok("POST", "keys", name=role, role=role)["key"])

    def door(self, mode="identify", **settings):
        """A new door for ready-cut palms, and a client with its key."""
        defaults = {"name": "D", "mode": mode, "cropped": True, "liveness": "off"}
        door = self.ok("POST", "doors", **defaults | settings)
        return door["id"], self.holding(door["key"])

    def access(self, url="/v1/identify", **form):
        """A door's reason, or the error's code."""
        body = self.send(url, **form).json()
        assert (body["access"] == "granted") == (body.get("access_reason") == "allowed")
        return body.get("access_reason") or body["code"]

    def events(self, **query):
        return self.http.get("/v1/events", params=query, headers=self.headers).json()["items"]

    def pipeline(self, modality):
        with snapshot(self.site.engine) as connection:
            return self.models.active(connection, modality)[0]

    def add(self, name, **fields):
        body = {"external_id": name, "name": name, "consent": {"method": "written"}, **fields}
        return self.http.post("/v1/people", json=body, headers=self.headers)

    def send(self, url, palm=(), periocular=(), **fields):
        files = [
            (field, ("photo", photo if isinstance(photo, bytes) else encode(photo)))
            for field, photos in (("palm", palm), ("periocular", periocular))
            for photo in photos
        ]
        return self.http.post(url, files=files, data=fields, headers=self.headers)

    def samples(self, person, **form):
        return self.send(f"/v1/people/{person}/samples", **form)

    def enrol(self, name, badges=(), **form):
        person = self.add(name, badges=list(badges)).json()["id"]
        response = self.samples(person, **form)
        assert response.status_code == 201, response.text
        return person

    def identify(self, **form):
        return self.send("/v1/identify", **form).raise_for_status().json()

    def who(self, url="/v1/identify", **form):
        """The matched person's external_id, or else the decision."""
        body = self.send(url, **form).raise_for_status().json()
        assert (body["person"] is not None) == (body["decision"] == "match")
        return body["person"]["external_id"] if body["person"] else body["decision"]

    def sql(self, statement):
        with self.site.unlogged_transaction() as session:
            result = session.execute(text(statement))
            return result.all() if result.returns_rows else None


def connected(server, key=None):
    """To a real server."""
    headers = {"Authorization": f"Bearer {key or server.key}"}
    return Client(httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def relay():
    """A webhook's target: its address, and the list of the bodies that it has been sent."""
    received = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Relay) as target:
        Thread(target=target.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{target.server_port}/", received
        finally:
            target.shutdown()


def problem(response):
    """The status and code of a well-formed problem document."""
    body = response.json()
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]
