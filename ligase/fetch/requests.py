"""A request in two forms: as it is sent, and as it may be written down.

The written form is canonical: the method, the URL with its parameters sorted, and the body with its keys sorted, less
all credentials. Records and bundles are filed under its hash, so a change to `Request.key` orphans them.
"""

from __future__ import annotations

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from numbers import Number
from typing import Any
from urllib.parse import SplitResult, unquote, unquote_plus, urlsplit

from blake3 import blake3

from ligase.errors import UsageError
from ligase.fetch import secrets as secrecy
from ligase.fetch.secrets import HIDDEN, in_json, in_url
from ligase.kinds.datasets import Dataset

Secrets = Mapping[str, str | None] | Collection[str] | None

_PORTS = {"https": 443, "http": 80}
_FORM = "application/x-www-form-urlencoded"
_INCIDENTAL = ("user-agent", "from", "referer", "date", "accept-encoding", "x-request-id", "x-correlation-id")
_CALLER = ("tool", "email")  # how NCBI asks its callers to name themselves
_NCBI = "eutils.ncbi.nlm.nih.gov"
KEY_LENGTH = 16

_lent: dict[tuple[tuple[str, str, int], str], str] = {}
"""By host, what each `{name}` stands for that Ligase chose to hide in a reply, so that its links can be followed."""


@dataclass(frozen=True)
class Request:
    method: str
    shown: str
    """The canonical URL."""
    sent: str
    """The canonical body."""
    key: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    data: bytes | None = field(repr=False)
    secrets: Mapping[str, str] = field(repr=False)
    """Their names, by value."""
    doubtful: Mapping[str, str] = field(repr=False)
    echoes: Mapping[str, str] = field(repr=False)
    """What to call each secret, and each parameter that is long enough to be one, if the reply repeats it."""
    lacking: tuple[str, ...] = ()
    """Secrets that it has a place for, and no value. It can be replayed, and not sent."""
    anonymous: bool = True
    """It has no credentials, and no place for any."""


def origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or _PORTS.get(parts.scheme, 0)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def objection(url: str) -> str | None:
    """Why a URL may not be asked for. It does not quote the URL, which may hold a secret."""
    try:
        scheme, host, _ = origin(url)
    except ValueError:
        return "its host or port is malformed"
    if scheme not in _PORTS or not host:
        return "it is not an https:// URL"
    if scheme == "http" and not is_loopback(host):
        return f"http:// is for this machine alone, as anyone on the way could change the answer. Use https://{host}"
    return None


def build(
    url: str,
    params: Mapping[str, object] | None = None,
    body: object = None,
    headers: Mapping[str, str | None] | None = None,
    secrets: Secrets = None,
    account: str | None = None,
) -> Request:
    if not isinstance(account, str | None):
        raise UsageError("account= takes a name of your choosing, as text.")
    if why := objection(url) if isinstance(url, str) else "it is not text":
        raise UsageError(f"cannot ask for that URL: {why}.")
    values, named = _secrets(secrets)
    parts, there = urlsplit(url.strip()), origin(url.strip())
    fields = _headers(headers)
    sorter = _Sorter(values, {*named, *(_CALLER if parts.hostname == _NCBI else ())})
    own = re.sub(r"\{([\w.-]+)\}", lambda m: m[0] if m[1] in values else _lent.get((there, m[1]), m[0]), parts.query)
    query = "&".join(filter(None, [own, *_encoded(params, "params")]))
    payload = _payload(body, fields)

    # The first pass finds the secrets, so that the second can hide each wherever else it stands.
    sorter.query(query, str)
    sorter.body(payload, str)
    selecting = sorted(sorter.headers(fields))
    if parts.username is not None:
        fields.setdefault("authorization", _basic(parts))
        sorter.found(unquote(parts.password or parts.username), "password")
        sorter.headers(fields)
    if strangers := [place for place, name in enumerate(named, 1) if name.lower() not in sorter.seen]:
        raise UsageError(
            f"item {strangers[0]} of secrets= is not the name of a parameter, a header or a field of the body. List "
            'names, or give values as secrets={"name": value}.'
        )
    sorter.within(f"{unquote_plus(sorter.query(query, str))} {_text(sorter.body(payload, str))}")
    echoes = _lend(there, sorter)
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(f":{_PORTS[parts.scheme]}")
    base = f"{parts.scheme}://{host}{parts.path or '/'}"

    def written(doubtful: Callable[[str], str]) -> tuple[str, str]:
        address = secrecy.mask("?".join(filter(None, [base, sorter.query(query, doubtful)])), sorter.secrets)
        return address, secrecy.mask(_text(sorter.body(payload, doubtful), sort=True), sorter.secrets)

    method = "GET" if body is None else "POST"
    identity = ["ligase-request 1", method, *written(str), secrecy.mask(json.dumps(selecting), sorter.secrets)]
    identity += [account] if account else []
    everything = " ".join([base, query, unquote(query), _text(payload), *fields.values()])
    placed = {name for name in values if f"{{{name}}}" in secrecy.mask(everything, sorter.secrets)}
    unplaced = {name: value for name, value in values.items() if name not in placed}
    address = "?".join(filter(None, [base, "&".join(filter(None, [query, *_encoded(unplaced, "secrets")]))]))
    filled = {name: _fill(value, values, str) for name, value in fields.items()}
    if broken := next((name for name, value in filled.items() if not re.fullmatch(r"[\t -~]*", value)), None):
        raise UsageError(f"the header `{broken}` holds a line break, or a character that is not ASCII. Remove it.")
    shown, sent = map(sorter.without_embedded, written(lambda _: HIDDEN))
    return Request(
        method,
        shown,
        sent,
        blake3(json.dumps(identity).encode()).hexdigest(),
        _fill(address, values, in_url),
        filled,
        None if body is None else _data(payload, values),
        sorter.secrets,
        sorter.doubtful,
        echoes,
        tuple(name for name in sorted(placed) if not values[name]),
        not (sorter.secrets or values or named),
    )


class _Form(str):
    """A body that is spelt as a URL's query is."""


class _Sorter:
    """Writes the parts of a request without their secrets, and gathers those."""

    def __init__(self, values: Mapping[str, str | None], named: Collection[str]) -> None:
        self.secrets = {value: name for name, value in values.items() if value}
        self.doubtful: dict[str, str] = {}
        self.seen: set[str] = set()
        self._embedded: dict[str, str] = {}
        self._named = {name.lower() for name in (*values, *named)}

    def found(self, value: str, name: str) -> None:
        if value and name not in _CALLER and not re.search(r"\{[\w-]+\}", value):
            self.secrets.setdefault(value, name)

    def within(self, text: str) -> None:
        """What only looks like a credential, inside another value, may be a search term. So it is doubtful."""
        declared = {*self.secrets, *(f"{{{name}}}" for name in self._named)}
        found = secrecy.embedded(text).items()
        self._embedded = {value: name for value, name in found if declared.isdisjoint([value, value.lower()])}
        self.doubtful |= self._embedded
        secrecy.remember(self._embedded)

    def without_embedded(self, text: str) -> str:
        for value in self._embedded:
            for spelt in secrecy.spellings(value):
                text = text.replace(spelt, HIDDEN)
        return text

    def query(self, text: str, doubtful: Callable[[str], str]) -> str:
        """Sorted by name alone: the order of one name's several values may matter."""
        kept = []
        for piece in filter(None, text.split("&")):
            name, equals, value = re.sub(r"[^;=]+", lambda part: _respelt(part[0]), piece).partition("=")
            if (hidden := self._field(unquote(name), unquote(value), doubtful)) is not None:
                kept.append((name, equals + (HIDDEN if hidden == HIDDEN else value)))
        return "&".join(name + value for name, value in sorted(kept, key=lambda pair: pair[0]))

    def body(self, value: Any, doubtful: Callable[[str], str]) -> Any:
        if isinstance(value, _Form):
            return self.query(value, doubtful)
        if isinstance(value, list):
            return [self.body(item, doubtful) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, item in value.items():
            if not (isinstance(item, str | None) or name.lower() in self._named):
                kept[name] = self.body(item, doubtful)
            elif (hidden := self._field(name, str(item or ""), doubtful)) is not None:
                kept[name] = item and hidden
        return kept

    def headers(self, fields: Mapping[str, str]) -> list[tuple[str, str]]:
        """Those that may choose the answer, as `Accept` does."""
        self.seen.update(fields)
        secret = {name for name in fields if name in self._named or secrecy.is_secret_header(name)}
        for name in secret:
            cookies = re.findall(r"=([^;]+)", fields[name]) if name == "cookie" else ()
            for value in cookies or fields[name].split()[-1:]:  # the word after `Bearer`
                self.found(value, name)
            self.found(_password_in(fields[name]), "password")
        return [pair for pair in fields.items() if pair[0] not in secret and pair[0] not in _INCIDENTAL]

    def _field(self, name: str, value: str, doubtful: Callable[[str], str]) -> str | None:
        """What to write for a named value, if anything."""
        self.seen.add(name.lower())
        if name.lower() in self._named or secrecy.is_sure(name):
            self.found(value, name)
            return None
        if value and secrecy.is_doubtful(name):
            self.doubtful[value] = name
            return doubtful(value)
        return value


def _lend(there: tuple[str, str, int], sorter: _Sorter) -> dict[str, str]:
    long = {value: name for value, name in sorter.doubtful.items() if len(value) >= KEY_LENGTH}
    secrecy.remember(long | sorter.secrets)
    _lent.update({(there, name): in_url(value) for value, name in sorter.secrets.items() if secrecy.is_sure(name)})
    echoes = dict(sorter.secrets)
    for value, name in long.items():
        # Only as a parameter, for elsewhere it may be data. Named by its hash, for two may be in use at once.
        placeholder = f"{re.sub(r'[^A-Za-z0-9]', '', name)}-{blake3(in_url(value).encode()).hexdigest(6)}"
        _lent[there, placeholder] = f"{in_url(name)}={in_url(value)}"
        echoes |= {f"{name}={spelt}": placeholder for spelt in secrecy.spellings(value)}
    return echoes


def _secrets(given: Secrets) -> tuple[dict[str, str | None], list[str]]:
    """The values that were given by name, and the names that were given alone."""
    if isinstance(given, Mapping):
        if all(isinstance(name, str) and isinstance(value, str | None) for name, value in given.items()):
            return {name: value.strip() if value else None for name, value in given.items()}, []
    elif given is None or isinstance(given, str):
        return {}, [given] if given else []
    elif isinstance(given, Collection) and all(isinstance(name, str) for name in given):
        return {}, list(given)
    raise UsageError('secrets= takes {"name": text or None}, or a list of names.')


def _headers(given: Mapping[str, str | None] | None) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise UsageError("headers= takes a dict.")
    fields = {str(name).lower(): str(value).strip() for name, value in (given or {}).items() if value is not None}
    if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in fields):
        raise UsageError("a name in headers= has a character that no header's name may have.")
    return fields


def _password_in(header: str) -> str:
    scheme, _, login = header.partition(" ")
    try:
        return b64decode(login).decode().partition(":")[2] if scheme.lower() == "basic" else ""
    except ValueError:
        return ""


def _basic(parts: SplitResult) -> str:
    return "Basic " + b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()


def _encoded(params: object, argument: str) -> Iterator[str]:
    """A list repeats its name, and `None` is left out."""
    if not isinstance(params, Mapping | None):
        raise UsageError(f"{argument}= takes a dict, not a {type(params).__name__}.")
    for name, value in (params or {}).items():
        many = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        for item in many if isinstance(many, list | tuple) else [many]:
            if not _is_scalar(item):
                raise UsageError(f"`{name}` in {argument}= is a {type(item).__name__}. Give text, a number or a list.")
            if item is not None:
                yield f"{in_url(str(name))}={in_url(str(item).lower() if isinstance(item, bool) else str(item))}"


def _is_scalar(item: object) -> bool:
    """Of an array, a generator or a dataset, `str` gives a description, which a service would take for the value."""
    if isinstance(item, str | Number | None):
        return True
    return not isinstance(item, Iterable | Dataset) and type(item).__str__ is not object.__str__


def _payload(body: object, fields: dict[str, str]) -> Any:
    """Text, a form, or JSON's types. Sets the content's type where none is given."""
    if body is None:
        return ""
    stated = fields.get("content-type", "").lower()
    if isinstance(body, str | bytes):
        text = body if isinstance(body, str) else body.decode(errors="surrogateescape")
        if "json" not in stated and (stated or not _is_json(text)):
            is_form = stated.startswith(_FORM) or (not stated and re.fullmatch(r"[\w.%-]+=\S*", text))
            fields.setdefault("content-type", _FORM if is_form else "text/plain; charset=utf-8")
            return _Form(text) if is_form else text
    elif stated.startswith(_FORM):
        return _Form("&".join(_encoded(body, "body")))
    fields.setdefault("content-type", "application/json")
    try:
        parsed = json.loads(body if isinstance(body, str | bytes) else json.dumps(body, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"body= is not JSON: {error}.") from None
    return parsed if isinstance(parsed, dict | list) else json.dumps(parsed)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _data(payload: Any, values: Mapping[str, str | None]) -> bytes:
    spell = in_url if isinstance(payload, _Form) else str if isinstance(payload, str) else in_json
    return _fill(_text(payload), values, spell).encode(errors="surrogateescape")


def _text(payload: Any, *, sort: bool = False) -> str:
    return payload if isinstance(payload, str) else json.dumps(payload, sort_keys=sort, separators=(",", ":"))


def _fill(text: str, values: Mapping[str, str | None], spell: Callable[[str], str]) -> str:
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", spell(value or ""))
    return text


def _respelt(text: str) -> str:
    return in_url(unquote_plus(text, errors="surrogateescape"))
