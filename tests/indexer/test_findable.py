"""Seeded sequences of what users do to their folders, against a plain model of what should then be findable."""

import os
import random
import shutil
import subprocess
from pathlib import Path, PurePosixPath

import pytest

from crossfind.catalog.roots import Root
from crossfind.indexer.sources.rules import Rules
from crossfind.indexer.sources.walk import walk
from crossfind.search.request import Query
from tests.commands import needs
from tests.making import put
from tests.support import restore

FOLDERS = ["", "docs", "docs/hr", "docs/.notes", "shop"]
NAMES = ["a.txt", "b.log", "prod.env"]
LINES = ["hr/", "*.log", "a.txt", "!prod.env"]


class Model:
    """Paths are relative to the top folder. It knows nothing of roots' names, scans or the catalog."""

    def __init__(self):
        self.files, self.ignores = {}, {}  # on disk: a word for each file, and a line for some folders
        self.roots, self.choices, self.home_lines = set(), {}, set()  # in the library

    def root_of(self, path):
        return next((root for root in self.roots if path.is_relative_to(root)), None)

    def add(self, path):
        self.choices[path] = "named"
        if self.root_of(path) is None:
            self.roots = {root for root in self.roots if not root.is_relative_to(path)} | {path}

    def remove(self, path):
        self.roots.discard(path)
        self.choices = {
            own: how for own, how in self.choices.items() if how == "removed" or not own.is_relative_to(path)
        }
        self.choices[path] = "removed"

    def is_listed(self, path):
        if (root := self.root_of(path)) is None:
            return False
        is_in, lines = True, set(self.home_lines)
        for step in [*reversed(path.parents), path]:
            if step != root and step.is_relative_to(root):
                if {f"{step.name}/", step.name, f"*{step.suffix}"} & lines:
                    return False
                is_in = self.choices.get(step) == "named" or (
                    is_in and step not in self.choices and step.name[0] != "."
                )
            if step in self.ignores and step.is_relative_to(root):
                lines.add(self.ignores[step])
        return "admitted" if is_in and "!prod.env" in lines else is_in

    def findable(self):
        listed = {path: how for path in self.files if (how := self.is_listed(path))}
        return {
            (path, self.files[path]) for path, how in listed.items() if path.name != "prod.env" or how == "admitted"
        }


class Steps:
    def __init__(self, library, scratch, seed):
        self.library, self.scratch, self.top = library, scratch, scratch / "top"
        self.model, self.chance, self.saved = Model(), random.Random(seed), None
        for folder in FOLDERS:
            (self.top / folder).mkdir(parents=True, exist_ok=True)
            self.write(PurePosixPath(folder, "a.txt"))

    def some_folder(self):
        return PurePosixPath(self.chance.choice(FOLDERS))

    def some_file(self):
        return self.some_folder() / self.chance.choice(NAMES)

    def write(self, path=None):
        path = path or self.some_file()
        self.model.files[path] = "".join(self.chance.choices("bcdfghjklm", k=10))
        put(self.top, {path: self.model.files[path]})

    def delete(self):
        if self.model.files.pop(path := self.some_file(), None):
            (self.top / path).unlink()

    def move(self):
        if (source := self.some_file()) in self.model.files:
            self.model.files[target := self.some_file()] = self.model.files.pop(source)
            (self.top / source).replace(self.top / target)

    def add(self):
        path = self.some_file() if self.chance.random() < 0.3 else self.some_folder()
        if (self.top / path).is_dir() or (path in self.model.files and self.model.root_of(path) is not None):
            self.model.add(path)
            self.library.add_folder(self.top / path)

    def remove(self):
        path = self.chance.choice([self.some_file, self.some_folder])()
        is_listed = any(own.is_relative_to(path) and self.model.is_listed(own) for own in self.model.files)
        if path in self.model.roots or (is_listed and self.model.root_of(path) is not None):
            self.model.remove(path)
            self.library.remove(self.library.library_path(str(self.top / path)))

    def ignore(self):
        self.model.ignores[folder := self.some_folder()] = self.chance.choice([*LINES, "", ""])
        put(self.top / folder, {".crossfindignore": self.model.ignores[folder]})

    def ignore_everywhere(self):
        self.model.home_lines = set(self.chance.sample(LINES[:2], self.chance.randint(0, 1)))
        put(self.library.settings.home, {"ignore": "\n".join(self.model.home_lines)})

    def relocate(self):
        moved = self.top.rename(self.top.with_name(f"{self.top.name}x"))
        for root in self.library.roots():
            self.library.relocate(root.name, moved / root.location.relative_to(self.top))
        self.top, self.saved = moved, None
        self.model.choices = {
            path: how for path, how in self.model.choices.items() if self.model.root_of(path) is not None
        }

    def prune(self):
        self.library.prune()

    def back_up(self):
        self.library.backup(file := self.scratch / f"{self.chance.random()}.zip")
        self.saved = file, set(self.model.roots), dict(self.model.choices), self.model.home_lines

    def restore(self):
        if self.saved:
            file, roots, choices, lines = self.saved
            if self.chance.random() < 0.5:
                (self.library.settings.home / "ignore").unlink(missing_ok=True)
                self.model.home_lines = set()
            restore(self.library, file, replace=True)
            self.model.roots, self.model.choices = set(roots), dict(choices)
            self.model.home_lines = self.model.home_lines | lines

    def found(self):
        """Every passage that any search can show, by where its file is."""
        places = {root.name: root.location.relative_to(self.top) for root in self.library.roots()}
        return {
            (PurePosixPath(places[path.partition("/")[0]], path.partition("/")[2]), hit.snippet)
            for hit in self.library.search(Query("anything", limit=100)).hits
            for path in (hit.path, *hit.copies)
        }


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 3))))
def test_what_is_findable_is_what_the_model_says(library, tmp_path, seed):
    steps, done, most = Steps(library, tmp_path, seed), [], 0
    names = "write write delete move add add add remove remove ignore ignore_everywhere relocate prune back_up restore"
    for name in ["add", "back_up", *steps.chance.choices(names.split(), k=30)]:
        done.append(name)
        getattr(steps, name)()
        library.rescan()
        library.ingest()
        assert steps.found() == steps.model.findable(), done
        most = max(most, len(steps.model.findable()))
    assert most


def test_ignore_files_at_any_depth_agree_with_git(sqlite_settings, tmp_path):
    needs(shutil.which("git"), "git")
    folders = ["", "a", "a/b", "a/b/a", "b", "b/[x]"]
    patterns = (
        "a b a/ b/ /a /b/ *.txt x.txt /x.txt a/b a/* a/** **/b **/x.txt b/*.log * */ *.log a/**/y.log **/ **".split()
    )
    top = put(tmp_path / "top", {Path(folder, name): "" for folder in folders for name in ("x.txt", "y.log")})
    subprocess.run(["git", "init", "--quiet", top], check=True)
    chance = random.Random(0)
    for _ in range(300):
        lines = {
            Path(folder, ".crossfindignore"): "\n".join(
                "!" * (chance.random() < 0.4) + pattern
                for pattern in chance.sample(patterns, chance.choice([0, 0, 1, 3]))
            )
            for folder in folders
        }
        listing = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.crossfindignore"]
        theirs = subprocess.run(listing, cwd=put(top, lines), check=True, capture_output=True).stdout.split(b"\0")
        ours = walk(Rules(Root(1, "top", top), sqlite_settings, {})).found
        assert ours.keys() == {name for name in theirs if name.endswith((b".txt", b".log"))}, lines
