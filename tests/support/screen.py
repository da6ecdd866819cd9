"""Label Studio's own pages, in a browser."""


def data_manager(browser, login, site):
    page = browser.new_context(viewport={"width": 1400, "height": 800}).new_page()
    page.set_default_timeout(60_000)
    # The tips are fetched from the web by the server itself.
    page.route(
        lambda url: not url.startswith((login.url, "data:")) or "heidi-tips" in url,
        lambda route: route.abort(),
    )
    page.goto(f"{login.url}/user/login/?next=/projects/{site.project.id}/data")
    page.fill("#email", login.email)
    page.fill("#password", login.password)
    page.keyboard.press("Enter")
    return page
