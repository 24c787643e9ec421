"""The sections of the site by their paths, in the order of its navigation."""

ABOUT_RESULTS = {
    "/": "Search",
    "/best": "Best",
    "/standings": "Standings",
    "/records": "Records",
    "/compare": "Compare",
}
ABOUT_THE_LEDGER = {
    "/log": "Log",
    "/disputes": "Disputes",
    "/governance": "Governance",
    "/keys": "Keys",
}
SECTIONS = ABOUT_RESULTS | ABOUT_THE_LEDGER
