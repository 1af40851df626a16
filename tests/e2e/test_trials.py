"""A trial sees its own changes to files, as the program would, and the user's files never do."""

import contextlib
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import HUNG_AFTER_SECONDS, PROGRAMS, WARPLINT, execute, needs_libclang, warplint
from processes import started, wait_until
from test_gpu import MOCK, MOCK_DEVICE, needs_mock

SUPERVISOR = WARPLINT.parent / "lib" / "warplint" / "warplint-sandbox"
WRITER = PROGRAMS / "trials" / "writer.cu"
NOBODY = 65534


def contents(folder):
    """All that a user could tell of the files in a folder."""

    def describe(path):
        status = path.lstat()
        content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        return content, status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_nlink

    return {path: describe(path) for path in [folder, *folder.rglob("*")]}


def populate(folder):
    names = ["results.txt", "log.txt", "state.txt", "linked.txt", "old/deep/a.txt", "kept/a.txt", "kept/deep/b.txt"]
    for name in [*names, "../beside.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n")
    (folder / "twin.txt").hardlink_to(folder / "results.txt")
    (folder / "through-link").symlink_to("linked.txt")
    (folder / "old/deep/a.txt").chmod(0o751)
    with sqlite3.connect(folder / "runs.db") as database:
        database.execute("create table runs (who)")
    database.close()
    return folder


def make_sandbox(folder):
    (folder / "files").mkdir(parents=True)
    (folder / "failure").write_bytes(bytes(4096))
    return [SUPERVISOR, folder, "--"]


def assert_alike(tmp_path, *command, prepare=populate, launcher=()):
    """The command prints in a sandbox what it does outside, and there changes nothing."""
    free, confined = (prepare(tmp_path / name / "mon été") for name in ("free", "confined"))
    before = contents(confined.parent)
    expected = execute(*command, cwd=free).stdout
    actual = execute(*launcher, *make_sandbox(tmp_path / "sandbox"), *command, cwd=confined).stdout
    assert actual.splitlines() == expected.splitlines() and expected
    assert contents(confined.parent) == before


@pytest.fixture(scope="module")
def static_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("static") / "files"
    execute("g++", "-static", "-pthread", PROGRAMS / "trials" / "files.cpp", "-o", program)
    return program


def populate_with_short_names(folder):
    for name in "a", "d/a", "d/d/b", "c/b":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"was {name}")
    (folder / "b").hardlink_to(folder / "d/a")
    (folder / "l").symlink_to("d")
    (folder / "d/l").symlink_to("a")
    return folder


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRIAL_SEEDS", "6"))))
def test_random_changes_look_as_they_would(tmp_path, seed):
    shuffle = PROGRAMS / "trials" / "shuffle_files.py"
    assert_alike(tmp_path, sys.executable, "-S", shuffle, seed, prepare=populate_with_short_names)


CHANGES = r"""set -e
cat results.txt; echo new > results.txt; echo again >> twin.txt; chmod 400 results.txt; cat results.txt
echo new > through-link; ln -sf log.txt through-link; cat linked.txt through-link
echo new >> "$PWD/../beside.txt"; sed -i s/state/next/ state.txt; touch -d 2001-02-03 log.txt; date -r log.txt
cp -a old copied; rm -r old; echo now a file > old
mv kept moved; echo new >> moved/a.txt; tar cf moved.tar moved; rm -r moved/deep; tar xf moved.tar; rm moved.tar
mkdir -p made/inside; cd made/inside; basename "$(/bin/pwd)"; mkfifo pipe; echo piped > pipe & cat pipe; cd ../..
printf '#!/bin/sh\ncat "$(dirname "$0")/../state.txt"' > made/script; chmod +x made/script; made/script
printf '#!/bin/sh -e\necho "$0" "$@"; cd "$(dirname "$0")"; cat state.txt' > s.sh; chmod +x s.sh; ./s.sh a b
cp /bin/readlink made/readlink; test "$(made/readlink /proc/self/exe)" = "$(pwd -P)/made/readlink"
cp /bin/echo made/echo; env -i made/echo copied
temporary=$(mktemp -d); echo passing > "$temporary/a"; cat "$temporary/a"; rm -r "$temporary"
echo lost > /dev/null; echo printed > /dev/stdout; exec 7> seven; echo seven > /dev/fd/7
mkdir closed; echo x > closed/x; chmod 500 closed
find .. -mindepth 1 -printf '%p %y %m\n' | sort; grep -rI '' .. | sort
"""


def test_shell_commands_and_their_children(tmp_path):
    assert_alike(tmp_path, "sh", "-c", CHANGES)


def test_the_same_on_a_kernel_without_landlock(tmp_path, static_program):
    assert_alike(tmp_path, "sh", "-c", f'"$0"; {CHANGES}', static_program, launcher=[static_program])


def test_a_static_program_with_streams_threads_and_raw_calls(tmp_path, static_program):
    assert_alike(tmp_path, static_program)


LIBRARIES = """
import multiprocessing, os, pty, shutil, socket, sqlite3, tempfile
for journal in "delete", "wal":
    database = sqlite3.connect("runs.db")
    database.execute(f"pragma journal_mode = {journal}")
    with database:
        database.execute("insert into runs values (?)", [journal])
    print(sqlite3.connect("runs.db").execute("select * from runs").fetchall())
with multiprocessing.Pool(1) as pool:
    print(pool.map(abs, [-1]))
with tempfile.TemporaryFile() as unnamed:
    print(unnamed.write(b"unnamed"))
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("socket"), server.listen(), client.connect("socket"), client.send(b"hello")
print(server.accept()[0].recv(5), os.isatty(pty.openpty()[1]))
for number in range(700):
    open(f"kept/{number:0100}", "w").close()
print(len(os.listdir("kept")))
shutil.rmtree("kept")
print(sorted(os.listdir()))
"""


def test_sqlite_shared_memory_sockets_and_terminals():
    with tempfile.TemporaryDirectory() as short:  # a socket's path must be
        assert_alike(Path(short), sys.executable, "-S", "-c", LIBRARIES)


def test_a_folder_lists_whole_when_most_of_it_is_removed(tmp_path):
    def prepare(folder):
        folder.mkdir(parents=True)
        for number in range(900):
            (folder / f"{number:0200}").touch()
        return folder

    assert_alike(tmp_path, "sh", "-c", "rm *[1-9] *[1-9]0; touch new; ls", prepare=prepare)


def test_an_ordinary_user_keeps_to_their_permissions():
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o755)
        folder = populate(top / "user" / "project")
        for locked in "log.txt", "kept":
            (folder / locked).chmod(0o555)
        command = make_sandbox(top / "sandbox")
        command[0] = shutil.copy(SUPERVISOR, top)
        as_user = []
        if os.geteuid() == 0:
            execute("chown", "-hR", NOBODY, top)
            as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        before = contents(top / "user")
        script = "for f in state.txt log.txt kept/new old/new; do echo $f > $f && cat $f; done; rm -f kept/a.txt"
        done = execute(*as_user, *command, "sh", "-c", script, cwd=folder, expect=1)
        assert done.stdout == "state.txt\nold/new\n" and done.stderr.count("Permission denied") == 3
        assert contents(top / "user") == before


def test_only_what_is_written_is_copied_and_it_can_be_found(tmp_path):
    folder = populate(tmp_path / "user" / "project")
    script = "cat results.txt old/deep/a.txt; mv kept moved; cat moved/a.txt; echo new >> log.txt"
    execute(*make_sandbox(tmp_path / "sandbox"), "sh", "-c", script, cwd=folder)
    copies = [path for path in (tmp_path / "sandbox" / "files").rglob("*") if path.is_file() and not path.is_symlink()]
    assert copies == [Path(f"{tmp_path}/sandbox/files{folder}/log.txt")]
    assert copies[0].read_text() == "log.txt\nnew\n"


def test_inherited_descriptors_are_private_too(tmp_path):
    folder = populate(tmp_path / "user" / "project")
    before = contents(folder)
    trial = "echo new >&3; echo NEW >&4; cat log.txt state.txt - <&5"
    script = 'exec 3>> log.txt 4<> state.txt 5< results.txt; "$@"; cat <&5'
    done = execute("sh", "-c", script, "sh", *make_sandbox(tmp_path / "sandbox"), "sh", "-c", trial, cwd=folder)
    assert done.stdout.split() == ["log.txt", "new", "NEW", "e.txt", "results.txt", "results.txt"]
    assert contents(folder) == before


class Project:
    def __init__(self, top):
        self.folder = populate(top / "user" / "project")
        self.temporary = top / "temporary"
        self.temporary.mkdir()
        self.options = {"cwd": self.folder, "env": {"TMPDIR": str(self.temporary)}}

    @contextlib.contextmanager
    def start_fix(self, script):
        """Yields once the first trial has changed the files, and has gone on to the script."""
        with started("fix", WRITER, "--", f"touch arrived; {script}", **self.options) as running:
            wait_until(lambda: self.in_sandbox("arrived"))
            yield running

    def in_sandbox(self, name):
        return list(self.temporary.glob(f"*/*/files{self.folder}/{name}"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@needs_libclang
def test_every_trial_of_fix_starts_from_the_users_files(project):
    before = contents(project.folder.parent)
    assert "+    __shared__" in warplint("fix", WRITER, "--", CHANGES, **project.options).stdout
    assert "crashed" in warplint("fix", WRITER, "--", "kill -KILL $PPID", expect=3, **project.options).stderr
    assert contents(project.folder.parent) == before and not list(project.temporary.iterdir())


@needs_libclang
def test_what_another_job_writes_meanwhile_stays(project):
    insert = "import sqlite3; d = sqlite3.connect('runs.db'); d.execute('insert into runs values (0)'); d.commit()"
    script = f'{sys.executable} -c "{insert}"; touch inserted; until [ -e go ]; do sleep 0.1; done'
    with project.start_fix(script) as running:
        wait_until(lambda: project.in_sandbox("inserted"))
        with (project.folder / "log.txt").open("a") as log, sqlite3.connect(project.folder / "runs.db") as database:
            log.write("other job\n")
            database.execute("insert into runs values ('other job')")
        (project.folder / "go").touch()
        assert "+    __shared__" in running.communicate(timeout=HUNG_AFTER_SECONDS)[0]
    assert database.execute("select * from runs").fetchall() == [("other job",)]
    assert (project.folder / "log.txt").read_text() == "log.txt\nother job\n"


@needs_libclang
@pytest.mark.parametrize("send, number", [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGQUIT)])
def test_no_signal_leaves_a_trials_output(project, send, number):
    before = contents(project.folder)
    with project.start_fix("while :; do echo more >> results.txt; done") as running:
        send(running.pid, number)
        running.communicate(timeout=HUNG_AFTER_SECONDS)
    assert contents(project.folder) == before and not list(project.temporary.iterdir())


@needs_libclang
def test_a_file_that_cannot_be_copied_is_named(project):
    with (project.folder / "large.bin").open("wb") as large:
        large.truncate(1 << 31)
    script = 'ulimit -f 1000000; exec "$@"'
    command = [WARPLINT, "fix", WRITER, "--", "echo more >> large.bin; true"]
    done = execute("sh", "-c", script, "sh", *command, expect=2, **project.options)
    assert "large.bin" in done.stderr and "TMPDIR" in done.stderr
    assert (project.folder / "large.bin").stat().st_size == 1 << 31


@needs_mock
def test_tune_leaves_the_files_alone(project):
    before = contents(project.folder)
    project.options["env"] |= {"MOCK_GPU": MOCK_DEVICE, "LD_LIBRARY_PATH": MOCK}
    options = ["--device", MOCK_DEVICE, "--nvcc", "-cudart=shared -DSIDE=64", "--param", "ROWS=4,8", "--budget=600"]
    assert "transpose" in warplint("tune", WRITER, *options, **project.options).stdout
    assert contents(project.folder) == before
