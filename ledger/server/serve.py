"""Running the server until it is told to stop."""

import gc
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext

from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.collecting import collecting
from ledger.server.counting import counting_ahead
from ledger.server.host import Host
from ledger.server.listening import http_server, listening, stop_on_signals, url_of
from ledger.witnessing.policy import WitnessPolicy


def serve(
    location: str | None,
    address: tuple[str, int],
    ready: Callable[[str, bool], None],
    *,
    read_only: bool,
    proxies: Sequence[str],
    hourly: int,
    offline: bool,
    witnesses: WitnessPolicy | None,
    witness_interval: float,
) -> None:
    """On SIGTERM or Ctrl-C, requests under way are finished and the ledger is closed."""
    with (
        closing(OpenLedger(Location(location), Home(), offline=offline)) as opened,
        listening(*address) as listener,
    ):
        opened.view()
        host = Host(opened, read_only=read_only, witnesses=witnesses)
        server = http_server(create_app(host, Allowance(hourly)), listener, proxies)
        stop_on_signals(server)
        asking = collecting(opened, witnesses, witness_interval) if witnesses else nullcontext()
        with asking, host.following(), counting_ahead(host):
            ready(url_of(address[0], listener), host.appender() is not None)
            gc.freeze()  # what is loaded by now stays, so the collector need not look at it again
            server.run([listener])
