import pytest

from conversations.models import Provider
from tests.support.proxy import Proxy
from tools.proxies import proxy_for


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        ("https://api.openai.com/v1", True),
        ("http://192.168.1.9/v1", True),
        ("http://127.0.0.2:8080/v1", False),
        ("http://localhost:11434/v1", False),
        ("http://[::1]/v1", False),
        ("https://api.deepseek.com/v1", False),
        ("http://10.1.2.3:8000/v1", False),
    ],
)
def test_loopback_and_exempt_hosts_are_direct(monkeypatch, url, is_proxied):
    monkeypatch.setenv("ALL_PROXY", "socks://me:p@s#%21@proxy.example:1080")
    monkeypatch.setenv("no_proxy", ".deepseek.com, 10.0.0.0/8")
    assert proxy_for(url) == ("socks5://me:p%40s%23%21@proxy.example:1080" if is_proxied else None)


@pytest.mark.parametrize(
    ("name", "scheme"),
    [("HTTP_PROXY", "http://"), ("http_proxy", ""), ("ALL_PROXY", "socks5://"), ("all_proxy", "socks5h://")],
)
def test_a_provider_is_reached_through_the_proxy_and_a_local_one_beside_it(
    chat, provider, monkeypatch, name, scheme
):
    with Proxy(provider.server_port) as proxy:
        monkeypatch.setenv(name, scheme + proxy.address)
        assert chat.ask().answer == "OK." and proxy.asked_for == []
        Provider.objects.update(base_url="http://provider.example/v1")
        assert chat.ask().answer == "OK." and proxy.asked_for == ["provider.example"]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named_without_its_password(chat, provider, monkeypatch, scheme):
    with Proxy(provider.server_port) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{proxy.address}")
    Provider.objects.update(base_url="http://provider.example/v1")
    error = chat.ask().turn.error
    assert f"Through the proxy {proxy.address}" in error and "hunter2" not in error
