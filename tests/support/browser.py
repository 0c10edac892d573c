"""A real, headless Chromium, for the `browser` fixture."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "disable-dev-shm-usage"),
    *("disable-background-networking", "disable-component-update", "no-proxy-server", "window-size=1280,900"),
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


@contextmanager
def open_browser(profile):
    """A Selenium driver that can reach only files and this machine. `get_log("browser")` has its console."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH: apt install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root
    for flag in (*_FLAGS, f"user-data-dir={profile}", *(["no-sandbox"] if as_root else [])):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
