"""Tell files that hold keys and passwords, by their usual names and by a private key's header."""

import fnmatch
import re
from collections.abc import Iterable

VERSION = 1  # raise it with any rule that is added, and existing libraries are screened again

_DATA = "json yaml yml toml ini cfg conf properties xml csv".split()
_ANY_START = ("", "*[-_. ]")
_NAMES = [
    *"ssh_host_*_key *.pem *.key *.ppk *.p8 *.p12 *.pfx *.jks *.keystore *.keytab *.kdbx *.ovpn".split(),
    *"*.env .env.* *.env.local *.envrc *.tfstate *.tfvars *.tfvars.json *.secret *.secrets *.kubeconfig".split(),
    *"kubeconfig credentials secrets shadow .git-credentials .npmrc .pypirc wp-config.php _netrc pgpass.conf".split(),
    *(f"{start}{name}" for start in ("", "*.") for name in ("netrc", "pgpass", "htpasswd")),
    *(f"{start}credentials.{suffix}" for start in _ANY_START for suffix in (*_DATA, "txt")),
    *(f"{start}secrets.{suffix}" for start in _ANY_START for suffix in _DATA),
    *(f"{start}passwords.{suffix}" for start in _ANY_START for suffix in (*_DATA, "xlsx", "xls", "ods")),
    *"passwords.txt password.txt secrets.txt token.json logins.json *accesskeys.csv rootkey.csv".split(),
    *"client_secret*.json service[-_]account*.json serviceaccount*.json".split(),
]
_NAME = re.compile("|".join([r"id_(?:rsa|dsa|ecdsa|ed25519)[^.]*(?:\.txt)?\Z", *map(fnmatch.translate, _NAMES)]))
_COPY = re.compile(r"(?: \(\d+\)|(?: -)? copy)(?=\.|$)|\.(?:bak|backup|old|orig|save)$|(?<=\.(?:env|pem))\.txt$")

KEY_MARKS = ("PRIVATE KEY", "PuTTY-User-Key-File", "AGE-SECRET-KEY")
_HEADER = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_BREAK = r"(?:\\[rn]|[\r\n])"  # escaped, as in JSON, or real
# A header with something under it. A guide that only names the header holds no key.
_KEY = (
    rf"{_HEADER}[ \t]{{0,8}}(?:{_BREAK}(?:{_BREAK}|[\s>#\"'+]){{0,200}}[A-Za-z0-9+/]{{3}}|[A-Za-z0-9+/]{{20}})"
    r"|PuTTY-User-Key-File-\d: |AGE-SECRET-KEY-1[0-9A-Z]{20}"
)
_KEY_IN_BYTES = re.compile(_KEY.encode())
_KEY_BODY = re.compile(rf"({_HEADER})(?:[^-]|-(?!---)){{40,20000}}+(?=----|$)")
_OVERLAP = 1_024

BY_NAME = "is named like a file of keys or passwords"
BY_CONTENT = "holds a private key"


def is_secret_name(name: str) -> bool:
    """In any letter case, and as a copy or backup too."""
    return bool(_NAME.match(_COPY.sub("", name.lower())))


def holds_key(blocks: Iterable[bytes]) -> bool:
    """Whether a text, in any usual encoding, has a private key anywhere in it."""
    tail = b""
    for block in blocks:
        text = tail + block.replace(b"\0", b"")  # UTF-16 and UTF-32 pad ASCII with these
        if any(mark.encode() in text for mark in KEY_MARKS) and _KEY_IN_BYTES.search(text):
            return True
        tail = text[-_OVERLAP:]
    return False


def without_keys(text: str) -> str:
    """For documents, where one pasted key is no reason to lose the rest."""
    if KEY_MARKS[0] not in text:
        return text
    return _KEY_BODY.sub(lambda found: f"{found[1]}\n…\n" if holds_key([found[0].encode()]) else found[0], text)
