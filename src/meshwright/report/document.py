"""The shell of a page: its style, its one script, and a policy that lets it fetch nothing."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from meshwright.report.markup import Html, tag

_FILES = ("page.css", "preview.js")


def document(title: str, body: Html, *, with_preview: bool) -> str:
    style, script = (files(__package__).joinpath(n).read_text("utf-8") for n in _FILES)
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    head = [
        tag("meta", charset="utf-8"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content=f"{policy}script-src 'sha256-{digest}'",
        ),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(style)),
    ]
    last = tag("script", Html(script)) if with_preview else ""
    return f"<!doctype html>\n{tag('html', tag('head', head), body, last, lang='en')}\n"
