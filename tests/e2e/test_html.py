"""The HTML report, opened in headless Chromium. WAYSTATION_SCREENSHOTS=FOLDER keeps pictures."""

import copy
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from browser import CHROMIUM, Browser
from harness import PROGRAMS, WORKLOADS, Compiler, Waystation, line_of

TRANSPOSE = WORKLOADS / "transpose.cu"
MOST_BYTES = 10_000_000
MARKUP = "</script><img src=x onerror=window.ran=1><!--<script> & \"' \u2028 é"


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory: pytest.TempPathFactory, nvcc: Compiler) -> Path:
    """A folder with profile.json and page.html, of the three transposes."""
    waystation = Waystation(tmp_path_factory.mktemp("transpose"))
    options = ["--gpu", "h100", "--cache-control", "all", "--html", "page.html"]
    waystation.profile(*options, nvcc(TRANSPOSE, arch="sm_90"), 0.06)
    return waystation.folder


def load(recorded: Path) -> Any:
    return json.loads((recorded / "profile.json").read_text())


def page_of(waystation: Waystation, profile: Any) -> Path:
    (waystation.folder / "edited.json").write_text(json.dumps(profile))
    waystation("report", "edited.json", "--html", "page.html")
    return waystation.folder / "page.html"


def go_to(browser: Browser, name: str) -> None:
    browser.click("aside a", name)
    browser.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done)))")


def scrub(browser: Browser, section: str, position: int) -> None:
    browser.each(
        f"{section} input", f"(node.value = {position}, node.dispatchEvent(new Event('input')))"
    )


def assert_sound(browser: Browser) -> None:
    assert browser.errors == []
    assert not re.search(
        r"NaN|undefined|Infinity|\[object|\bnull\b", browser.each("main", "node.innerHTML")[0]
    )
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1360), ("dark", 1360), ("light", 400)])
def test_every_page_draws_offline(
    browser: Browser, recorded: Path, scheme: str, width: int
) -> None:
    browser.open(recorded / "page.html", scheme, width)
    names = browser.texts("aside a")
    assert len(names) == 6
    for index, name in enumerate(names):
        go_to(browser, name)
        assert name.startswith(browser.texts("h1")[0])
        assert_sound(browser)
        if folder := os.environ.get("WAYSTATION_SCREENSHOTS"):
            browser.screenshot(Path(folder) / f"{scheme}-{width}-{index}.png")
    assert len(browser.requests) == 1

    def is_dark() -> bool:
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    assert is_dark() == (scheme == "dark")
    browser.click("aside button", "Light" if scheme == "dark" else "Dark")
    assert is_dark() != (scheme == "dark")


def test_the_timeline_zooms_and_leads_to_a_launch(
    browser: Browser, waystation: Waystation, nvcc: Compiler
) -> None:
    profile = waystation.profile("--html", "page.html", nvcc("timeline.cu"))
    browser.open(waystation.folder / "page.html")
    go_to(browser, "Timeline")
    assert {"Thread 1", "Stream 1", "Stream 2", "DRAM", "L2"} <= set(browser.texts(".owner"))
    assert 'all "of" <it>' in browser.texts(".bar")
    if folder := os.environ.get("WAYSTATION_SCREENSHOTS"):
        browser.screenshot(Path(folder) / "timeline.png")

    def width() -> float:
        return float(browser.each(".bar[aria-current=true]", "parseFloat(node.style.width)")[0])

    browser.evaluate("[...document.querySelectorAll('.bar[title=scale]')].at(-1).click()")
    assert browser.texts(".chosen h3") == [f"Launch {len(profile['launches']) - 2}: scale"]
    whole = width()
    browser.click("main button", "Zoom in")
    assert width() == pytest.approx(2 * whole, rel=0.01)
    browser.click("main button", "Whole run")
    assert width() == whole
    assert_sound(browser)
    browser.click("a.open")
    browser.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done)))")
    assert browser.texts("h1") == ["scale"]


def test_the_path_shows_the_profiles_figures(browser: Browser, recorded: Path) -> None:
    counts = load(recorded)["launches"][0]["counts"]
    browser.open(recorded / "page.html")
    go_to(browser, "transpose_naive")
    assert browser.texts("h2") == [
        "Memory path",
        "Advice",
        "Compute",
        "Source",
        "Allocations",
        "Replay",
        "One L2 set",
    ]
    keys = ["global_load", "global_store", "l2_read", "l2_write", "dram_read", "dram_write"]
    for key, text in zip(keys, browser.texts(".flow b"), strict=True):
        value, unit = text.split()
        shown = float(value) * {"B": 1, "kB": 1e3, "MB": 1e6}[unit]
        assert shown == pytest.approx(32 * counts.get(f"{key}_sectors", 0), rel=0.05)
    assert browser.texts(".stop .figure")[0] == f"{counts['instructions']:,}"
    assert len(browser.texts(".stop.limit .badge")) == 1


def test_a_launch_shows_ncus_sections(browser: Browser, recorded: Path) -> None:
    launches = load(recorded)["launches"]
    browser.open(recorded / "page.html")
    go_to(browser, "Launches")
    assert len(browser.texts(".launches tbody tr")) == len(launches)
    browser.click(".launches tbody tr", "transpose_conflicted")
    assert browser.texts(".chosen h2") == ["Launch 1: transpose_conflicted_tile"]
    assert f"Executed Instructions{launches[1]['counts']['instructions']:,} inst" in browser.texts(
        ".sections tr"
    )


def test_the_roofline_has_its_points_under_its_roofs(
    browser: Browser, waystation: Waystation, nvcc: Compiler
) -> None:
    options = ["--with", "sm.count=8", "-k", "product_patches", "--html", "page.html"]
    waystation("run", *options, nvcc("advice_series.cu"))
    browser.open(waystation.folder / "page.html")
    heights = browser.each(".roofline circle", "node.cy.baseVal.value")
    roofs = browser.each(".roofline .roof", "node.getBBox().y")
    assert len(heights) == len(roofs) == 2
    assert min(heights) > max(roofs)
    assert "FP32 16.8 MFLOP" in browser.texts(".reach dd")
    assert_sound(browser)


def test_a_diff_is_drawn(browser: Browser, waystation: Waystation, recorded: Path) -> None:
    profile = load(recorded)
    profile["launches"][0]["cycles"] *= 2
    profile["kernels"][0]["name"] += MARKUP
    (waystation.folder / "new.json").write_text(json.dumps(profile))
    files = [recorded / "profile.json", "new.json"]
    printed = waystation("diff", "--fail-above", "time=5", "--html", "diff.html", *files, status=1)
    assert "FAILED" in printed.stdout
    browser.open(waystation.folder / "diff.html")
    assert browser.texts("h2")[-1] == "FAILED: a limit was passed"
    assert "+100.0%" in browser.texts("td.rose")
    assert browser.each(".times i", "node.style.width")[:2] == ["50%", "100%"]
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 0]
    assert_sound(browser)
    assert "input" in waystation("diff", "--html", "new.json", *files, status=2).stderr


def test_a_line_shows_its_lanes_and_journey(browser: Browser, recorded: Path) -> None:
    browser.open(recorded / "page.html")
    go_to(browser, "transpose_naive")
    assert "32 sectors in 32 lines" in browser.texts(".detail figcaption")[0]
    assert browser.texts(".detail .afterlife li")
    browser.click(".detail .chooser button", "LDG")
    assert "4 sectors in 1 line" in browser.texts(".detail figcaption")[0]
    assert len(browser.texts(".detail .link")) == 32
    assert {"L1", "TLB", "L2", "DRAM", "Total"} <= set(browser.texts(".detail .step > b"))

    go_to(browser, "transpose_conflicted")
    browser.click("button.row", "= in[")
    assert browser.texts(".detail h3") == [line_of(TRANSPOSE, "tile[ty + r][tx] = in[")]
    browser.click(".finding .place")
    assert browser.texts(".detail h3") == [line_of(TRANSPOSE, "= tile[tx][ty + r]")]
    assert len(browser.texts(".detail rect.conflict")) == 31
    assert_sound(browser)


def test_the_replay_plays_and_scrubs(browser: Browser, recorded: Path) -> None:
    planes = load(recorded)["launches"][0]["sections"]["replay"]["planes"]
    browser.open(recorded / "page.html")
    go_to(browser, "transpose_naive")
    assert len(browser.texts(".slices .bar")) == planes["slice_sectors"]["cells"]
    pictures = set()
    for frame in (0, 5, len(planes["sm_sectors"]["frames"]) - 1):
        scrub(browser, "#replay", frame)
        active = sum(map(bool, planes["sm_sectors"]["frames"][frame]))
        assert browser.texts(".sms .live span")[0] == f"{active} of 132 active"
        pictures.add(str(browser.each("#replay path.read", "node.getAttribute('d')")))
    assert len(pictures) == 3

    browser.click("#replay .primary", "Play")
    browser.evaluate("""new Promise((done) => setInterval(
        () => document.querySelector("#replay input").value > 0 && done(), 20))""")
    browser.click("#replay .primary", "Pause")
    assert_sound(browser)


def test_the_example_with_and_without_the_dirty_rule(browser: Browser, recorded: Path) -> None:
    browser.open(recorded / "page.html")
    go_to(browser, "How L2 writes back")
    bursts = [text.split(": ")[1] for text in browser.texts(".board .hint")]
    assert bursts == ["16 in all, at most 8 at once.", "16 in all, at most 16 at once."]
    for access, states in [
        (16, ["8 dirty, 0 in the FIFO", "16 dirty, 0 in the FIFO"]),
        (17, ["8 dirty, 0 in the FIFO", "0 dirty, 15 in the FIFO"]),
        (48, ["0 dirty, 0 in the FIFO", "0 dirty, 0 in the FIFO"]),
    ]:
        scrub(browser, "#example", access - 1)
        assert browser.texts(".board .live") == states


def test_a_journey_is_drawn_as_it_is_printed(browser: Browser, waystation: Waystation) -> None:
    options = ["--store", "--stride", 8, "--after", "l2-set-loads:32", "--html", "page.html"]
    printed = " ".join(waystation("explain", *options).stdout.split())
    browser.open(waystation.folder / "page.html")
    rows = browser.each(".step:not(.head)", "[...node.children].map((cell) => cell.textContent)")
    assert len(rows) == 7
    for station, _, _, waiting, service in rows:
        assert re.search(rf"{station} \S+ {waiting} {service} ", printed)
    moments = browser.each(
        ".afterlife li", "[...node.children].map((cell) => cell.textContent).join(' ')"
    )
    assert " ".join(moments) in printed
    browser.click(".journey .chooser button", "2")
    assert "still in L2" in browser.texts(".afterlife li")[-1]
    assert_sound(browser)


def test_stale_reads_lead_the_advice(
    browser: Browser, waystation: Waystation, nvcc: Compiler
) -> None:
    options = ["--check", "visibility", "-k", "poll_with_block_fence", "--html", "page.html"]
    waystation("run", *options, nvcc(PROGRAMS / "message_passing.cu"), status=1)
    browser.open(waystation.folder / "page.html")
    assert browser.texts(".finding .badge")[0] == "Hangs on a GPU"
    assert_sound(browser)


def test_checks_have_a_page_though_nothing_was_timed(
    browser: Browser, waystation: Waystation, nvcc: Compiler
) -> None:
    program = nvcc("planted_bugs.cu", "-g", "-gencode=arch=compute_90,code=[sm_90,compute_90]")
    options = ["--check", "all", "-c", 0, "-k", "no_barrier", "--html", "page.html"]
    waystation("run", *options, program, "bugs", status=1)
    browser.open(waystation.folder / "page.html")
    assert browser.texts(".finding .badge") == ["racecheck, 128 times"]
    assert browser.texts(".finding h3")[0].startswith("Race in shared memory at planted_bugs.cu:")
    assert_sound(browser)


def test_names_and_source_stay_text(
    browser: Browser, waystation: Waystation, recorded: Path
) -> None:
    profile = load(recorded)
    profile["command"] = MARKUP
    for kernel in profile["kernels"]:
        kernel["symbol"] = kernel["name"] = MARKUP + kernel["symbol"]
        for site in kernel["sites"]:
            site["sass"] += MARKUP
        for buffer in kernel["buffers"]:
            buffer["name"] = MARKUP
    for source in profile["sources"]:
        source["lines"] = [[number, MARKUP] for number, _ in source["lines"]]
    browser.open(page_of(waystation, profile))
    for selector in [
        "h1",
        ".about",
        "aside .name",
        ".row code",
        ".instruction",
        "td code",
        ".finding p",
    ]:
        assert MARKUP[:40] in browser.texts(selector)[0]
    assert browser.evaluate("[window.ran, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]
    assert_sound(browser)


def test_any_run_fits_in_ten_megabytes(
    browser: Browser, waystation: Waystation, recorded: Path
) -> None:
    profile = load(recorded)
    kernel, launch = profile["kernels"][1], profile["launches"][1]
    profile["kernels"] = [kernel | {"symbol": f"k{i}{'<' * 900}"} for i in range(300)]
    profile["launches"] = [copy.copy(launch) | {"kernel": i} for i in range(300)]
    for later in profile["launches"][30:]:
        del later["sections"]
    page = page_of(waystation, profile)
    assert MOST_BYTES / 2 < page.stat().st_size < MOST_BYTES
    browser.open(page)
    assert "Replay" in browser.texts("h2")
    shown = len(browser.texts("aside .name"))
    assert browser.texts("aside .hint") == [f"and {300 - shown} shorter kernels"]
    go_to(browser, "k29<")
    assert "left out, to keep this file small" in browser.texts("main > .hint")[0]
    assert_sound(browser)


def test_a_profile_without_recordings_says_how_to_get_them(
    browser: Browser, waystation: Waystation, recorded: Path
) -> None:
    profile = load(recorded)
    for launch in profile["launches"]:
        del launch["sections"]
    browser.open(page_of(waystation, profile))
    assert browser.texts("h2") == ["Memory path", "Advice", "Compute", "Source", "Allocations"]
    assert "Run with --analyze" in browser.texts("main > .hint")[0]
    assert_sound(browser)
