"""Nothing private gets in, and what is stored is for its owner only."""

import json
import signal
import subprocess
import time
from email.message import EmailMessage

import httpx
import pytest

from tests.making import private_key, put
from tests.support import FAKE, environment, serving


@pytest.fixture
def settings(sqlite_settings):
    return sqlite_settings


BODY = private_key().splitlines()[1]
BY_NAME = [
    "id_rsa",
    "keys/id_ed25519_work",
    "server.pem",
    "credentials.json",
    "prod.env",
    "Prod.ENV.bak",
    "secrets.yaml",
]
BY_CONTENT = {
    "notes.txt": f"DB_PASSWORD, and the key:\n\n{private_key()}",
    "windows.txt": f"DB_PASSWORD\n{private_key('OPENSSH ')}".replace("\n", "\r\n").encode("utf-16"),
    "robot.json": json.dumps({"note": "DB_PASSWORD", "private_key": private_key("")}),
    "late.log": "all is well\n" * 100_000 + f"DB_PASSWORD {private_key('EC ')}",
}
HARMLESS = {
    "id_rsa.pub": "DB_PASSWORD is not in here",
    "environment.txt": "Set DB_PASSWORD first.",
    "trade secrets.txt": "DB_PASSWORD",
    "guide.md": "DB_PASSWORD: a key starts with -----BEGIN RSA PRIVATE KEY----- and must be kept safe.",
}


def test_secrets_are_skipped_with_the_reason(cf, folder):
    cf.ok("ingest", put(folder, {name: f"DB_PASSWORD=hunter{name}" for name in BY_NAME} | BY_CONTENT | HARMLESS))
    assert cf.showing("DB_PASSWORD") == sorted(f"shop/{name}" for name in HARMLESS)
    reasons = {problem["path"]: problem["reason"] for problem in cf.status()["problems"]}
    assert reasons.keys() == {f"shop/{name}" for name in (*BY_NAME, *BY_CONTENT)}
    assert all("secret" in reason for reason in reasons.values())
    assert (b"hunter" in cf.stored(), BODY.encode() in cf.stored()) == (False, False)


def test_a_secret_is_skipped_when_named_or_linked_to(cf, folder, tmp_path):
    put(tmp_path, {"shop/prod.env": "DB_PASSWORD", "alone/.env": "DB_PASSWORD"})
    (folder / "e.txt").symlink_to("prod.env")
    cf.ok("ingest", folder, tmp_path / "alone/.env")
    assert (cf.showing("DB_PASSWORD"), cf.status()["files"]["skipped"]) == ([], 3)


def test_a_negation_lets_in_only_what_it_means_and_only_while_it_stands(cf, folder):
    files = {
        "prod.env": "DB_PASSWORD=hunter",
        "credentials.json": '"DB_PASSWORD"',
        "notes.txt": BY_CONTENT["notes.txt"],
    }
    cf.ok("ingest", put(folder, files | {".crossfindignore": "*\n!*.json\n!*.txt\n!prod.*\n"}))
    assert cf.showing("DB_PASSWORD") == []
    cf.ok("ingest", put(folder, {".crossfindignore": "!prod.env\n!/notes.txt\n"}))
    assert cf.showing("DB_PASSWORD") == ["shop/notes.txt", "shop/prod.env"]
    cf.ok("ingest", put(folder, {".crossfindignore": ""}))
    assert (cf.showing("DB_PASSWORD"), b"hunter" in cf.stored()) == ([], False)


def test_a_document_loses_its_keys_and_keeps_the_rest(cf, folder):
    message = EmailMessage()
    message.set_content(f"The flywheel controller's key:\n\n{private_key()}\nMind the gasket.")
    message.add_attachment(b"DB_PASSWORD=hunter", "application", "octet-stream", filename="prod.env")
    cf.ok("ingest", put(folder, {"a.eml": bytes(message)}))
    assert cf.showing("gasket") == ["shop/a.eml"]
    assert (b"hunter" in cf.stored(), BODY.encode() in cf.stored()) == (False, False)
    assert "prod.env inside it was left out" in cf.status()["warnings"][0]["reason"]


@pytest.mark.slow
def test_no_secret_is_served_even_before_the_next_scan(cf, folder):
    put(folder, {"id_rsa": private_key(), ".env": "hunter", "a.txt": "flywheel", "b.txt": "gasket", "c.txt": "valve"})
    cf.ok("ingest", folder)
    with serving(cf.settings) as url:
        ids = {file["path"]: file["id"] for file in httpx.get(f"{url}/v1/files").json()["files"]}
        httpx.post(f"{url}/v1/ingest/pause")
        put(folder, {"a.txt": private_key(), "c.txt": "valve, edited"})
        (folder / "b.txt").unlink()
        (folder / "b.txt").symlink_to(".env")
        statuses = {path: httpx.get(f"{url}/v1/files/{id_}/content").status_code for path, id_ in ids.items()}
        assert statuses == {"shop/id_rsa": 404, "shop/a.txt": 404, "shop/b.txt": 404, "shop/c.txt": 200}
        refusal = httpx.post(f"{url}/v1/records", json={"records": [{"a": "b"}, {"key": private_key()}]})
        assert (refusal.status_code, "record 2" in refusal.text) == (400, True)


def test_the_home_is_for_its_owner_only(cf, folder, tmp_path):
    def open_to_others():
        return [path.name for path in (cf.home, *cf.home.rglob("*")) if path.stat().st_mode & 0o077]

    cf.home.mkdir(mode=0o755)
    cf.ok("ingest", put(folder, {"a.txt": "flywheel"}))
    cf.ok("backup", tmp_path / "a.zip")
    assert (open_to_others(), (tmp_path / "a.zip").stat().st_mode & 0o077) == ([], 0)
    for path in (cf.home, *cf.home.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    cf.ok("status")
    assert open_to_others() == []


def test_a_home_that_is_everybodys_folder_stays_open(cf, folder):
    put(cf.home, {"theirs.txt": "not ours"}).chmod(0o1777)
    cf.ok("ingest", put(folder, {"a.txt": "flywheel"}))
    modes = [(cf.home / name).stat().st_mode & 0o077 for name in (".", "theirs.txt", "keywords.db")]
    assert modes == [0o077, 0o044, 0]


@pytest.mark.slow
@pytest.mark.parametrize("killed", ["backup", "restore"])
def test_a_killed_backup_or_restore_leaves_nothing_for_long(cf, folder, tmp_path, killed):
    def copies():
        found = (path for place in (cf.home, target.parent) for path in place.rglob("*") if path.is_file())
        return [path for path in found if path.parent != cf.home and b"zanzibar" in path.read_bytes()[: 2**21]]

    cf.ok("ingest", put(folder, {"private.txt": "zanzibar", "a.txt": "flywheel"}))
    put(cf.home, {"uploads/case/large.bin": bytes(300 * 2**20)})
    cf.ok("backup", whole := tmp_path / "whole.zip")
    (target := tmp_path / "backups" / "a.zip").parent.mkdir()
    arguments = ["backup", target] if killed == "backup" else ["restore", whole, "--replace"]
    with subprocess.Popen([*FAKE, *arguments], env=environment(cf.settings)) as process:
        while process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            if copies():
                process.kill()
            process.send_signal(signal.SIGCONT)
            time.sleep(0.02)
    assert (process.returncode, bool(copies())) == (-signal.SIGKILL, True)
    cf.ok("remove", "shop/private.txt")
    assert (copies(), list(target.parent.iterdir()), b"zanzibar" in cf.stored()) == ([], [], False)
