"""The tests need the command edgefeed on PATH. `go test ./python` builds it, installs this package and runs them."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from helpers import Served


@pytest.fixture(scope="session")
def ring(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """50 edges, whose ids are not their nodes' numbers."""
    path = tmp_path_factory.mktemp("data") / "ring.csv"
    path.write_text("".join(f"{10 * i},{10 * ((i + 1) % 50)}\n" for i in range(50)))
    return path


@pytest.fixture(scope="session")
def shop(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """30 edges from 7 users to 30 items, with text ids, one table for the users and two for the items, which have makers."""
    folder = tmp_path_factory.mktemp("shop")
    (folder / "orders.csv").write_text("user,item\n" + "".join(f"é{i % 7},i{i}\n" for i in range(30)), encoding="utf-8")
    (folder / "makers.csv").write_text("maker,item\n" + "".join(f"m{i % 4},i{i}\n" for i in range(30)))
    (folder / "users.csv").write_text("user,town\n" + "".join(f"é{i},t{i % 3}\n" for i in range(7)), encoding="utf-8")
    items = (f"i{i},{'|'.join(f't{i * j % 11}' for j in range(1, 1 + i % 4))},b{i % 5}\n" for i in range(30))
    (folder / "items.csv").write_text("item,tags,brand\n" + "".join(items))
    (folder / "edgefeed.toml").write_text("""
        [[edges]]
        path = "orders.csv"
        source = "user"
        target = "item"
        src = "user"
        dst = "item"
        header = true

        [[edges]]
        path = "makers.csv"
        source = "maker"
        target = "item"
        src = "maker"
        dst = "item"
        header = true

        [[nodes]]
        type = "user"
        path = "users.csv"
        id = "user"
        header = true
        bags = [{name = "town", column = "town"}]

        [[nodes]]
        type = "item"
        path = "items.csv"
        id = "item"
        header = true
        bags = [{name = "tags", column = "tags", separator = "|"}, {name = "brand", column = "brand"}]
    """)
    return folder


@pytest.fixture(scope="session")
def triples(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """40 facts with times, among 20 things with classes and two features."""
    folder = tmp_path_factory.mktemp("triples")
    facts = (f"{i % 20},r{i % 3},{(7 * i + 1 + i // 20) % 20},{i}\n" for i in range(40))
    (folder / "facts.csv").write_text("head,relation,tail,time\n" + "".join(facts))
    (folder / "things.csv").write_text("id,a,b,kind\n" + "".join(f"{i},{i},{-i},k{i % 4}\n" for i in range(20)))
    (folder / "edgefeed.toml").write_text("""
        edges = [{path = "facts.csv", triples = true, time = "time"}]
        nodes = [{path = "things.csv", id = "id", features = ["a", "b"], classes = ["kind"]}]
    """)
    return folder


@pytest.fixture
def served(tmp_path: Path) -> Iterator[Served]:
    served = Served(tmp_path / "feed")
    yield served
    for daemon in served.daemons:
        daemon.kill()
        daemon.wait()
