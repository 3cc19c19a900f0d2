"""The naming page, in Chromium."""

import shutil

import pytest
from naming_folders import apply, fill, lines_of, names_in

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Tab:
    def __init__(self, context, work, faults):
        self.page, self.work = context.new_page(), work
        self.page.on("pageerror", faults.append)
        self.page.on("console", lambda message: faults.append(message.text))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto((work / "index.html").as_uri())
        self.wait_for_storage()

    def wait_for_storage(self):
        self.page.wait_for_function("() => store.storage || !store.kept")

    def press(self, *keys):
        for key in keys:
            (self.page.keyboard.press if key[0].isupper() else self.page.keyboard.type)(key)

    def save(self, name):
        with self.page.expect_download() as download:
            self.press("Control+s")
        assert download.value.suggested_filename == name.split(" ")[0].removesuffix(".csv") + ".csv"
        download.value.save_as(self.work / name)
        return [line["label"] for line in lines_of(self.work / name)]

    def shows(self, selector, text):
        """Waits, as another tab's names take a moment to arrive."""
        self.page.wait_for_function("([id, text]) => $(id).textContent === text", arg=[selector, text])


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET, timeout=0)


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        yield context


@pytest.fixture
def open_tab(context, work):
    faults = []
    yield lambda: Tab(context, work, faults)
    assert not faults


def test_the_keys_and_a_second_pass(open_tab, work):
    odd, tab = '=1,"x"</script><b>é', open_tab()
    assert tab.page.locator("#neighbours img").count() == 8
    tab.press("cart", "Enter", "Enter", "c", "Tab", "ca", "Enter", "car", "Shift+Enter", "10", "Enter", "1", "Enter")
    tab.press("ArrowDown", "oops", "Enter", "ArrowUp", odd, "Enter", "gone", "Enter", "ArrowUp", "Backspace", "Enter")
    assert tab.page.inner_text("#saved") == "9 not saved" and not tab.page.locator("b").count()
    assert tab.save("names-1.csv") == [*["cart"] * 4, "car", "10", "1", "", f"'{odd}", *[""] * 11]
    assert tab.page.inner_text("#saved") == "Saved, and not applied yet"
    assert set(names_in(work).values()) == {"cart", "car", "10", "1", odd}

    apply(work)
    guesses = [line["guess"] for line in lines_of(work / "names-2.csv")]
    at = next(at for at, guess in enumerate(guesses) if guess)
    tab.page.reload()
    assert tab.page.inner_text("#saved") == "Nothing to save"
    tab.page.locator("#all button").nth(at).click()
    tab.press("Enter")
    assert tab.save("names-2.csv")[at] == guesses[at]


def test_typing_works_after_a_click_and_an_input_method_keeps_its_enter(open_tab):
    tab = open_tab()
    for target in "#picture", "h1", "#path":
        tab.page.dblclick(target)
        tab.press(target[-1] + "x", "Enter")
    tab.press("ne")
    tab.page.dispatch_event("#name", "keydown", {"key": "Enter", "keyCode": 229})
    tab.press("ko")
    assert tab.save("names-1.csv")[:5] == ["ex", "1x", "hx", "neko", ""]


@pytest.mark.parametrize("storage", ["", "Storage.prototype.setItem = () => { throw new Error('full') }"])
def test_a_reload_keeps_even_a_half_typed_name(open_tab, context, storage):
    context.add_init_script(storage)
    tab = open_tab()
    tab.press("cat", "Enter", "do")
    assert ("will forget" in tab.page.inner_text("#saved")) == bool(storage)
    tab.page.reload()
    assert tab.page.inner_text("#status") == "2 of 20 named" and tab.page.input_value("#name") == "do"


def test_storage_is_left_alone_until_the_browser_has_answered_once(context, work):
    """Chromium drops a localStorage that is opened sooner, though only now and then."""
    context.add_init_script("""
        window.events = [];
        const storage = Object.getOwnPropertyDescriptor(window, "localStorage").get;
        Object.defineProperty(window, "localStorage", { get: () => (events.push("opened"), storage.call(window)) });
        const databases = indexedDB.databases.bind(indexedDB);
        indexedDB.databases = () => databases().then(() => events.push("answered"));
    """)
    assert Tab(context, work, []).page.evaluate("events") == ["answered", "opened"]


def test_two_tabs_share_their_names(open_tab):
    one, other = open_tab(), open_tab()
    one.press("cat", "Enter")
    other.page.locator("#all button").nth(2).click()
    other.press("dog", "Enter")
    one.shows("status", "2 of 20 named")
    assert one.save("names-1.csv")[:3] == ["cat", "", "dog"]
    other.shows("saved", "Saved, and not applied yet")


def test_names_typed_after_saving_outlive_apply_and_a_later_correction_outlives_them(open_tab, work):
    tab = open_tab()
    paths = [line["path"] for line in lines_of(work / "names-1.csv")]
    tab.press("cat", "Enter", "dog", "Enter")
    tab.save("names-1.csv")
    tab.press("fox", "Enter", "ArrowUp", "ArrowUp", "wolf", "Enter")
    (work / "names-2.csv").write_text(f'path,label\n"{paths[0]}",lynx\n')
    apply(work)
    later = open_tab()
    later.shows("saved", "2 not saved")
    later.save("names-3.csv")
    assert names_in(work) == dict(zip(paths, ["lynx", "wolf", "fox"], strict=False))


def test_after_apply_a_class_is_renamed_and_a_name_is_cleared(open_tab, work):
    fill(work / "names-1.csv", ["dgo"] * 3 + ["cat"] * 17)
    first = lines_of(work / "names-1.csv")[0]["path"]
    apply(work)
    tab = open_tab()
    tab.page.select_option("#old", "dgo")
    tab.page.fill("#new", "dog")
    tab.press("Enter")
    tab.page.locator("#earlier button", has_text="cat").first.click()
    tab.page.click("#clear")
    tab.save("names-2.csv")
    lines = apply(work)
    assert sorted(names_in(work).values()) == ["cat"] * 16 + ["dog"] * 3 and lines[first]["label"] == "dog"
    assert "dgo" not in {line["label"] for line in lines.values()}
