"""What clang printed for the lessons' programs, so that they run without a compiler.

Each lesson has a folder of its own. A file there holds one job and its output, and is named by
a hash of the job. So an edited program, or other flags, are simply not found. `make notebooks`
writes the files.
"""

import gzip
import json
import os
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from ukernel.records import record

FOLDER = Path(__file__).parent / "stored"
# If this variable names a folder, every job is run afresh and written there.
RECORDING = "UKERNEL_RECORD_CLANG"


@record
class Job:
    arguments: tuple[str, ...]
    text: str
    name: str

    @property
    def file_name(self) -> str:
        return sha256(json.dumps(asdict(self)).encode()).hexdigest()[:20] + ".json.gz"


@record
class Output:
    succeeded: bool
    # Standard output and standard error.
    printed: str
    messages: str


def answer(job: Job, run: Callable[[Job], Output]) -> Output:
    if folder := os.environ.get(RECORDING):
        output = run(job)
        write(Path(folder), job, output)
        return output
    return _recall(job, run)


@lru_cache(maxsize=32)
def _recall(job: Job, run: Callable[[Job], Output]) -> Output:
    path = next(FOLDER.glob(f"*/{job.file_name}"), None)
    return read(path)[1] if path else run(job)


def read(path: Path) -> tuple[Job, Output]:
    job, output = json.loads(gzip.decompress(path.read_bytes()))
    return Job(tuple(job["arguments"]), job["text"], job["name"]), Output(**output)


def write(folder: Path, job: Job, output: Output) -> None:
    data = json.dumps([asdict(job), asdict(output)]).encode()
    # With no time in it, a file changes only if its contents do.
    (folder / job.file_name).write_bytes(gzip.compress(data, mtime=0))
