"""The playground, in headless Chromium. Screenshots go to the folder PIXGAUGE_SCREENSHOTS."""

import base64
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkout import run
from harness import PATIENCE, ROOT, Daemon, encode, npy, png, strict_json
from PIL import Image
from playwright.sync_api import expect, sync_playwright

SCREEN, ICON = (Image.open(ROOT / f"samples/{name}.png") for name in ("screen", "icon"))
KEY = "a-key-for-this-test"
SEND_FILE = """([selector, kind, name, text]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(text), (one) => one.charCodeAt(0))], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  const event = kind === "drop" ? new DragEvent(kind, options) : new ClipboardEvent(kind, options);
  document.querySelector(selector).dispatchEvent(event);
}"""

expect.set_options(timeout=PATIENCE * 1000 / 4)


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, daemon, request):
    """Fails its test on a script error, a breach of the page's policy, or a call to elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda call: "//127.0.0.1:" in call.url or faults.append(call.url))
        page.goto(daemon.url)
        yield page
        if folder := os.environ.get("PIXGAUGE_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    assert not faults


def give(page, file, name, kind="drop", onto="#well"):
    page.evaluate(SEND_FILE, [onto, kind, name, base64.b64encode(file).decode()])


def rows(page, table):
    return [row.split("\t") for row in page.locator(f"#{table} tbody tr").all_inner_texts()]


def to_page(page, x, y):
    frame = page.locator("#stage").bounding_box()
    scale = frame["width"] / SCREEN.width
    return frame["x"] + x * scale, frame["y"] + y * scale


def check_place(page, mark, x, y):
    box = mark.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    assert middle == pytest.approx(to_page(page, x, y), abs=1)


def drag(page, left, top, right, bottom):
    page.mouse.move(*to_page(page, right, bottom))
    page.mouse.down()
    page.mouse.move(*to_page(page, left, top), steps=3)
    page.mouse.up()


def take_sample(page):
    page.get_by_role("button", name="Use the sample").click()
    expect(page.locator("#verdict")).to_have_text("3 hits")
    expect(page.locator("#statistics")).to_be_visible()


def test_the_empty_page_names_the_backend(page, daemon):
    expect(page.locator("#backend")).to_contain_text(daemon.backend)


def test_the_sample_is_measured_and_searched(page):
    take_sample(page)
    samples = np.asarray(SCREEN)
    for row, channel in zip(rows(page, "statistics"), samples.transpose(2, 0, 1), strict=True):
        expected = [channel.min(), channel.max(), channel.mean(), channel.std()]
        assert [float(cell) for cell in row[1:5]] == pytest.approx(expected, rel=1e-4)
    expect(page.locator("#histogram path[d]")).to_have_count(3)
    assert [row[1:4] for row in rows(page, "hits")] == [
        ["548", y, "1"] for y in ("176", "280", "332")
    ]
    check_place(page, page.locator("#marks .box").first, 560, 188)
    expect(page.locator("#find .timing")).to_have_text(re.compile("compute .* round trip"))


def test_extremes_follow_the_channel(page):
    take_sample(page)
    page.get_by_label("Blue").check()
    blue = np.asarray(SCREEN)[..., 2]
    y, x = np.unravel_index(blue.argmin(), blue.shape)
    expect(page.locator(".point.min")).to_have_text(f"min {blue.min()}")
    check_place(page, page.locator(".point.min"), x + 0.5, y + 0.5)
    page.locator("#color").get_by_text("Luma").click()
    expect(page.locator("#histogram path[d]")).to_have_count(1)


def test_a_dragged_box_is_the_template(page):
    take_sample(page)
    drag(page, 592, 124, 616, 148)
    expect(page.locator("#verdict")).to_have_text("6 hits")
    assert rows(page, "hits")[0][1:5] == ["592", "124", "1", "0"]
    with page.expect_download() as download:
        page.get_by_text("Save the template").click()
    saved = Image.open(download.value.path()).convert("RGB")
    assert saved.tobytes() == SCREEN.crop((592, 124, 616, 148)).tobytes()
    drag(page, 20, 250, 100, 300)
    expect(page.locator("#find .error")).to_contain_text("template")
    expect(page.locator("#marks .box")).to_have_count(0)


def test_the_heat_map_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    take_sample(page)
    page.get_by_text("Heat map").click()
    expect(page.locator("#heat")).to_be_visible()
    expect(page.locator("#heat")).to_have_attribute("width", str(SCREEN.width - ICON.width + 1))
    check_place(page, page.locator("#heat"), SCREEN.width / 2, SCREEN.height / 2)


def test_a_dropped_template_misses_until_it_is_scaled(page):
    give(page, encode(SCREEN, "PNG"), "pasted.png", "paste")
    give(page, encode(ICON.resize((48, 48)), "PNG"), "large.png", onto="#find")
    expect(page.locator("#verdict")).to_contain_text("No hits")
    page.get_by_label("Scales").fill("0.5,1")
    page.get_by_label("Scales").press("Enter")
    expect(page.locator("#verdict")).to_have_text("3 hits")
    assert rows(page, "hits")[0][5] == "0.5"


def test_a_format_that_browsers_lack_is_shown(page):
    deep = np.asarray(SCREEN.convert("L")).astype(np.uint16) * 16
    give(page, npy(deep), "deep.npy")
    expect(page.locator("#hint")).to_contain_text("drop a u16 template")
    expect(page.locator("#pixels")).to_have_attribute("width", str(SCREEN.width))
    assert rows(page, "statistics")[0][2] == str(deep.max())


def test_a_turned_webp_is_shown_as_it_is_measured(page):
    exif = Image.Exif()
    exif[0x112] = 6
    give(page, encode(SCREEN, "WEBP", exif=exif), "turned.webp")
    expect(page.locator("#image-name")).to_contain_text(f"{SCREEN.height}\u00d7{SCREEN.width}")
    expect(page.locator("#pixels")).to_have_attribute("width", str(SCREEN.height))


def test_an_error_replaces_the_results(page):
    take_sample(page)
    give(page, png(np.asarray(SCREEN))[:5000], "cut.png")
    for card in ("#measure", "#find"):
        expect(page.locator(f"{card} .error")).to_contain_text("cut off")
        expect(page.locator(f"{card} .result")).to_be_hidden()


def test_progress_shows_until_the_reply_or_a_failure(page):
    held = []
    page.route("**/v1/analyze*", lambda route: held.append(route))
    with page.expect_request("**/v1/analyze*"):
        give(page, encode(ICON, "PNG"), "icon.png")
    expect(page.locator("#measure progress")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.locator("#measure .error")).to_contain_text("did not answer")
    expect(page.locator("#measure progress")).to_be_hidden()


def test_a_name_stays_text_in_the_page_and_the_command(page, tmp_path):
    name = '<script>it\'s "$(a)", b;c.png'
    ICON.save(tmp_path / name)
    page.locator("#image-file").set_input_files(tmp_path / name)
    expect(page.locator("#image-name")).to_contain_text(f"{name} · png")
    page.locator("#measure").get_by_role("button", name="Copy").click()
    command = page.evaluate("navigator.clipboard.readText()")
    (result,) = strict_json(run("bash", "-ec", command, cwd=tmp_path).encode())["results"]
    assert result["image"]["width"] == ICON.width


def test_the_key_is_asked_for_and_kept_out_of_the_command(page):
    with Daemon("--api-key", KEY) as guarded:
        page.goto(guarded.url)
        for key, reason in (("wrong", "this tab"), (KEY, "refused")):
            expect(page.locator("#key-reason")).to_contain_text(reason)
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Continue").click()
        take_sample(page)
        command = page.locator("#find code").inner_text()
        assert KEY not in command
        variables = os.environ | {"PIXGAUGE_API_KEY": KEY}
        reply = run("bash", "-ec", command, cwd=ROOT / "samples", env=variables)
        assert len(strict_json(reply.encode())["results"][0]["match"][0]["hits"]) == 3


def test_a_late_refusal_of_a_call_without_the_key_does_not_ask_again(page):
    held = []
    with Daemon("--api-key", KEY) as guarded:
        page.route("**/v1/analyze*", lambda route: held.append(route), times=1)
        page.goto(guarded.url)
        give(page, png(np.asarray(ICON)), "icon.png")
        expect(page.locator("#measure progress")).to_be_visible()
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#backend")).to_be_visible()
        held[0].continue_()
        expect(page.locator("#statistics")).to_be_visible()
        expect(page.locator("#key-dialog")).to_be_hidden()


def test_a_telephone_needs_no_scrolling_sideways(page):
    page.set_viewport_size({"width": 380, "height": 760})
    take_sample(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
