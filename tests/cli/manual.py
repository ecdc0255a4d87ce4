"""The commands that the manual and the help show, and which of them a test may run."""

import re
from dataclasses import dataclass

from harness import ROOT, stackclew

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = sorted(path.stem for path in (ROOT / "src/cli/commands").glob("*.c"))

# Each reason with the commands that it excuses. Any other command is run, or else fails the tests.
EXCEPTIONS = {
    "it runs these tests": r"^make test\b",
    "it changes the machine": r"^make setup|^sudo (apt|make install|ldconfig|useradd|install|systemctl)\b",
    "tests/install builds and uses the same": r"^make( deb)?$|^cmake -B build/libraries",
    "the cross builds of CI do the same": r"^make cross|^cmake .*--toolchain",
    "it needs a program that Debian does not package": r"\bdotnet\b|flamegraph\.pl",
}
WHOLE_MACHINE = "it records the whole machine"
# A command runs only if each part of it starts with one of these.
HARMLESS = (
    r"(sudo |LD_\w+=\S+ )*((build/)?stackclew|cc|gcc|g\+\+|perf|\./\w+|make demo|grep|ldd|readelf|zstd)( |$)"
)


@dataclass(frozen=True)
class Example:
    """Commands that are typed one after another, in one folder."""

    place: str
    commands: tuple


def blocks(page, language):
    for found in re.finditer(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        line = found.string.count("\n", 0, found.start()) + 1
        yield f"{page.name}:{line}", found[1]


def commands_in(text):
    if text.startswith("$ "):
        text = "\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE))
    lines = re.findall(r".*<<EOF\n(?s:.*?)\nEOF|.+", text.replace("\\\n", " "))
    return tuple(filter(None, (re.sub(r"(^|\s+)#.*", "", line).strip() for line in lines)))


def examples():
    for page in PAGES:
        for place, text in blocks(page, "sh|console"):
            yield Example(place, commands_in(text))
    for words in [[], *([name] for name in COMMANDS)]:
        text = stackclew(*words, "--help").stdout.partition("\nExamples:\n")[2].partition("\n\n")[0]
        for number, command in enumerate(commands_in(text), 1):
            yield Example("-".join([*words, "help", str(number)]), (command,))


def parts_of(command):
    """The programs of a pipeline or list, each with its arguments, and with quoted text emptied."""
    return re.split(r"\s*(?:\|\|?|&&|;|& )\s*", re.sub(r"'[^']*'", "''", command))


def records_the_whole_machine(command):
    for part in parts_of(command):
        if found := re.search(r"\b(?:stackclew|perf) (?:record|top)\b(.*)", part):
            options, _, launched = found[1].partition(" -- ")
            if re.search(r" (-\w*[aCG]\w*\b|--al|--cg)", options):
                return True
            if not launched.strip() and not re.search(r" (--pid|-p) 4711\b", options):
                return True
    return False


def excuse_for(command):
    if records_the_whole_machine(command):
        return WHOLE_MACHINE
    return next((reason for reason, pattern in EXCEPTIONS.items() if re.search(pattern, command)), None)


def is_harmless(command):
    return all(re.match(HARMLESS, part) for part in parts_of(command))
