"""Builds the consumers and the producer, and says how each is started."""

import fcntl
import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILDS = ROOT / "target/fleet"
JVM_PROGRAMS = ("apps", "flink")


@dataclass(frozen=True)
class Programs:
    folder: Path

    def go(self, command: str) -> list[str]:
        return [str(self.folder / "fleet"), command]

    def node(self) -> list[str]:
        return ["node", str(self.folder / "js/consumers.js")]

    def java(self, program: str, scratch: Path) -> list[str]:
        # The sources are on the class path for the file that tells Connect of its connector.
        class_path = f"{self.folder / program}:{HERE / 'java' / program}:{jars(program)}"
        return [
            "java",
            # Consumers that only sleep need neither the optimising compiler nor parallel GC.
            *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
            *("-Xss512k", "-Xms512m", "-Xmx1g"),
            f"-Djava.io.tmpdir={scratch}",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *("-cp", class_path, f"{program}.Main"),
        ]


def jars(program: str) -> str:
    pom = HERE / "java" / program / "pom.xml"
    return subprocess.check_output([ROOT / "tools/jars", pom], text=True).strip() + "/*"


def fingerprint() -> str:
    digest = hashlib.sha256()
    for pattern in "java/*/*.*", "go/*", "js/*.js*":
        for source in sorted(HERE.glob(pattern)):
            digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()[:16]


def programs() -> Programs:
    """Each state of the sources is built in a folder of its own, which spares running fleets."""
    subprocess.run([ROOT / "tools/setup", "--fleet"], check=True)
    folder = BUILDS / fingerprint()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            compile_into(folder)
            (folder / "complete").touch()
    return Programs(folder)


def compile_into(folder: Path) -> None:
    for program in JVM_PROGRAMS:
        javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars(program)]
        javac += ["-sourcepath", str(HERE / "java"), "-d", str(folder / program)]
        subprocess.run([*javac, HERE / "java" / program / "Main.java"], check=True)
    subprocess.run(["go", "build", "-o", folder / "fleet", "."], cwd=HERE / "go", check=True)
    installed = shutil.ignore_patterns("node_modules")
    shutil.copytree(HERE / "js", folder / "js", ignore=installed, dirs_exist_ok=True)
    subprocess.run(["npm", "ci", "--silent", "--omit=dev"], cwd=folder / "js", check=True)


def partwise() -> Path:
    """A release build of this checkout."""
    subprocess.run([ROOT / "tools/setup", "--quick"], check=True)
    subprocess.run(["cargo", "build", "--quiet", "--locked", "--release"], cwd=ROOT, check=True)
    return ROOT / "target/release/partwise"
