"""The page in headless Chromium. Every test also fails on a console message or on any request."""

import itertools
import re
from pathlib import Path

import pytest
from msgspec import structs
from playwright.sync_api import expect
from report.browser import CHROMIUM, VIEWS, new_tab, show
from report.launches import add, chains, floats, module, paths, strided

import warpglass as wg
from warpglass.report import html, matches
from warpglass.report.html import contents
from warpglass.report.results import Group

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH or in $CHROMIUM")

# Opens a view and uses its controls in turn, coming back to it whenever one leads away.
USE_CONTROLS = """async ([view, most]) => {
  const settle = () => new Promise((resolve) => setTimeout(resolve));
  const controls = () => document.querySelectorAll(
    "main :is(button, summary, select, input, canvas, .chip, .list, :is(.rows, .chip) > :nth-child(-n+2))");
  const check = async () => {
    await settle();
    if (!document.querySelector(`main.${view}-view`)) document.getElementById(`tab-${view}`).click();
    while (!document.querySelector(`main.${view}-view`)) await settle();
    const wrong = document.body.firstElementChild.innerHTML.match(/undefined|NaN|null|Infinity|\\[obj/);
    if (wrong) throw new Error(`${view} says: ${wrong[0]}`);
  };
  await check();
  let used = 0;
  for (; used < Math.min(controls().length, most); used++) {
    const control = controls()[used];
    if (control.matches("select, input")) {
      if (control.options) control.selectedIndex = control.options.length - 1;
      else control.value = control.max;
      control.dispatchEvent(new Event(control.options ? "change" : "input"));
    } else {
      const { x, y } = control.getBoundingClientRect();
      control.dispatchEvent(new MouseEvent("click", { bubbles: true, clientX: x + 300, clientY: y + 45 }));
      control.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    }
    await check();
  }
  return used;
}"""


@pytest.fixture(scope="module")
def tab():
    expect.set_options(timeout=30_000)  # Other tests may have every core.
    with new_tab(device_scale_factor=0.25) as tab:  # Painting is most of the cost.
        yield tab


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page from a file."""
    trouble, numbers = [], itertools.count()
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error.stack),
        "dialog": lambda dialog: trouble.append(dialog.dismiss() or dialog.message),
        "request": lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(text, view=None, ready="main"):
        file = tmp_path / f"{next(numbers)}.html"
        file.write_text(text, "utf-8")
        tab.goto(file.as_uri())
        tab.wait_for_selector(ready)
        if view:
            show(tab, view)
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def field(tab, key):
    return tab.locator(f"[data-key={key}]")


def headline(tab):
    return tab.locator("main h2").first


@pytest.mark.parametrize(("gpu", "controls"), [("h100", 40), ("hd5650m", 8), ("mi210", 8)])
def test_the_controls_of_every_view_work(visit, gpu, controls):
    tab = visit(strided(gpu).to_html(beside=paths(gpu)))
    for view in VIEWS:
        show(tab, view)
        assert tab.locator(".empty").count() == 0
        assert tab.evaluate(USE_CONTROLS, [view, controls]) > 0 or view == "limits"


def test_a_radeon_has_its_own_words_and_shows_its_vliw_slots(visit):
    tab = visit(chains("hd5650m").to_html())
    for view in VIEWS[:-1]:
        tab.evaluate(USE_CONTROLS, [view, 0])
        assert not re.search(r"(?i)\b(warp|block|thread|SM)s?\b|shared memory", tab.inner_text("body")), view
    show(tab, "code")
    tab.locator(".list").last.locator(".row", has_text="MULADD").first.click()
    show(tab, "cycles")
    expect(headline(tab)).to_contain_text("of its 5 VLIW slots")
    bundle = tab.locator(".stories .quote", has_text="MULADD").inner_text()
    assert bundle.count("MULADD") == 4
    expect(tab.locator(".stories")).to_contain_text(f"fills {len(bundle.splitlines())} of 5 slots")


def test_a_gtx_460_shows_dual_dispatch_and_a_gtx_470_has_none(visit):
    tab = visit(chains("gtx460").to_html(), "cycles")
    field(tab, "next-pair").click()
    story = tab.locator(".story", has_text="dual dispatch").first
    expect(story.locator(".quote")).to_have_count(2)
    tab = visit(chains("gtx470").to_html(), "cycles")
    expect(tab.locator(".lead")).to_contain_text("Every 2 cycles, each of its 2 schedulers")
    assert field(tab, "next-pair").count() == 0


def test_a_schedulers_rows_are_the_warps_that_it_holds(visit):
    """An SM's second block starts at its second scheduler, so the first has its warps 3 and 7."""
    tab = visit(add(elements=400 * 256, block=256, detail=wg.Window(blocks=[132])).to_html(), "cycles")
    expect(field(tab, "scheduler").locator("option:checked")).to_have_text("Scheduler 1")
    field(tab, "next-issue").click()
    field(tab, "scheduler").select_option(label="Scheduler 0")
    expect(field(tab, "block")).to_have_value("132")
    expect(field(tab, "warp")).to_have_value("3")


def test_it_opens_on_the_verdict_whose_advice_leads_to_its_evidence(visit):
    profile = strided(stride=32, blocks=2000)
    tab = visit(profile.to_html())
    expect(tab.locator(".verdict")).to_contain_text(f"{profile.cycles:,} cycles")
    expect(tab.locator(".advice h3").first).to_contain_text("Bank conflicts")
    field(tab, "advice-0").click()
    expect(headline(tab)).to_contain_text("32 passes where 1 would do")
    expect(tab.locator(".diagram .wire.clash")).to_have_count(31)


def test_the_split_and_the_idle_warp_of_2000_elements(visit):
    tab = visit(add().to_html(), "blocks")
    expect(tab.locator(".chip .sm")).to_have_count(132)
    expect(tab.locator(".chip .wave0")).to_have_count(4)
    expect(tab.locator("button.warp b")).to_have_text([""] * 14 + ["split", "idle"])
    show(tab, "lanes")
    expect(headline(tab)).to_contain_text("Warp 14 of block 3 splits")
    expect(tab.locator(".row.mask", has_text="STG").locator(".lane.gone")).to_have_count(16)


def test_lanes_differ_in_shape_as_well_as_colour(visit):
    tab = visit(paths().to_html(), "lanes")
    tab.locator(".list").press("End")
    store = tab.locator(".row.mask", has_text=re.compile(r"@!?P\d STG"))
    expect(store.locator(".lane.ran")).to_have_count(12)
    expect(store.locator(".lane.off")).to_have_count(12)
    expect(store.locator(".lane.gone")).to_have_count(8)
    expect(tab.locator(".row.mask", has_text="LDG").last.locator(".lane.away")).to_have_count(8)
    shapes = tab.locator(".legend .lane").evaluate_all(
        "(all) => all.map(getComputedStyle).map((style) => style.backgroundImage + style.boxShadow)"
    )
    assert len({re.sub(r"rgba?\(.*?\)", "", shape) for shape in shapes}) == 5


def test_the_views_share_one_selection(visit):
    tab = visit(strided().to_html(), "blocks")
    tab.locator(".chip .sm").nth(1).click()
    field(tab, "warp-1").click()
    show(tab, "code")
    tab.locator("#source-0 ~ .row", has_text="out[blockIdx.x").click()
    show(tab, "memory")
    expect(tab.locator("main h3")).to_contain_text("kernels.cu:27")
    field(tab, "line").select_option(
        label="kernels.cu:25  tile[threadIdx.x * stride % 2048] = in[3 * threadIdx.x];"
    )
    expect(headline(tab)).to_contain_text("12 sectors where 4 would do")
    expect(tab.locator(".diagram .sector")).to_have_count(12)
    expect(tab.locator(".diagram .sector").first).to_contain_text(f"Bytes {32 * 12} to")
    show(tab, "lanes")
    expect(headline(tab)).to_contain_text("Warp 1 of block 1")
    show(tab, "cycles")
    expect(headline(tab)).to_contain_text("SM 1 ")
    expect(tab.locator(".stories")).to_contain_text("Issues for block 1, warp 1")


def test_the_keyboard_alone_reaches_everything(visit):
    tab = visit(add().to_html())
    press = tab.keyboard.press

    def tab_to(key):
        for _ in range(30):
            press("Tab")
            if tab.evaluate("document.activeElement.dataset.key") == key:
                return
        pytest.fail(f"Tab never reaches {key}")

    tab_to("tab")
    press("ArrowRight")
    tab_to("chip")
    press("ArrowLeft")
    expect(field(tab, "block")).to_have_value("2")
    expect(field(tab, "chip")).to_be_focused()
    tab_to("warp-0")
    press("Enter")
    expect(field(tab, "warp")).to_have_value("0")
    press("2")
    tab_to("source")
    press("ArrowUp")
    expect(field(tab, "line")).to_have_value(re.compile("kernels.cu:4"))
    press("5")
    tab_to("timeline")
    press("Home")
    start = int(field(tab, "time").input_value())
    press("ArrowRight")
    expect(tab.locator(".stories h3")).to_have_text(f"Cycle {start + 1}")
    press("Shift+ArrowRight")
    expect(tab.locator(".stories")).to_contain_text("Issues for block 2")


def test_light_and_dark(visit):
    def brightness():
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    tab = visit(add().to_html(), "cycles")
    assert brightness() > 200
    field(tab, "theme").click()
    assert brightness() < 50


def test_a_comparison_opens_side_by_side(visit):
    sides = {"old": [Group(strided(stride=32, blocks=2000))], "new": [Group(strided(stride=1, blocks=2000))]}
    tab = visit(html.render_comparison(matches.compare(sides)))
    expect(headline(tab)).to_have_text(re.compile(r"B is [\d.]+. as fast as A"))
    expect(field(tab, "side-1")).to_have_value(re.compile("new: strided"))
    expect(tab.locator("tr", has_text="Shared passes a request")).to_contain_text("16.5")


def test_a_block_that_was_not_followed_says_how_to_follow_it(visit):
    tab = visit(strided(stride=1, blocks=2000).to_html(), "lanes")
    field(tab, "block").fill("77")
    field(tab, "block").press("Enter")
    expect(tab.locator(".empty")).to_contain_text("--detail-block 77")
    field(tab, "followed-1999").click()
    expect(headline(tab)).to_contain_text("block 1,999")


def test_a_version_1_profile_shows_what_it_has(visit):
    (group,) = wg.load(Path(__file__).parents[1] / "analysis/profile-v1.json")
    tab = visit(group.profile.to_html())
    for view in VIEWS:
        tab.evaluate(USE_CONTROLS, [view, 3])
    show(tab, "code")
    expect(tab.locator(".list").first).to_contain_text("c[i] = a[i] + b[i];")
    show(tab, "lanes")
    expect(tab.locator(".empty")).to_contain_text("earlier version")


def test_odd_launches(visit):
    window = wg.Window(start=10**9, issues=1)
    nothing = module("h100").kernel("nothing").profile((2, 2, 2), (3, 3, 3))
    size = 1 << 26
    million = module("h100").kernel("add").predict(size // 64, 64, (*[floats(size)] * 3, size))
    assert million.blocks == 1 << 20
    assert len(million.to_html()) < 1_000_000
    for profile in (chains(detail=window), nothing, million):
        tab = visit(profile.to_html())
        for view in VIEWS:
            tab.evaluate(USE_CONTROLS, [view, 2])


def test_a_page_that_is_too_large_gives_up_the_cheapest_kernels_detail(visit, monkeypatch):
    monkeypatch.setattr(contents, "_MOST_BYTES", 200_000)
    costly = structs.replace(chains(), seconds=1)
    page = html.render([*[add()] * 40, costly])
    assert len(page.partition('id="data">')[2].partition('"differences"')[0]) < 201_000
    tab = visit(page)
    expect(tab.locator("main")).to_contain_text("did not fit")
    show(tab, "lanes")
    expect(headline(tab)).to_contain_text("keeps its lanes together")
    field(tab, "kernel").select_option(index=field(tab, "kernel").locator("option").count() - 2)
    expect(tab.locator(".empty")).to_contain_text("--kernel-name")
    for view in VIEWS:
        tab.evaluate(USE_CONTROLS, [view, 0])


def test_source_names_and_paths_stay_text(visit):
    markup = '</script></title><!--<b id="bold">$title ${1} &amp; warp'
    profile = strided(stride=32, blocks=2000)

    def marked(records, **fields):
        return tuple(structs.replace(each, file=markup, **fields) for each in records)

    profile = structs.replace(
        profile,
        kernel_name=markup,
        bottleneck=markup,
        board=structs.replace(profile.board, name=markup, title=markup),
        lines=marked(profile.lines, text=markup),
        instructions=marked(profile.instructions, text=markup),
        advice=marked(profile.advice, finding=markup),
    )
    tab = visit(profile.to_html(beside=profile))
    assert tab.title().startswith(markup)
    for view in VIEWS:
        tab.evaluate(USE_CONTROLS, [view, 0])
        assert tab.locator("#bold").count() == 0
    show(tab, "memory")
    expect(tab.locator(".quote")).to_have_text(f"{markup} {markup}")


def test_a_notebook_shows_the_page_in_a_frame(visit):
    tab = visit(f"<!doctype html><link rel=icon href=data:,>{add()._repr_html_()}", ready="iframe")
    frame = tab.frame_locator("iframe")
    frame.locator("#tab-lanes").click()
    expect(frame.locator("main h2")).to_contain_text("Warp 14 of block 3")
