"""What the commands leave on disk."""

from filelock import FileLock

from support.command import corehours
from support.records import acct, job


def open_to_others(folder):
    return [path.name for path in folder.iterdir() if path.stat().st_mode & 0o077]


def test_a_store_is_private_in_a_folder_that_is_not(tmp_path):
    (data := tmp_path / "data").mkdir(0o755)
    corehours("import", "--cluster", "c1", "-", stdin=acct(job()))
    assert open_to_others(data) == []
    (data / "corehours.duckdb").chmod(0o644)
    corehours("clusters")
    assert open_to_others(data) == []


def test_a_backup_of_a_remote_service_is_private_in_a_folder_that_is_not(tmp_path, embedded):
    (backup := tmp_path / "backup").mkdir(0o755)
    corehours("backup", backup, url=embedded.url, token=embedded.service.local_token)
    assert ((backup / "tokens.parquet").exists(), open_to_others(backup)) == (True, [])


def test_a_backup_removes_what_a_killed_one_left_and_spares_one_at_work(tmp_path):
    backups = tmp_path / "backups"
    for name in ("killed", "busy"):
        (scratch := backups / f".corehours-{name}").mkdir(parents=True)
        (scratch / "runs.parquet").touch()
        (scratch / "unpacking.lock").touch()
    with FileLock(backups / ".corehours-busy" / "unpacking.lock"):
        corehours("backup", backups / "today")
    assert {path.name for path in backups.iterdir()} == {".corehours-busy", "today"}
