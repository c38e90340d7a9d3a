"""Whether the app's memory, processes, open files and temporary files stay flat over many takes.

Run as `egotwin bench --only soak --takes N`. Eight clients ask for short takes, and cancel a third.
"""

import os
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from egotwin_demo.bench.interfaces import running_app
from egotwin_demo.bench.meter import resident_gb
from egotwin_demo.bench.workloads import Workloads
from egotwin_demo.evaluation.report import Figure, Table

CLIENTS, LOOKS = 8, 5
ACTIONS = ("walk forward", "turn around", "wave", "look up", "jump", "sit down")


def soak(takes: int) -> Table:
    outcomes, counting, table = (
        Counter[str](),
        threading.Lock(),
        Table(f"{takes} takes from {CLIENTS} clients", []),
    )
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(CLIENTS) as pool:
        inputs, temporary, history = Workloads(Path(root), None), Path(root, "temporary"), Path(root, "takes")
        temporary.mkdir()
        os.environ["TMPDIR"] = str(temporary)  # for the app alone: this process has chosen its own by now
        with running_app(history) as (app, address, _):

            def ask(number: int) -> None:
                rng, client = Random(number), Client(address, verbose=False, download_files=Path(root, "got"))
                with counting:
                    photo = inputs.photo(rng.uniform(4, 12))
                options = {
                    "prompt": f"{rng.choice(ACTIONS)} {number}",
                    "seconds": 1,
                    "size": rng.choice((240, 360)),
                }
                job = client.submit(options, image=handle_file(photo), api_name="/generate")
                if rng.random() < 1 / 3:
                    time.sleep(rng.uniform(0.5, 16))
                    client.predict(api_name="/cancel")
                try:
                    client.predict(job.result()["take"], "take.zip", api_name="/download")
                    outcomes["made"] += 1
                except AppError as error:
                    outcomes[str(error)] += 1
                client.close()

            each = takes // LOOKS
            for look in range(LOOKS):
                list(pool.map(ask, range(look * each, (look + 1) * each)))
                files = [path for path in temporary.rglob("*") if path.is_file()]
                table.rows[f"after {(look + 1) * each}"] = {
                    "Memory, GB": Figure(resident_gb(app)),
                    "Processes": str(1 + len(app.children(recursive=True))),
                    "Threads": str(app.num_threads()),
                    "Open files": str(app.num_fds()),
                    "Temporary MB": Figure(sum(path.stat().st_size for path in files) / 1e6),
                    "Unfinished folders": str(len(list(history.glob(".egotwin-*")))),
                }
        table.notes += [
            f"{dict(outcomes)}; {len(list(temporary.rglob('*')))} temporary files after it stopped."
        ]
    return table
