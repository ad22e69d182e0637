"""Starting the system's Chromium and Firefox so that they reach for no network."""

import shutil

_FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
    "fission.autostart": False,  # and fewer processes start sooner
    "dom.ipc.processPrelaunch.enabled": False,
}


def find_browser(name):
    """The path of "chromium" or "firefox", or None."""
    return shutil.which(name) or shutil.which(f"{name}-esr")


def launch(playwright, name, dark=False):
    """With `dark`, Firefox behaves as on a system with a dark theme."""
    path = find_browser(name)
    if name == "chromium":  # Playwright turns its background networking off
        return playwright.chromium.launch(executable_path=path)
    # This channel speaks WebDriver BiDi, so it needs no build of Playwright's own.
    settings = {**_FIREFOX_OFFLINE, "ui.systemUsesDarkTheme": int(dark)}
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=settings
    )
