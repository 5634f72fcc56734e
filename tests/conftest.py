import os
import secrets
from dataclasses import replace

import pytest
import sqlalchemy as sa
from hypothesis import settings as hypothesis_settings

from crossfind.library import Library
from crossfind.settings import Settings
from tests import fakes
from tests.commands import Commands
from tests.support import environment

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

# Ray reads these on import: loopback only.
os.environ.update(RAY_ENABLE_AUTO_CONNECT="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

POSTGRES = os.environ.get("TEST_POSTGRES_URL")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CROSSFIND_") and name != "CROSSFIND_CACHE"]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def postgres_url():
    """A new, empty database."""
    if not POSTGRES:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("TEST_POSTGRES_URL names no PostgreSQL server")
    server = sa.make_url(POSTGRES).set(drivername="postgresql+psycopg")
    engine, name = (
        sa.create_engine(server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool),
        f"test_{secrets.token_hex(6)}",
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    yield server.set(database=name).render_as_string(hide_password=False)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite_settings(tmp_path, cache):
    return Settings(
        home=tmp_path / "home", cache=cache, model="fake", device="cpu", ocr=False, transcripts=False, reranker="none"
    )


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def settings(request, sqlite_settings):
    if request.param == "sqlite":
        return sqlite_settings
    return replace(sqlite_settings, database_url=request.getfixturevalue("postgres_url"))


@pytest.fixture
def library(settings):
    with Library(settings, fakes.load) as opened:
        yield opened


@pytest.fixture
def cf(settings, monkeypatch, capsys):
    """The command line, in this process."""
    for name, value in environment(settings).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(os, "nice", lambda _: 0)
    return Commands(settings, capsys)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"
