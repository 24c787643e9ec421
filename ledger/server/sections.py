"""The sections of the site, in the order of its navigation."""

SECTIONS = {
    "/": "Runs",
    "/best": "Fastest",
    "/standings": "Standings",
    "/records": "Records",
    "/compare": "Compare",
    "/log": "Log",
    "/disputes": "Disputes",
    "/governance": "Governance",
    "/keys": "Keys",
}
