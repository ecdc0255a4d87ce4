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
    assert "share/doc/stackclew/NOTICE" in files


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
    assert len(commands_of(prefix)) == len(list(prefix.glob("share/man/man1/stackclew-*.1")))
    for command in commands_of(prefix):
        page = run("man", "--warnings", "-l", prefix / f"share/man/man1/stackclew-{command}.1")
        usage = run(prefix / "bin/stackclew", command, "--usage").stdout
        assert page.stderr == "" and "EXAMPLES" in page.stdout
        missing = set(re.findall(r"\[(--[\w-]+)", usage)) - set(re.findall(r"--[\w-]+", page.stdout))
        assert missing <= {"--usage", "--version"}


def complete_in_bash(prefix, line):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stackclew; echo "${COMPREPLY[@]}"'
    return run("bash", "-c", script, prefix / "share/bash-completion/completions/stackclew", *line.split())


def complete_in_fish(prefix, line):
    script = "source $argv[1]; complete -C $argv[2]"
    return run("fish", "--no-config", "-c", script, next(prefix.rglob("stackclew.fish")), line)


def complete_in_zsh(prefix, line):
    """Only an interactive zsh completes."""
    script = r"""
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "fpath=($0 \$fpath); autoload compinit; compinit -uD"
        zpty -w shell "stackclew() { echo \"got:\$*:\"end; }"
        zpty -w shell "$1"$'\t'
        zpty -r shell text '*:end*'; echo ${${text##*got:}%:end*}
    """
    return run("zsh", "-fc", script, next(prefix.rglob("_stackclew")).parent, line)


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
@pytest.mark.parametrize(
    "line, meant", [("stackclew rep", "report"), ("stackclew report --inc-p", "--inc-pats")]
)
def test_a_shell_completes(prefix, complete, line, meant):
    assert meant in complete(prefix, line).stdout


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


def test_cmake_fetches_the_libraries_and_needs_no_package(tmp_path):
    build_consumer(tmp_path, f"-DSTACKCLEW_SOURCE={ROOT}", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON")


def test_the_libraries_configure_with_a_c_compiler_alone(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in "cc", "as", "ld", "ar", "ranlib", "objcopy", "make", "uname":
        (tools / name).symlink_to(shutil.which(name))
    nothing_else = ["-DCLEW_TOOLS=OFF", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    run(shutil.which("cmake"), "-S", ROOT, "-B", tmp_path / "build", *nothing_else, env={"PATH": str(tools)})
