"""Each scenario prints what it measured, and returns whether the daemon kept its promise."""

import argparse
import asyncio
import io
import itertools
import json
import os
import re
import statistics
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from bench.http.servers import Server
from bench.load.client import Client, post

MEBIBYTE = 1 << 20
SLACK = 64 * 10**6  # What the daemon may hold beyond its budget.
SCREEN = Path("samples/screen.png").read_bytes()


def png(samples: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(samples).save(file, "PNG")
    return file.getvalue()


def form(path: str, *parts: tuple[str, bytes]) -> bytes:
    head = '--cut-7f3a9c\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'
    body = b"".join((head % name).encode() + content + b"\r\n" for name, content in parts)
    return post(path, body + b"--cut-7f3a9c--\r\n", "multipart/form-data; boundary=cut-7f3a9c")


def match(query: str, width: int, height: int, side: int, templates: int = 1) -> bytes:
    """A short body that takes long, so that sending it costs the load generator little."""
    y, x = np.mgrid[:height, :width]
    image = ((x // 16 * 37 + y // 16 * 101) % 251).astype(np.uint8)
    template = ("template", png(image[40 : 40 + side, 40 : 40 + side]))
    return form(f"/v1/match?{query}", ("image", png(image)), *[template] * templates)


def peak_bytes(server: Server) -> int:
    status = Path(f"/proc/{server.process_ids[0]}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def descriptors(server: Server) -> int:
    return len(os.listdir(f"/proc/{server.process_ids[0]}/fd"))


def check_memory(server: Server, idle: int, options: argparse.Namespace) -> bool:
    """On a GPU, what the idle daemon holds is the CUDA runtime's."""
    runtime = idle if b'"backend":"cuda"' in server.send("/v1/info")[0] else 0
    peak, budget = peak_bytes(server) - runtime, options.memory * MEBIBYTE
    print(f"  peak resident memory {peak / 1e6:.0f} MB; budget {budget / 1e6:.0f} MB")
    return bool(peak <= budget + SLACK)


async def overload(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """Ten times the capacity, at a fixed rate whatever the replies."""
    request, idle = match("method=zsad", 1920, 1080, options.side), server.resident_bytes()
    right = await client.expect(request)
    finished: list[float] = []
    waits: dict[str, list[float]] = {"right": [], "refused": [], "wrong": []}

    async def send() -> None:
        start = time.monotonic()
        answer = await client.send(request)
        is_right = (answer.status, answer.body) == (200, right)
        kind = "right" if is_right else "refused" if answer.is_clean_refusal else "wrong"
        waits[kind].append(time.monotonic() - start)
        finished.extend([time.monotonic()] * is_right)

    def goodput(start: float) -> float:
        """Over the last three quarters of a run, when the queues have filled."""
        seconds: float = options.seconds
        return sum(start + seconds / 4 <= at < start + seconds for at in finished) / seconds * 4 / 3

    async def capacity() -> float:
        start = time.monotonic()

        async def keep_sending() -> None:
            while time.monotonic() < start + options.seconds:
                await send()

        await asyncio.gather(*(keep_sending() for _ in range(4 * len(os.sched_getaffinity(0)))))
        return goodput(start)

    spent = server.processor_seconds()
    before = await capacity()
    cost = (server.processor_seconds() - spent) / len(finished)
    waits, spent = {kind: [] for kind in waits}, server.processor_seconds()
    start, tasks = time.monotonic(), []
    for index in range(int(10 * before * options.seconds)):
        if (early := start + index / (10 * before) - time.monotonic()) > 0 or index % 32 == 0:
            await asyncio.sleep(max(early, 0))
        tasks.append(asyncio.create_task(send()))
    offered = len(tasks) / (time.monotonic() - start)
    await asyncio.gather(*tasks)
    loaded = goodput(start)
    loaded_cost = (server.processor_seconds() - spent) / len(waits["right"])
    print(f"  CPU ms for each right answer: {cost * 1e3:.1f}, overloaded {loaded_cost * 1e3:.1f}")
    for kind, seconds in waits.items():
        print(f"  {kind}: {len(seconds)}, the slowest in {max(seconds, default=0):.1f} s")
    has_wrong, peak = bool(waits["wrong"]), max(before, await capacity())
    print(
        f"  peak {peak:.1f}/s; sent {offered:.0f}/s; goodput {loaded:.1f}/s ({loaded / peak:.0%})"
    )
    return check_memory(server, idle, options) and not has_wrong and loaded >= 0.9 * peak


async def memory(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """Large bodies, pixels and replies from many clients, which need many times the budget."""
    idle, flat = server.resident_bytes(), png(np.zeros((4000, 4000), np.uint8))
    requests = [
        post("/v1/stats?width=4000&height=4000", bytes(16 * 10**6)),
        post("/v1/minmax?max_locations=500000", flat),
        form("/v1/histogram", *[("image", flat)] * 8),
        match("output=npy", 1920, 1080, 16),
        post("/v1/stats", SCREEN),
    ]
    right = [await client.expect(request) for request in requests]
    counts: Counter[str] = Counter()
    end = time.monotonic() + options.seconds

    async def keep_sending(index: int) -> None:
        while time.monotonic() < end:
            index = (index + 1) % len(requests)
            answer = await client.send(requests[index])
            is_right = answer.body == right[index]
            counts["right" if is_right else "refused" if answer.is_clean_refusal else "wrong"] += 1

    await asyncio.gather(*map(keep_sending, range(100)))
    print(f"  {dict(counts)}")
    return check_memory(server, idle, options) and not counts["wrong"]


async def connections(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """10,000 connections open at once, and then a request on each."""
    request, idle = post("/v1/minmax?width=8&height=8", bytes(range(64))), server.resident_bytes()
    right, clients = await client.expect(request), [Client(client.port) for _ in range(10000)]
    for one in clients:
        one.idle.append(await one.connect())
    await client.expect(request)
    print(
        f"  {descriptors(server)} descriptors and {server.resident_bytes() / 1e6:.0f} MB when open"
    )
    answered = sum([await one.expect(request) == right for one in clients])
    print(f"  {answered} answered; {sum(len(one.idle) for one in clients)} kept alive")
    for one in clients:
        one.close()
    return check_memory(server, idle, options) and answered == len(clients)


async def soak(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """Mixed requests, of which some store an image or start a job, are bad, or are abandoned."""
    small = png((np.arange(48 * 64).reshape(48, 64) % 251).astype(np.uint8))
    large = post("/v1/stats?width=512&height=512", bytes(512 * 512))
    common = [
        (post("/v1/minmax?width=8&height=8", bytes(range(64))), 200),
        (post("/v1/analyze", small), 200),
        (form("/v1/compare", ("image", small), ("image", b"junk"), ("reference", small)), 200),
        (post("/v1/stats", small[:-30]), 422),
        (post("/v1/stats", b"GIF89a"), 415),
        (post("/v1/histogram?bin=4", small), 400),
        (post("/v1/stats", b'{"image": [', "application/json"), 400),
        (post("/nowhere"), 404),
    ]
    job = post("/v1/stats", small).replace(b"Host:", b"Prefer: respond-async\r\nHost:")
    kept = [(post("/v1/images?ttl=0.5", small), 201), (job, 202)]  # Each reply has a new id.
    mix = common * 6 + kept + [(large, 200), (match("", 128, 96, 16), 200)]
    right = {request: await client.expect(request, status) for request, status in mix}
    abandoned = [large[:100000], mix[-1][0], b"POST /v1/min"]
    counts: Counter[str] = Counter()

    async def keep_sending(numbers: "itertools.islice[int]") -> None:
        for number in numbers:
            turn, index = divmod(number, len(mix) + 1)
            if index == len(mix):
                await client.abandon(abandoned[turn % len(abandoned)])
                counts["abandoned"] += 1
            else:
                request, status = mix[index]
                answer = await client.send(request)
                is_right = answer.status == status and (
                    mix[index] in kept or answer.body == right[request]
                )
                counts["right" if is_right else "wrong"] += 1

    resident, open_files, numbers = [], [], itertools.count()
    for _ in range(10):
        tenth = itertools.islice(numbers, options.requests // 10)
        await asyncio.gather(*(keep_sending(tenth) for _ in range(16)))
        client.close()
        await asyncio.sleep(1.5)
        resident.append(round(server.resident_bytes() / 1e6, 1))
        open_files.append(descriptors(server))
    print(f"  {dict(counts)}\n  MB after each tenth: {resident}\n  descriptors: {open_files}")
    is_flat = max(resident[5:]) <= max(resident[:5]) + 4 and open_files[-1] <= open_files[0]
    return is_flat and not counts["wrong"]


async def fairness(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """A small request's latency, alone and beside a heavy match. The target is for a GPU."""
    small = post("/v1/minmax?width=256&height=256", bytes(range(256)) * 256)
    is_gpu = b'"backend":"cuda"' in server.send("/v1/info")[0]

    async def p99(label: str) -> float:
        times, end = [], time.monotonic() + options.seconds / 4
        while (start := time.monotonic()) < end:
            await client.expect(small)
            times.append((time.monotonic() - start) * 1e3)
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        print(f"  {label}: median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms, of {len(times)}")
        return cuts[98]

    async def keep_matching(heavy: bytes) -> None:
        while True:
            await client.expect(heavy)

    await p99("alone")
    worst = 0.0
    for method in "zncc", "zsad":
        heavy = match(f"method={method}", 3840, 2160, 128, templates=100)
        beside = asyncio.create_task(keep_matching(heavy))
        await asyncio.sleep(0.2)
        worst = max(worst, await p99(f"beside 100 templates of 128x128 in 4K, {method}"))
        if not beside.cancel():
            raise SystemExit("The heavy match failed.")
        await asyncio.sleep(0.3)
    return worst < 5 or not is_gpu


async def stored(server: Server, client: Client, options: argparse.Namespace) -> bool:
    """100 MB of stored images, asked about at random. Try it with a smaller --device-memory."""
    rng, expected = np.random.default_rng(1), {}

    async def store(samples: np.ndarray) -> str:
        path = f"/v1/images?width={samples.shape[1]}&height={samples.shape[0]}&channels=3"
        return str(
            json.loads(await client.expect(post(path, samples.tobytes()), 201))["results"][0]["id"]
        )

    for index in range(33):
        image = rng.integers(0, 256, (1000, 1000, 3), np.uint8)
        template = image[9:41, index : index + 32]
        ids = f"image_id={await store(image)}&template_id={await store(template)}"
        expected[post(f"/v1/analyze?ops=stats,match&{ids}")] = [*image.sum((0, 1)), index, 9, 1]
    requests, counts = list(expected), Counter[str]()
    end = time.monotonic() + options.seconds / 4

    async def keep_sending() -> None:
        while time.monotonic() < end:
            request = requests[rng.integers(len(requests))]
            (result,) = json.loads(await client.expect(request))["results"]
            best = result["match"][0]["best"]
            found = [*(one["sum"] for one in result["stats"]), best["x"], best["y"], best["score"]]
            counts["right" if found == expected[request] else "wrong"] += 1

    await asyncio.gather(*(keep_sending() for _ in range(16)))
    page = server.send("/metrics")[0].decode()
    print(
        f"  {dict(counts)}",
        *re.findall(r"(?m)^pixgauge_(?:memory|images).*device.*", page),
        sep="\n  ",
    )
    return not counts["wrong"]


SCENARIOS = {one.__name__: one for one in (overload, memory, connections, soak, fairness, stored)}
