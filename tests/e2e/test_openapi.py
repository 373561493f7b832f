"""The OpenAPI document, and a short, seeded run of Schemathesis over it."""

from fakes import local_client
from serving import fake_app, serving

from benchmarks.api_fuzz import fuzz, live_ids


def test_the_document_says_where_a_key_is_needed_and_no_page_loads_a_viewer(store):
    client = local_client(fake_app(store))
    paths = client.get("/openapi.json").json()["paths"]
    assert "security" not in paths["/health"]["get"]
    assert {"key": []} in paths["/v1/sessions"]["post"]["security"]
    assert [client.get(page).status_code for page in ("/docs", "/redoc")] == [404, 404]


def test_schemathesis_finds_no_fault(store):
    app = fake_app(store, max_requests_per_minute=10**6)
    with serving(app) as client:
        flags = "--phases fuzzing --max-examples 4 --generation-deterministic"
        assert fuzz(client, live_ids(client), flags) == 0
