"""The page, as Chromium draws it."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
# The page allows no script, so this one looks at it through a frame.
PROBE = """<iframe src="why.html" width="1200" height="800" style="color-scheme: SCHEME"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const style = element => frames[0].getComputedStyle(element);
  const fits = text => text.getBBox().width <= text.parentNode.querySelector("rect").getBBox().width;
  document.querySelector("pre").textContent = JSON.stringify({
    background: style(page.body).backgroundColor,
    colours: [...all("td, th, h1, summary").map(each => style(each).color), ...all("text").map(e => style(e).fill)],
    foreign: all("script, img, link, iframe").length,
    boxes: all("g.event, g.decision").length,
    edges: all(".edge").length,
    overflowing: all("g > text").filter(text => !fits(text)).length,
    deadLinks: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    timeline: all("li").length,
    text: page.body.innerText,
  });
};
</script>"""


def luminance(colour):
    channels = (int(value) / 255 for value in re.findall(r"\d+", colour))
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_is_whole_and_readable_and_object_text_stays_text(command, export, tmp_path, scheme):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    arguments = ["--file", export, "--html", tmp_path / "why.html", "--limit", "50", "-o", "json"]
    explanation = json.loads(command("why", "cm/broken", *arguments))
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE.replace("SCHEME", scheme))
    browser = [chromium, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", probe.as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))

    assert (luminance(seen["background"]) < 0.1) == (scheme == "dark")
    assert min(contrast(colour, seen["background"]) for colour in seen["colours"]) >= 4.5
    assert '<script>alert(1)</script><img src="x">' in seen["text"]
    assert (seen["foreign"], seen["overflowing"], seen["deadLinks"]) == (0, 0, 0)
    assert seen["boxes"] == len(explanation["events"]) + len(explanation["decisions"])
    assert seen["timeline"] == len(explanation["timeline"])
    assert seen["edges"] > 0


def test_a_page_that_cannot_be_written_is_named(command, tmp_path):
    assert "cannot write" in command("why", "cm/broken", "--html", tmp_path / "absent" / "why.html", fails=True)
