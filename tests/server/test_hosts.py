"""Host names and web sites. They appear only in headers, which go to a server on loopback."""

import pytest
from starlette.requests import HTTPConnection

from nmt.server import Refusal
from nmt.server.hosts import Hosts
from nmt.system.errors import UserError
from tests.server.serving import model, running, upload

FORM = "q=Ein+Hund.&source=de&target=en"


@pytest.fixture(scope="module")
def server(tokenizer):
    hosts = Hosts("127.0.0.1", ["https://Translate.example/nmt/", "app.example:3000"])
    with running(model(tokenizer, {"Ein Hund.": "A dog."}), hosts=hosts) as address:
        yield address


def allows(hosts, **headers):
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    try:
        hosts.check(HTTPConnection({"type": "http", "path": "/", "headers": raw}))
    except Refusal:
        return False
    return True


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:5000"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "localhost@other.example"},
        {"Host": "x.translate.example"},
        {"Host": ""},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "other.example", "Sec_Fetch_Site": "same-origin"},
        {"Host": "other.example", "X_Forwarded_Host": "localhost"},
        {"Origin": "https://other.example"},
        {"Origin": "HTTPS://other.example"},
        {"Origin": "https://other.example", "Sec_Fetch_Site": "same-site"},
        {"Origin": "https://translate.example.other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_site_is_refused_on_every_route(server, headers):
    for method, path in ("POST", f"/translate?{FORM}"), ("GET", "/"), ("GET", "/languages"):
        answer = server.ask(method, path, **headers)
        assert answer.status == 403 and "--allow-host" in answer.json["error"]
        assert "other.example" not in f"{answer.json}{answer.headers}"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:8080", "Origin": "http://localhost:8080"},
        {"Host": "127.0.0.1:80", "Origin": "http://localhost"},
        {"Host": "[::1]:5000"},
        {"Host": "LOCALHOST."},
        {"Origin": "moz-extension://1234"},
        {"Origin": "chrome-extension://abcd"},
        {"Origin": "http://tauri.localhost"},
        {"Origin": "http://app.example:3000"},
        {"Host": "translate.example", "Origin": "https://translate.example"},
        {"Origin": "https://proxy.example", "Sec_Fetch_Site": "same-origin"},
        {"Origin": "http://proxy.example", "X_Forwarded_Host": "proxy.example"},
    ],
    ids=str,
)
def test_its_own_page_programs_proxies_and_named_hosts_are_answered(server, headers):
    answer = server.ask("POST", f"/translate?{FORM}", **headers)
    assert answer.json["translatedText"] == "A dog."
    assert answer.headers["Access-Control-Allow-Origin"] == headers.get("Origin")


@pytest.mark.parametrize(
    ("headers", "root"),
    [
        ({"Host": "translate.example", "X_Forwarded_Proto": "https"}, "https://translate.example"),
        (
            {"X_Forwarded_Proto": "https, http", "X_Forwarded_Host": "a.example:8443, b.example"},
            "https://a.example:8443",
        ),
        ({"Forwarded": 'for=x;Proto=https;host="a.example", proto=http'}, "https://a.example"),
        ({"Host": "localhost", "X_Forwarded_Prefix": "/nmt/"}, "http://localhost/nmt"),
        (
            {"Host": "localhost", "X_Forwarded_Proto": "javascript", "X_Forwarded_Host": "a/b"},
            "http://localhost",
        ),
    ],
)
def test_a_files_address_is_the_one_that_the_client_used(server, headers, root):
    answer = upload(server, "a.txt", b"Ein Hund.", headers)
    assert answer.json["translatedFileUrl"].startswith(f"{root}/download_file/")


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("192.0.2.7:5000", [False, True, True]),
        ("container", [False, True, True]),
        ("box.local", [False, True, True]),
        ("other.example", [False, False, True]),
        ("mine.example", [True, True, True]),
    ],
)
def test_beyond_loopback_it_has_the_names_that_no_web_site_can_have(host, expected):
    servers = ("127.0.0.1", True), ("0.0.0.0", False), ("0.0.0.0", True)
    policies = [Hosts(address, (), has_key, "mine.example") for address, has_key in servers]
    assert [allows(hosts, host=host) for hosts in policies] == expected


@pytest.mark.parametrize("name", ["*", "*.example", "a.example,b.example", "", "bücher.example"])
def test_a_name_that_no_request_could_have_is_refused(name):
    with pytest.raises(UserError, match="--allow-host"):
        Hosts("127.0.0.1", [name])
