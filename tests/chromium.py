"""The machine's own Chromium, kept from calling home."""

import shutil

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--disable-sync", "--no-first-run"])
