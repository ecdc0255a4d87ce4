"""The package, unpacked somewhere new, and the libraries as other projects take them."""

import os
import re
import shlex
import shutil

import pytest

from harness import BUILD, ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a build with sanitizers is not installed")
CONSUMER = ROOT / "tests/install/consumer"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    return next(folder.glob("*.deb"))


@pytest.fixture(scope="module")
def prefix(package):
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def commands_of(prefix):
    return re.findall(r"^  (?!stackclew)(\w+) ", run(prefix / "bin/stackclew", "--help").stdout, re.MULTILINE)


def test_it_depends_on_its_libraries_and_takes_no_other_packages_files(package, prefix):
    assert "libzstd1" in run("dpkg-deb", "--field", package, "Depends").stdout
    files = [str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()]
    assert [name for name in files if "stackclew" not in name] == []
    assert "share/doc/stackclew/copyright" in files


def test_lintian_finds_only_that_no_maintainer_has_an_address(package):
    found = run("lintian", "--allow-root", package, status=None).stdout
    assert set(re.findall(r"^[EW]: stackclew: (\S+)", found, re.MULTILINE)) <= {"malformed-contact"}


def test_it_records_and_writes_a_page_without_the_checkout(prefix, tmp_path):
    run("gcc", "-O2", ROOT / "examples/workload.c", "-o", tmp_path / "workload")
    script = f"""
        mount -t tmpfs none {shlex.quote(str(ROOT))}
        stackclew record -q -- ./workload
        stackclew export trace.nettrace --format html -o page.html
        stackclew report trace.nettrace
    """
    alone = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    path = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert "workload!" in run(*alone, "sh", "-ec", script, cwd=tmp_path, env=path).stdout
    assert "WebAssembly" in (tmp_path / "page.html").read_text()


def test_each_manual_page_has_the_options_of_the_help(prefix):
    assert len(commands_of(prefix)) == len(list(prefix.glob("share/man/man1/stackclew-*.1.gz")))
    for command in commands_of(prefix):
        page = run("man", "--warnings", "-l", prefix / f"share/man/man1/stackclew-{command}.1.gz")
        usage = run(prefix / "bin/stackclew", command, "--usage").stdout
        assert page.stderr == "" and "EXAMPLES" in page.stdout
        missing = set(re.findall(r"\[(--[\w-]+)", usage)) - set(re.findall(r"--[\w-]+", page.stdout))
        assert missing == set()
    assert "merge-threads" in run("man", "-l", prefix / "share/man/man1/stackclew-report.1.gz").stdout


def complete_at_a_prompt(shell, setup, line, **options):
    """Types the line, a tab and Enter. zsh's module for terminals serves for bash too."""
    script = r"""
        zmodload zsh/zpty; zpty shell $0
        zpty -w shell "$1; stackclew() { echo \"got:\$*:\"end; }"
        zpty -w shell "$2"$'\t'
        zpty -r shell text '*:end*'; echo ${${text##*got:}%:end*}
    """
    return run("zsh", "-fc", script, shell, setup, line, **options).stdout


def complete_in_bash(prefix, line, **options):
    setup = f"XDG_DATA_DIRS={prefix}/share; HISTFILE=; . /usr/share/bash-completion/bash_completion"
    return complete_at_a_prompt("bash --norc -i", setup, line, **options)


def complete_in_zsh(prefix, line, **options):
    setup = f"fpath=({prefix}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD"
    return complete_at_a_prompt("zsh -fi", setup, line, **options)


def complete_in_fish(prefix, line, **options):
    script = "set fish_complete_path $argv[1]; complete -C $argv[2]"
    path = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    folder = prefix / "share/fish/vendor_completions.d"
    return run("fish", "--no-config", "-c", script, folder, line, env=path, **options).stdout


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
@pytest.mark.parametrize(
    "line, meant",
    [
        ("rep", "report"),
        ("report --inc-p", "--inc-pats"),
        ("report tr", "trace.nettrace"),
        ("report --view tre", "tree"),
        ("export -f spe", "speedscope"),
        ("report --preset=my", "--preset=my-code"),
        ("record -F 99 -- sha512s", "sha512sum"),
    ],
)
def test_a_shell_completes(prefix, tmp_path, complete, line, meant):
    (tmp_path / "trace.nettrace").touch()
    assert meant in complete(prefix, f"stackclew {line}", cwd=tmp_path).split()


def assert_consumers_work(folder, **options):
    for program in folder.glob("uses_library*"):
        assert run(program, **options).stdout == "stack cut\n"
    for program in folder.glob("uses_runtime*"):
        assert run(program, **options).stdout == "caught by stackclew\n"
    assert list(folder.glob("uses_library*")) and list(folder.glob("uses_runtime*"))


def test_programs_build_with_pkg_config(prefix, tmp_path):
    libraries = next(prefix.rglob("libstackclew.so.0")).parent
    paths = {**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "LD_LIBRARY_PATH": str(libraries)}
    for compiler, source, name in ("gcc", "uses_library.c", "stackclew"), (
        "g++",
        "uses_runtime.cc",
        "stackclew-unwind",
    ):
        flags = run("pkg-config", "--cflags", "--libs", name, env=paths).stdout.split()
        run(compiler, "-Wl,--as-needed", CONSUMER / source, *flags, "-o", tmp_path / source.partition(".")[0])
    assert_consumers_work(tmp_path, env=paths)


def build_consumer(folder, *options):
    run("cmake", "-S", CONSUMER, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder, timeout=600)
    assert_consumers_work(folder)


def test_cmake_finds_the_installed_libraries(prefix, tmp_path):
    build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_cmake_fetches_the_libraries_by_url_and_needs_no_package_also_with_lto(tmp_path):
    repository = tmp_path / "stackclew.git"
    run("git", "init", "--bare", "--initial-branch=main", repository)
    git = ["git", f"--git-dir={repository}", "--work-tree=.", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "add", "CMakeLists.txt", "cmake", "include", "packaging", "src", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "-m", "the files as they are now", cwd=ROOT)
    options = ["-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]
    build_consumer(tmp_path / "build", f"-DSTACKCLEW_URL={repository.as_uri()}", *options)


def test_the_libraries_configure_with_a_c_compiler_alone(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in "cc", "as", "ld", "ar", "ranlib", "objcopy", "make", "uname":
        (tools / name).symlink_to(shutil.which(name))
    nothing_else = ["-DCLEW_TOOLS=OFF", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    run(shutil.which("cmake"), "-S", ROOT, "-B", tmp_path / "build", *nothing_else, env={"PATH": str(tools)})


def test_another_distribution_is_told_of_each_package_that_the_build_needs(tmp_path):
    for name in "dirname", "cat", "sort", "sed", "comm", "cut", "xargs", "echo":
        (tmp_path / name).symlink_to(shutil.which(name))
    told = run(ROOT / "scripts/setup", "build", env={"PATH": str(tmp_path)}).stderr
    rows = re.findall(r"^\| ([^|]*) \| `([^|`]*)` \|$", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    listed = {package for project, packages in rows if project in told for package in packages.split()}
    lines = "".join(path.read_text() for path in ROOT.glob("scripts/packages/build*")).split()
    assert listed == {line.partition(":")[0] for line in lines}
