"""Short ways to call the API in tests."""

from dataclasses import dataclass

from sqlalchemy import text

from app.services.site import Site
from tests.photos import encode

KEY = "a-key-that-only-the-tests-use"


@dataclass
class Client:
    http: object
    site: Site | None = None

    def add(self, name, **fields):
        body = {"external_id": name, "name": name, "consent": {"method": "written"}, **fields}
        return self.http.post("/v1/people", json=body)

    def send(self, url, palm=(), periocular=(), **fields):
        files = [
            (field, ("photo", photo if isinstance(photo, bytes) else encode(photo)))
            for field, photos in (("palm", palm), ("periocular", periocular))
            for photo in photos
        ]
        return self.http.post(url, files=files, data=fields)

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
        with self.site.transaction() as session:
            result = session.execute(text(statement))
            return result.all() if result.returns_rows else None


def problem(response):
    """The status and code of a well-formed problem document."""
    body = response.json()
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]
