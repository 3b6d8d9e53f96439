"""seedctl top and metrics, and odd names in all that seedctl prints."""

import json
import os
import pty
import subprocess
import threading

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import seedd

SEEDCTL = f"{os.environ['SEEDD_BUILD']}/client/cli/seedctl"
ODD = 'a"b\\n\n\x1b[2J\x9b\u202e\u200f} 1\n# 種'
SHOWN = r'a"b\x5cn\x0a\x1b[2J\xc2\x9b\xe2\x80\xae\xe2\x80\x8f} 1\x0a# 種'


def seedctl(*words, expect=0):
    done = subprocess.run([SEEDCTL, *words], capture_output=True, encoding="utf-8")
    assert done.returncode == expect, done.stderr
    return done.stdout


def draw(job, stream, step, size=3):
    generator = job.stream(stream, varies=[])
    generator.seek(step)
    generator.normal_(np.empty(size, np.float32))


@pytest.fixture
def job(job_name):
    with seedd.join(job_name + ODD, seed=987654321) as job:
        draw(job, ODD, 7)
        yield job


def test_metrics_parse_and_keep_a_name_in_its_label(job, job_name):
    text = seedctl("metrics")
    values = {
        sample.name: sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.labels.get("job_name") == job_name + SHOWN
    }
    assert values["seedd_rank_step"] == 7
    assert values["seedd_rank_draws_total"] == values["seedd_rank_up"] == 1
    assert "987654321" not in text
    assert len(json.loads(seedctl("metrics", "--json"))) == text.count("# TYPE")


def test_odd_names_stay_text(job, job_name):
    with seedd.join(job_name, seed=987654321) as other:
        draw(other, ODD, 7, size=4)
    for expect, *words in [
        (0, "top", "--interval=0.01"),
        (0, "show", job_name + ODD),
        (0, "check", job_name + ODD),
        (5, "diff", job_name, job_name + ODD),
    ]:
        text = seedctl(*words, expect=expect)
        assert SHOWN in text
        assert not set(text) & set("\x1b\x9b\u202e\u200f")
        assert json.dumps(ODD)[1:-1].lower() in seedctl("--json", *words, expect=expect).lower()


def test_top_tells_a_busy_rank_from_one_that_has_stopped(job, job_name):
    def frames(*words):
        text = seedctl("top", "--json", "--interval=0.05", *words, job_name + ODD)
        return [json.loads(line)[0]["ranks"][0] for line in text.splitlines()]

    [still] = frames()
    assert (still["rate"], still["step"], still["pid"]) == (0, 7, os.getpid())

    def work():
        while not stop.is_set():
            draw(job, "noise", 8)

    stop = threading.Event()
    worker = threading.Thread(target=work)
    worker.start()
    try:
        first, *_, last = busy = frames("--count=4")
    finally:
        stop.set()
        worker.join()
    assert len(busy) == 4
    assert last["draws"] > first["draws"]
    assert max(frame["rate"] for frame in busy) > 0


def test_top_redraws_only_a_terminal(job):
    ours, theirs = pty.openpty()
    words = ["top", "--count=2", "--interval=0.01"]
    subprocess.run([SEEDCTL, *words], stdout=theirs, check=True)
    screen = b""
    while screen.count(b"\x1b[?7h") < 3:
        screen += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert screen.count(b"\x1b[2J") == 3
    assert seedctl(*words).count("LAST DRAW") == 2
    for wrong in ("--interval=nan", "--interval=1x", "--count=0"):
        seedctl("top", wrong, expect=2)
