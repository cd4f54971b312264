"""Models and reports are saved in one step, which respects the file that was there."""

import os
import signal
from contextlib import contextmanager

import pytest

import weald

resource = pytest.importorskip("resource", reason="needs modes, owners and links")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
NOBODY = 65534


@pytest.fixture(params=["model", "report"])
def save(request):
    if request.param == "report":
        return weald.Report("<p>" * 100).save
    return weald.DecisionTreeRegressor().fit([[1], [2]], [1, 2]).save


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old").write_text("old")
    return path


@contextmanager
def files_of_at_most(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_failed_write_leaves_the_old_file(save, old):
    with pytest.raises(OSError, match="too large"), files_of_at_most(20):
        save(old)
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_a_read_only_file_is_refused(save, old):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        save(old)
    assert old.read_text() == "old"


@as_root
def test_the_owner_and_the_mode_are_kept(save, old):
    os.chown(old, NOBODY, NOBODY)
    old.chmod(0o640)
    save(old)
    new = old.stat()
    assert (new.st_uid, new.st_gid, new.st_mode & 0o777) == (NOBODY, NOBODY, 0o640)
    assert old.read_bytes() != b"old"


@as_root
@pytest.mark.parametrize("mode", [0o644, 0o666])
def test_another_owners_file_is_not_taken_over(save, old, mode, monkeypatch):
    old.chmod(mode)
    old.parent.chmod(0o777)
    monkeypatch.chdir(old.parent)
    os.seteuid(NOBODY)
    try:
        with pytest.raises(PermissionError):
            save("old")
    finally:
        os.seteuid(0)
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_links_to_a_file_that_is_yet_to_be_made_stay_links(save, tmp_path):
    (tmp_path / "versions").mkdir()
    (tmp_path / "versions" / "latest").symlink_to("1")
    (link := tmp_path / "current").symlink_to("versions/latest")
    save(link)
    assert link.is_symlink()
    assert (tmp_path / "versions" / "1").read_bytes() == link.read_bytes()


def test_a_loop_of_links_is_refused(save, tmp_path):
    (link := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        save(link)
