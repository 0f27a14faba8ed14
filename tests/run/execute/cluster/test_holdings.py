import multiprocessing
import os
import threading

import pytest
from blake3 import blake3

from ligase.run.execute.cluster import holdings
from ligase.run.execute.cluster.holdings import Holdings
from ligase.run.execute.cluster.order import Cargo
from ligase.store.errors import StoreError
from ligase.store.shared import tier


def gather(held, text, enclosed=True):
    name = blake3(text).hexdigest()
    cargo = {"/elsewhere": Cargo(name, "stamp", "x", by_hand=True)}
    found = held.gather(cargo, {name: text} if enclosed else {})
    return found["/elsewhere"].path if found else None


def test_what_a_step_has_damaged_is_not_given_to_the_next(tmp_path):
    held = Holdings(str(tmp_path), None, b"")
    path = gather(held, b"right")
    assert gather(held, b"right", enclosed=False) == path
    os.chmod(path, 0o644)
    with open(path, "wb") as file:
        file.write(b"wrong!")
    assert gather(held, b"right", enclosed=False) is None


def test_a_full_disk_costs_only_what_no_step_is_using(tmp_path, monkeypatch):
    held = Holdings(str(tmp_path), None, b"")
    idle = gather(held, b"idle")
    held.let_go()
    in_use = gather(held, b"in use")
    monkeypatch.setattr(holdings.Holdings, "_has_room", lambda _: False)
    other = multiprocessing.get_context("fork").Process(
        target=lambda: gather(Holdings(str(tmp_path), None, b""), b"new")
    )
    other.start()
    other.join()
    assert (other.exitcode, os.path.exists(idle), os.path.exists(in_use)) == (0, False, True)


def test_a_short_outage_of_the_store_is_sat_out_and_a_long_one_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(tier, "RETRY_SECONDS", 0)
    (tmp_path / "made").write_bytes(b"made")
    name, store = blake3(b"made").hexdigest(), tier.Shared(f"{tmp_path}/mount/store")
    with monkeypatch.context() as impatient, pytest.raises(StoreError, match="could not be reached"):
        impatient.setattr(holdings, "_PATIENCE", 0.1)
        holdings.send(store, name, f"{tmp_path}/made")
    threading.Timer(0.3, (tmp_path / "mount").mkdir).start()
    holdings.send(store, name, f"{tmp_path}/made")
    assert store.has(name)
