from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.errors import InvalidError
from actiond.network.links import Link

passwords = st.text("ab1@:/#%?&+ é", min_size=1, max_size=12)


@given(passwords, st.sampled_from([str, lambda text: quote(text, safe="")]))
def test_any_password_is_found_in_a_url_and_never_shown(password, write):
    address = Link(url=f"rtsp://admin:{write(password)}@camera.test:8554/live?x=1").address()
    assert ("admin", password) in address.logins
    assert str(address) == "rtsp://camera.test:8554/live" and address.target == "/live?x=1"
    assert "admin" not in repr(address)


def test_separate_fields_are_taken_literally():
    assert Link(url="rtsp://camera.test/a", username="u", password="%41").address().logins == (("u", "%41"),)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (" HTTPS://Example.com/@me/a clip.mp4?sig=1 ", "https://example.com/@me/a%20clip.mp4"),
        ("http://example.com:81/a@b.mp4", "http://example.com:81/a@b.mp4"),
        ("http://user:p/w@example.com/a", "http://example.com/a"),
        ("rtsp://[::1]:554/a", "rtsp://[::1]/a"),
        ("rtsp://cam/user=admin&password=s3_x&channel=1", "rtsp://cam/user=admin&password=***&channel=1"),
    ],
)
def test_urls_are_shown_without_secrets(url, shown):
    assert str(Link(url=url).address()) == shown


@pytest.mark.parametrize("url", ["file:///etc/passwd", "concat:a|b", "rtsp://", "http://a:b/", "rtsp://u:secret@[/"])
def test_other_urls_are_refused(url):
    with pytest.raises(InvalidError) as error:
        Link(url=url).address()
    assert "secret" not in str(error.value)
