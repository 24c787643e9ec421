def test_a_citation_is_copied_by_keyboard(page, names, site):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/runs/{names['run']}")
    page.get_by_text("Cite this record").press("Enter")
    page.get_by_role("button", name="Copy BibTeX").press("Enter")
    page.get_by_role("status").filter(has_text="Copied").wait_for()
    cited = page.request.get(f"{site}/api/v1/runs/{names['run']}/citation").json()
    assert page.evaluate("navigator.clipboard.readText()") == cited["bibtex"]
